/*
  On each grid: smooth from zero, restrict the residual, solve on the next grid, add w times that, and smooth again.
  Piecewise constants overstate the energy of a smooth error, so the correction falls short without w > 1.

  The spectrum of a cycle times K lies in (0, w]. Two visits, combined so that they leave the residual (1 - t/c)^2,
  bring that back into (0, 1] for the grid above. So the whole is definite whenever the smoothers contract.
*/
#include "method/multigrid/cycle.h"
#include "method/multigrid/constants.h"

enum { SOURCE, ITERATE, SPARE, RESULT };

PetscLogEvent MIC_Cycle;

static PetscScalar *Vector(const MICGrid *grid, int column, int role)
{
  return MICWorkVector(&grid->work, (size_t)(MIC_CYCLE_VECTORS * column + role));
}

static PetscErrorCode Cycle(MICHierarchy *, MICGrid *, int count, MICSmoothing[]);

/* Solves for the source of a coarse grid, if this rank has a part in it. The grid above is to add its result times the
 * weight. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static PetscErrorCode Visit(MICHierarchy *H, MICGrid *grid, int count, PetscReal *weight)
{
  const PetscReal w = H->hermitian ? HERMITIAN_WEIGHT : GENERAL_WEIGHT, c = CENTRE * w;
  MICSmoothing    sweep[MIC_COLUMNS];
  MICUpdate       residual[MIC_COLUMNS];

  PetscFunctionBegin;
  for (int k = 0; k < count; k++) sweep[k] = (MICSmoothing){.y = Vector(grid, k, RESULT), .factor = 1};
  *weight = grid->facts.twice ? w / c : grid < H->grid + H->grids - 1 ? 1 : w;
  if (grid->layout) PetscCall(Cycle(H, grid, count, sweep));
  if (!grid->exact) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < count; k++) {
    PetscScalar *h = Vector(grid, k, SOURCE);

    residual[k]  = (MICUpdate){.x = sweep[k].y, .y = h, .alpha = -H->sign / c, .add = h};
    sweep[k].add = sweep[k].y;
  }
  PetscCall(MICOperatorApply(grid->exact, count, residual));
  PetscCall(Cycle(H, grid, count, sweep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static PetscErrorCode Correct(MICHierarchy *H, MICGrid *grid, int count)
{
  const MICTransfer *transfer = grid->transfer;
  void              *state    = grid->transferState;
  PetscReal          weight   = 1;

  PetscFunctionBegin;
  for (int k = 0; k < count; k++)
    PetscCall(transfer->restriction(state, grid->transposed, Vector(grid, k, SPARE), Vector(grid + 1, k, SOURCE)));
  PetscCall(Visit(H, grid + 1, count, &weight));
  for (int k = 0; k < count; k++)
    PetscCall(
        transfer->prolongation(state, grid->transposed, weight, Vector(grid + 1, k, RESULT), Vector(grid, k, ITERATE)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the grid's sources. The sweeps say where the results go. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static PetscErrorCode Cycle(MICHierarchy *H, MICGrid *grid, int count, MICSmoothing up[])
{
  MICSmoothing down[MIC_COLUMNS];
  MICUpdate    solve[MIC_COLUMNS];

  PetscFunctionBegin;
  for (int k = 0; k < count; k++) {
    down[k]         = (MICSmoothing){.h        = Vector(grid, k, SOURCE),
                                     .z        = Vector(grid, k, ITERATE),
                                     .spare    = Vector(grid, k, SPARE),
                                     .residual = (PetscBool)(grid->transfer != NULL)};
    up[k].h         = down[k].h;
    up[k].z         = down[k].z;
    up[k].spare     = down[k].spare;
    up[k].fromGuess = PETSC_TRUE;
    solve[k] = (MICUpdate){.x = up[k].h, .y = up[k].y, .alpha = up[k].factor, .scale = up[k].scale, .add = up[k].add};
  }
  if (grid->inverse) PetscFunctionReturn(MICOperatorApply(grid->inverse, count, solve));
  PetscCall(MICSmootherSmooth(&grid->smoother, count, down));
  if (grid->transfer) PetscCall(Correct(H, grid, count));
  PetscCall(MICSmootherSmooth(&grid->smoother, count, up));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reserve(MICHierarchy *H, int count)
{
  PetscFunctionBegin;
  for (MICGrid *grid = H->grid; grid < H->grid + H->grids; grid++)
    PetscCall(MICWorkReserve(&grid->work, grid->room, MIC_CYCLE_VECTORS * (size_t)count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICCycleApply(MICHierarchy *H, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add)
{
  MICSmoothing sweep[MIC_COLUMNS];

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Cycle, 0, 0, 0, 0));
  PetscCall(Reserve(H, count));
  for (int k = 0; k < count; k++) {
    PetscCall(MICVectorUpdate(&H->settings, H->grid->layout->n,
                              &(MICUpdate){.x = b[k], .y = Vector(H->grid, k, SOURCE), .alpha = 1, .scale = H->in}));
    sweep[k] = (MICSmoothing){.y = y[k], .factor = H->sign, .scale = H->out, .add = add ? y[k] : NULL};
  }
  PetscCall(Cycle(H, H->grid, count, sweep));
  PetscCall(PetscLogEventEnd(MIC_Cycle, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a norm, given its squares. A NaN is the worst there is. */
static PetscReal Shrinkage(PetscScalar now, PetscScalar before)
{
  if (PetscIsInfOrNanScalar(now)) return PETSC_MAX_REAL;
  return before == 0 ? 0 : PetscSqrtReal(PetscRealPart(now / before));
}

PetscErrorCode MICCycleProbe(MICHierarchy *H, int cycles, PetscReal enough, MICContraction *c)
{
  enum { ERROR, RESIDUAL };
  MICGrid    *grid = H->grid;
  PetscScalar now[2], before[2] = {0}, start = 0;

  PetscFunctionBegin;
  PetscCall(Reserve(H, 1));
  PetscScalar    *h = Vector(grid, 0, SOURCE), *e = Vector(grid, 0, RESULT);
  const MICUpdate residual = {.x = e, .y = h, .alpha = 1, .term = {e}, .with = {h}, .dot = &now[RESIDUAL], .dots = 1};

  PetscCall(MICVectorHash(&H->settings, grid->layout, grid->smoother.base.index, 0, e));
  for (int cycle = 0; cycle <= cycles; cycle++) {
    if (cycle) PetscCall(Cycle(H, grid, 1, &(MICSmoothing){.y = e, .factor = -1, .add = e}));
    PetscCall(MICBaseMultiplyStored(&grid->smoother.base, 1, &residual));
    PetscCall(MICVectorDots(&H->settings, grid->layout, 1, (const PetscScalar *[]){e}, e, &now[ERROR]));
    if (!cycle) start = now[ERROR];
    *c = (MICContraction){Shrinkage(now[RESIDUAL], before[RESIDUAL]), Shrinkage(now[ERROR], before[ERROR]),
                          Shrinkage(now[ERROR], start)};

    if (c->left < enough) break;
    PetscCall(PetscArraycpy(before, now, 2));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cycles magnify a negative mode of a Hermitian matrix, until the error's energy shows it */
static PetscErrorCode FindsNegativeMode(MICHierarchy *H, MICGrid *grid, PetscBool *found)
{
  PetscScalar dot[2] = {0};
  MICWork     error  = {0};

  PetscFunctionBegin;
  PetscCall(Reserve(H, 1));
  PetscCall(MICWorkReserve(&error, grid->layout->n, 1));
  PetscScalar *e = error.at, *h = Vector(grid, 0, SOURCE);
  PetscCall(MICVectorHash(&H->settings, grid->layout, grid->smoother.base.index, 0, e));
  for (int cycle = 0; cycle <= PROBES; cycle++) {
    if (cycle) PetscCall(Cycle(H, grid, 1, &(MICSmoothing){.y = e, .factor = -1, .add = e}));
    PetscCall(MICOperatorApply(grid->exact, 1, &(MICUpdate){.x = e, .y = h, .alpha = H->sign}));
  }
  PetscCall(MICVectorDots(&H->settings, grid->layout, 2, (const PetscScalar *[]){h, e}, e, dot));
  MICWorkFree(&error);
  *found = (PetscBool) !(PetscRealPart(dot[0]) >= -PetscMax(1e3 * NULL_ENERGY, H->null) * PetscRealPart(dot[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICCycleSecure(MICHierarchy *H)
{
  MICGrid  *grid = H->grid, *end = grid + H->grids;
  PetscBool found = PETSC_FALSE;
  MPI_Comm  comm  = grid->layout->comm;

  PetscFunctionBegin;
  while (grid < end && !grid->facts.twice) grid++;
  if (!H->hermitian || grid == end) PetscFunctionReturn(PETSC_SUCCESS);
  if (grid->layout) PetscCall(FindsNegativeMode(H, grid, &found));
  PetscCallMPI(MPI_Bcast(&found, sizeof found, MPI_BYTE, 0, comm));
  if (found) PetscCall(PetscInfo(NULL, "The matrix is indefinite, so each grid is visited once\n"));
  for (; found && grid < end; grid++) {
    grid->facts.twice = false;
    PetscCall(MICOperatorDestroy(&grid->exact));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
