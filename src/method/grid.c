#include "method/grid.h"
#include "method/choice.h"

PetscErrorCode MCGridSetSmoother(MCGrid *grid, const MCSystem *system, const MCOptions *options, PetscBool finest,
                                 MCFailure *failure)
{
  MCSpectrum      spectrum = {0};
  MCWeightsChoice choice   = MCChooseSmoother(&system->survey, &spectrum, options, finest);

  PetscFunctionBegin;
  PetscCall(MCCoreSetBare(&grid->smoother.core, system));
  if (choice.question.steps)
    PetscCall(MCEstimate(&grid->smoother.core, choice.question, &grid->smoother.memo, &spectrum, failure));
  grid->weighting = MCChooseSmoother(&system->survey, &spectrum, options, finest).weighting;
  PetscCall(MCPolynomialSet(&grid->smoother.polynomial, &grid->weighting, &spectrum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual of a whole coarse solution is as small as the least eigenvalue, which rounding K would swamp */
PetscErrorCode MCGridSetExact(MCGrid *grid, const MCSystem *system)
{
  MICSource how = {
      .settings = system->settings, .left = system->scale, .right = system->survey.hermitian ? system->scale : NULL};

  how.settings.single = false;
  return MICOperatorSet(&system->rows, &how, &grid->exact);
}

PetscErrorCode MCGridSetTranspose(MCGrid *grid, const MCGrid *of)
{
  PetscFunctionBegin;
  PetscCall(PetscLayoutReference(of->layout, &grid->layout));
  if (of->inverse) PetscCall(MICOperatorTranspose(of->inverse, &grid->inverse));
  else PetscCall(MCSmootherSetTranspose(&grid->smoother, &of->smoother));
  if (of->exact) PetscCall(MICOperatorTranspose(of->exact, &grid->exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCGridDestroy(MCGrid *grid)
{
  PetscFunctionBegin;
  PetscCall(PetscLayoutDestroy(&grid->layout));
  PetscCall(MCSmootherDestroy(&grid->smoother));
  PetscCall(MICOperatorDestroy(&grid->inverse));
  PetscCall(MICOperatorDestroy(&grid->exact));
  PetscCall(MICLumpsDestroy(&grid->lumps));
  PetscCall(MICTransferDestroy(&grid->transfer));
  MCImprintFree(&grid->origin.imprint);
  MICWorkFree(&grid->work);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MCGridAddReport(const MCGrid *grid, MICReport *report)
{
  MCCoreAddReport(&grid->smoother.core, report);
  MICOperatorAddReport(grid->inverse, report);
  MICOperatorAddReport(grid->exact, report);
  report->info.memory += MICTransferBytes(&grid->transfer);
}
