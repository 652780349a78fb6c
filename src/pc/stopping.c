#include "pc/stopping.h"
#include <petsc/private/pcimpl.h>

#define AGREEMENT 10  /* times the tolerance, which the scaled residual may reach */
#define ROUNDINGS 100 /* of each row's product, which no method can be asked to beat */
/* The true residual has stalled if it has not halved in so many checks, while the method's own fell by this factor */
#define IDLE_CHECKS 8
#define IDLE_FALL   1e3

static PetscErrorCode SetResidual(KSP ksp, MICStopping *s)
{
  Mat A;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MICResidualSet(&s->residual, A, ksp->transpose_solve));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICStoppingBegin(KSP ksp, MICStopping *s, PetscBool defaultTest)
{
  Mat A;

  PetscFunctionBegin;
  *s = (MICStopping){.residual  = s->residual,
                     .relayed   = s->relayed,
                     .inherited = s->inherited,
                     .reference = s->inherited,
                     .recheck   = PETSC_MAX_REAL,
                     .best      = PETSC_MAX_REAL};
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  if (defaultTest && ksp->normtype != KSP_NORM_NONE) PetscCall(MICMatHasRowSizes(A, &s->active));
  if (!s->active || s->relayed || ksp->guess_zero || ksp->rnorm0 != ksp->rnorm) PetscFunctionReturn(PETSC_SUCCESS);
  /* The tolerance is relative to the first residual, and not to b */
  PetscCall(SetResidual(ksp, s));
  PetscCall(MICResidualCompute(&s->residual, ksp->vec_rhs, ksp->vec_sol));
  PetscCall(MICResidualNorm(&s->residual, s->residual.r, &s->reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICStoppingDestroy(MICStopping *s)
{
  return MICResidualDestroy(&s->residual);
}

/* Where only the right null space is declared, b may have a part along it that no x can meet */
static PetscErrorCode FindUnreachable(KSP ksp, MICStopping *s, MatNullSpace space, PetscReal *norm)
{
  Vec part = s->residual.r;

  PetscFunctionBegin;
  PetscCall(VecCopy(ksp->vec_rhs, part));
  PetscCall(MatNullSpaceRemove(space, part));
  PetscCall(VecAXPY(part, -1, ksp->vec_rhs));
  PetscCall(MICResidualNorm(&s->residual, part, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICStoppingMeasure(KSP ksp, MICStopping *s, Vec x)
{
  PetscReal unreachable = 0;

  PetscFunctionBegin;
  PetscCall(SetResidual(ksp, s));
  const Mat          A     = s->residual.A;
  const MatNullSpace left  = ksp->transpose_solve ? A->nullsp : A->transnullsp;
  const MatNullSpace right = ksp->transpose_solve ? A->transnullsp : A->nullsp;
  if (s->reference == 0) PetscCall(MICResidualNorm(&s->residual, ksp->vec_rhs, &s->reference));
  if (right && !left) PetscCall(FindUnreachable(ksp, s, right, &unreachable));
  PetscCall(s->atHand ? VecCopy(s->atHand, s->residual.r) : MICResidualCompute(&s->residual, ksp->vec_rhs, x));
  if (left) PetscCall(MatNullSpaceRemove(left, s->residual.r));
  PetscCall(MICResidualNorm(&s->residual, s->residual.r, &s->norm));
  const PetscReal tolerance = ksp->ttol < ksp->rnorm0 ? ksp->ttol / ksp->rnorm0 : 1;
  s->goal                   = AGREEMENT * (tolerance * s->reference + unreachable);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICStoppingIsRounding(KSP ksp, const MICStopping *s, Vec x, PetscBool *rounding)
{
  PetscReal noise;

  PetscFunctionBegin;
  PetscCall(MICResidualNoise(&s->residual, ksp->vec_rhs, x, &noise));
  *rounding = (PetscBool)(s->norm <= ROUNDINGS * PETSC_MACHINE_EPSILON * noise);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool HasStalled(MICStopping *s, PetscReal norm)
{
  if (s->norm < s->best / 2) {
    s->best       = s->norm;
    s->normAtBest = norm;
    s->idleChecks = 0;
  } else s->idleChecks++;
  return PetscIsInfOrNanReal(s->norm) || (s->idleChecks >= IDLE_CHECKS && norm * IDLE_FALL <= s->normAtBest);
}

PetscErrorCode MICStoppingConfirm(KSP ksp, MICStopping *s, PetscReal norm, KSPConvergedReason *reason,
                                  PetscBool *measured)
{
  const KSPConvergedReason claim = *reason;
  PetscBool                rounding;
  Vec                      x;

  PetscFunctionBegin;
  *measured = PETSC_FALSE;
  if (!s->active || !MICMeetsTolerance(claim)) PetscFunctionReturn(PETSC_SUCCESS);
  *reason = KSP_CONVERGED_ITERATING;
  if (norm > s->recheck && ksp->its < ksp->max_it) PetscFunctionReturn(PETSC_SUCCESS);
  *measured = PETSC_TRUE;
  PetscCall(KSPBuildSolution(ksp, NULL, &x));
  PetscCall(MICStoppingMeasure(ksp, s, x));
  rounding = PETSC_FALSE;
  if (s->norm > s->goal) PetscCall(MICStoppingIsRounding(ksp, s, x, &rounding));
  if (s->norm <= s->goal || rounding) *reason = claim;
  else if (HasStalled(s, norm) || norm == 0) *reason = KSP_DIVERGED_BREAKDOWN;
  else s->recheck = norm * PetscMax(PetscMin(s->goal / s->norm, 0.5), 1 / IDLE_FALL);
  if (*reason != claim)
    PetscCall(PetscInfo(ksp,
                        "The test is met, but the true residual with rows scaled alike is %g, where %g would agree\n",
                        (double)s->norm, (double)s->goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAgreeOnFailure(KSP ksp)
{
  int failed = ksp->pc->failedreason != PC_NOERROR;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)ksp)));
  ksp->reason = failed ? KSP_DIVERGED_PC_FAILED : KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(PETSC_SUCCESS);
}
