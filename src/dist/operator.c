/* Two packed blocks, and a halo exchange that overlaps the local one's product */
#include "dist/operator.h"
#include "dist/deep.h"
#include "dist/offload/split.h"
#include "dist/transpose.h"
#include "kernels/packed/apply.h"
#include "kernels/packed/unpack.h"
#include "kernels/sweeps/wavefront.h"

PetscLogEvent MIC_Pack;

struct MICOperator_ {
  PetscLayout    rowLayout, colLayout;
  MICSettings    settings;
  MICPacked     *local, *remote;
  PetscLogDouble entries;
  MICGhosts      halo;
  PetscInt       steps; /* in the runs that it was set for, or 0 */
  MICDeepHalo    deep;
  MICWavefront  *wavefront;
  PetscBool      planned;
  PetscInt       runs; /* of MICOperatorApplySteps() */
  MICSplit       split;
  MICStamp       placed;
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

static PetscErrorCode SetBlocks(const MICRows *rows, const MICSource *how, MICOperator *result)
{
  MICSource source = *how;
  PetscBool same, changed;

  PetscFunctionBegin;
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
  op->placed     = (MICStamp){0};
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
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its tiles on the rank's boundary keep pace with the halo. Collective. */
static PetscErrorCode PlanWavefront(MICOperator op, const MICRows *rows)
{
  const PetscInt *readers;
  bool           *boundary = NULL;

  PetscFunctionBegin;
  if (op->halo.sf) {
    PetscCall(MICHaloCountReaders(op->halo.sf, &readers));
    PetscCall(PetscMalloc1(op->rowLayout->n + 1, &boundary));
    for (PetscInt i = 0; i < op->rowLayout->n; i++)
      boundary[i] = readers[i] || rows->remote.start[i + 1] > rows->remote.start[i];
    if (op->deep) MICDeepHaloMark(op->deep, boundary);
  }
  op->wavefront = MICWavefrontCreate(op->local, &rows->local, boundary);
  op->runs      = 0;
  PetscCall(PetscFree(boundary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorSetForSteps(const MICRows *rows, const MICSource *how, PetscInt steps, MICOperator *result)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Pack, 0, 0, 0, 0));
  PetscCall(SetBlocks(rows, how, result));
  MICOperator op    = *result;
  const int   depth = MICDeepHaloDepth(op->deep);

  PetscCall(MICDeepHaloDestroy(&op->deep));
  PetscCall(MICDeepHaloCreate(rows, how, steps, &op->deep));
  int stands = steps && op->planned && depth == MICDeepHaloDepth(op->deep);

  if (steps && op->halo.sf)
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &stands, 1, MPI_INT, MPI_LAND, op->rowLayout->comm));
  if (!stands) {
    MICWavefrontDestroy(op->wavefront);
    op->wavefront = NULL;
    if (steps) PetscCall(PlanWavefront(op, rows));
  }
  op->steps   = steps;
  op->planned = (PetscBool)(steps > 0);
  PetscCall(PetscLogEventEnd(MIC_Pack, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorSet(const MICRows *rows, const MICSource *how, MICOperator *result)
{
  return MICOperatorSetForSteps(rows, how, 0, result);
}

PetscErrorCode MICOperatorPlace(MICOperator op, MICPlacement *placement)
{
  PetscFunctionBegin;
  if (!op) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(MIC_Pack, 0, 0, 0, 0));
  PetscCall(MICSplitPlace(placement, op->local, op->remote, &op->halo, &op->split));
  op->placed = MICStampOf(placement);
  PetscCall(PetscLogEventEnd(MIC_Pack, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorDestroy(MICOperator *result)
{
  MICOperator op = *result;

  PetscFunctionBegin;
  if (!op) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICSplitDestroy(&op->split));
  MICWavefrontDestroy(op->wavefront);
  PetscCall(MICDeepHaloDestroy(&op->deep));
  MICPackedDestroy(op->local);
  MICPackedDestroy(op->remote);
  PetscCall(MICGhostsDestroy(&op->halo));
  PetscCall(PetscLayoutDestroy(&op->rowLayout));
  PetscCall(PetscLayoutDestroy(&op->colLayout));
  PetscCall(PetscFree(*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the snapshot itself, so it is exact even when the matrix has changed since */
PetscErrorCode MICOperatorTranspose(MICOperator op, MICOperator *transpose)
{
  MICRows rows = {.rowLayout = op->rowLayout, .colLayout = op->colLayout, .ghost = op->halo.ghost}, T;

  PetscFunctionBegin;
  MICCheckMemory(MICPackedUnpack(op->local, &rows.local));
  if (op->remote) MICCheckMemory(MICPackedUnpack(op->remote, &rows.remote));
  PetscCall(MICRowsTranspose(&rows, PETSC_FALSE, op->settings.threads, &T));
  MICSparseFree(&rows.local);
  MICSparseFree(&rows.remote);
  PetscCall(MICOperatorSetForSteps(&T, &(MICSource){.settings = op->settings}, op->steps, transpose));
  MICRowsDestroy(&T);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LogFlops(MICOperator op, int count)
{
  return PetscLogFlops(count * (2 * op->entries + 4.0 * (PetscLogDouble)op->rowLayout->n));
}

static PetscErrorCode BringToHost(PetscInt count, const MICUpdate u[])
{
  MICSpan span[MIC_UPDATE_OPERANDS];

  PetscFunctionBegin;
  for (PetscInt c = 0; c < count; c++) PetscCall(MICBringUpdate(&(MICDevice){NULL}, &u[c], span));
  for (int k = 0; count && k < u->dots; k++) PetscCall(MICBringToHost(u->with[k], MIC_READ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the remote block's part to the updates, given the ghosts of each x */
static PetscErrorCode Finish(MICOperator op, int count, const MICUpdate u[], const PetscScalar *const ghostValue[])
{
  MICUpdate rest[MIC_COLUMNS];

  for (int c = 0; c < count; c++)
    rest[c] = (MICUpdate){.x = ghostValue[c], .y = u[c].y, .alpha = u[c].alpha, .scale = u[c].scale, .add = u[c].y};
  if (op->remote) MICPackedApply(op->remote, count, rest);
  return LogFlops(op, count);
}

static PetscErrorCode ApplyOnHost(MICOperator op, int count, const MICUpdate u[])
{
  const PetscScalar *ghostValue[MIC_COLUMNS];

  PetscFunctionBegin;
  PetscCall(BringToHost(count, u));
  for (int c = 0; c < count; c++) PetscCall(MICGhostsFetchBegin(&op->halo, u[c].x, c));
  MICPackedApply(op->local, count, u);
  for (int c = 0; c < count; c++) {
    PetscCall(MICGhostsFetchEnd(&op->halo, u[c].x, c));
    ghostValue[c] = MICGhostValues(&op->halo, c);
  }
  PetscCall(Finish(op, count, u, ghostValue));
  if (!u->dots) PetscFunctionReturn(PETSC_SUCCESS);
  MICPackedSumDots(op->local, u);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, u->dot, u->dots, MPIU_SCALAR, MPIU_SUM, op->rowLayout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Either place sends the same messages, so each rank may take its own */
PetscErrorCode MICOperatorApply(MICOperator op, int count, const MICUpdate u[])
{
  MICDevice device = count == 1 && !u->dots ? MICStampedDevice(op->placed) : NULL;
  MICSpan   span[MIC_UPDATE_OPERANDS];

  PetscFunctionBegin;
  if (device) PetscCall(MICBringUpdate(&device, u, span));
  if (!device) PetscFunctionReturn(ApplyOnHost(op, count, u));
  PetscCall(MICSplitApply(&op->split, u, span));
  PetscCall(LogFlops(op, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Steps first to end - 1 of a run, in waves of nearly equal depth, or in plain passes if there is no wavefront. That
   is each rank's own choice, so the messages are the same either way. */
static PetscErrorCode RunSteps(MICOperator op, MICWavefront *wavefront, PetscInt steps, const MICUpdate u[],
                               PetscInt first, PetscInt end)
{
  const PetscInt    depth = wavefront ? MICWavefrontDepth(wavefront) : 1;
  const MICDeepHalo deep  = steps > 1 ? op->deep : NULL;

  PetscFunctionBegin;
  for (PetscInt waves = (end - first + depth - 1) / depth, k = first; waves > 0; waves--) {
    const int count = (int)((end - k) / waves);

    for (int step = 0; step < count; step++, k++) {
      const PetscScalar *ghostValue = op->halo.value;

      PetscCall(deep ? MICDeepHaloBegin(deep, steps, u, k) : MICGhostsFetchBegin(&op->halo, u[k].x, 0));
      if (wavefront && !step) MICWavefrontRunAhead(wavefront, count, &u[k]);
      if (wavefront) MICWavefrontCatchUp(wavefront, step, &u[k]);
      else MICPackedApply(op->local, 1, &u[k]);
      PetscCall(deep ? MICDeepHaloEnd(deep, steps, u, k, &ghostValue) : MICGhostsFetchEnd(&op->halo, u[k].x, 0));
      PetscCall(Finish(op, 1, &u[k], &ghostValue));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A wavefront gives the same bits as plain passes, so the second run times both and keeps it only if it is faster. */
static PetscErrorCode ApplyStepsOnHost(MICOperator op, PetscInt steps, const MICUpdate u[])
{
  enum { TRIAL_STEPS = 2 };
  const PetscBool trial = (PetscBool)(op->wavefront && op->runs == 1 && steps >= 2 * TRIAL_STEPS);
  const PetscInt  plain = trial ? TRIAL_STEPS : op->wavefront ? 0 : steps;
  const double    begin = MPI_Wtime();

  PetscFunctionBegin;
  PetscCall(BringToHost(steps, u));
  op->runs = PetscMin(op->runs + 1, 2);
  PetscCall(RunSteps(op, NULL, steps, u, 0, plain));
  const double middle = MPI_Wtime();
  PetscCall(RunSteps(op, op->wavefront, steps, u, plain, steps));
  /* The first steps read fewer vectors than the rest, so the wavefront gets the benefit of a doubt */
  if (trial && (MPI_Wtime() - middle) / (double)(steps - plain) > 1.25 * (middle - begin) / (double)plain) {
    PetscCall(PetscInfo(NULL, "The wavefront measured slower than plain passes, and is dropped\n"));
    MICWavefrontDestroy(op->wavefront);
    op->wavefront = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOperatorApplySteps(MICOperator op, PetscInt steps, const MICUpdate u[])
{
  PetscFunctionBegin;
  if (!MICStampedDevice(op->placed)) PetscFunctionReturn(ApplyStepsOnHost(op, steps, u));
  for (PetscInt k = 0; k < steps; k++) PetscCall(MICOperatorApply(op, 1, &u[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICOperatorAddInfo(MICOperator op, MatMICCSRInfo *info)
{
  if (!op) return;
  MICPackedAddInfo(op->local, info);
  MICPackedAddInfo(op->remote, info);
  MICDeepHaloAddInfo(op->deep, info);
}

int MICOperatorDepth(MICOperator op)
{
  return op && op->wavefront ? MICWavefrontDepth(op->wavefront) : 0;
}

int MICOperatorHaloDepth(MICOperator op)
{
  return MICDeepHaloDepth(op ? op->deep : NULL);
}

PetscErrorCode MICOperatorViewHalo(MICOperator op, PetscViewer viewer)
{
  if (!op || !op->halo.sf || (!op->deep && op->settings.haloDepth < 2)) return PETSC_SUCCESS;
  if (op->deep)
    return PetscViewerASCIIPrintf(viewer, "halo: one exchange for up to %d products\n", MICDeepHaloDepth(op->deep));
  return PetscViewerASCIIPrintf(viewer, "halo: one exchange for each product, since %s\n",
                                op->steps < 2 ? "they do not follow each other"
                                              : "a deeper one would be empty, or outgrow the ranks' own rows");
}
