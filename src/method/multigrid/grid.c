#include "method/multigrid/grid.h"
#include "method/multigrid/constants.h"
#include "method/polynomial/diagonal.h"
#include "method/polynomial/weighting.h"

PetscErrorCode MICGridSetSmoother(MICGrid *grid, const MICSystem *system, const MICOptions *options, PetscBool finest,
                                  MICFailure *failure)
{
  const PetscInt   usual    = !finest ? COARSE_DEGREE : system->survey.hermitian ? FINE_DEGREE : TRANSPORT_DEGREE;
  const PetscInt   degree   = options->degree == PETSC_DECIDE ? usual : options->degree;
  MICSpectrum      spectrum = {0};
  MICWeightsChoice choice   = MICChooseSmoother(&system->survey, &spectrum, degree);

  PetscFunctionBegin;
  PetscCall(MICDiagonalBaseSetFolded(&grid->smoother.base, system));
  if (choice.question.steps)
    PetscCall(MICEstimate(&grid->smoother.base, choice.question, &grid->smoother.memo, &spectrum, failure));
  grid->weighting = MICChooseSmoother(&system->survey, &spectrum, degree).weighting;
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
