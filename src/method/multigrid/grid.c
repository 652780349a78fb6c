#include "method/multigrid/grid.h"
#include "dist/subset.h"
#include "method/multigrid/constants.h"
#include "method/polynomial/weighting.h"

PetscErrorCode MICGridSetLayout(MICGrid *grid, PetscLayout above, PetscMPIInt stride)
{
  MPI_Comm comm = grid->layout ? grid->layout->comm : MPI_COMM_NULL;

  PetscFunctionBegin;
  if (stride > 1 && !grid->stride) PetscCall(MICCommCreateStrided(above->comm, stride, &comm));
  grid->stride = stride;
  PetscCall(PetscLayoutDestroy(&grid->layout));
  if (stride == 1) PetscCall(PetscLayoutReference(above, &grid->layout));
  else if (comm != MPI_COMM_NULL) PetscCall(PetscLayoutCreateFromSizes(comm, above->n, above->N, 1, &grid->layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a smoother whose base is applied, or is the diagonal */
static PetscInt Degree(const MICSurvey *s, const MICOptions *options, bool applied, PetscBool finest)
{
  const PetscInt times = s->hermitian && s->crossed > MOSTLY_CROSSED ? CROSSED_DEGREES : 1;

  if (options->degree != PETSC_DECIDE) return options->degree;
  if (applied) return APPLIED_DEGREE;
  if (!finest) return times * COARSE_DEGREE;
  if (s->hermitian) return times * FINE_DEGREE;
  return s->mirrors.skew < SLIGHT_SKEW && s->crossed <= MOSTLY_CROSSED ? FINE_DEGREE : TRANSPORT_DEGREE;
}

/* A trial may go back to the diagonal, so the steps are planned for that */
PetscErrorCode MICGridSetMatrix(MICGrid *grid, const MICSystem *system, const MICBaseOps *ops,
                                const MICOptions *options, PetscBool finest)
{
  PetscFunctionBegin;
  PetscCall(MICBaseStart(&grid->smoother.base, ops, system));
  PetscCall(MICBaseFold(&grid->smoother.base, system, Degree(&system->survey, options, false, finest) + 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICGridSetSmoother(MICGrid *grid, const MICSystem *system, const MICBaseOps *ops,
                                  const MICOptions *options, PetscBool finest, MICFailure *failure)
{
  MICBase    *base     = &grid->smoother.base;
  MICSpectrum spectrum = {0};
  MICSurvey   survey   = system->survey;

  PetscFunctionBegin;
  if (ops->addHalves || MICBaseIsApplied(base)) PetscCall(MICMemoClear(&grid->smoother.memo));
  PetscCall(MICBaseSetKind(base, ops));
  if (ops->addHalves) PetscCall(ops->addHalves(base, system, options, failure));
  if (MICFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (ops->addHalves) survey.radius = HUGE_VAL; /* which bounds the spectrum only on the diagonal */
  const PetscInt    degree   = Degree(&survey, options, MICBaseIsApplied(base), finest);
  const MICQuestion question = MICChooseSmoother(&survey, &spectrum, degree).question;

  if (question.steps) PetscCall(MICEstimate(base, question, &grid->smoother.memo, &spectrum, failure));
  if (ops->makeWhole) ops->makeWhole(base);
  const MICWeighting weighting = MICChooseSmoother(&survey, &spectrum, degree).weighting;

  PetscCall(MICPolynomialSet(&grid->smoother.polynomial, &weighting, &spectrum));
  grid->facts.steps     = grid->smoother.polynomial.count;
  grid->facts.cost      = base->cost;
  grid->facts.weights   = weighting.weights;
  grid->facts.haloDepth = MICBaseIsApplied(base) ? 1 : MICOperatorHaloDepth(base->matrix);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual of a whole coarse solution is as small as the least eigenvalue, which rounding K would swamp */
PetscErrorCode MICGridSetExact(MICGrid *grid, const MICSystem *system)
{
  MICSource how = {
      .settings = system->settings, .left = system->scale, .right = system->survey.hermitian ? system->scale : NULL};

  how.settings.single = false;
  return MICOperatorSet(&system->rows, &how, &grid->exact);
}

PetscErrorCode MICGridSetTranspose(MICGrid *grid, const MICGrid *of)
{
  PetscFunctionBegin;
  grid->facts = of->facts;
  grid->room  = of->room;
  if (!of->layout) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLayoutReference(of->layout, &grid->layout));
  grid->transfer      = of->transfer;
  grid->transferState = of->transferState;
  grid->transposed    = PETSC_TRUE;
  if (of->inverse) PetscCall(MICOperatorTranspose(of->inverse, &grid->inverse));
  else PetscCall(MICSmootherSetTranspose(&grid->smoother, &of->smoother));
  if (of->exact) PetscCall(MICOperatorTranspose(of->exact, &grid->exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICGridPlace(MICGrid *grid, MICPlacement *placement)
{
  PetscFunctionBegin;
  PetscCall(grid->inverse ? MICOperatorPlace(grid->inverse, placement)
                          : MICSmootherPlace(&grid->smoother, PETSC_TRUE, placement));
  PetscCall(MICOperatorPlace(grid->exact, placement));
  if (grid->transfer) PetscCall(grid->transfer->place(grid->transferState, placement));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICGridDropTransfer(MICGrid *grid)
{
  PetscFunctionBegin;
  if (grid->transfer && !grid->transposed) PetscCall(grid->transfer->destroy(grid->transferState));
  grid->transfer = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICGridDestroy(MICGrid *grid)
{
  PetscFunctionBegin;
  PetscCall(MICSmootherDestroy(&grid->smoother));
  PetscCall(MICOperatorDestroy(&grid->inverse));
  PetscCall(MICOperatorDestroy(&grid->exact));
  PetscCall(MICGridDropTransfer(grid));
  PetscCall(MICAggregatesDestroy(&grid->aggregates));
  MICImprintFree(&grid->origin.imprint);
  MICWorkFree(&grid->work);
  if (grid->layout && grid->stride > 1) PetscCall(PetscCommDestroy(&grid->layout->comm));
  PetscCall(PetscLayoutDestroy(&grid->layout));
  *grid = (MICGrid){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICGridAddInfo(const MICGrid *grid, MatMICCSRInfo *info)
{
  MICBaseAddInfo(&grid->smoother.base, info);
  MICOperatorAddInfo(grid->inverse, info);
  MICOperatorAddInfo(grid->exact, info);
  if (grid->transfer && !grid->transposed) info->memory += grid->transfer->bytes(grid->transferState);
}
