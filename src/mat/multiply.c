/* Products of MATMICCSR with vectors, and the upkeep of the packed copies that they use */
#include "miccsr.h"

static PetscBool IsCurrent(Mat A, const MICCopy *copy, const MICCSR *csr)
{
  return (PetscBool)(copy->valid && copy->id == ((PetscObject)A)->id && copy->state == ((PetscObject)A)->state &&
                     copy->nonzeroState == A->nonzerostate && copy->csr.start == csr->start &&
                     copy->csr.col == csr->col && copy->csr.val == csr->val);
}

/* Refreshes the block if it can, or else makes a new one, which is NULL if there is no memory */
static void Update(Mat_MICCSR *mic, const MICSource *source, MICBlock **block)
{
  if (*block && MICBlockRefresh(*block, source)) mic->refreshes++;
  else {
    MICBlockDestroy(*block);
    *block = MICBlockCreate(source);
    mic->analyses++;
  }
}

/* The current copy of a sequential matrix or of its transpose. The rows format has no transpose, and gives NULL. */
PetscErrorCode MatMICCSRPack(Mat A, PetscBool transpose, MICBlock **block)
{
  Mat_MICCSR *mic;
  MICRankRows rows;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetData(A, &mic));
  PetscCall(MICMatGetRows(A, &rows));
  MICCopy *copy = &mic->copy[transpose];
  if (!IsCurrent(A, copy, &rows.local)) {
    MICSource source = {.csr = rows.local, .snapshot = transpose};

    PetscCheck(!A->structure_only, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
               "The matrix has a structure but no values");
    if (!copy->block || copy->nonzeroState != A->nonzerostate || copy->csr.col != rows.local.col)
      PetscCall(MICCheckSorted(&rows.local));
    PetscCall(PetscLogEventBegin(MIC_Pack, A, 0, 0, 0));
    MICOptionsResolve(&mic->options, &source);
    const PetscBool packs = (PetscBool)(source.format != MAT_MICCSR_FORMAT_ROWS);
    if (!transpose) {
      MICColorsDestroy(mic->colors);
      mic->colors = NULL;
      Update(mic, &source, &copy->block);
    } else if (packs && MICCSRTranspose(&rows.local, &source.csr)) {
      Update(mic, &source, &copy->block);
      MICCSRFree(&source.csr);
    } else {
      MICBlockDestroy(copy->block);
      copy->block = NULL;
    }
    if (!copy->block && packs)
      PetscCall(PetscInfo(A, "No memory for a packed copy%s; falling back to the rows format\n",
                          transpose ? " of the transpose" : ""));
    if (!copy->block && !transpose) {
      source.format = MAT_MICCSR_FORMAT_ROWS;
      copy->block   = MICBlockCreate(&source);
      MICCheckMemory(copy->block);
    }
    *copy =
        (MICCopy){copy->block, PETSC_TRUE, ((PetscObject)A)->id, ((PetscObject)A)->state, A->nonzerostate, rows.local};
    PetscCall(PetscLogEventEnd(MIC_Pack, A, 0, 0, 0));
  }
  *block = copy->block;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs the copy that MatMICCSRPack() has just returned */
PetscErrorCode MatMICCSRApply(Mat A, PetscBool transpose, int count, const MICUpdate u[])
{
  Mat_MICCSR    *mic  = A->spptr;
  const MICCopy *copy = &mic->copy[transpose];

  PetscFunctionBegin;
  for (int c = 0; c < count && mic->options.verify; c++) PetscCall(MatMICCSRVerify(A, transpose, u[c].x));
  MICBlockApply(copy->block, count, u);
  mic->products++;
  PetscCall(PetscLogFlops(2.0 * count * (PetscLogDouble)copy->csr.start[copy->csr.rows]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = add + A x, or with the transpose; add may be NULL or y */
static PetscErrorCode Multiply(Mat A, PetscBool transpose, Vec x, Vec add, Vec y)
{
  MICBlock *block;

  PetscFunctionBegin;
  PetscCall(MatMICCSRMeasure(A));
  PetscCall(MatMICCSRPack(A, transpose, &block));
  if (!block) {
    PetscCall(add ? MatMICCSRBase(A)->multtransposeadd(A, x, add, y) : MatMICCSRBase(A)->multtranspose(A, x, y));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  MICUpdate u = {.alpha = ((Mat_MICCSR *)A->spptr)->negate ? -1 : 1};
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

/* AIJ's parallel products call those of the blocks */
static PetscErrorCode MultiplyEither(Mat A, PetscBool transpose, Vec x, Vec add, Vec y)
{
  const struct _MatOps *aij = MatMICCSRBase(A);
  Mat                   blocks[2];

  PetscFunctionBegin;
  if (!MatIsParallelAIJ(A)) PetscCall(Multiply(A, transpose, x, add, y));
  else {
    PetscCall(MatMICCSRMeasure(A));
    PetscCall(MatMICCSRGetBlocks(A, blocks));
    if (add) PetscCall((transpose ? aij->multtransposeadd : aij->multadd)(A, x, add, y));
    else PetscCall((transpose ? aij->multtranspose : aij->mult)(A, x, y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_MICCSR(Mat A, Vec x, Vec y)
{
  return MultiplyEither(A, PETSC_FALSE, x, NULL, y);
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

/* r = b - A x in one pass: MatMultAdd(), while the blocks negate their products */
static PetscErrorCode MatResidual_MICCSR(Mat A, Vec b, Vec x, Vec r)
{
  Mat         blocks[2] = {A, A};
  Mat_MICCSR *mic[2];

  PetscFunctionBegin;
  if (A->ops->mult != MatMult_MICCSR) { /* the program has put in a product of its own */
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
