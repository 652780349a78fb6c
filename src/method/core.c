#include "method/core.h"
#include "dist/transpose.h"

/* Forgets all but the packed operators that are named */
static PetscErrorCode Clear(MCCore *core, PetscBool matrix, PetscBool factor, PetscBool cofactor)
{
  PetscFunctionBegin;
  if (!matrix) PetscCall(MICOperatorDestroy(&core->matrix));
  if (!factor) PetscCall(MICOperatorDestroy(&core->factor));
  if (!cofactor) PetscCall(MICOperatorDestroy(&core->cofactor));
  PetscCall(MatDestroy(&core->live));
  PetscCall(VecDestroy(&core->liveIn));
  PetscCall(VecDestroy(&core->liveOut));
  PetscCall(PetscLayoutDestroy(&core->layout));
  MICWorkFree(&core->between);
  MICFree(core->scale);
  MICFree(core->name);
  *core = (MCCore){.matrix = core->matrix, .factor = core->factor, .cofactor = core->cofactor};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCCoreDestroy(MCCore *core)
{
  return Clear(core, PETSC_FALSE, PETSC_FALSE, PETSC_FALSE);
}

/* The base is the system's scale, unless that is NULL */
static PetscErrorCode Describe(MCCore *core, const MCSystem *system)
{
  PetscFunctionBegin;
  PetscCall(PetscLayoutReference(system->layout, &core->layout));
  core->settings  = system->settings;
  core->hermitian = system->survey.hermitian;
  core->sign      = system->survey.sign;
  if (!system->scale) PetscFunctionReturn(PETSC_SUCCESS);
  core->scale = MICAllocate((size_t)core->layout->n, sizeof *core->scale);
  MICCheckMemory(core->scale);
  PetscCall(PetscArraycpy(core->scale, system->scale, core->layout->n));
  core->in  = core->scale;
  core->out = core->hermitian ? core->scale : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetLive(MCCore *core, Mat A)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)A));
  PetscCall(MatCreateVecs(A, &core->liveIn, &core->liveOut));
  core->live  = A;
  core->left  = core->in;
  core->right = core->out;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCCoreSetDiagonal(MCCore *core, const MCSystem *system)
{
  PetscFunctionBegin;
  PetscCall(MCCoreDestroy(core));
  PetscCall(Describe(core, system));
  for (PetscInt i = 0; core->out && i < core->layout->n; i++) core->scale[i] *= core->scale[i];
  core->out = NULL; /* in takes both sides, for one pass */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCCoreSetLive(MCCore *core, const MCSystem *system)
{
  PetscFunctionBegin;
  PetscCall(MCCoreDestroy(core));
  PetscCall(Describe(core, system));
  PetscCall(SetLive(core, system->mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeSnapshot(MCCore *core, const MCSystem *system)
{
  PetscFunctionBegin;
  PetscCall(
      Describe(core, &(MCSystem){.layout = system->layout, .settings = system->settings, .survey = system->survey}));
  if (!system->name) PetscFunctionReturn(PETSC_SUCCESS);
  core->name = MICAllocate((size_t)core->layout->n, sizeof *core->name);
  MICCheckMemory(core->name);
  PetscCall(PetscArraycpy(core->name, system->name, core->layout->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCCoreSetBare(MCCore *core, const MCSystem *system)
{
  const MICSource how = {.settings = system->settings,
                         .left     = system->scale,
                         .right    = system->survey.hermitian ? system->scale : NULL,
                         .hollow   = true};

  PetscFunctionBegin;
  PetscCall(Clear(core, PETSC_TRUE, PETSC_FALSE, PETSC_FALSE));
  PetscCall(DescribeSnapshot(core, system));
  PetscCall(MICOperatorSet(&system->rows, &how, &core->matrix));
  PetscCall(MICOperatorPlanLevels(core->matrix, &system->rows));
  core->chain[core->links++] = core->matrix;
  core->hollow               = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCCoreSetScaled(MCCore *core, const MCSystem *system)
{
  PetscFunctionBegin;
  PetscCall(MCCoreSetBare(core, system));
  PetscCall(Describe(core, system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCCoreSetFactored(MCCore *core, const MCSystem *system, const MICRows *factor, PetscBool levels)
{
  const MICSource how = {.settings = system->settings};
  MICRows         adjoint;

  PetscFunctionBegin;
  PetscCall(Clear(core, levels, PETSC_TRUE, system->survey.hermitian));
  PetscCall(DescribeSnapshot(core, system));
  PetscCall(MICOperatorSet(factor, &how, &core->factor));
  if (core->hermitian) {
    PetscCall(MICRowsTranspose(factor, PETSC_TRUE, &adjoint));
    PetscCall(MICOperatorSet(&adjoint, &how, &core->cofactor));
    MICRowsDestroy(&adjoint);
  }
  core->pre  = core->factor;
  core->post = core->cofactor;
  if (!levels) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICOperatorSet(&system->rows, &how, &core->matrix));
  if (core->hermitian) core->chain[core->links++] = core->cofactor;
  core->chain[core->links++] = core->matrix;
  core->chain[core->links++] = core->factor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* M^T = pre^T in p(K^T) */
PetscErrorCode MCCoreSetTranspose(MCCore *core, const MCCore *of)
{
  PetscFunctionBegin;
  PetscCall(MCCoreDestroy(core));
  PetscCall(Describe(
      core, &(MCSystem){.layout = of->layout, .settings = of->settings, .scale = of->scale, .survey.sign = of->sign}));
  core->out        = core->in;
  core->in         = NULL;
  core->hollow     = of->hollow;
  core->transposed = PETSC_TRUE;
  if (of->live) PetscCall(SetLive(core, of->live));
  if (of->factor) PetscCall(MICOperatorTranspose(of->factor, &core->factor));
  if (of->matrix) PetscCall(MICOperatorTranspose(of->matrix, &core->matrix));
  core->post = core->factor;
  if (core->matrix && core->factor) core->chain[core->links++] = core->factor;
  if (core->matrix) core->chain[core->links++] = core->matrix;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyLive(const MCCore *core, MICUpdate u)
{
  const PetscInt n     = core->layout->n;
  MICUpdate      scale = {.x = u.x, .alpha = 1, .scale = core->right};

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(core->liveIn, &scale.y));
  MICVectorUpdate(&core->settings, n, &scale);
  PetscCall(VecRestoreArrayWrite(core->liveIn, &scale.y));
  PetscCall((core->transposed ? MatMultTranspose : MatMult)(core->live, core->liveIn, core->liveOut));
  PetscCall(VecGetArray(core->liveOut, &scale.y));
  u.x = scale.x = scale.y;
  scale.scale   = core->left;
  if (core->left) MICVectorUpdate(&core->settings, n, &scale);
  MICVectorUpdate(&core->settings, n, &u);
  PetscCall(VecRestoreArray(core->liveOut, &scale.y));
  if (u.dots) PetscCall(MICVectorDots(&core->settings, core->layout, u.dots, u.with, u.y, u.dot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From an update with K to one with the last operator that stores K */
static MICUpdate AsStored(const MCCore *core, MICUpdate u)
{
  if (core->hollow) u.beta[0] += u.alpha;
  u.alpha *= core->sign;
  return u;
}

PetscErrorCode MCCoreApply(MCCore *core, int count, const MICUpdate u[])
{
  MICUpdate last[MIC_COLUMNS], step[MIC_COLUMNS];

  PetscFunctionBegin;
  for (int c = 0; c < count; c++) last[c] = AsStored(core, u[c]);
  for (int c = 0; core->live && c < count; c++) PetscCall(ApplyLive(core, last[c]));
  if (core->live) PetscFunctionReturn(PETSC_SUCCESS);
  if (core->links > 1) PetscCall(MICWorkReserve(&core->between, core->layout->n, 2 * (size_t)count));
  for (int k = 0; k < core->links - 1; k++) {
    for (int c = 0; c < count; c++) {
      step[c]   = (MICUpdate){.x = last[c].x, .y = MICWorkVector(&core->between, 2 * c + k), .alpha = 1};
      last[c].x = step[c].y;
    }
    PetscCall(MICOperatorApply(core->chain[k], count, step));
  }
  PetscCall(MICOperatorApply(core->chain[core->links - 1], count, last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCCoreApplyLevels(MCCore *core, PetscInt levels, MICUpdate u[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < levels; k++) {
    if (core->hollow) u[k] = AsStored(core, u[k]);
    else PetscCall(MCCoreApply(core, 1, &u[k]));
  }
  if (core->hollow) PetscCall(MICOperatorApplyLevels(core->matrix, levels, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MCCoreAddReport(const MCCore *core, MICReport *report)
{
  MICOperatorAddReport(core->matrix, report);
  MICOperatorAddReport(core->factor, report);
  MICOperatorAddReport(core->cofactor, report);
}
