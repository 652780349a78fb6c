#include "mat/accessors.h"
#include "mat/subclass.h"

static PetscErrorCode Set(Mat A, const MICOptions *options)
{
  Mat blocks[2];

  PetscFunctionBegin;
  PetscCall(MICOptionsCheck(A, options));
  PetscCall(MatMICCSRAdopt(A, options));
  if (MatIsParallelAIJ(A) && A->assembled) PetscCall(MatMICCSRGetBlocks(A, blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetFromOptions_MICCSR(Mat A, MICOptionItems PetscOptionsObject)
{
  const Mat_MICCSR *mic     = A->spptr;
  MICOptions        options = mic ? mic->options : MICDefaults;

  PetscFunctionBegin;
  if (MatMICCSRBase(A)->setfromoptions) PetscCall(MatMICCSRBase(A)->setfromoptions(A, PetscOptionsObject));
  PetscCall(MICOptionsRead(A, PetscOptionsObject, &options));
  PetscCall(Set(A, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetField(Mat A, size_t offset, const void *value, size_t size)
{
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetData(A, &mic));
  MICOptions options = mic->options;
  memcpy((char *)&options + offset, value, size);
  PetscCall(Set(A, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetField(Mat A, size_t offset, void *value, size_t size)
{
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscAssertPointer(value, 2);
  PetscCheck(MatIsMICCSR(A), PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "The matrix is not of type " MATMICCSR);
  PetscCall(MatMICCSRGetData(A, &mic));
  memcpy(value, (const char *)&mic->options + offset, size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRSetISA(Mat A, MatMICCSRISA isa)
{
  return SetField(A, offsetof(MICOptions, isa), &isa, sizeof isa);
}

PetscErrorCode MatMICCSRGetISA(Mat A, MatMICCSRISA *isa)
{
  return GetField(A, offsetof(MICOptions, isa), isa, sizeof *isa);
}

PetscErrorCode MatMICCSRSetLoads(Mat A, MatMICCSRLoads loads)
{
  return SetField(A, offsetof(MICOptions, loads), &loads, sizeof loads);
}

PetscErrorCode MatMICCSRGetLoads(Mat A, MatMICCSRLoads *loads)
{
  return GetField(A, offsetof(MICOptions, loads), loads, sizeof *loads);
}

PetscErrorCode MatMICCSRSetFormat(Mat A, MatMICCSRFormat format)
{
  return SetField(A, offsetof(MICOptions, format), &format, sizeof format);
}

PetscErrorCode MatMICCSRGetFormat(Mat A, MatMICCSRFormat *format)
{
  return GetField(A, offsetof(MICOptions, format), format, sizeof *format);
}

PetscErrorCode MatMICCSRSetThreads(Mat A, PetscInt threads)
{
  return SetField(A, offsetof(MICOptions, threads), &threads, sizeof threads);
}

PetscErrorCode MatMICCSRGetThreads(Mat A, PetscInt *threads)
{
  return GetField(A, offsetof(MICOptions, threads), threads, sizeof *threads);
}

PetscErrorCode MatMICCSRSetTune(Mat A, MatMICCSRTune tune)
{
  return SetField(A, offsetof(MICOptions, tune), &tune, sizeof tune);
}

PetscErrorCode MatMICCSRGetTune(Mat A, MatMICCSRTune *tune)
{
  return GetField(A, offsetof(MICOptions, tune), tune, sizeof *tune);
}

PetscErrorCode MatMICCSRSetExpectedProducts(Mat A, PetscInt expectedProducts)
{
  return SetField(A, offsetof(MICOptions, expectedProducts), &expectedProducts, sizeof expectedProducts);
}

PetscErrorCode MatMICCSRGetExpectedProducts(Mat A, PetscInt *expectedProducts)
{
  return GetField(A, offsetof(MICOptions, expectedProducts), expectedProducts, sizeof *expectedProducts);
}

PetscErrorCode MatMICCSRSetSOR(Mat A, MatMICCSRSOR sor)
{
  return SetField(A, offsetof(MICOptions, sor), &sor, sizeof sor);
}

PetscErrorCode MatMICCSRGetSOR(Mat A, MatMICCSRSOR *sor)
{
  return GetField(A, offsetof(MICOptions, sor), sor, sizeof *sor);
}

PetscErrorCode MatMICCSRSetVerify(Mat A, PetscBool verify)
{
  return SetField(A, offsetof(MICOptions, verify), &verify, sizeof verify);
}

PetscErrorCode MatMICCSRGetVerify(Mat A, PetscBool *verify)
{
  return GetField(A, offsetof(MICOptions, verify), verify, sizeof *verify);
}

PetscErrorCode MatMICCSRSetSingleFactors(Mat A, PetscBool single)
{
  return SetField(A, offsetof(MICOptions, singleFactors), &single, sizeof single);
}

PetscErrorCode MatMICCSRGetSingleFactors(Mat A, PetscBool *single)
{
  return GetField(A, offsetof(MICOptions, singleFactors), single, sizeof *single);
}

PetscErrorCode MatMICCSRSetReorder(Mat A, MatMICCSRReorder reorder)
{
  return SetField(A, offsetof(MICOptions, reorder), &reorder, sizeof reorder);
}

PetscErrorCode MatMICCSRGetReorder(Mat A, MatMICCSRReorder *reorder)
{
  return GetField(A, offsetof(MICOptions, reorder), reorder, sizeof *reorder);
}
