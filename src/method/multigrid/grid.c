#include "method/multigrid/grid.h"
#include "method/multigrid/constants.h"

#include "method/polynomial/weighting.h"

static PetscInt UsualDegree(const MICBase *base, const MICSurvey *s, PetscBool finest)
{
  const PetscInt times = s->hermitian && s->crossed > MOSTLY_CROSSED ? CROSSED_DEGREES : 1;

  if (MICBaseIsApplied(base)) return APPLIED_DEGREE;
  if (!finest) return times * COARSE_DEGREE;
  if (s->hermitian) return times * FINE_DEGREE;
  return s->mirrors.skew < SLIGHT_SKEW && s->crossed <= MOSTLY_CROSSED ? FINE_DEGREE : TRANSPORT_DEGREE;
}

PetscErrorCode MICGridSetMatrix(MICGrid *grid, const MICSystem *system, const MICBaseOps *ops)
{
  PetscFunctionBegin;
  PetscCall(MICBaseStart(&grid->smoother.base, ops, system));
  PetscCall(MICBaseFold(&grid->smoother.base, system));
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
  const PetscInt    degree   = options->degree == PETSC_DECIDE ? UsualDegree(base, &survey, finest) : options->degree;
  const MICQuestion question = MICChooseSmoother(&survey, &spectrum, degree).question;

  if (question.steps) PetscCall(MICEstimate(base, question, &grid->smoother.memo, &spectrum, failure));
  if (ops->makeWhole) ops->makeWhole(base);
  grid->weighting = MICChooseSmoother(&survey, &spectrum, degree).weighting;
  PetscCall(MICPolynomialSet(&grid->smoother.polynomial, &grid->weighting, &spectrum));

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
  PetscCall(PetscLayoutReference(of->layout, &grid->layout));
  grid->room          = of->room;
  grid->transfer      = of->transfer;
  grid->transferState = of->transferState;
  grid->transposed    = PETSC_TRUE;
  if (of->inverse) PetscCall(MICOperatorTranspose(of->inverse, &grid->inverse));
  else PetscCall(MICSmootherSetTranspose(&grid->smoother, &of->smoother));
  if (of->exact) PetscCall(MICOperatorTranspose(of->exact, &grid->exact));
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
  PetscCall(PetscLayoutDestroy(&grid->layout));
  PetscCall(MICSmootherDestroy(&grid->smoother));
  PetscCall(MICOperatorDestroy(&grid->inverse));
  PetscCall(MICOperatorDestroy(&grid->exact));
  PetscCall(MICGridDropTransfer(grid));
  PetscCall(MICAggregatesDestroy(&grid->aggregates));
  MICImprintFree(&grid->origin.imprint);
  MICWorkFree(&grid->work);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICGridAddInfo(const MICGrid *grid, MatMICCSRInfo *info)
{
  MICBaseAddInfo(&grid->smoother.base, info);
  MICOperatorAddInfo(grid->inverse, info);
  MICOperatorAddInfo(grid->exact, info);
  if (grid->transfer && !grid->transposed) info->memory += grid->transfer->bytes(grid->transferState);
}
