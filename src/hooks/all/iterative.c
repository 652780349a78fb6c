/* Monitors and tests are called with the program's KSP, whose solution and residual are then the stand-in's. */
#include "hooks/all/iterative.h"
#include "hooks/all/deferral.h"
#include "hooks/all/matrices.h"
#include "hooks/all/nesting.h"
#include "ksp/auto/standin.h"

#define STAND_IN "petscmic_running"

static KSP StandInOf(KSP ksp)
{
  PetscObject standIn = NULL;

  (void)PetscObjectQuery((PetscObject)ksp, STAND_IN, &standIn);
  return (KSP)standIn;
}

static PetscErrorCode KSPBuildSolution_Relayed(KSP ksp, Vec x, Vec *result)
{
  return KSPBuildSolution(StandInOf(ksp), x, result);
}

static PetscErrorCode RelayMonitor(KSP standIn, PetscInt iteration, PetscReal norm, void *context)
{
  const KSP ksp = context;

  PetscFunctionBegin;
  ksp->its   = iteration;
  ksp->rnorm = norm;
  if (ksp->converged == KSPConvergedDefault) ksp->rnorm0 = standIn->rnorm0;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPLogErrorHistory(ksp));
  PetscCall(KSPMonitor(ksp, iteration, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A test that builds on PETSc's applies the preconditioner to b at its start, if there is a guess */
static PetscErrorCode RelayTest(KSP standIn, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                void *context)
{
  const KSP ksp = context;
  const PC  own = ksp->pc;

  PetscFunctionBegin;
  ksp->its   = iteration;
  ksp->rnorm = norm;
  if (!iteration && !ksp->guess_zero) ksp->pc = standIn->pc;
  const PetscErrorCode error = (*ksp->converged)(ksp, iteration, norm, reason, ksp->cnvP);

  ksp->pc = own;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Imitate(KSP ksp, KSP standIn)
{
  const bool usual = ksp->converged == KSPConvergedDefault;

  PetscFunctionBegin;
  if (standIn->normtype != ksp->normtype) {
    PetscCall(KSPSetNormType(standIn, ksp->normtype));
    PetscCall(KSPSetPCSide(standIn, ksp->normtype == KSP_NORM_UNPRECONDITIONED ? PC_RIGHT : PC_LEFT));
  }
  standIn->rtol       = ksp->rtol;
  standIn->abstol     = ksp->abstol;
  standIn->divtol     = ksp->divtol;
  standIn->max_it     = ksp->max_it;
  standIn->chknorm    = ksp->chknorm;
  standIn->guess_zero = ksp->guess_zero;
  MICKSPCopyLeastIterations(ksp, standIn);
  PetscCall(KSPSetConvergenceTest(standIn, usual ? KSPConvergedDefault : RelayTest, usual ? ksp->cnvP : ksp, NULL));
  PetscCall(KSPMonitorCancel(standIn));
  PetscCall(KSPMonitorSet(standIn, RelayMonitor, ksp, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A callback may hand the PC back meanwhile, so the KSP holds on to the stand-in */
static PetscErrorCode Run(KSP ksp)
{
  const struct _KSPOps own = *ksp->ops;
  const PC             pc  = ksp->pc;
  KSP                  standIn;

  PetscFunctionBegin;
  PetscCall(MICGetStandIn(pc, pc->mat, pc->pmat, &standIn));
  PetscCall(Imitate(ksp, standIn));
  PetscCall(PetscObjectCompose((PetscObject)ksp, STAND_IN, (PetscObject)standIn));
  ksp->ops->buildsolution    = KSPBuildSolution_Relayed;
  ksp->ops->buildresidual    = KSPBuildResidualDefault;
  const PetscErrorCode error = MICStandInSolve(standIn, ksp->transpose_solve, ksp->vec_rhs, ksp->vec_sol);

  *ksp->ops = own;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void TakeResult(KSP ksp, KSP standIn)
{
  ksp->its    = standIn->its;
  ksp->rnorm  = standIn->rnorm;
  ksp->reason = standIn->reason == KSP_CONVERGED_HAPPY_BREAKDOWN ? KSP_CONVERGED_RTOL : standIn->reason;
  if (ksp->converged != KSPConvergedDefault) return;
  ksp->rnorm0 = standIn->rnorm0;
  ksp->ttol   = standIn->ttol;
}

PetscErrorCode MICIterativeSolve(KSP ksp, PetscBool *done)
{
  const PetscInt64 residuals = (PetscInt64)ksp->res_hist_len, errors = (PetscInt64)ksp->err_hist_len;
  Vec              guess = NULL;

  PetscFunctionBegin;
  PetscCall(MICAdoptMatrix(ksp->pc->mat));
  if (!ksp->guess_zero) {
    PetscCall(VecDuplicate(ksp->vec_sol, &guess));
    PetscCall(VecCopy(ksp->vec_sol, guess));
  }
  const MICNesting     outer = MICNestingEnterOurs();
  const PetscErrorCode error = Run(ksp);

  MICNestingLeave(outer);
  const char *failure = error ? NULL : MICStandInFailure(StandInOf(ksp));

  *done = (PetscBool)!failure;
  if (failure) {
    ksp->res_hist_len = residuals;
    ksp->err_hist_len = errors;
    PetscCall(guess ? VecCopy(guess, ksp->vec_sol) : VecSet(ksp->vec_sol, 0));
    PetscCall(MICHandBackFailure(ksp->pc, failure));
  } else if (!error) TakeResult(ksp, StandInOf(ksp));
  PetscCall(VecDestroy(&guess));
  PetscCall(PetscObjectCompose((PetscObject)ksp, STAND_IN, NULL));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
