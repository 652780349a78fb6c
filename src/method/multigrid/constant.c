/* The transfer whose prolongator is 1 on each aggregate, so that the coarse matrix is made of plain sums */
#include "method/multigrid/convection.h"
#include "method/multigrid/prolongator.h"

static PetscBool Suits(const MICModes *modes)
{
  return (PetscBool)!modes->value;
}

static PetscErrorCode Coarsen(const MICAggregates *aggregates, MICStage *fine, PetscLayout layout, MICRows *matrix,
                              MICStage *coarse)
{
  const MICSumOptions options = {.threads = fine->system.settings.threads, .width = 1, .regular = aggregates->regular};

  PetscFunctionBegin;
  coarse->modes = (MICModes){.size = 1, .count = 1};
  if (matrix->rowLayout) matrix->rowLayout = matrix->colLayout = layout;
  else PetscCall(MICAggregatesSumRows(aggregates, &fine->system.rows, NULL, options, layout, matrix));
  if (!fine->system.survey.hermitian) PetscCall(MICBalanceConvection(matrix, options.threads));
  PetscCall(MICAggregatesSumValues(aggregates, fine->mass, &coarse->mass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICTransfer MICConstantTransfer = {.suits        = Suits,
                                         .coarsen      = Coarsen,
                                         .create       = MICProlongatorCreate,
                                         .restriction  = MICProlongatorRestrict,
                                         .prolongation = MICProlongatorProlong,
                                         .place        = MICProlongatorPlace,
                                         .bytes        = MICProlongatorBytes,
                                         .destroy      = MICProlongatorDestroy};
