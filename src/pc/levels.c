/*
  Applies the levels: Algorithms 10 and 11 of the thesis.

  With uniform probabilities every task stops at the same level, and tasks that meet in a state merge by linearity.
  A level is then one product with the core K, fused with the recurrence of its weights:

    z' = z + momentum (z - z_before) + gain (h - K z)

  The first level is gain h, and is never stored. Each later one overwrites the last but one.
*/
#include "montecarlo.h"

enum { BETWEEN_A, BETWEEN_B, SOURCE, EVEN, ODD, VECTORS }; /* the work vectors of one column */

/* Pages that a method never touches cost nothing */
static PetscErrorCode GetWork(PC_MonteCarlo *mc, int columns)
{
  PetscFunctionBegin;
  if (mc->workColumns >= columns) PetscFunctionReturn(PETSC_SUCCESS);
  free(mc->work);
  mc->workColumns = columns;
  mc->work        = MICAllocate(MCStride(mc) * VECTORS * (size_t)columns, sizeof *mc->work);
  MICCheckMemory(mc->work);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscScalar *Work(const PC_MonteCarlo *mc, int column, int vector)
{
  return mc->work + MCStride(mc) * (size_t)(column * VECTORS + vector);
}

static PetscErrorCode ApplyLive(PC_MonteCarlo *mc, const MCForm *form, MICUpdate u)
{
  MICUpdate scale = {.x = u.x, .alpha = 1, .scale = form->right};

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(mc->liveIn, &scale.y));
  MICVectorUpdate(&mc->how, mc->n, &scale);
  PetscCall(VecRestoreArrayWrite(mc->liveIn, &scale.y));
  PetscCall((form->transposed ? MatMultTranspose : MatMult)(form->live, mc->liveIn, mc->liveOut));
  PetscCall(VecGetArray(mc->liveOut, &scale.y));
  u.x = scale.x = scale.y;
  scale.scale   = form->left;
  if (form->left) MICVectorUpdate(&mc->how, mc->n, &scale);
  MICVectorUpdate(&mc->how, mc->n, &u);
  PetscCall(VecRestoreArray(mc->liveOut, &scale.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From an update with K, whose first term is x, to one with the last operator that stores K */
static MICUpdate AsStored(const PC_MonteCarlo *mc, const MCForm *form, MICUpdate u)
{
  if (form->hollow) u.beta[0] += u.alpha;
  u.alpha *= mc->survey.sign;
  return u;
}

/* Updates with the core as their matrix. The first term of each must be its x. */
PetscErrorCode MCApplyCore(PC pc, const MCForm *form, int count, const MICUpdate u[])
{
  PC_MonteCarlo *mc = pc->data;
  MICUpdate      last[MIC_COLUMNS], step[MIC_COLUMNS];

  PetscFunctionBegin;
  for (int c = 0; c < count; c++) last[c] = AsStored(mc, form, u[c]);
  for (int c = 0; form->live && c < count; c++) PetscCall(ApplyLive(mc, form, last[c]));
  if (form->live) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetWork(mc, count));
  for (int k = 0; k < form->cores - 1; k++) {
    for (int c = 0; c < count; c++) {
      step[c]   = (MICUpdate){.x = last[c].x, .y = Work(mc, c, BETWEEN_A + k), .alpha = 1};
      last[c].x = step[c].y;
    }
    PetscCall(MICOperatorApply(form->core[k], count, step));
  }
  PetscCall(MICOperatorApply(form->core[form->cores - 1], count, last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Level k, for k > 0, of one column with source h */
static MICUpdate Level(const PC_MonteCarlo *mc, PetscInt k, int column, const PetscScalar h[])
{
  const PetscScalar first = mc->level[0].gain, momentum = mc->level[k].momentum, gain = mc->level[k].gain;
  PetscScalar      *z = Work(mc, column, k % 2 ? EVEN : ODD), *next = Work(mc, column, k % 2 ? ODD : EVEN);

  if (k == 1) return (MICUpdate){h, next, -gain * first, {(1 + momentum) * first + gain}, {h}, NULL, NULL};
  if (k == 2) return (MICUpdate){z, next, -gain, {1 + momentum, gain - momentum * first}, {z, h}, NULL, NULL};
  return (MICUpdate){z, next, -gain, {1 + momentum, gain, -momentum}, {z, h, momentum != 0 ? next : NULL}, NULL, NULL};
}

/* Turns an update into the one that delivers the result */
static void Deliver(const PC_MonteCarlo *mc, const MCForm *form, PetscScalar y[], PetscBool add, MICUpdate *u)
{
  u->alpha *= mc->survey.sign;
  for (int k = 0; k < MIC_TERMS; k++) u->beta[k] *= mc->survey.sign;
  u->y     = y;
  u->scale = form->out;
  u->add   = add ? y : NULL;
}

/* All levels of one column, as a wavefront where the operator has one */
static PetscErrorCode ApplyUniform(PC_MonteCarlo *mc, const MCForm *form, const PetscScalar h[], PetscScalar y[],
                                   PetscBool add)
{
  MICUpdate *u;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(mc->levels, &u));
  for (PetscInt k = 1; k < mc->levels; k++) u[k] = AsStored(mc, form, Level(mc, k, 0, h));
  Deliver(mc, form, y, add, &u[mc->levels - 1]);
  PetscCall(MICOperatorApplyLevels(form->core[0], mc->levels - 1, u + 1));
  PetscCall(PetscFree(u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = M b, or y += M b, for up to MIC_COLUMNS vectors */
PetscErrorCode MCApply(PC pc, const MCForm *form, int count, const PetscScalar *const b[], PetscScalar *const y[],
                       PetscBool add)
{
  PC_MonteCarlo     *mc = pc->data;
  const PetscScalar *h[MIC_COLUMNS];
  MICUpdate          u[MIC_COLUMNS];

  PetscFunctionBegin;
  PetscCall(GetWork(mc, count));
  for (int c = 0; c < count; c++) {
    u[c] = (MICUpdate){.x = b[c], .y = Work(mc, c, SOURCE), .alpha = 1, .scale = form->in};
    h[c] = form->in || form->pre ? u[c].y : b[c];
  }
  if (mc->levels == 1 && !form->post) { /* one pass does it all */
    for (int c = 0; c < count; c++) {
      u[c].alpha = mc->level[0].gain;
      Deliver(mc, form, y[c], add, &u[c]);
      if (form->in) u[c].scale = form->in;
      if (!form->pre) MICVectorUpdate(&mc->how, mc->n, &u[c]);
    }
    if (form->pre) PetscCall(MICOperatorApply(form->pre, count, u));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (form->pre) PetscCall(MICOperatorApply(form->pre, count, u));
  for (int c = 0; form->in && c < count; c++) MICVectorUpdate(&mc->how, mc->n, &u[c]);
  if (form->hollow && count == 1) {
    PetscCall(ApplyUniform(mc, form, h[0], y[0], add));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (PetscInt k = 1; k < mc->levels; k++) {
    for (int c = 0; c < count; c++) {
      u[c] = Level(mc, k, c, h[c]);
      if (k == mc->levels - 1 && !form->post) Deliver(mc, form, y[c], add, &u[c]);
    }
    PetscCall(MCApplyCore(pc, form, count, u));
  }
  if (!form->post) PetscFunctionReturn(PETSC_SUCCESS);
  for (int c = 0; c < count; c++) {
    u[c] = (MICUpdate){.x = mc->levels > 1 ? u[c].y : h[c], .alpha = mc->levels > 1 ? 1 : mc->level[0].gain};
    Deliver(mc, form, y[c], add, &u[c]);
  }
  PetscCall(MICOperatorApply(form->post, count, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a form that is not Hermitian: M^T = pre^T in p(K^T), packing the transposes at the first need */
PetscErrorCode MCGetTransposedForm(PC pc, MCForm *t)
{
  PC_MonteCarlo *mc   = pc->data;
  const MCForm  *form = &mc->form;

  PetscFunctionBegin;
  if (form->cores && !mc->transposes[0]) PetscCall(MICOperatorTranspose(mc->matrix, &mc->transposes[0]));
  if (form->pre && !mc->transposes[1]) PetscCall(MICOperatorTranspose(mc->factor, &mc->transposes[1]));
  *t = (MCForm){.out        = form->in,
                .right      = form->left,
                .cores      = form->cores,
                .hollow     = form->hollow,
                .transposed = PETSC_TRUE,
                .live       = form->live};
  if (form->pre) t->post = t->core[0] = mc->transposes[1];
  if (form->cores) t->core[form->cores - 1] = mc->transposes[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}
