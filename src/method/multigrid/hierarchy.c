/*
  Aggregation multigrid with unsmoothed prolongators: each coarse matrix is P^H A P, by one pass of sums.
  In the thesis's terms, short walks are summed on the grid itself, and long ones on a smaller chain of aggregates.
*/
#include "method/multigrid/hierarchy.h"
#include "dist/parts.h"
#include "kernels/base/hash.h"
#include "method/multigrid/coarsest.h"
#include "method/multigrid/constants.h"
#include "method/polynomial/diagonal.h"

PetscLogEvent MIC_Sums;

static PetscErrorCode StageDestroy(MICStage *stage)
{
  PetscFunctionBegin;
  PetscCall(MICSystemDestroy(&stage->system));
  MICFree(stage->modes.value);
  MICFree(stage->mass);
  *stage = (MICStage){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A coarse row's index is hashed from the least global index in its aggregate, which no partition or order changes */
static PetscErrorCode IndexRows(const MICAggregates *aggregates, const MICSystem *fine, int width, MICSystem *coarse)
{
  PetscInt *index;

  PetscFunctionBegin;
  PetscCall(MICAggregatesLeastIndex(aggregates, fine->layout, fine->index, &index));
  coarse->index = MICAllocate((size_t)coarse->layout->n, sizeof *coarse->index);
  MICCheckMemory(coarse->index);
  for (PetscInt i = 0; i < coarse->layout->n; i++)
    coarse->index[i] = (PetscInt)(MICMix((uint64_t)index[i / width] * width + i % width) % INT32_MAX);
  MICFree(index);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the sums */
static PetscErrorCode Coarsen(const MICTransfer *transfer, MICGrid *grid, MICRows sums, MICStage *fine,
                              MICStage *coarse, PetscBool *sound)
{
  const MICAggregates *aggregates = &grid->aggregates;
  const PetscLayout    layout     = aggregates->layout;
  const int            width      = fine->modes.count;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Sums, 0, 0, 0, 0));
  PetscCall(PetscLayoutDestroy(&grid[1].layout));
  PetscCall(PetscLayoutCreateFromSizes(layout->comm, layout->n * width, layout->N * width, 1, &grid[1].layout));
  grid[1].room = aggregates->members.rows * width;
  PetscCall(transfer->coarsen(aggregates, fine, grid[1].layout, &sums, coarse));
  PetscCall(MICSystemCreateLike(&fine->system, &sums, coarse->mass, &coarse->system, sound));
  PetscCall(MICSystemDropZeros(&coarse->system, width));
  PetscCall(IndexRows(aggregates, &fine->system, width, &coarse->system));
  PetscCall(PetscLogEventEnd(MIC_Sums, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The least and the mean energy of the aggregates over their mass, without those that are null vectors */
static PetscErrorCode WeighAggregates(const MICStage *stage, PetscReal *least, PetscReal *mean)
{
  const MICSystem *system = &stage->system;
  PetscReal        sum[2] = {0};

  PetscFunctionBegin;
  *least = 1;
  for (PetscInt i = 0; i < system->layout->n; i++) {
    if (system->scale[i] == 0) continue;
    const PetscReal energy = 1 / PetscAbsScalar(MICInverseDiagonal(system, i)), mass = PetscRealPart(stage->mass[i]);
    if (energy < *least * mass) *least = energy / mass;
    sum[0] += energy;
    sum[1] += mass;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, least, 1, MPIU_REAL, MPIU_MIN, system->layout->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 2, MPIU_REAL, MPIU_SUM, system->layout->comm));
  *mean = sum[1] > 0 ? sum[0] / sum[1] : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Links(const MICStage *stage)
{
  return (stage->system.survey.entries + (stage->modes.size > 1 ? stage->system.survey.zeros : 0)) /
         (PetscReal)PetscSqr(stage->modes.size);
}

/* Makes the next stage and the transfer to it, unless that is unsound or useless. Takes over the sums. */
static PetscErrorCode Descend(MICHierarchy *H, MICGrid *grid, MICStage *stage, MICRows sums, MICStage *next)
{
  const MICTransfer *transfer = MICTransferFor(&stage->modes);
  PetscReal          least = 1, mean = 0;
  PetscBool          sound;

  PetscFunctionBegin;
  PetscCall(Coarsen(transfer, grid, sums, stage, next, &sound));
  H->indefinite = (PetscBool)!sound;
  if (!sound) PetscFunctionReturn(StageDestroy(next));
  PetscCall(WeighAggregates(next, &least, &mean));
  if (grid[1].layout->N > COARSEST_ROWS && Links(next) > DENSE_GRID * Links(stage) && mean > ROUGH_GRID)
    PetscFunctionReturn(StageDestroy(next));
  H->slowest = PetscMin(H->slowest, least);
  PetscCall(transfer->create(&grid->aggregates, stage, next, &grid->transferState));
  grid->transfer = transfer;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the last grid so far, and starts the next if there is to be one */
static PetscErrorCode AddGrid(MICHierarchy *H, MICStage *stage, const MICOptions *options, MICStage *next,
                              MICFailure *failure)
{
  MICGrid         *grid   = &H->grid[H->grids++];
  const MICSystem *system = &stage->system;
  const bool       last   = H->grids == options->grids || H->grids == MIC_MOST_GRIDS;
  MICRows          sums   = {0};

  PetscFunctionBegin;
  grid->entries = system->survey.entries;
  PetscCall(MICGridDropTransfer(grid));
  if (!H->keptAggregates || last) PetscCall(MICAggregatesDestroy(&grid->aggregates));
  if (grid->layout->N <= COARSEST_ROWS) {
    PetscReal least;

    PetscCall(MICSmootherDestroy(&grid->smoother));
    PetscCall(MICOperatorDestroy(&grid->exact));
    PetscCall(MICInvert(system, stage->mass, &grid->inverse, &least));
    if (grid > H->grid) H->slowest = PetscMin(H->slowest, least);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MICOperatorDestroy(&grid->inverse));
  /* Aggregates come before the packed copies, so that a first set-up never needs memory for both at once */
  if (!last)
    PetscCall(MICAggregate(system, &stage->modes, &grid->origin, &grid->aggregates, &H->keptAggregates, &sums));
  if (grid == H->grid && !H->keptAggregates) MICReleasePages(system);
  const MICBaseOps *base = grid == H->grid ? H->base : &MICDiagonalBase;

  PetscCall(MICGridSetMatrix(grid, system, base));
  PetscCall(MICGridSetSmoother(grid, system, base, options, (PetscBool)(grid == H->grid), failure));
  if (grid > H->grid && grid->entries < TWICE * grid[-1].entries) PetscCall(MICGridSetExact(grid, system));
  else PetscCall(MICOperatorDestroy(&grid->exact));

  const double rows = last ? 0 : (double)grid->aggregates.layout->N * stage->modes.count;
  if (MICFailed(failure) || rows == 0 || rows > STALLED * (double)grid->layout->N) MICRowsDestroy(&sums);
  else PetscCall(Descend(H, grid, stage, sums, next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const MICStage *finest;
  PetscScalar    *scale; /* a copy, which outlives the system */
} Start;

static void StartPart(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Start    *start  = context;
  const MICSystem system = start->finest->system;

  for (PetscInt i = first; i < end; i++) {
    start->scale[i]        = system.scale[i];
    start->finest->mass[i] = 1 / PetscAbsScalar(MICInverseDiagonal(&system, i));
  }
}

PetscErrorCode MICHierarchySet(MICHierarchy *H, const MICSystem *system, MICModes *modes, const MICBaseOps *base,
                               const MICOptions *options, MICFailure *failure)
{
  const PetscInt n      = system->layout->n;
  MICStage       finest = {*system, *modes, MICAllocate((size_t)n, sizeof(PetscScalar))}, stage = {0}, next = {0};
  PetscBool      same = PETSC_FALSE;

  PetscFunctionBegin;
  if (H->grids && H->grid->layout->comm == system->layout->comm)
    PetscCall(PetscLayoutCompare(H->grid->layout, system->layout, &same));
  if (!same) PetscCall(MICHierarchyDestroy(H));
  PetscCall(PetscLayoutReference(system->layout, &H->grid->layout));
  H->grids          = 0;
  H->base           = base;
  H->settings       = system->settings;
  H->hermitian      = system->survey.hermitian;
  H->sign           = system->survey.sign;
  H->node           = modes->size;
  H->modes          = modes->count;
  H->null           = system->null;
  H->slowest        = 1;
  H->indefinite     = PETSC_FALSE;
  H->keptAggregates = same;
  H->grid->room     = n;
  if (!H->scale) H->scale = MICAllocate((size_t)n, sizeof *H->scale);
  H->in  = H->scale;
  H->out = H->hermitian ? H->scale : NULL;
  MICCheckMemory(H->scale && finest.mass);
  MICRunParts(&system->settings, n, 10, StartPart, &(Start){&finest, H->scale});
  PetscCall(AddGrid(H, &finest, options, &next, failure));
  MICFree(finest.mass);
  while (next.mass) {
    stage = next;
    next  = (MICStage){0};
    PetscCall(AddGrid(H, &stage, options, &next, failure));
    PetscCall(StageDestroy(&stage));
  }
  for (int g = H->grids; g < MIC_MOST_GRIDS; g++) PetscCall(MICGridDestroy(&H->grid[g]));
  if (!H->keptAggregates) MICReleasePages(system);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHierarchySetTranspose(MICHierarchy *H, const MICHierarchy *of)
{
  PetscFunctionBegin;
  *H = (MICHierarchy){.grids = of->grids, .settings = of->settings, .sign = of->sign, .in = of->out, .out = of->in};
  for (int g = 0; g < H->grids; g++) PetscCall(MICGridSetTranspose(&H->grid[g], &of->grid[g]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHierarchyDestroy(MICHierarchy *H)
{
  PetscFunctionBegin;
  for (int g = 0; g < MIC_MOST_GRIDS; g++) PetscCall(MICGridDestroy(&H->grid[g]));
  MICFree(H->scale);

  *H = (MICHierarchy){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
