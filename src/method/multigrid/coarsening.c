#include "method/multigrid/coarsening.h"

#define MOST_COARSENINGS 8

PetscLogEvent MIC_Aggregate;

extern const MICCoarsening MICBoxes, MICPairs;

/* The best first. The last takes any matrix. */
static const MICCoarsening *coarsenings[MOST_COARSENINGS] = {&MICBoxes, &MICPairs};

PetscErrorCode MICCoarseningRegister(const MICCoarsening *coarsening)
{
  PetscFunctionBegin;
  PetscCheck(!coarsenings[MOST_COARSENINGS - 1], PETSC_COMM_SELF, PETSC_ERR_SUP, "The table of coarsenings is full");
  for (int k = MOST_COARSENINGS - 1; k > 0; k--) coarsenings[k] = coarsenings[k - 1];
  coarsenings[0] = coarsening;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Choose(const MICSystem *system, const MICModes *modes, const MICCoarsening **chosen)
{
  PetscBool suits = PETSC_FALSE;

  PetscFunctionBegin;
  for (int k = 0; !suits; k++) {
    *chosen = coarsenings[k];
    suits   = PETSC_TRUE;
    if ((*chosen)->suits) PetscCall((*chosen)->suits(system, modes, &suits));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAggregate(const MICSystem *system, const MICModes *modes, MICOrigin *origin,
                            MICAggregates *aggregates, PetscBool *kept, MICRows *sums)
{
  const MICCoarsening *coarsening;
  PetscBool            drifted = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Aggregate, 0, 0, 0, 0));
  PetscCall(Choose(system, modes, &coarsening));
  const bool alike = aggregates->layout && origin->coarsening == coarsening && origin->size == modes->size &&
                     origin->count == modes->count && origin->imprint.pattern == system->survey.pattern;
  if (alike && coarsening->readsValues) PetscCall(MICHasDrifted(&origin->imprint, system, &drifted));
  *kept = (PetscBool)(alike && !drifted);
  *sums = (MICRows){0};
  if (!*kept) {
    PetscCall(MICAggregatesDestroy(aggregates));
    MICImprintFree(&origin->imprint);
    *origin = (MICOrigin){coarsening, modes->size, modes->count, {.pattern = system->survey.pattern}};
    PetscCall(coarsening->aggregate(system, modes, aggregates, sums));
    if (coarsening->readsValues) PetscCall(MICImprintSet(&origin->imprint, system));
  }
  PetscCall(PetscLogEventEnd(MIC_Aggregate, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
