#include "mat/multiply.h"
#include "mat/copy.h"
#include "mat/measure.h"
#include "mat/offload.h"

/* y = add + A x, or with the transpose; add may be NULL or y */
static PetscErrorCode Multiply(Mat A, PetscBool transpose, Vec x, Vec add, Vec y)
{
  MICPacked *packed;

  PetscFunctionBegin;
  PetscCall(MatMICCSRMeasure(A));
  Mat_MICCSR *mic = MatMICCSRData(A);

  if (mic->rented && !mic->copy[0].packed && !transpose && !add) {
    mic->rented--;
    PetscFunctionReturn(MatMICCSRBase(A)->mult(A, x, y));
  }
  PetscCall(MatMICCSRPack(A, transpose, &packed));
  if (!packed) {
    PetscCall(add ? MatMICCSRBase(A)->multtransposeadd(A, x, add, y) : MatMICCSRBase(A)->multtranspose(A, x, y));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  MICUpdate u = {.alpha = mic->negate ? -1 : 1};
  PetscCall(VecGetArrayRead(x, &u.x));
  PetscCall(add == y ? VecGetArray(y, &u.y) : VecGetArrayWrite(y, &u.y));
  if (add == y) u.add = u.y;
  else if (add) PetscCall(VecGetArrayRead(add, &u.add));
  PetscCall(MatMICCSRApply(A, transpose, 1, &u));
  if (add && add != y) PetscCall(VecRestoreArrayRead(add, &u.add));
  PetscCall(add == y ? VecRestoreArray(y, &u.y) : VecRestoreArrayWrite(y, &u.y));
  PetscCall(VecRestoreArrayRead(x, &u.x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* AIJ's parallel products call those of the blocks. A subclass of PETSc's that has taken over may leave some of ours.
 */
static PetscErrorCode MultiplyEither(Mat A, PetscBool transpose, Vec x, Vec add, Vec y)
{
  const struct _MatOps *aij = MatMICCSRBase(A);
  Mat                   blocks[2];

  PetscFunctionBegin;
  if (MatIsMICCSR(A)) {
    if (!MatIsParallelAIJ(A)) PetscFunctionReturn(Multiply(A, transpose, x, add, y));
    PetscCall(MatMICCSRMeasure(A));
    PetscCall(MatMICCSRGetBlocks(A, blocks));
  }
  if (add) PetscCall((transpose ? aij->multtransposeadd : aij->multadd)(A, x, add, y));
  else PetscCall((transpose ? aij->multtranspose : aij->mult)(A, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_MICCSR(Mat A, Vec x, Vec y)
{
  PetscBool done;

  PetscFunctionBegin;
  PetscCall(MatMICCSRMultiplyOnDevice(A, x, y, &done));
  if (!done) PetscCall(MultiplyEither(A, PETSC_FALSE, x, NULL, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMultAdd_MICCSR(Mat A, Vec x, Vec add, Vec y)
{
  return MultiplyEither(A, PETSC_FALSE, x, add, y);
}

static PetscErrorCode MatMultTranspose_MICCSR(Mat A, Vec x, Vec y)
{
  return MultiplyEither(A, PETSC_TRUE, x, NULL, y);
}

static PetscErrorCode MatMultTransposeAdd_MICCSR(Mat A, Vec x, Vec add, Vec y)
{
  return MultiplyEither(A, PETSC_TRUE, x, add, y);
}

PetscBool MatMICCSRMultiplies(Mat A)
{
  return (PetscBool)(A->ops->mult == MatMult_MICCSR && MatIsMICCSR(A));
}

/* r = b - A x in one pass: MatMultAdd(), while the blocks negate their products */
static PetscErrorCode MatResidual_MICCSR(Mat A, Vec b, Vec x, Vec r)
{
  Mat         blocks[2] = {A, A};
  Mat_MICCSR *mic[2];

  PetscFunctionBegin;
  if (!MatMICCSRMultiplies(A)) {
    PetscCall(MatMult(A, x, r));
    PetscCall(VecAYPX(r, -1, b));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatMICCSRMeasure(A));
  if (MatIsParallelAIJ(A)) PetscCall(MatMICCSRGetBlocks(A, blocks));
  for (int k = 0; k < 2; k++) PetscCall(MatMICCSRGetData(blocks[k], &mic[k]));
  mic[0]->negate = mic[1]->negate = PETSC_TRUE;
  const PetscErrorCode error      = MatMultAdd(A, x, b, r);
  mic[0]->negate = mic[1]->negate = PETSC_FALSE;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MatMICCSRSetProducts(struct _MatOps *ops)
{
  ops->mult             = MatMult_MICCSR;
  ops->multadd          = MatMultAdd_MICCSR;
  ops->multtranspose    = MatMultTranspose_MICCSR;
  ops->multtransposeadd = MatMultTransposeAdd_MICCSR;
  ops->residual         = MatResidual_MICCSR;
}
