#include "method/grid.h"
#include "method/choice.h"

/* The most that any entry of the image may move while the bounds are kept: a fraction of the room that they leave */
#define DRIFT 0.00999

PetscErrorCode MCGridImage(MCGrid *grid, PetscScalar **image)
{
  PetscFunctionBegin;
  if (grid->work.stride < (size_t)grid->layout->n || !grid->work.at)
    PetscCall(MICWorkReserve(&grid->work, grid->layout->n, MC_CYCLE_VECTORS));
  PetscScalar *x = MICWorkVector(&grid->work, 0);

  *image = MICWorkVector(&grid->work, 1);
  MICVectorHash(grid->layout, 0, x);
  PetscCall(
      MCCoreApply(&grid->smoother.core, 1, &(MICUpdate){.x = x, .y = *image, .alpha = 1, .beta = {-1}, .term = {x}}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCGridKeepImage(const MCGrid *grid, const PetscScalar image[], float **kept)
{
  PetscFunctionBegin;
  MICFree(*kept);
  *kept = MICAllocate((size_t)grid->layout->n, sizeof **kept);
  MICCheckMemory(*kept);
  for (PetscInt i = 0; i < grid->layout->n; i++) (*kept)[i] = (float)PetscRealPart(image[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One product shows whether new values have moved K enough to be worth ten */
static PetscErrorCode Estimate(MCGrid *grid, MCQuestion question, PetscBool sameRows, MCFailure *failure)
{
  PetscScalar *image;
  int          moved = !sameRows || !grid->image || grid->spectrum.asked.roots;

  PetscFunctionBegin;
  if (question.roots) PetscFunctionReturn(MCEstimate(&grid->smoother.core, question, &grid->spectrum, failure));
  PetscCall(MCGridImage(grid, &image));
  for (PetscInt i = 0; i < grid->layout->n && !moved; i++)
    moved = !(PetscAbsReal(PetscRealPart(image[i]) - grid->image[i]) < DRIFT);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &moved, 1, MPI_INT, MPI_LOR, grid->layout->comm));
  if (!moved) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MCGridKeepImage(grid, image, &grid->image));
  PetscCall(MCEstimate(&grid->smoother.core, question, &grid->spectrum, failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCGridSetSmoother(MCGrid *grid, const MCSystem *system, const MCOptions *options, PetscBool finest,
                                 MCFailure *failure)
{
  const MCQuestion question = MCChooseSmoother(&system->survey, &(MCSpectrum){0}, options, finest).question;
  PetscBool        sameRows = PETSC_FALSE;

  PetscFunctionBegin;
  if (grid->smoother.core.layout && grid->spectrum.steps)
    PetscCall(PetscLayoutCompare(grid->smoother.core.layout, system->layout, &sameRows));
  PetscCall(MCCoreSetBare(&grid->smoother.core, system));
  if (question.steps) PetscCall(Estimate(grid, question, sameRows, failure));
  else grid->spectrum = (MCSpectrum){0};
  grid->weighting = MCChooseSmoother(&system->survey, &grid->spectrum, options, finest).weighting;
  PetscCall(MCPolynomialSet(&grid->smoother.polynomial, &grid->weighting, &grid->spectrum));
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
  MICWorkFree(&grid->work);
  MICFree(grid->image);
  grid->image = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MCGridAddReport(const MCGrid *grid, MICReport *report)
{
  MCCoreAddReport(&grid->smoother.core, report);
  MICOperatorAddReport(grid->inverse, report);
  MICOperatorAddReport(grid->exact, report);
  report->info.memory += MICTransferBytes(&grid->transfer);
}
