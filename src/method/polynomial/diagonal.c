#include "method/polynomial/diagonal.h"

typedef struct {
  PetscScalar *scale;
} Diagonal;

static PetscErrorCode Destroy(MICBase *base)
{
  Diagonal *diagonal = base->data;

  MICFree(diagonal->scale);
  diagonal->scale = NULL;
  return PETSC_SUCCESS;
}

static PetscErrorCode SetHalves(MICBase *base, const MICSystem *system)
{
  Diagonal *diagonal = base->data;

  PetscFunctionBegin;
  PetscCall(Destroy(base));
  diagonal->scale = MICDuplicate(system->scale, (size_t)base->layout->n, sizeof *diagonal->scale);
  MICCheckMemory(diagonal->scale);
  base->scale[MIC_LEFT]  = diagonal->scale;
  base->scale[MIC_RIGHT] = base->hermitian ? diagonal->scale : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDiagonalBaseSetAlone(MICBase *base, const MICSystem *system)
{
  PetscFunctionBegin;
  PetscCall(MICBaseStart(base, &MICDiagonalBase, system));
  PetscCall(MICOperatorDestroy(&base->matrix));
  PetscCall(SetHalves(base, system));
  PetscScalar *scale = ((Diagonal *)base->data)->scale;
  for (PetscInt i = 0; base->hermitian && i < base->layout->n; i++) scale[i] *= scale[i];
  base->scale[MIC_RIGHT] = NULL; /* the left half takes both, for one pass */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDiagonalBaseSetLive(MICBase *base, const MICSystem *system)
{
  PetscFunctionBegin;
  PetscCall(MICBaseStart(base, &MICDiagonalBase, system));
  PetscCall(MICBaseSetLive(base, system->mat));
  PetscCall(SetHalves(base, system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDiagonalBaseSetFolded(MICBase *base, const MICSystem *system)
{
  const MICSource how = {.settings = system->settings,
                         .left     = system->scale,
                         .right    = system->survey.hermitian ? system->scale : NULL,
                         .hollow   = true};

  PetscFunctionBegin;
  PetscCall(MICBaseStart(base, &MICDiagonalBase, system));
  PetscCall(MICOperatorSet(&system->rows, &how, &base->matrix));
  PetscCall(MICOperatorPlanSteps(base->matrix, &system->rows));
  base->folded = PETSC_TRUE;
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
  PetscCall(MICDiagonalBaseSetFolded(base, system));
  PetscCall(SetHalves(base, system));
  PetscCall(MICSystemDestroy(&ordered));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropMatrix(MICBase *base, const MICSystem *system)
{
  const PetscReal sign = base->sign; /* which the estimate may have corrected */

  PetscFunctionBegin;
  PetscCall(MICDiagonalBaseSetAlone(base, system));
  base->sign = sign;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICBaseOps MICDiagonalBase = {
    .size = sizeof(Diagonal), .setUp = SetUp, .dropMatrix = DropMatrix, .destroy = Destroy};
