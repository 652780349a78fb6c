/* Two packed blocks, and a halo exchange that overlaps the local one's product */
#include "dist/operator.h"
#include "dist/exchange.h"
#include "dist/transpose.h"
#include "kernels/packed/apply.h"
#include "kernels/sweeps/wavefront.h"

PetscLogEvent MIC_Pack;

struct MICOperator_ {
  PetscLayout    rowLayout, colLayout;
  MICSettings    settings;
  MICPacked     *local, *remote;
  PetscLogDouble entries;
  MICGhosts      halo;
  MICWavefront  *wavefront;
  PetscBool      planned;
  PetscInt       runs; /* of MICOperatorApplySteps() */
};

static PetscErrorCode SetBlock(MICOperator op, const MICSource *source, MICPacked **block)
{
  PetscFunctionBegin;
  op->entries += (PetscLogDouble)source->csr.start[source->csr.rows];
  if (*block && MICPackedRefresh(*block, source)) PetscFunctionReturn(PETSC_SUCCESS);
  MICPackedDestroy(*block);
  *block      = MICPackedCreate(source);
  op->planned = PETSC_FALSE;
  MICCheckMemory(*block);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasLayouts(MICOperator op, const MICRows *rows, PetscBool *same)
{
  PetscFunctionBegin;
  *same = PETSC_FALSE;
  if (op && op->rowLayout->comm == rows->rowLayout->comm)
    PetscCall(PetscLayoutCompare(op->rowLayout, rows->rowLayout, same));
  if (*same) PetscCall(PetscLayoutCompare(op->colLayout, rows->colLayout, same));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorSet(const MICRows *rows, const MICSource *how, MICOperator *result)
{
  MICSource source = *how;
  PetscBool same, changed;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Pack, 0, 0, 0, 0));
  PetscCall(HasLayouts(*result, rows, &same));
  if (!same) {
    PetscCall(MICOperatorDestroy(result));
    PetscCall(PetscNew(result));
    PetscCall(PetscLayoutReference(rows->rowLayout, &(*result)->rowLayout));
    PetscCall(PetscLayoutReference(rows->colLayout, &(*result)->colLayout));
  }
  MICOperator op = *result;
  op->settings   = how->settings;
  op->entries    = 0;
  PetscCall(MICGhostsSet(rows, &op->halo, &changed));
  if (changed) op->planned = PETSC_FALSE;
  source.csr      = rows->local;
  source.snapshot = true;
  PetscCall(SetBlock(op, &source, &op->local));
  if (op->halo.sf) {
    if (how->right) PetscCall(MICHaloFetch(op->halo.sf, MPIU_SCALAR, how->right, MICGhostValues(&op->halo, 0)));
    if (how->right) source.right = MICGhostValues(&op->halo, 0);
    source.csr    = rows->remote;
    source.hollow = false;
    PetscCall(SetBlock(op, &source, &op->remote));
    MICPackedExpectMore(op->local, &rows->remote);
    int planned = op->planned; /* planning is collective */
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &planned, 1, MPI_INT, MPI_LAND, op->rowLayout->comm));
    op->planned = (PetscBool)planned;
  }
  if (!op->planned) {
    MICWavefrontDestroy(op->wavefront);
    op->wavefront = NULL;
  }
  PetscCall(PetscLogEventEnd(MIC_Pack, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorDestroy(MICOperator *result)
{
  MICOperator op = *result;

  PetscFunctionBegin;
  if (!op) PetscFunctionReturn(PETSC_SUCCESS);
  MICWavefrontDestroy(op->wavefront);
  MICPackedDestroy(op->local);
  MICPackedDestroy(op->remote);
  PetscCall(MICGhostsDestroy(&op->halo));
  PetscCall(PetscLayoutDestroy(&op->rowLayout));
  PetscCall(PetscLayoutDestroy(&op->colLayout));
  PetscCall(PetscFree(*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts an entry while there are no columns, and then stores it. start[i + 1] is row i's cursor. */
static void Collect(void *context, PetscInt row, PetscInt col, PetscScalar value)
{
  const MICSparse *csr = context;
  const PetscInt   at  = csr->start[row + (csr->col ? 1 : 2)]++;

  if (!csr->col) return;
  csr->col[at] = col;
  csr->val[at] = value;
}

/* The nonzero entries, in any order within a row */
static PetscErrorCode Unpack(const MICPacked *packed, MICSparse *csr)
{
  PetscInt *start = MICAllocateZeros((size_t)packed->rows + 2, sizeof *start);

  PetscFunctionBegin;
  MICCheckMemory(start);
  *csr = (MICSparse){packed->rows + 1, packed->source.csr.cols, start, NULL, NULL};
  MICPackedVisit(packed, Collect, csr);
  for (PetscInt i = 0; i < packed->rows; i++) start[i + 2] += start[i + 1];
  MICCheckMemory(MICSparseAllocateEntries(csr));
  csr->rows--;
  MICPackedVisit(packed, Collect, csr);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the snapshot itself, so it is exact even when the matrix has changed since */
PetscErrorCode MICOperatorTranspose(MICOperator op, MICOperator *transpose)
{
  MICRows rows = {.rowLayout = op->rowLayout, .colLayout = op->colLayout, .ghost = op->halo.ghost}, T;

  PetscFunctionBegin;
  PetscCall(Unpack(op->local, &rows.local));
  if (op->remote) PetscCall(Unpack(op->remote, &rows.remote));
  PetscCall(MICRowsTranspose(&rows, PETSC_FALSE, &T));
  MICSparseFree(&rows.local);
  MICSparseFree(&rows.remote);
  PetscCall(MICOperatorSet(&T, &(MICSource){.settings = op->settings}, transpose));
  if (op->planned) PetscCall(MICOperatorPlanSteps(*transpose, &T));
  MICRowsDestroy(&T);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Waits for the halos, and adds the remote block's part to the updates */
static PetscErrorCode Finish(MICOperator op, int count, const MICUpdate u[])
{
  MICUpdate rest[MIC_COLUMNS];

  PetscFunctionBegin;
  PetscCall(PetscLogFlops(count * (2 * op->entries + 4.0 * (PetscLogDouble)op->rowLayout->n)));
  if (!op->halo.sf) PetscFunctionReturn(PETSC_SUCCESS);
  for (int c = 0; c < count; c++) {
    PetscCall(MICGhostsFetchEnd(&op->halo, u[c].x, c));
    rest[c] = (MICUpdate){
        .x = MICGhostValues(&op->halo, c), .y = u[c].y, .alpha = u[c].alpha, .scale = u[c].scale, .add = u[c].y};
  }
  MICPackedApply(op->remote, count, rest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorApply(MICOperator op, int count, const MICUpdate u[])
{
  PetscFunctionBegin;
  for (int c = 0; c < count; c++) PetscCall(MICGhostsFetchBegin(&op->halo, u[c].x, c));
  MICPackedApply(op->local, count, u);
  PetscCall(Finish(op, count, u));
  if (!u->dots) PetscFunctionReturn(PETSC_SUCCESS);
  MICPackedSumDots(op->local, u);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, u->dot, u->dots, MPIU_SCALAR, MPIU_SUM, op->rowLayout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorPlanSteps(MICOperator op, const MICRows *rows)
{
  bool *boundary = NULL;

  PetscFunctionBegin;
  if (op->planned) PetscFunctionReturn(PETSC_SUCCESS);
  if (op->halo.sf) {
    const PetscInt *readers;

    PetscCall(PetscSFComputeDegreeBegin(op->halo.sf, &readers));
    PetscCall(PetscSFComputeDegreeEnd(op->halo.sf, &readers));
    PetscCall(PetscMalloc1(op->rowLayout->n, &boundary));
    for (PetscInt i = 0; i < op->rowLayout->n; i++)
      boundary[i] = readers[i] || rows->remote.start[i + 1] > rows->remote.start[i];
  }
  op->wavefront = MICWavefrontCreate(op->local, &rows->local, boundary);
  op->planned   = PETSC_TRUE;
  op->runs      = 0;
  PetscCall(PetscFree(boundary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs steps in wavefronts of nearly equal depth. Ranks exchange one halo for each step, wavefront or not. */
static PetscErrorCode ApplyWavefronts(MICOperator op, PetscInt steps, const MICUpdate u[])
{
  const PetscInt depth = MICWavefrontDepth(op->wavefront);

  PetscFunctionBegin;
  for (PetscInt waves = (steps + depth - 1) / depth; waves > 0; waves--) {
    const int count = (int)(steps / waves);

    for (int step = 0; step < count; step++) {
      PetscCall(MICGhostsFetchBegin(&op->halo, u[step].x, 0));
      if (!step) MICWavefrontRunAhead(op->wavefront, count, u);
      MICWavefrontCatchUp(op->wavefront, step, &u[step]);
      PetscCall(Finish(op, 1, &u[step]));
    }
    u += count;
    steps -= count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A wavefront gives the same bits as plain passes, so the second run times both and keeps it only if it is faster. */
PetscErrorCode MICOperatorApplySteps(MICOperator op, PetscInt steps, const MICUpdate u[])
{
  enum { TRIAL_STEPS = 2 };
  const PetscBool trial = (PetscBool)(op->wavefront && op->runs == 1 && steps >= 2 * TRIAL_STEPS);
  const PetscInt  plain = trial ? TRIAL_STEPS : op->wavefront ? 0 : steps;
  const double    begin = MPI_Wtime();

  PetscFunctionBegin;
  op->runs = PetscMin(op->runs + 1, 2);
  for (PetscInt step = 0; step < plain; step++) PetscCall(MICOperatorApply(op, 1, &u[step]));
  const double middle = MPI_Wtime();
  if (plain < steps) PetscCall(ApplyWavefronts(op, steps - plain, u + plain));
  /* The first steps read fewer vectors than the rest, so the wavefront gets the benefit of a doubt */
  if (trial && (MPI_Wtime() - middle) / (double)(steps - plain) > 1.25 * (middle - begin) / (double)plain) {
    PetscCall(PetscInfo(NULL, "The wavefront measured slower than plain passes, and is dropped\n"));
    MICWavefrontDestroy(op->wavefront);
    op->wavefront = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICOperatorAddInfo(MICOperator op, MatMICCSRInfo *info)
{
  if (!op) return;
  MICPackedAddInfo(op->local, info);
  MICPackedAddInfo(op->remote, info);
}

int MICOperatorDepth(MICOperator op)
{
  return op && op->wavefront ? MICWavefrontDepth(op->wavefront) : 0;
}
