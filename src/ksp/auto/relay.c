#include "ksp/auto/relay.h"
#include "ksp/auto/plan.h"
#include "ksp/auto/watch.h"
#include "ksp/problem.h"

static PetscErrorCode Monitor(KSP_MICAuto *a, PetscInt iteration, PetscReal norm)
{
  const KSP ksp = a->ksp;

  PetscFunctionBegin;
  ksp->its   = iteration;
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPLogErrorHistory(ksp));
  PetscCall(KSPMonitor(ksp, iteration, norm));
  a->nextReport = iteration + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoRelayMonitor(PETSC_UNUSED KSP inner, PetscInt iteration, PetscReal norm, void *context)
{
  KSP_MICAuto *a = context;

  if (PetscIsInfOrNanReal(norm) || a->run.base + iteration < a->nextReport) return PETSC_SUCCESS;
  return Monitor(a, a->run.base + iteration, a->run.scale * norm);
}

/* At its start the default test may apply the KSP's preconditioner, which must then be the one in use */
static PetscErrorCode AskProgram(KSP_MICAuto *a, PetscReal norm, KSPConvergedReason *reason)
{
  const KSP       ksp         = a->ksp;
  const PC        own         = ksp->pc;
  const PetscBool defaultTest = (PetscBool)(ksp->converged == KSPConvergedDefault);
  MICAutoJob     *job         = a->job;

  PetscFunctionBegin;
  if (!job->begun && !ksp->guess_zero) ksp->pc = a->inner->pc;
  const PetscErrorCode error = (*ksp->converged)(ksp, ksp->its, norm, reason, ksp->cnvP);

  ksp->pc = own;
  PetscCall(error);
  if (!job->begun) PetscCall(MICStoppingBegin(ksp, &a->stopping, defaultTest));
  job->reference = defaultTest ? ksp->rnorm0 : job->first;
  job->target    = defaultTest ? ksp->ttol : PetscMax(ksp->rtol * job->first, ksp->abstol);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(KSP_MICAuto *a, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason)
{
  MICAutoJob *job = a->job;

  PetscFunctionBegin;
  a->ksp->its   = iteration;
  a->ksp->rnorm = norm;
  if (!job->begun) job->first = job->keptNorm = norm;
  if (!job->begun && job->fromZero) job->gauge = norm;
  if (job->share > 0) {
    job->reference = job->first;
    job->target    = job->share * job->first;
    *reason        = norm <= job->target ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
  } else PetscCall(AskProgram(a, norm, reason));
  job->begun = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

MICStopping *MICAutoInnerStopping(KSP_MICAuto *a)
{
  return MICAutoRunsOurs(a) ? &KSPMICProblem(a->inner)->stopping : &a->innerStopping;
}

/* Our methods keep to the rule on stopping by themselves. Under an exact factor, a job of the accurate mode ends with
   one good step. */
static PetscErrorCode Confirm(KSP_MICAuto *a, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason)
{
  const bool   refines = a->method == MIC_BY_REFINEMENT;
  MICStopping *s       = MICAutoInnerStopping(a);
  PetscBool    measured;

  PetscFunctionBegin;
  a->inner->rnorm0 = a->job->reference / a->run.scale;
  a->inner->ttol   = a->job->target / a->run.scale;
  s->relayed       = (PetscBool)(a->job->share > 0 || a->ksp->converged == KSPConvergedDefault);
  s->inherited     = a->job->share > 0 ? 0 : a->stopping.reference;
  if (MICAutoRunsOurs(a)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!iteration) PetscCall(MICStoppingBegin(a->inner, s, s->relayed));
  if (refines) s->recheck = PETSC_MAX_REAL;
  s->atHand = refines ? a->inner->work[0] : NULL;
  if (refines && a->job->share > 0 && iteration && (*reason > 0 || norm < a->run.norm / 2))
    *reason = KSP_CONVERGED_RTOL;
  else PetscCall(MICStoppingConfirm(a->inner, s, norm, reason, &measured));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once the true residual has belied the test, as it does behind penalty rows, the pace is that of the true residual.
   Between two measurements the norm stands in for it. */
static void NotePace(KSP_MICAuto *a, PetscInt iteration, PetscReal own)
{
  const MICStopping *s   = MICAutoInnerStopping(a);
  MICAutoRun        *run = &a->run;

  if ((iteration || !MICAutoRunsOurs(a)) && s->active && s->norm > s->goal && s->goal > 0 && s->norm != run->disputed) {
    if (run->disputed == 0) {
      a->job->keptNorm = a->job->target * (s->norm / s->goal);
      MICPaceStartOver(&run->pace, a->job->keptNorm);
    }
    run->disputed = s->norm;
    run->normThen = MICAutoRunsOurs(a) ? run->norm : own;
  }
  if (run->disputed == 0) MICPaceNote(&run->pace, iteration, run->scale * own);
  else
    MICPaceNote(&run->pace, iteration,
                a->job->target * (run->disputed / s->goal) * (own < run->normThen ? own / run->normThen : 1));
  run->norm     = own;
  run->reported = PETSC_TRUE;
}

/* The test is not to see that, if another run may follow */
static bool IsRunningAway(const KSP_MICAuto *a, PetscReal norm)
{
  const MICAutoJob *job = a->job;

  return job->begun && MICAutoMayChange(a) && norm > a->ksp->divtol * job->reference && norm > job->first;
}

/* CG's residual can grow by the root of the condition number, so it is left to run until that proves singularity */
PetscErrorCode MICAutoRelayTest(PETSC_UNUSED KSP inner, PetscInt iteration, PetscReal own, KSPConvergedReason *reason,
                                void *context)
{
  KSP_MICAuto    *a    = context;
  MICAutoRun     *run  = &a->run;
  const PetscReal norm = run->scale * own;

  PetscFunctionBegin;
  *reason = PetscIsInfOrNanReal(norm) ? KSP_DIVERGED_NANORINF : KSP_CONVERGED_ITERATING;
  if (*reason) PetscFunctionReturn(PETSC_SUCCESS);
  if (!iteration || !IsRunningAway(a, norm)) {
    PetscCall(Test(a, run->base + iteration, norm, reason));
    if (*reason < 0 && *reason != KSP_DIVERGED_DTOL) run->verdict = MIC_ENDS;
    PetscCall(Confirm(a, iteration, own, reason));
  } else if (a->method != MIC_BY_CG || norm * PETSC_SQRT_MACHINE_EPSILON > 100 * run->pace.now.least)
    *reason = KSP_DIVERGED_DTOL;
  NotePace(a, iteration, own);
  if (*reason && !(MICMeetsTolerance(*reason) && MICAutoRunsOurs(a) && run->disputed > 0))
    PetscFunctionReturn(PETSC_SUCCESS);
  MICAutoSpend(a, run->work * (double)(iteration - run->paid));
  run->paid = iteration;
  PetscCall(MICAutoWatch(a));
  if (run->verdict != MIC_GOES_ON) *reason = KSP_DIVERGED_NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Iteration 0 is that of a zero guess, so that no test is relative to ours. That waits as the best iterate. */
PetscErrorCode MICAutoReportZeroGuess(KSP_MICAuto *a)
{
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;

  PetscFunctionBegin;
  PetscCall(VecSet(a->job->x, 0));
  PetscCall(Monitor(a, a->run.base, a->job->gauge));
  PetscCall(Test(a, a->run.base, a->job->gauge, &reason));
  PetscCall(VecCopy(a->best, a->job->x));
  a->run.base++;
  if (reason >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  a->run.verdict = MIC_ENDS;
  a->run.reason  = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}
