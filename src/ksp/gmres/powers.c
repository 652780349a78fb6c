#include "ksp/gmres/powers.h"

PetscErrorCode KSPMICIsDisordered(const MICProblem *p, bool *disordered)
{
  MICRows rows;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(p->A, &rows));
  int reason = MICOrderJudge(&rows.local, p->settings.reorder, false);

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reason, 1, MPI_INT, MPI_MAX, p->layout->comm));
  *disordered = reason != MAT_MICCSR_ORDER_KEPT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICSetSnapshot(KSP ksp, const MICProblem *p, PetscInt steps, MICOperator *snapshot)
{
  MICSource           how   = {.settings = p->settings};
  const PetscScalar **scale = ksp->pc_side == PC_LEFT ? &how.left : &how.right;
  const PetscScalar   none  = 0, *diagonal;
  MICRows             rows;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(p->A, &rows));
  PetscCall(VecGetArrayRead(p->diagonal, &diagonal));
  *scale = diagonal ? diagonal : &none; /* a rank with no rows must still join the scale's exchange */
  PetscCall(MICOperatorSetForSteps(&rows, &how, steps, snapshot));
  PetscCall(VecRestoreArrayRead(p->diagonal, &diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One step through PETSc's vectors. A diagonal goes with the copy on its side. */
static PetscErrorCode Step(KSP ksp, const MICProblem *p, const PetscScalar diagonal[], MICUpdate step)
{
  const bool left = ksp->pc_side == PC_LEFT;
  Vec        in = ksp->work[0], out = ksp->work[1];

  PetscFunctionBegin;
  PetscCall(KSPMICUpdate(p, NULL, in, (MICUpdate){.x = step.x, .alpha = 1, .scale = left ? NULL : diagonal}));
  PetscCall(p->scales ? KSP_MatMult(ksp, p->A, in, out) : KSP_PCApplyBAorAB(ksp, in, out, ksp->work[2]));
  if (p->scales && left) PetscCall(KSPMICUpdate(p, out, out, (MICUpdate){.alpha = 1, .scale = diagonal}));
  PetscCall(KSPMICUpdate(p, out, NULL, step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScaledStep(KSP ksp, const MICProblem *p, Vec weight, MICUpdate step)
{
  Vec *work = ksp->work;

  PetscFunctionBegin;
  PetscCall(KSPMICUpdate(p, NULL, work[0], (MICUpdate){.x = step.x, .alpha = 1}));
  PetscCall(MICVecPointwiseDivide(work[0], work[0], weight));
  PetscCall(KSP_PCApply(ksp, work[0], work[1]));
  PetscCall(KSP_MatMult(ksp, p->A, work[1], work[0]));
  PetscCall(VecPointwiseMult(work[0], work[0], weight));
  PetscCall(KSPMICUpdate(p, work[0], NULL, step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICPowers(KSP ksp, const MICProblem *p, MICOperator snapshot, Vec weight, const MICNewton *newton,
                            const MICBasis *basis, int j, int count)
{
  const PetscScalar *diagonal = NULL;
  MICUpdate          step[MIC_BLOCK];

  PetscFunctionBegin;
  for (int i = 0; i < count; i++)
    step[i] = MICNewtonStep(newton, i, i ? step[i - 1].x : NULL, MICWorkVector(&basis->work, (size_t)j + i),
                            MICBasisOpen(basis, j + i + 1));
  if (snapshot) PetscFunctionReturn(MICOperatorApplySteps(snapshot, count, step));
  if (p->scales) PetscCall(MICVecGetArrayRead(p->diagonal, &diagonal));
  for (int i = 0; i < count; i++)
    PetscCall(weight ? ScaledStep(ksp, p, weight, step[i]) : Step(ksp, p, diagonal, step[i]));
  if (p->scales) PetscCall(VecRestoreArrayRead(p->diagonal, &diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}
