#include "method/polynomial/base.h"

/* Forgets all but the kind, its data and the snapshot */
static PetscErrorCode Clear(MICBase *base)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&base->live));
  PetscCall(VecDestroy(&base->liveIn));
  PetscCall(VecDestroy(&base->liveOut));
  PetscCall(PetscLayoutDestroy(&base->layout));
  MICWorkFree(&base->between);
  MICFree(base->index);
  MICFree(base->ownScale);
  *base = (MICBase){.ops = base->ops, .data = base->data, .matrix = base->matrix};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBaseSetKind(MICBase *base, const MICBaseOps *ops)
{
  PetscFunctionBegin;
  base->applied[MIC_LEFT] = base->applied[MIC_RIGHT] = PETSC_FALSE;
  base->cost = base->shift = 0;
  if (base->ops == ops) PetscFunctionReturn(PETSC_SUCCESS);
  if (base->ops && base->ops->destroy) PetscCall(base->ops->destroy(base));
  PetscCall(PetscFree(base->data));
  if (ops) PetscCall(PetscCalloc(ops->size, &base->data));
  base->ops = ops;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBaseDestroy(MICBase *base)
{
  PetscFunctionBegin;
  PetscCall(MICBaseSetKind(base, NULL));
  PetscCall(MICOperatorDestroy(&base->matrix));
  PetscCall(Clear(base));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBaseStart(MICBase *base, const MICBaseOps *ops, const MICSystem *system)
{
  PetscFunctionBegin;
  PetscCall(base->ops == ops ? Clear(base) : MICBaseDestroy(base));
  PetscCall(MICBaseSetKind(base, ops));
  PetscCall(PetscLayoutReference(system->layout, &base->layout));
  base->settings  = system->settings;
  base->hermitian = system->survey.hermitian;
  base->sign      = system->survey.sign;
  if (!system->index) PetscFunctionReturn(PETSC_SUCCESS);
  base->index = MICDuplicate(system->index, (size_t)base->layout->n, sizeof *base->index);
  MICCheckMemory(base->index);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBaseSetScale(MICBase *base, const MICSystem *system)
{
  PetscFunctionBegin;
  base->ownScale = MICDuplicate(system->scale, (size_t)base->layout->n, sizeof *base->ownScale);
  MICCheckMemory(base->ownScale);
  base->scale[MIC_LEFT]  = base->ownScale;
  base->scale[MIC_RIGHT] = base->hermitian ? base->ownScale : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBaseFold(MICBase *base, const MICSystem *system, PetscInt steps)
{
  const MICSource how = {.settings = system->settings,
                         .left     = system->scale,
                         .right    = base->hermitian ? system->scale : NULL,
                         .hollow   = true};

  PetscFunctionBegin;
  PetscCall(MICOperatorSetForSteps(&system->rows, &how, steps, &base->matrix));
  base->folded = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two scales with nothing between them become one pass */
PetscErrorCode MICBaseDropMatrix(MICBase *base)
{
  PetscFunctionBegin;
  PetscCall(MICOperatorDestroy(&base->matrix));
  PetscCall(MatDestroy(&base->live));
  PetscCall(VecDestroy(&base->liveIn));
  PetscCall(VecDestroy(&base->liveOut));
  base->folded = PETSC_FALSE;
  if (MICBaseIsApplied(base) || !base->scale[MIC_RIGHT]) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt i = 0; i < base->layout->n; i++) base->ownScale[i] *= base->ownScale[i];
  base->scale[MIC_RIGHT] = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBaseSetLive(MICBase *base, Mat A)
{
  PetscFunctionBegin;
  PetscCall(MICOperatorDestroy(&base->matrix));
  PetscCall(PetscObjectReference((PetscObject)A));
  PetscCall(MatCreateVecs(A, &base->liveIn, &base->liveOut));
  base->live = A;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* M^T = sign left^T p(K^T) right^T */
PetscErrorCode MICBaseSetTranspose(MICBase *base, const MICBase *of)
{
  const MICSystem like = {.layout = of->layout, .settings = of->settings, .survey.sign = of->sign};

  PetscFunctionBegin;
  PetscCall(MICBaseStart(base, of->ops, &like));
  for (int half = 0; half < 2; half++) {
    base->applied[half] = of->applied[!half];
    base->scale[half]   = of->scale[!half];
  }
  base->folded     = of->folded;
  base->transposed = PETSC_TRUE;
  if (of->live) PetscCall(MICBaseSetLive(base, of->live));
  if (of->matrix) PetscCall(MICOperatorTranspose(of->matrix, &base->matrix));
  if (base->ops->setTranspose) PetscCall(base->ops->setTranspose(base, of));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBasePlace(MICBase *base, MICPlacement *placement)
{
  const PetscInt n       = base->layout->n;
  const bool     applied = MICBaseIsApplied(base);

  PetscFunctionBegin;
  if (base->live) MICPlacementRefuse(placement, MIC_NO_KERNEL_FOR_METHOD);
  if (applied && !base->ops->place) MICPlacementRefuse(placement, MIC_NO_KERNEL_FOR_FACTOR);
  else if (applied) PetscCall(base->ops->place(base, placement));
  if (applied) PetscCall(MICWorkPlace(&base->between, n, 2, placement));
  PetscCall(MICOperatorPlace(base->matrix, placement));
  PetscCall(MICPlaceVectors(placement, base->ownScale, n, (size_t)n, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICBaseAddInfo(const MICBase *base, MatMICCSRInfo *info)
{
  MICOperatorAddInfo(base->matrix, info);
  if (base->ops && base->ops->addInfo) base->ops->addInfo(base, info);
}

static PetscErrorCode MultiplyLive(const MICBase *base, MICUpdate u)
{
  const PetscInt n     = base->layout->n;
  MICUpdate      scale = {.x = u.x, .alpha = 1, .scale = base->scale[MIC_RIGHT]};

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(base->liveIn, &scale.y));
  PetscCall(MICVectorUpdate(&base->settings, n, &scale));
  PetscCall(VecRestoreArrayWrite(base->liveIn, &scale.y));
  PetscCall((base->transposed ? MatMultTranspose : MatMult)(base->live, base->liveIn, base->liveOut));
  PetscCall(VecGetArray(base->liveOut, &scale.y));
  u.x = scale.x = scale.y;
  scale.scale   = base->scale[MIC_LEFT];
  if (scale.scale) PetscCall(MICVectorUpdate(&base->settings, n, &scale));
  PetscCall(MICVectorUpdate(&base->settings, n, &u));
  PetscCall(VecRestoreArray(base->liveOut, &scale.y));

  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From an update with K to one with what is stored of it */
static MICUpdate AsStored(const MICBase *base, MICUpdate u)
{
  if (base->folded) u.beta[0] += u.alpha;
  u.alpha *= base->sign;
  return u;
}

PetscErrorCode MICBaseMultiplyStored(MICBase *base, int count, const MICUpdate u[])
{
  MICUpdate stored[MIC_COLUMNS];

  PetscFunctionBegin;
  for (int c = 0; c < count; c++) stored[c] = AsStored(base, u[c]);
  for (int c = 0; c < count && base->live; c++) PetscCall(MultiplyLive(base, stored[c]));
  if (!base->live) PetscCall(MICOperatorApply(base->matrix, count, stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes plain products that lead into work vector k of each column, where the updates then take their x */
static void Lead(const MICBase *base, int k, int count, MICUpdate update[], MICUpdate product[])
{
  for (int c = 0; c < count; c++) {
    product[c]  = (MICUpdate){.x = update[c].x, .y = MICWorkVector(&base->between, 2 * c + k), .alpha = 1};
    update[c].x = product[c].y;
  }
}

PetscErrorCode MICBaseMultiply(MICBase *base, int count, const MICUpdate update[])
{
  MICUpdate u[MIC_COLUMNS], product[MIC_COLUMNS];

  PetscFunctionBegin;
  if (!MICBaseIsApplied(base)) PetscFunctionReturn(MICBaseMultiplyStored(base, count, update));
  PetscCall(PetscArraycpy(u, update, count));
  PetscCall(MICWorkReserve(&base->between, base->layout->n, 2 * (size_t)count));
  if (base->applied[MIC_RIGHT]) {
    Lead(base, 0, count, u, product);
    PetscCall(base->ops->apply(base, MIC_RIGHT, count, product));
  }
  Lead(base, 1, count, u, product);
  for (int c = 0; c < count && base->folded; c++) product[c].term[0] = product[c].x;
  PetscCall(MICBaseMultiplyStored(base, count, product));
  if (base->applied[MIC_LEFT]) PetscCall(base->ops->apply(base, MIC_LEFT, count, u));
  for (int c = 0; c < count && !base->applied[MIC_LEFT]; c++)
    PetscCall(MICVectorUpdate(&base->settings, base->layout->n, &u[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBaseMultiplySteps(MICBase *base, PetscInt steps, MICUpdate u[])
{
  const bool plain = base->folded && !MICBaseIsApplied(base);

  PetscFunctionBegin;
  for (PetscInt k = 0; k < steps; k++) {
    if (plain) u[k] = AsStored(base, u[k]);
    else PetscCall(MICBaseMultiply(base, 1, &u[k]));
  }
  if (plain) PetscCall(MICOperatorApplySteps(base->matrix, steps, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}
