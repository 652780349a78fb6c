#include "method/polynomial/diagonal.h"

PetscErrorCode MICDiagonalBaseSetLive(MICBase *base, const MICSystem *system)
{
  PetscFunctionBegin;
  PetscCall(MICBaseStart(base, &MICDiagonalBase, system));
  PetscCall(MICBaseSetLive(base, system->mat));
  PetscCall(MICBaseSetScale(base, system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(MICBase *base, const MICTask *task, PETSC_UNUSED MICOutcome *outcome)
{
  MICSystem ordered;

  PetscFunctionBegin;
  if (!task->system->survey.hasEntries || !task->candidate->options.degree)
    PetscFunctionReturn(MICDiagonalBaseSetLive(base, task->system));
  PetscCall(MICReorder(task->ordering, task->system, NULL, &ordered));
  const MICSystem *system = ordered.layout ? &ordered : task->system;

  PetscCall(MICBaseStart(base, &MICDiagonalBase, system));
  PetscCall(MICBaseFold(base, system, task->candidate->options.degree));
  PetscCall(MICBaseSetScale(base, system));
  PetscCall(MICSystemDestroy(&ordered));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICBaseOps MICDiagonalBase = {.setUp = SetUp};
