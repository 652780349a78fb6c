/* Two products from one pass over the matrix */
#include "mat/fused.h"
#include "mat/copy.h"
#include "mat/measure.h"
#include "mat/multiply.h"

PetscLogEvent MIC_MultFused;

/* The off-diagonal block's share of u comes first, so that the diagonal block's pass finds u whole */
static PetscErrorCode ApplyParallel(Mat A, Mat blocks[2], MICPair pair)
{
  MICGhosts *ghosts = &MatMICCSRData(A)->ghosts;
  MICRows    rows;
  MICPacked *packed;
  PetscBool  changed;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(A, &rows));
  PetscCall(MICGhostsSet(&rows, ghosts, &changed));
  PetscScalar *values = MICGhostValues(ghosts, 0);

  PetscCall(MICHaloFetch(ghosts->sf, MPIU_SCALAR, pair.x, values));
  PetscCall(MatMICCSRPack(blocks[1], PETSC_FALSE, &packed));
  PetscCall(MatMICCSRApply(blocks[1], PETSC_FALSE, 1, &(MICUpdate){.x = values, .y = pair.u, .alpha = 1}));
  pair.adds    = true;
  pair.scratch = false;
  PetscCall(MatMICCSRApplyPair(blocks[0], &pair));
  PetscCall(MatMICCSRApplyPair(blocks[1], &(MICPair){.w = pair.w, .u = pair.u, .v = values}));
  PetscCall(MICHaloReduce(ghosts->sf, MPIU_SCALAR, MPIU_SUM, values, pair.v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* u = A x, and v = A^T y; or with no y, v = A^T conj(u) */
static PetscErrorCode Apply(Mat A, Vec x, Vec u, Vec y, Vec v)
{
  MICPair pair      = {.scratch = !y};
  Mat     blocks[2] = {A, NULL};

  PetscFunctionBegin;
  PetscCall(MatMICCSRMeasure(A));
  PetscCall(PetscLogEventBegin(MIC_MultFused, A, x, v, 0));
  PetscCall(VecGetArrayRead(x, &pair.x));
  if (y) PetscCall(VecGetArrayRead(y, &pair.w));
  PetscCall(VecGetArrayWrite(u, &pair.u));
  PetscCall(VecGetArrayWrite(v, &pair.v));
  const PetscScalar *in = pair.x, none = 0;

  if (!pair.x) pair.x = &none; /* on a rank with rows but no columns */
  if (MatIsParallelAIJ(A)) PetscCall(MatMICCSRGetBlocks(A, blocks));
  PetscCall(A->cmap->size > 1 ? ApplyParallel(A, blocks, pair) : MatMICCSRApplyPair(blocks[0], &pair));
  PetscCall(VecRestoreArrayWrite(v, &pair.v));
  PetscCall(VecRestoreArrayWrite(u, &pair.u));
  if (y) PetscCall(VecRestoreArrayRead(y, &pair.w));
  PetscCall(VecRestoreArrayRead(x, &in));
  PetscCall(PetscLogEventEnd(MIC_MultFused, A, x, v, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVector(Mat A, Vec vector, const char name[], PetscLayout wanted)
{
  PetscInt n, N;

  PetscFunctionBegin;
  PetscCall(VecGetSize(vector, &N));
  PetscCall(VecGetLocalSize(vector, &n));
  PetscCheck(N == wanted->N && n == wanted->n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "Vector %s has %" PetscInt_FMT " entries, %" PetscInt_FMT
             " on this rank, but the matrix has %" PetscInt_FMT " and %" PetscInt_FMT " %s",
             name, N, n, wanted->N, wanted->n, wanted == A->rmap ? "rows" : "columns");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On any other matrix, PETSc's products do the work, or say what is wrong with it */
static PetscBool Fuses(Mat A)
{
  return (PetscBool)(MatMICCSRMultiplies(A) && A->assembled && !A->factortype);
}

/*@
  MatMICCSRMultNormal - Computes y = A^H A x, in one pass over a `MATMICCSR` matrix

  Collective

  Input Parameters:
+ A - a matrix of any shape and type
- x - a vector with the layout of its columns

  Output Parameter:
. y - the result, which must be another vector

  Level: intermediate

  Note:
  No transpose is stored, and the bits do not depend on the threads. A matrix of another type is multiplied twice.

.seealso: `MATMICCSR`, `MatMICCSRMultBoth()`, `MatCreateNormalHermitian()`
@*/
PetscErrorCode MatMICCSRMultNormal(Mat A, Vec x, Vec y)
{
  Mat_MICCSR *mic;
  Vec         between;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscValidHeaderSpecific(x, VEC_CLASSID, 2);
  PetscValidHeaderSpecific(y, VEC_CLASSID, 3);
  PetscCheck(x != y, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_IDN, "x and y must be different vectors");
  if (!Fuses(A)) {
    PetscCall(MatCreateVecs(A, NULL, &between));
    PetscCall(MatMult(A, x, between));
    PetscCall(MatMultHermitianTranspose(A, between, y));
    PetscCall(VecDestroy(&between));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(CheckVector(A, x, "x", A->cmap));
  PetscCall(CheckVector(A, y, "y", A->cmap));
  PetscCall(MatMICCSRGetData(A, &mic));
  if (!mic->between) PetscCall(MatCreateVecs(A, NULL, &mic->between));
  PetscCall(Apply(A, x, mic->between, NULL, y));
  PetscCall(VecConjugate(y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatMICCSRMultBoth - Computes u = A x and v = A^T y, in one pass over a `MATMICCSR` matrix

  Collective

  Input Parameters:
+ A - a matrix of any shape and type
. x - a vector with the layout of its columns
- y - a vector with the layout of its rows, which may be x

  Output Parameters:
+ u - the product
- v - the transposed product, without conjugation

  Level: intermediate

  Note:
  Each result needs a vector of its own. No transpose is stored, and the bits do not depend on the threads. A matrix of
  another type is multiplied twice. An entry of v that an Inf reaches may be a NaN where AIJ has an Inf.

.seealso: `MATMICCSR`, `MatMICCSRMultNormal()`, `MatMult()`, `MatMultTranspose()`
@*/
PetscErrorCode MatMICCSRMultBoth(Mat A, Vec x, Vec u, Vec y, Vec v)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscValidHeaderSpecific(x, VEC_CLASSID, 2);
  PetscValidHeaderSpecific(u, VEC_CLASSID, 3);
  PetscValidHeaderSpecific(y, VEC_CLASSID, 4);
  PetscValidHeaderSpecific(v, VEC_CLASSID, 5);
  PetscCheck(u != x && u != y && v != x && v != y && u != v, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_IDN,
             "u and v must differ from each other, and from x and y");
  if (!Fuses(A)) {
    PetscCall(MatMult(A, x, u));
    PetscCall(MatMultTranspose(A, y, v));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(CheckVector(A, x, "x", A->cmap));
  PetscCall(CheckVector(A, u, "u", A->rmap));
  PetscCall(CheckVector(A, y, "y", A->rmap));
  PetscCall(CheckVector(A, v, "v", A->cmap));
  PetscCall(Apply(A, x, u, y, v));
  PetscFunctionReturn(PETSC_SUCCESS);
}
