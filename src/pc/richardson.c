#include "pc/richardson.h"
#include "pc/data.h"
#include "pc/setup.h"

/* Adds M r to x in the last step's pass, or sets x */
static PetscErrorCode Correct(PC pc, Vec R, Vec X, PetscBool add)
{
  PC_MonteCarlo     *mc = pc->data;
  const PetscScalar *r;
  PetscScalar       *x;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(R, &r));
  PetscCall(VecGetArray(X, &x));
  mc->applied = PETSC_TRUE;
  PetscCall(MICPreconditionerApply(&mc->M, PETSC_FALSE, 1, &r, &x, add));
  PetscCall(VecRestoreArray(X, &x));
  PetscCall(VecRestoreArrayRead(R, &r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own loop. A direct call gets its default test, on the preconditioned residual. */
static PetscErrorCode Iterate(PC pc, Vec b, Vec x, Vec r, PetscReal rtol, PetscReal atol, PetscReal dtol, PetscInt its,
                              PetscBool fromZero, PetscInt *done, KSPConvergedReason *reason)
{
  const PetscBool tests = (PetscBool) !((PC_MonteCarlo *)pc->data)->fixedSweeps;
  PetscReal       first = 0, norm;
  Vec             z;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(x, &z));
  if (tests && !fromZero) {
    PetscUseTypeMethod(pc, apply, b, z);
    PetscCall(VecNorm(z, NORM_2, &first));
  }
  for (*done = 0; tests || *done < its; ++*done) {
    PetscCall(fromZero && !*done ? VecCopy(b, r) : MatResidual(pc->mat, b, x, r));
    PetscUseTypeMethod(pc, apply, r, z);
    if (tests) {
      PetscCall(VecNorm(z, NORM_2, &norm));
      if (!*done && first == 0) first = norm;
      if (PetscIsInfOrNanReal(norm)) *reason = KSP_DIVERGED_NANORINF;
      else if (norm <= PetscMax(rtol * first, atol)) *reason = norm < atol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
      else if (norm >= dtol * first) *reason = KSP_DIVERGED_DTOL;
      else if (*done == its) *reason = KSP_DIVERGED_ITS;
      if (*reason != KSP_CONVERGED_ITS) break;
    }
    PetscCall(fromZero && !*done ? VecCopy(z, x) : VecAXPY(x, 1, z));
  }
  PetscCall(VecDestroy(&z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* KSP takes the reason for its own, so it may be any KSPConvergedReason */
PetscErrorCode PCApplyRichardson_MonteCarlo(PC pc, Vec b, Vec x, Vec r, PetscReal rtol, PetscReal atol, PetscReal dtol,
                                            PetscInt its, PetscBool fromZero, PetscInt *done,
                                            PCRichardsonConvergedReason *result)
{
  const PC_MonteCarlo *mc     = pc->data;
  KSPConvergedReason   reason = KSP_CONVERGED_ITS;

  PetscFunctionBegin;
  *done = 0;
  PetscCall(PCMonteCarloSettle(pc));
  if (MICFailed(&mc->M.failure)) {
    PetscUseTypeMethod(pc, apply, b, x);
    reason = KSP_DIVERGED_PC_FAILED;
  } else if (!mc->fixedSweeps || !PCMonteCarloIsLinear(pc))
    PetscCall(Iterate(pc, b, x, r, rtol, atol, dtol, its, fromZero, done, &reason));
  else
    for (; *done < its; ++*done) {
      const PetscBool add = (PetscBool)(*done || !fromZero);

      if (add) PetscCall(MatResidual(pc->mat, b, x, r));
      PetscCall(Correct(pc, add ? r : b, x, add));
    }
  *result = (PCRichardsonConvergedReason)reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}
