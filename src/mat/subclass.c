/*
  AIJ's arrays stay the truth. A sequential matrix adds packed copies. A parallel one makes its two blocks sequential
  MICCSR matrices and keeps AIJ's halo exchange, which overlaps the product of the diagonal block. So whatever one rank
  decides about its copies, no rank makes a collective call that AIJ would not.

  A parallel matrix also keeps the name mpiaij, which much of PETSc compares whole, and some of it with no hook.
*/
#include "mat/subclass.h"

static MICHooks hooks;
static int      disguises; /* that are under way */

void MatMICCSRSetHooks(MICHooks given)
{
  struct _MatOps ours = {0};

  hooks = given;
  hooks.override(&ours, PETSC_FALSE);
  MatMICCSRMark = ours.duplicate;
}

void MatMICCSRInvalidate(Mat A)
{
  Mat_MICCSR *mic = MatMICCSRData(A);

  if (mic) mic->copy[0].valid = mic->copy[1].valid = PETSC_FALSE;
}

static PetscErrorCode Rename(Mat A, PetscBool *renamed)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSEQMICCSR, renamed));
  if (*renamed) PetscCall(PetscObjectChangeTypeName((PetscObject)A, MATSEQAIJ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies the operations that we override. Those that PETSc compares between operands, axpy and copy, stay AIJ's. */
static void CopyHooks(const struct _MatOps *from, struct _MatOps *to)
{
  to->mult                  = from->mult;
  to->multadd               = from->multadd;
  to->multtranspose         = from->multtranspose;
  to->multtransposeadd      = from->multtransposeadd;
  to->residual              = from->residual;
  to->sor                   = from->sor;
  to->productsetfromoptions = from->productsetfromoptions;
  to->diagonalscale         = from->diagonalscale;
  to->conjugate             = from->conjugate;
  to->realpart              = from->realpart;
  to->imaginarypart         = from->imaginarypart;
  to->assemblyend           = from->assemblyend;
  to->duplicate             = from->duplicate;
  to->createsubmatrix       = from->createsubmatrix;
  to->createsubmatrices     = from->createsubmatrices;
  to->transpose             = from->transpose;
  to->permute               = from->permute;
  to->setfromoptions        = from->setfromoptions;
  to->view                  = from->view;
  to->destroy               = from->destroy;
}

PetscBool MatMICCSRWouldOverride(Mat A)
{
  struct _MatOps plain = *A->ops;

  CopyHooks(MatMICCSRBase(A), &plain);
  plain.assemblyend = A->ops->assemblyend;
  return (PetscBool)(memcmp(&plain, A->ops, sizeof plain) != 0);
}

static PetscErrorCode GetData(Mat A, const MICMatOptions *options, Mat_MICCSR **mic)
{
  PetscBool merged;

  PetscFunctionBegin;
  PetscCall(MatMICCSRMakeData(A, options, mic, &merged));
  if (merged) PetscCall(hooks.compose(A, PETSC_TRUE)); /* a merged header may have brought a plain AIJ body */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRGetData(Mat A, Mat_MICCSR **mic)
{
  return GetData(A, NULL, mic);
}

static PetscErrorCode Subclass(Mat A)
{
  const PetscBool parallel = MatIsParallelAIJ(A);

  PetscFunctionBegin;
  PetscCall(MatMICCSRMakePlain(A));
  PetscCheck(!MICMatIsHashing(A), PetscObjectComm((PetscObject)A), PETSC_ERR_ORDER,
             "Assemble or preallocate the matrix before converting it to " MATMICCSR);
  PetscCall(MatMICCSRLearnBase(parallel));
  struct _MatOps ours = *MatMICCSRBase(A);
  hooks.override(&ours, parallel);
  CopyHooks(&ours, A->ops);
  MatMICCSRInvalidate(A);
  if (!parallel && !disguises) PetscCall(PetscObjectChangeTypeName((PetscObject)A, MATSEQMICCSR));
  PetscCall(hooks.compose(A, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Most ways to get the type never call MatSetFromOptions(), so options are read once the matrix is assembled */
static PetscErrorCode Adopt(Mat A, const MICMatOptions *options)
{
  Mat_MICCSR *mic;
  PetscBool   renamed;

  PetscFunctionBegin;
  if (!MatIsMICCSR(A)) PetscCall(Subclass(A));
  if (options && options->plainName) PetscCall(Rename(A, &renamed));
  if (!options && !A->assembled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetData(A, options, &mic));
  if (options && !MICMatOptionsEqual(options, &mic->options)) {
    mic->options = *options;
    MatMICCSRInvalidate(A);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The blocks of a parallel matrix, as MICCSR matrices with its options. PETSc replaces blocks without notice, and
   changes their values without raising their state, so look at them for each use and keep no pointer. */
PetscErrorCode MatMICCSRGetBlocks(Mat A, Mat blocks[2])
{
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetData(A, &mic));
  PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  MICMatOptions options = mic->options;
  options.tune          = MAT_MICCSR_TUNE_MODEL; /* the ranks measure together */
  for (int b = 0; b < 2; b++) {
    PetscCall(Adopt(blocks[b], &options));
    if (mic->stateSeen != ((PetscObject)A)->state) MatMICCSRInvalidate(blocks[b]);
  }
  mic->stateSeen = ((PetscObject)A)->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRAdopt(Mat A, const MICMatOptions *options)
{
  Mat blocks[2];

  PetscFunctionBegin;
  PetscCall(Adopt(A, options));
  if (MatIsParallelAIJ(A) && A->assembled) PetscCall(MatMICCSRGetBlocks(A, blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRInherit(Mat from, Mat to)
{
  Mat_MICCSR *mic = NULL;

  PetscFunctionBegin;
  if (!MatIsMICCSR(from)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetData(from, &mic));
  MICMatOptions options = mic->options;
  options.transfer      = PETSC_FALSE;
  PetscCall(MatMICCSRAdopt(to, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRDisown(Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRClearData(A));
  if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS); /* the header is being merged, and keeps our operations */
  PetscCall(hooks.compose(A, PETSC_FALSE));
  CopyHooks(MatMICCSRBase(A), A->ops);
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, MatPlainName(A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRDisguise(Mat A, PetscBool *renamed)
{
  disguises++;
  return Rename(A, renamed);
}

PetscErrorCode MatMICCSRReveal(Mat A, PetscBool renamed)
{
  disguises--;
  return renamed ? PetscObjectChangeTypeName((PetscObject)A, MATSEQMICCSR) : PETSC_SUCCESS;
}

PetscErrorCode MatMICCSRUseAIJName(Mat A)
{
  Mat         blocks[2] = {A, A};
  Mat_MICCSR *mic;
  PetscBool   parallel, renamed;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  for (int b = 0; b < 2; b++) PetscCall(Rename(blocks[b], &renamed));
  if (!parallel || !MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetData(A, &mic));
  mic->options.plainName = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRGetOptions(Mat A, MICMatOptions *options)
{
  Mat_MICCSR *mic = NULL;

  PetscFunctionBegin;
  if (MatIsMICCSR(A)) PetscCall(MatMICCSRGetData(A, &mic));
  *options = mic ? mic->options : MICMatDefaults;
  if (!mic) PetscCall(MICMatOptionsLoad(A, options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRGetSettings(Mat A, MICSettings *settings)
{
  MICMatOptions options;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetOptions(A, &options));
  *settings = MICMatOptionsResolve(&options);
  PetscFunctionReturn(PETSC_SUCCESS);
}
