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
static PetscErrorCode Coarsen(const MICTransfer *transfer, const MICAggregates *aggregates, MICRows sums,
                              MICStage *fine, PetscLayout layout, MICStage *coarse, PetscBool *sound)
{
  const int width = fine->modes.count;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Sums, 0, 0, 0, 0));
  PetscCall(transfer->coarsen(aggregates, fine, layout, &sums, coarse));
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

static PetscErrorCode DestroyFrom(MICHierarchy *H, int first)
{
  PetscFunctionBegin;
  for (int g = MIC_MOST_GRIDS - 1; g >= first; g--) PetscCall(MICGridDestroy(&H->grid[g]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Hands the next stage to the ranks that own its aggregates. On the others it is destroyed, which ends their descent.
 */
static PetscErrorCode Narrow(MICHierarchy *H, const MICAggregates *aggregates, MICStage *next)
{
  MICGrid   *grid   = &H->grid[H->grids];
  MICSystem *system = &next->system;

  PetscFunctionBegin;
  if (grid->stride != aggregates->stride) PetscCall(DestroyFrom(H, H->grids));
  PetscCall(MICGridSetLayout(grid, system->layout, aggregates->stride));
  grid->room     = aggregates->members.rows * next->modes.count;
  system->layout = system->rows.rowLayout = system->rows.colLayout = grid->layout;
  if (!grid->layout) PetscCall(StageDestroy(next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the next stage and the transfer to it, unless that is unsound or useless. Takes over the sums. */
static PetscErrorCode Descend(MICHierarchy *H, MICGrid *grid, MICStage *stage, MICRows sums, MICStage *next)
{
  const MICTransfer   *transfer   = MICTransferFor(&stage->modes);
  const MICAggregates *aggregates = &grid->aggregates;
  const PetscInt       width      = stage->modes.count;
  PetscReal            least = 1, mean = 0;
  PetscLayout          layout;
  PetscBool            sound;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(grid->layout->comm, aggregates->layout->n * width, aggregates->layout->N * width,
                                       1, &layout));
  PetscCall(Coarsen(transfer, aggregates, sums, stage, layout, next, &sound));
  H->indefinite = (PetscBool)!sound;
  if (sound) PetscCall(WeighAggregates(next, &least, &mean));
  if (!sound || (layout->N > COARSEST_ROWS && Links(next) > DENSE_GRID * Links(stage) && mean > ROUGH_GRID))
    PetscCall(StageDestroy(next));
  else {
    H->slowest = PetscMin(H->slowest, least);
    PetscCall(transfer->create(aggregates, stage, next, &grid->transferState));
    grid->transfer = transfer;
    PetscCall(PetscStrncpy(grid->facts.coarsening, grid->origin.coarsening->name, sizeof grid->facts.coarsening));
    PetscCall(Narrow(H, aggregates, next));
  }
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A second visit must be cheap in arithmetic. On a grid that may span ranks it also doubles the exchanges below, so
   only the last few of those get one, however many lie above. No partition has a say. */
static bool IsVisitedTwice(const MICHierarchy *H, const MICGrid *grid)
{
  if (grid == H->grid || grid->facts.entries >= TWICE * grid[-1].facts.entries) return false;
  const double shrinkage = (double)grid[-1].facts.rows / (double)grid->facts.rows;

  return grid[-1].facts.twice || MICRanksWorth(grid->facts.rows / H->modes, H->modes) < 2 * pow(shrinkage, DOUBLINGS);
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
  grid->facts = (MICGridFacts){.rows    = grid->layout->N,
                               .entries = system->survey.entries,
                               .ranks   = grid->layout->size,
                               .solved  = grid->layout->N <= COARSEST_ROWS};
  PetscCall(MICGridDropTransfer(grid));
  if (!H->keptAggregates || last) PetscCall(MICAggregatesDestroy(&grid->aggregates));
  if (grid->facts.solved) {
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

  PetscCall(MICGridSetMatrix(grid, system, base, options, (PetscBool)(grid == H->grid)));
  PetscCall(MICGridSetSmoother(grid, system, base, options, (PetscBool)(grid == H->grid), failure));
  grid->facts.twice = IsVisitedTwice(H, grid);
  if (grid->facts.twice) PetscCall(MICGridSetExact(grid, system));
  else PetscCall(MICOperatorDestroy(&grid->exact));

  const double rows = last ? 0 : (double)grid->aggregates.layout->N * stage->modes.count;
  if (MICFailed(failure) || rows == 0 || rows > STALLED * (double)grid->layout->N) MICRowsDestroy(&sums);
  else PetscCall(Descend(H, grid, stage, sums, next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first rank has a part in every grid, and tells the others how the descent has ended */
static PetscErrorCode Share(MICHierarchy *H, MICFailure *failure)
{
  struct {
    int          grids;
    MICGridFacts facts[MIC_MOST_GRIDS];
    PetscReal    slowest;
    PetscBool    keptAggregates, indefinite;
    MICFailure   failure;
  } news = {H->grids, {{0}}, H->slowest, H->keptAggregates, H->indefinite, *failure};

  PetscFunctionBegin;
  for (int g = 0; g < H->grids; g++) news.facts[g] = H->grid[g].facts;
  PetscCallMPI(MPI_Bcast(&news, sizeof news, MPI_BYTE, 0, H->grid->layout->comm));
  for (int g = 0; g < news.grids; g++) H->grid[g].facts = news.facts[g];
  H->grids          = news.grids;
  H->slowest        = news.slowest;
  H->keptAggregates = news.keptAggregates;
  H->indefinite     = news.indefinite;
  *failure          = news.failure;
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

PetscErrorCode MICHierarchySet(MICHierarchy *H, const MICSystem *system, MICSystem *spent, MICModes *modes,
                               const MICBaseOps *base, const MICOptions *options, MICFailure *failure)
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
  if (spent) PetscCall(MICSystemDestroy(spent));
  if (spent && !H->keptAggregates) MICReleaseFreePages();
  while (next.mass) {
    stage = next;
    next  = (MICStage){0};
    PetscCall(AddGrid(H, &stage, options, &next, failure));
    PetscCall(StageDestroy(&stage));
  }
  PetscCall(Share(H, failure));
  PetscCall(DestroyFrom(H, H->grids));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHierarchySetTranspose(MICHierarchy *H, const MICHierarchy *of)
{
  PetscFunctionBegin;
  *H = (MICHierarchy){.grids = of->grids, .settings = of->settings, .sign = of->sign, .in = of->out, .out = of->in};
  for (int g = 0; g < H->grids; g++) PetscCall(MICGridSetTranspose(&H->grid[g], &of->grid[g]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsWorthPlacing(const MICGridFacts *grid)
{
  return grid->entries >= MICEntriesPerLaunch * grid->ranks;
}

/* The first grid that stays on the host has its vectors in both places, and so they cross by themselves */
PetscErrorCode MICHierarchyPlace(MICHierarchy *H, MICPlacement *placement)
{
  const PetscInt n = H->grid->room;

  PetscFunctionBegin;
  H->placed      = MICStampOf(placement);
  H->placedGrids = 1;
  while (H->placedGrids < H->grids && IsWorthPlacing(&H->grid[H->placedGrids].facts)) H->placedGrids++;
  for (MICGrid *grid = H->grid; grid < H->grid + H->placedGrids && grid->layout; grid++)
    PetscCall(MICGridPlace(grid, placement));
  for (MICGrid *grid = H->grid; grid <= H->grid + H->placedGrids && grid < H->grid + H->grids; grid++)
    PetscCall(MICWorkPlace(&grid->work, grid->room, MIC_CYCLE_VECTORS, placement));
  PetscCall(MICPlaceVectors(placement, H->scale, n, (size_t)n, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHierarchyDestroy(MICHierarchy *H)
{
  PetscFunctionBegin;
  PetscCall(DestroyFrom(H, 0));
  MICFree(H->scale);
  *H = (MICHierarchy){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
