/* The method of type multilevel: one cycle of aggregation multigrid */
#include "dist/info.h"
#include "method/factor/factor.h"
#include "method/multigrid/constants.h"
#include "method/multigrid/cycle.h"

typedef struct {
  MICHierarchy          hierarchy, transpose; /* the second is made at the first need */
  PCMonteCarloPrecision precision;
  PetscBool             tried; /* the finest base, on these aggregates */
  PetscReal             slow;  /* the contraction on the diagonal, if that has led to a factor's trial, or 0 */
} Multigrid;

static PetscErrorCode SetFinestBase(MICHierarchy *H, const MICSystem *system, const MICBaseOps *base,
                                    const MICTask *task)
{
  H->base = base;
  return MICGridSetSmoother(H->grid, system, base, &task->candidate->options, PETSC_TRUE, task->failure);
}

/* Where the diagonal leaves errors that the aggregates cannot see, a factor removes them, unless it has needed a shift.
   A Hermitian cycle on it is definite, and its overshoot does CG no harm. Any other must show that it is better. */
static PetscErrorCode TryBases(Multigrid *mg, const MICSystem *system, const MICTask *task, MICContraction *kept)
{
  MICHierarchy  *H = &mg->hierarchy;
  MICContraction plain, factored = {0};

  PetscFunctionBegin;
  mg->tried = PETSC_TRUE;
  if (H->base != task->base) PetscCall(SetFinestBase(H, system, task->base, task));
  PetscCall(MICCycleProbe(H, PROBES, H->hermitian ? LITTLE_LEFT : 0, &plain));
  *kept = plain;
  if (plain.left < LITTLE_LEFT || plain.error < SLOW_CYCLE) PetscFunctionReturn(PETSC_SUCCESS);
  mg->slow = plain.error;
  PetscCall(SetFinestBase(H, system, &MICFactorBase, task));
  if (MICFailed(task->failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!H->hermitian) PetscCall(MICCycleProbe(H, PROBES, 0, &factored));
  if (H->grid->smoother.base.shift > 0 || factored.residual >= 1 || factored.error >= plain.error)
    PetscCall(SetFinestBase(H, system, task->base, task));
  else *kept = factored;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Why auto should give up grids that it has built, or NULL. A Hermitian cycle contracts by construction. */
static PetscErrorCode Doubt(MICHierarchy *H, const MICContraction *trial, const char **why)
{
  MICContraction last = {0};

  PetscFunctionBegin;
  if (!H->hermitian && trial) last = *trial;
  else if (!H->hermitian && H->grids > 1) PetscCall(MICCycleProbe(H, PROBES, 0, &last));
  if (H->indefinite) *why = "a coarse diagonal vanished or changed its sign";
  else if (H->grids == 1 && !H->grid->inverse) *why = "the matrix does not coarsen";
  else *why = last.residual < 1 ? NULL : "the cycle does not contract";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The aggregates, the packed patterns and the estimates serve again where they fit. A trial's verdict stands for as
 * long as the aggregates do */
static PetscErrorCode SetUp(void *state, const MICTask *task, MICOutcome *outcome)
{
  Multigrid        *mg      = state;
  MICHierarchy     *H       = &mg->hierarchy;
  const MICOptions *options = &task->candidate->options;
  const PetscBool   onTrial = task->candidate->onTrial;
  MICSystem         ordered = {0};

  PetscFunctionBegin;
  PetscCall(MICHierarchyDestroy(&mg->transpose));
  mg->precision = options->precision;
  /* A sparse inverse depends on the order, and is to be the same on any ranks */
  if (options->base != PC_MONTECARLO_BASE_INVERSE)
    PetscCall(MICReorder(task->ordering, task->system, task->modes, &ordered));
  const MICSystem *system = ordered.layout ? &ordered : task->system;
  MICSystem       *spent  = ordered.layout && !onTrial ? &ordered : NULL; /* a trial reads the rows again */

  outcome->reordered = ordered.reordered;
  PetscCall(MICHierarchySet(H, system, spent, task->modes, onTrial && mg->tried ? H->base : task->base, options,
                            task->failure));
  if (!MICFailed(task->failure)) PetscCall(MICCycleSecure(H));
  if (!onTrial || !H->keptAggregates) {
    mg->tried = PETSC_FALSE;
    mg->slow  = 0;
  }
  const bool     tries = onTrial && !mg->tried && H->grids > 1 && !MICFailed(task->failure);
  MICContraction trial;

  if (tries) PetscCall(TryBases(mg, system, task, &trial));
  PetscCall(MICSystemDestroy(&ordered));
  if (!H->keptAggregates) MICReleasePages(task->system);
  if (MICFailed(task->failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!MICNamesType(task->given)) PetscCall(Doubt(H, tries ? &trial : NULL, &outcome->declined));
  outcome->lasting = PETSC_TRUE;
  outcome->slowest = H->slowest;
  outcome->columns = MICSmootherColumns(&H->grid->smoother);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[], PetscBool add)
{
  return MICCycleApply(&((Multigrid *)state)->hierarchy, count, b, y, add);
}

static PetscErrorCode ApplyTranspose(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[],
                                     PetscBool add)
{
  Multigrid *mg = state;

  PetscFunctionBegin;
  if (!mg->transpose.grids) PetscCall(MICHierarchySetTranspose(&mg->transpose, &mg->hierarchy));
  PetscCall(MICCycleApply(&mg->transpose, count, b, y, add));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Place(void *state, MICPlacement *placement)
{
  return MICHierarchyPlace(&((Multigrid *)state)->hierarchy, placement);
}

static PetscErrorCode ViewGrid(const MICGridFacts *grid, int number, PetscViewer viewer)
{
  char smoother[128] = "solved exactly", halo[32] = "";

  PetscFunctionBegin;
  if (grid->haloDepth > 1) PetscCall(PetscSNPrintf(halo, sizeof halo, ", halo depth %d", grid->haloDepth));
  if (!grid->solved)
    PetscCall(PetscSNPrintf(smoother, sizeof smoother, "degree %" PetscInt_FMT ", weights %s%s%s", grid->steps - 1,
                            PCMonteCarloWeightings[grid->weights], halo, grid->twice ? ", visited twice" : ""));
  PetscCall(PetscViewerASCIIPrintf(viewer, "grid %d: rows %" PetscInt_FMT ", entries %.0f, ranks %d, %s%s%s\n", number,
                                   grid->rows, (double)grid->entries, grid->ranks, smoother,
                                   grid->coarsening[0] ? ", coarsened by " : "", grid->coarsening));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View(const void *state, PetscViewer viewer)
{
  const Multigrid    *mg      = state;
  const MICHierarchy *H       = &mg->hierarchy;
  const double        finest  = PetscMax(1, (double)H->grid->facts.entries);
  MPI_Comm            comm    = H->grid->layout->comm;
  MatMICCSRInfo       info    = {0};
  double              entries = 0, bytes;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "grids: %d, modes: %d on nodes of %d, aggregates: %s, precision: %s\n",
                                   H->grids, H->modes, (int)H->node, H->keptAggregates ? "kept" : "new",
                                   PCMonteCarloPrecisions[mg->precision]));
  for (int g = 0; g < H->grids; g++) {
    const MICBase *base = &H->grid[g].smoother.base;

    PetscCall(ViewGrid(&H->grid[g].facts, g, viewer));
    if (base->ops && base->ops->view) PetscCall(base->ops->view(base, viewer));
    MICGridAddInfo(&H->grid[g], &info);
    MICGridAddInfo(&mg->transpose.grid[g], &info);
    entries += (double)H->grid[g].facts.entries;
  }
  if (MICStampedDevice(H->placed))
    PetscCall(PetscViewerASCIIPrintf(viewer, "grids on the device: the first %d%s\n", H->placedGrids,
                                     H->placedGrids < H->grids ? ", as the rest are too small to gain" : ""));
  if (mg->slow > 0)
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "in a trial, a cycle on the diagonal left %.2g of an error, so ILU or ICC was tried, and %s\n",
        (double)mg->slow, H->base == &MICFactorBase ? "kept" : "found no better"));
  PetscCallMPI(MPI_Allreduce(&info.memory, &bytes, 1, MPI_DOUBLE, MPI_SUM, comm));
  PetscCall(PetscViewerASCIIPrintf(viewer, "all grids: %.2f times the matrix's entries, %.2f times its bytes\n",
                                   entries / finest, bytes / finest / (sizeof(PetscInt) + sizeof(PetscScalar))));
  PetscCall(MICInfoView(comm, &info, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A visit takes a product for each step on the way down and on the way up, and a second visit one more before it */
static PetscReal Cost(const void *state)
{
  const MICHierarchy *H      = &((const Multigrid *)state)->hierarchy;
  PetscReal           visits = 1, entries = 0;

  for (int g = 0; g < H->grids; g++) {
    const MICGridFacts *grid = &H->grid[g].facts;
    const PetscReal     rows = (PetscReal)grid->rows, steps = (PetscReal)grid->steps;

    if (grid->twice) {
      entries += visits * grid->entries;
      visits *= 2;
    }
    entries += visits * (grid->solved ? rows * rows : 2 * steps * (1 + grid->cost) * grid->entries);
  }
  return entries / PetscMax(1, H->grid->facts.entries);
}

static PetscErrorCode Destroy(void *state)
{
  Multigrid *mg = state;

  PetscFunctionBegin;
  PetscCall(MICHierarchyDestroy(&mg->transpose));
  PetscCall(MICHierarchyDestroy(&mg->hierarchy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICMethod MICMultigridMethod = {.size           = sizeof(Multigrid),
                                      .setUp          = SetUp,
                                      .refresh        = SetUp,
                                      .apply          = Apply,
                                      .applyTranspose = ApplyTranspose,
                                      .place          = Place,
                                      .view           = View,
                                      .cost           = Cost,
                                      .destroy        = Destroy};
