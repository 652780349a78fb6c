/* A packed snapshot of a parallel matrix: two blocks, and a halo exchange that overlaps the local one's product */
#include <petscsf.h>
#include "operator.h"

struct MICOperator_ {
  PetscLayout    layout;
  MICSource      how;
  MICBlock      *local, *remote;
  PetscLogDouble entries;
  PetscSF        halo; /* NULL on one rank */
  PetscInt       ghosts, *ghost;
  PetscScalar   *ghostValue; /* MIC_COLUMNS vectors */
  MICWavefront  *wavefront;
  PetscBool      planned;
  PetscInt       runs; /* of MICOperatorApplyLevels() */
};

static PetscErrorCode SetHalo(MICOperator op, const MICRankRows *rows)
{
  const PetscInt ghosts = rows->remote.cols;
  int            same   = op->halo && op->ghosts == ghosts &&
             (!ghosts || !memcmp(op->ghost, rows->ghost, (size_t)ghosts * sizeof *op->ghost));

  PetscFunctionBegin;
  if (op->layout->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, op->layout->comm));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  op->ghosts  = ghosts;
  op->planned = PETSC_FALSE;
  PetscCall(PetscSFDestroy(&op->halo));
  PetscCall(PetscFree2(op->ghost, op->ghostValue));
  PetscCall(PetscMalloc2(ghosts + 1, &op->ghost, (ghosts + 1) * MIC_COLUMNS, &op->ghostValue));
  PetscCall(PetscArraycpy(op->ghost, rows->ghost, ghosts));
  PetscCall(PetscSFCreate(op->layout->comm, &op->halo));
  PetscCall(PetscSFSetGraphLayout(op->halo, op->layout, ghosts, NULL, PETSC_OWN_POINTER, op->ghost));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscScalar *GhostColumn(MICOperator op, int column)
{
  return op->ghostValue + column * (op->ghosts + 1);
}

static PetscErrorCode HaloBegin(MICOperator op, const PetscScalar x[], int column)
{
  return op->halo ? PetscSFBcastBegin(op->halo, MPIU_SCALAR, x, GhostColumn(op, column), MPI_REPLACE) : PETSC_SUCCESS;
}

static PetscErrorCode HaloEnd(MICOperator op, const PetscScalar x[], int column)
{
  return op->halo ? PetscSFBcastEnd(op->halo, MPIU_SCALAR, x, GhostColumn(op, column), MPI_REPLACE) : PETSC_SUCCESS;
}

static PetscErrorCode SetBlock(MICOperator op, const MICSource *source, MICBlock **block)
{
  PetscFunctionBegin;
  op->entries += (PetscLogDouble)source->csr.start[source->csr.rows];
  if (*block && MICBlockRefresh(*block, source)) PetscFunctionReturn(PETSC_SUCCESS);
  MICBlockDestroy(*block);
  *block      = MICBlockCreate(source);
  op->planned = PETSC_FALSE;
  MICCheckMemory(*block);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Creates the operator if it is NULL, and else reuses what A's pattern allows. The scales in how are for local rows
   and columns, and are not kept. */
PetscErrorCode MICOperatorSet(Mat A, const MICSource *how, MICOperator *result)
{
  MICSource   source = *how;
  MICRankRows rows;
  PetscBool   same = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Pack, A, 0, 0, 0));
  if (*result) PetscCall(PetscLayoutCompare((*result)->layout, A->rmap, &same));
  if (!same) {
    PetscCall(MICOperatorDestroy(result));
    PetscCall(PetscNew(result));
    PetscCall(PetscLayoutReference(A->rmap, &(*result)->layout));
  }
  MICOperator op = *result;
  op->how        = (MICSource){.single = how->single, .format = how->format, .isa = how->isa, .threads = how->threads};
  op->entries    = 0;
  PetscCall(MICMatGetRows(A, &rows));
  PetscCall(SetHalo(op, &rows));
  source.csr      = rows.local;
  source.snapshot = true;
  PetscCall(SetBlock(op, &source, &op->local));
  if (op->halo) {
    if (how->right) {
      PetscCall(HaloBegin(op, how->right, 0));
      PetscCall(HaloEnd(op, how->right, 0));
      source.right = GhostColumn(op, 0);
    }
    source.csr    = rows.remote;
    source.hollow = false;
    PetscCall(SetBlock(op, &source, &op->remote));
  }
  if (op->halo) { /* planning is collective */
    int planned = op->planned;

    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &planned, 1, MPI_INT, MPI_LAND, op->layout->comm));
    op->planned = (PetscBool)planned;
  }
  if (!op->planned) {
    MICWavefrontDestroy(op->wavefront);
    op->wavefront = NULL;
  }
  PetscCall(PetscLogEventEnd(MIC_Pack, A, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorDestroy(MICOperator *result)
{
  MICOperator op = *result;

  PetscFunctionBegin;
  if (!op) PetscFunctionReturn(PETSC_SUCCESS);
  MICWavefrontDestroy(op->wavefront);
  MICBlockDestroy(op->local);
  MICBlockDestroy(op->remote);
  PetscCall(PetscSFDestroy(&op->halo));
  PetscCall(PetscFree2(op->ghost, op->ghostValue));
  PetscCall(PetscLayoutDestroy(&op->layout));
  PetscCall(PetscFree(*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entries with global indices; they are only counted while the arrays are NULL */
typedef struct {
  PetscCount      count;
  PetscInt        first, *row, *col;
  const PetscInt *ghost;
  PetscScalar    *val;
} Entries;

static void Collect(void *context, PetscInt row, PetscInt col, PetscScalar value)
{
  Entries *e = context;

  if (e->val) {
    e->row[e->count] = e->first + row;
    e->col[e->count] = e->ghost ? e->ghost[col] : e->first + col;
    e->val[e->count] = value;
  }
  e->count++;
}

/* Packs the transpose from the snapshot itself, so it is exact even when the matrix has changed since */
PetscErrorCode MICOperatorTranspose(MICOperator op, MICOperator *transpose)
{
  Entries e = {.first = op->layout->rstart};
  Mat     T;

  PetscFunctionBegin;
  for (int pass = 0; pass < 2; pass++) {
    if (pass) PetscCall(PetscMalloc3(e.count + 1, &e.row, e.count + 1, &e.col, e.count + 1, &e.val));
    e.count = 0;
    e.ghost = NULL;
    MICBlockVisit(op->local, Collect, &e);
    e.ghost = op->ghost;
    if (op->remote) MICBlockVisit(op->remote, Collect, &e);
  }
  PetscCall(MatCreate(op->layout->comm, &T));
  PetscCall(MatSetSizes(T, op->layout->n, op->layout->n, op->layout->N, op->layout->N));
  PetscCall(MatSetType(T, MATAIJ));
  PetscCall(MatSetPreallocationCOO(T, e.count, e.col, e.row));
  PetscCall(MatSetValuesCOO(T, e.val, INSERT_VALUES));
  PetscCall(PetscFree3(e.row, e.col, e.val));
  PetscCall(MICOperatorSet(T, &op->how, transpose));
  PetscCall(MICOperatorPlanLevels(*transpose, T));
  PetscCall(MatDestroy(&T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Waits for the halos, and adds the remote block's part to the updates */
static PetscErrorCode Finish(MICOperator op, int count, const MICUpdate u[])
{
  MICUpdate rest[MIC_COLUMNS];

  PetscFunctionBegin;
  PetscCall(PetscLogFlops(count * (2 * op->entries + 4.0 * (PetscLogDouble)op->layout->n)));
  if (!op->halo) PetscFunctionReturn(PETSC_SUCCESS);
  for (int c = 0; c < count; c++) {
    PetscCall(HaloEnd(op, u[c].x, c));
    rest[c] =
        (MICUpdate){.x = GhostColumn(op, c), .y = u[c].y, .alpha = u[c].alpha, .scale = u[c].scale, .add = u[c].y};
  }
  MICBlockApply(op->remote, count, rest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorApply(MICOperator op, int count, const MICUpdate u[])
{
  PetscFunctionBegin;
  for (int c = 0; c < count; c++) PetscCall(HaloBegin(op, u[c].x, c));
  MICBlockApply(op->local, count, u);
  PetscCall(Finish(op, count, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Prepares a wavefront for MICOperatorApplyLevels(), from the matrix that the operator was just set to */
PetscErrorCode MICOperatorPlanLevels(MICOperator op, Mat A)
{
  bool       *boundary = NULL;
  MICRankRows rows;

  PetscFunctionBegin;
  if (op->planned) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICMatGetRows(A, &rows));
  if (op->halo) {
    const PetscInt *readers;

    PetscCall(PetscSFComputeDegreeBegin(op->halo, &readers));
    PetscCall(PetscSFComputeDegreeEnd(op->halo, &readers));
    PetscCall(PetscMalloc1(op->layout->n, &boundary));
    for (PetscInt i = 0; i < op->layout->n; i++)
      boundary[i] = readers[i] || rows.remote.start[i + 1] > rows.remote.start[i];
  }
  op->wavefront = MICWavefrontCreate(op->local, &rows.local, boundary);
  op->planned   = PETSC_TRUE;
  op->runs      = 0;
  PetscCall(PetscFree(boundary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs levels in wavefronts of nearly equal depth. Ranks exchange one halo for each level, wavefront or not. */
static PetscErrorCode ApplyWavefronts(MICOperator op, PetscInt levels, const MICUpdate u[])
{
  const PetscInt depth = MICWavefrontDepth(op->wavefront);

  PetscFunctionBegin;
  for (PetscInt waves = (levels + depth - 1) / depth; waves > 0; waves--) {
    const int count = (int)(levels / waves);

    for (int level = 0; level < count; level++) {
      PetscCall(HaloBegin(op, u[level].x, 0));
      if (!level) MICWavefrontRunAhead(op->wavefront, count, u);
      MICWavefrontCatchUp(op->wavefront, level, &u[level]);
      PetscCall(Finish(op, 1, &u[level]));
    }
    u += count;
    levels -= count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Applies updates in turn. Each may read the results of those before it, and overwrite that of the last but one.
   A wavefront gives the same bits as plain passes, so the second run times both and keeps it only if it is faster. */
PetscErrorCode MICOperatorApplyLevels(MICOperator op, PetscInt levels, const MICUpdate u[])
{
  enum { TRIAL_LEVELS = 2 };
  const PetscBool trial = (PetscBool)(op->wavefront && ++op->runs == 2 && levels >= 2 * TRIAL_LEVELS);
  const PetscInt  plain = trial ? TRIAL_LEVELS : op->wavefront ? 0 : levels;
  const double    begin = MPI_Wtime();

  PetscFunctionBegin;
  for (PetscInt level = 0; level < plain; level++) PetscCall(MICOperatorApply(op, 1, &u[level]));
  const double middle = MPI_Wtime();
  if (plain < levels) PetscCall(ApplyWavefronts(op, levels - plain, u + plain));
  /* The first levels read fewer vectors than the rest, so the wavefront gets the benefit of a doubt */
  if (trial && (MPI_Wtime() - middle) / (double)(levels - plain) > 1.25 * (middle - begin) / (double)plain) {
    PetscCall(PetscInfo(NULL, "The wavefront measured slower than plain passes, and is dropped\n"));
    MICWavefrontDestroy(op->wavefront);
    op->wavefront = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICOperatorAddInfo(MICOperator op, MatMICCSRInfo *info)
{
  if (!op) return;
  MICBlockAddInfo(op->local, info);
  MICBlockAddInfo(op->remote, info);
}

/* The levels of this rank's wavefront, or 0 if it has none */
int MICOperatorDepth(MICOperator op)
{
  return op && op->wavefront ? MICWavefrontDepth(op->wavefront) : 0;
}
