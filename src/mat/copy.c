#include "mat/copy.h"
#include "dist/operator.h"
#include "kernels/base/transpose.h"
#include "kernels/base/traps.h"
#include "kernels/packed/apply.h"
#include "mat/verify.h"

/* By so many iterations, a solve with a factor has cost ten times as much as packing its matrix would */
#define RENTED_PRODUCTS 8

static PetscBool IsCurrent(Mat A, const MICCopy *copy, const MICSparse *csr)
{
  return (PetscBool)(copy->valid && copy->id == ((PetscObject)A)->id && copy->state == ((PetscObject)A)->state &&
                     copy->nonzeroState == A->nonzerostate && copy->csr.start == csr->start &&
                     copy->csr.col == csr->col && copy->csr.val == csr->val);
}

/* Refreshes the copy if it can, or else makes a new one, which is NULL if there is no memory */
static void Update(Mat_MICCSR *mic, const MICSource *source, MICPacked **packed)
{
  if (*packed && MICPackedRefresh(*packed, source)) mic->refreshes++;
  else {
    MICPackedDestroy(*packed);
    *packed = MICPackedCreate(source);
    mic->analyses++;
  }
}

/* Packs the transpose if that is wanted and fits in memory */
static void UpdateTranspose(Mat_MICCSR *mic, MICSource source)
{
  const MICSparse A      = source.csr;
  MICPacked     **packed = &mic->copy[1].packed;

  source.snapshot = true;
  if (source.settings.format != MAT_MICCSR_FORMAT_ROWS &&
      MICSparseTranspose(&A, source.settings.threads, &source.csr)) {
    Update(mic, &source, packed);
    MICSparseFree(&source.csr);
  } else {
    MICPackedDestroy(*packed);
    *packed = NULL;
  }
}

/* Nothing tells of a program's writes to arrays that it has lent, so no copy of their values would stay true */
static PetscErrorCode HasBorrowedArrays(Mat A, PetscBool *borrowed)
{
  MatInfo info;

  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->getinfo(A, MAT_LOCAL, &info));
  *borrowed = (PetscBool)(info.nz_allocated < info.nz_used);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Repack(Mat A, PetscBool transpose, const MICSparse *csr)
{
  Mat_MICCSR *mic    = MatMICCSRData(A);
  MICCopy    *copy   = &mic->copy[transpose];
  MICSource   source = {.csr = *csr, .settings = MICMatOptionsResolve(&mic->options)};

  PetscFunctionBegin;
  PetscCheck(!A->structure_only, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "The matrix has a structure but no values");
  if (!copy->packed || copy->nonzeroState != A->nonzerostate || copy->csr.col != csr->col)
    PetscCall(MICCheckSorted(csr, source.settings.threads));
  PetscCall(PetscLogEventBegin(MIC_Pack, A, 0, 0, 0));
  PetscCall(HasBorrowedArrays(A, &mic->borrowed));
  if (mic->borrowed) source.settings.format = MAT_MICCSR_FORMAT_ROWS;
  /* Multicolour SOR works on the tiles themselves */
  source.mayReorder = source.settings.format != MAT_MICCSR_FORMAT_ROWS && mic->options.sor == MAT_MICCSR_SOR_AIJ;
  if (mic->seldom && source.settings.reorder == MAT_MICCSR_REORDER_AUTO &&
      mic->options.expectedProducts == PETSC_DECIDE)
    source.mayReorder = false;
  if (transpose) UpdateTranspose(mic, source);
  else {
    MICColorsDestroy(mic->colors);
    mic->colors = NULL;
    Update(mic, &source, &copy->packed);
  }
  if (!copy->packed && source.settings.format != MAT_MICCSR_FORMAT_ROWS)
    PetscCall(PetscInfo(A, "No memory for a packed copy%s; falling back to the rows format\n",
                        transpose ? " of the transpose" : ""));
  if (!copy->packed && !transpose) {
    source.settings.format = MAT_MICCSR_FORMAT_ROWS;
    source.mayReorder      = false;
    copy->packed           = MICPackedCreate(&source);
    MICCheckMemory(copy->packed);
  }
  *copy = (MICCopy){copy->packed, PETSC_TRUE, ((PetscObject)A)->id, ((PetscObject)A)->state, A->nonzerostate, *csr};
  PetscCall(PetscLogEventEnd(MIC_Pack, A, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRPack(Mat A, PetscBool transpose, MICPacked **packed)
{
  Mat_MICCSR *mic;
  MICRows     rows;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetData(A, &mic));
  PetscCall(MICMatGetRows(A, &rows));
  if (!IsCurrent(A, &mic->copy[transpose], &rows.local)) PetscCall(Repack(A, transpose, &rows.local));
  *packed = mic->copy[transpose].packed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The data of the block that has the copy of this rank's own columns, unless that is packed already, or is not ours */
static PetscErrorCode GetUnpacked(Mat A, Mat_MICCSR **mic)
{
  Mat blocks[2] = {A};

  PetscFunctionBegin;
  *mic = NULL;
  if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS);
  if (MatIsParallelAIJ(A)) PetscCall(MatMICCSRGetBlocks(A, blocks));
  PetscCall(MatMICCSRGetData(blocks[0], mic));
  if ((*mic)->copy[0].packed) *mic = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRExpectMultigrid(Mat A)
{
  Mat_MICCSR *mic = NULL;

  PetscFunctionBegin;
  PetscCall(GetUnpacked(A, &mic));
  if (mic) mic->seldom = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRExpectFactor(Mat A)
{
  Mat_MICCSR *mic = NULL;

  PetscFunctionBegin;
  PetscCall(GetUnpacked(A, &mic));
  if (mic && mic->options.expectedProducts == PETSC_DECIDE && mic->options.format == MAT_MICCSR_FORMAT_AUTO)
    mic->rented = RENTED_PRODUCTS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRApply(Mat A, PetscBool transpose, int count, const MICUpdate u[])
{
  Mat_MICCSR    *mic   = MatMICCSRData(A);
  const MICCopy *copy  = &mic->copy[transpose];
  MICTraps       traps = {0};

  PetscFunctionBegin;
  for (int c = 0; c < count && mic->options.verify; c++) PetscCall(MICVerify(copy, transpose, u[c].x));
  for (int c = 0; c < count; c++) MICTrapsSpare(&traps, transpose ? A->rmap->n : A->cmap->n, u[c].x);
  MICPackedApply(copy->packed, count, u);
  MICTrapsRestore(&traps);
  mic->products++;
  PetscCall(PetscLogFlops(2.0 * count * (PetscLogDouble)copy->csr.start[copy->csr.rows]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRApplyAfter(Mat A, const MICUpdate *before, const MICUpdate *u)
{
  Mat_MICCSR    *mic  = MatMICCSRData(A);
  const MICCopy *copy = mic->copy;

  PetscFunctionBegin;
  MICPackedApplyAfter(copy->packed, before, u);
  MICPackedSumDots(copy->packed, u);
  if (mic->options.verify) PetscCall(MICVerify(copy, PETSC_FALSE, u->x));
  mic->products++;
  PetscCall(PetscLogFlops(2.0 * (PetscLogDouble)copy->csr.start[copy->csr.rows]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRApplyPair(Mat A, const MICPair *pair)
{
  MICPacked *packed = NULL;

  PetscFunctionBegin;
  PetscCall(MatMICCSRPack(A, PETSC_FALSE, &packed));
  Mat_MICCSR    *mic  = MatMICCSRData(A);
  const MICCopy *copy = mic->copy;

  if (mic->options.verify && pair->x) PetscCall(MICVerify(copy, PETSC_FALSE, pair->x));
  MICTraps traps = {0};
  if (pair->x) MICTrapsSpare(&traps, A->cmap->n, pair->x);
  if (pair->w || !pair->x) MICTrapsSpare(&traps, A->rmap->n, pair->w ? pair->w : pair->u);
  const bool done = MICPackedApplyPair(packed, pair);
  MICTrapsRestore(&traps);
  MICCheckMemory(done);
  mic->products++;
  PetscCall(PetscLogFlops((pair->x ? 4.0 : 2.0) * (PetscLogDouble)copy->csr.start[copy->csr.rows]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
