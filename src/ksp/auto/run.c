/*
  The inner KSP hands each norm to the program's monitors and test. Its solve is called directly, since the outer
  KSPSolve() has done all that comes before and after.

  A norm of M r changes with M. So every run's norms are scaled to agree with the first run's on b, which keeps the
  meaning of a relative tolerance. Each run after the first takes an iteration to report where it starts.
*/
#include "ksp/auto/run.h"
#include <petsc/private/pcimpl.h>
#include "ksp/auto/candidates.h"
#include "ksp/auto/constants.h"
#include "ksp/auto/form.h"
#include "ksp/auto/plan.h"
#include "ksp/auto/verdict.h"
#include "ksp/auto/watch.h"
#include "ksp/problem.h"

static const KSPType types[] = {[MIC_BY_CG]         = KSPMICCG,
                                [MIC_BY_GMRES]      = KSPMICGMRES,
                                [MIC_BY_FGMRES]     = KSPFGMRES,
                                [MIC_BY_REFINEMENT] = KSPRICHARDSON};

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

static PetscErrorCode RelayMonitor(PETSC_UNUSED KSP inner, PetscInt iteration, PetscReal norm, void *context)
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

static bool IsOurs(const KSP_MICAuto *a)
{
  return a->method == MIC_BY_CG || a->method == MIC_BY_GMRES;
}

static MICStopping *InnerStopping(KSP_MICAuto *a)
{
  return IsOurs(a) ? &KSPMICProblem(a->inner)->stopping : &a->innerStopping;
}

/* Our methods keep to the rule on stopping by themselves. Under an exact factor, a job of the accurate mode ends with
   one good step. */
static PetscErrorCode Confirm(KSP_MICAuto *a, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason)
{
  const bool   refines = a->method == MIC_BY_REFINEMENT;
  MICStopping *s       = InnerStopping(a);
  PetscBool    measured;

  PetscFunctionBegin;
  a->inner->rnorm0 = a->job->reference / a->run.scale;
  a->inner->ttol   = a->job->target / a->run.scale;
  s->relayed       = (PetscBool)(a->job->share > 0 || a->ksp->converged == KSPConvergedDefault);
  s->inherited     = a->job->share > 0 ? 0 : a->stopping.reference;
  if (IsOurs(a)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!iteration) PetscCall(MICStoppingBegin(a->inner, s, s->relayed));
  if (refines) s->recheck = PETSC_MAX_REAL;
  if (refines && a->job->share > 0 && iteration && (*reason > 0 || norm < a->run.norm / 2))
    *reason = KSP_CONVERGED_RTOL;
  else PetscCall(MICStoppingConfirm(a->inner, s, norm, reason, &measured));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once the true residual has belied the test, as it does behind penalty rows, the pace is that of the true residual.
   Between two measurements the norm stands in for it. */
static void NotePace(KSP_MICAuto *a, PetscInt iteration, PetscReal own)
{
  const MICStopping *s   = InnerStopping(a);
  MICAutoRun        *run = &a->run;

  if ((iteration || !IsOurs(a)) && s->active && s->norm > s->goal && s->goal > 0 && s->norm != run->disputed) {
    if (run->disputed == 0) {
      a->job->keptNorm = a->job->target * (s->norm / s->goal);
      MICPaceStartOver(&run->pace, a->job->keptNorm);
    }
    run->disputed = s->norm;
    run->normThen = IsOurs(a) ? run->norm : own;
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
static PetscErrorCode RelayTest(PETSC_UNUSED KSP inner, PetscInt iteration, PetscReal own, KSPConvergedReason *reason,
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
  if (*reason && !(MICMeetsTolerance(*reason) && IsOurs(a) && run->disputed > 0)) PetscFunctionReturn(PETSC_SUCCESS);
  MICAutoSpend(a, run->work * (double)(iteration - run->paid));
  run->paid = iteration;
  PetscCall(MICAutoWatch(a));
  if (run->verdict != MIC_GOES_ON) *reason = KSP_DIVERGED_NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Flexible GMRES and refinement know only the plain residual, and GMRES has no natural norm */
static KSPNormType InnerNorm(const KSP_MICAuto *a)
{
  const KSPNormType norm = a->ksp->normtype;

  if (norm == KSP_NORM_NONE || a->method == MIC_BY_CG) return norm;
  if (a->method != MIC_BY_GMRES) return KSP_NORM_UNPRECONDITIONED;
  return norm == KSP_NORM_NATURAL ? KSP_NORM_PRECONDITIONED : norm;
}

static PetscErrorCode CreateInner(KSP_MICAuto *a)
{
  const bool plain = InnerNorm(a) == KSP_NORM_UNPRECONDITIONED;
  const bool right = a->method == MIC_BY_FGMRES || (a->method == MIC_BY_GMRES && plain);

  PetscFunctionBegin;
  PetscCall(KSPDestroy(&a->inner));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)a->ksp), &a->inner));
  PetscCall(KSPSetType(a->inner, types[a->method]));
  PetscCall(KSPSetNormType(a->inner, InnerNorm(a)));
  PetscCall(KSPSetPCSide(a->inner, right ? PC_RIGHT : PC_LEFT));
  PetscCall(KSPGMRESSetRestart(a->inner, a->restart));
  PetscCall(KSPSetComputeSingularValues(a->inner, a->ksp->calc_sings));
  PetscCall(KSPMonitorSet(a->inner, RelayMonitor, a, NULL));
  PetscCall(KSPSetConvergenceTest(a->inner, RelayTest, a, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareInner(KSP_MICAuto *a)
{
  const MICAutoMethod before = a->method;
  const KSP           ksp    = a->ksp;

  PetscFunctionBegin;
  PetscCall(MICAutoChooseMethod(a, &a->method));
  if (!a->inner || a->method != before || a->inner->normtype != InnerNorm(a) || a->inner->calc_sings != ksp->calc_sings)
    PetscCall(CreateInner(a));
  const KSP inner = a->inner;

  if (MICAutoPC(a) != ksp->pc) PetscCall(PCSetOperators(MICAutoPC(a), a->A, a->P));
  PetscCall(KSPSetPC(inner, MICAutoPC(a)));
  PetscCall(PetscObjectReference((PetscObject)a->job->b));
  PetscCall(PetscObjectReference((PetscObject)a->job->x));
  inner->vec_rhs         = a->job->b;
  inner->vec_sol         = a->job->x;
  inner->transpose_solve = ksp->transpose_solve;
  inner->guess_zero      = a->job->fromZero;
  inner->reason          = inner->pc->failedreason ? KSP_DIVERGED_PC_FAILED : KSP_CONVERGED_ITERATING;
  if (inner->setupstage == KSP_SETUP_NEW) PetscUseTypeMethod(inner, setup);
  inner->setupstage = KSP_SETUP_NEWRHS;
  inner->its        = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of b, under the inner KSP's preconditioner; 0 if it is not finite */
static PetscErrorCode Gauge(KSP_MICAuto *a, KSPNormType type, PetscReal *norm)
{
  const Vec   b = a->job->b;
  PetscScalar product;
  Vec         z;

  PetscFunctionBegin;
  *norm = 0;
  if (type == KSP_NORM_UNPRECONDITIONED) PetscCall(VecNorm(b, NORM_2, norm));
  else if (type != KSP_NORM_NONE) {
    PetscCall(VecDuplicate(b, &z));
    PetscCall(KSP_PCApply(a->inner, b, z));
    PetscCall(VecDot(z, type == KSP_NORM_NATURAL ? b : z, &product));
    PetscCall(VecDestroy(&z));
    *norm = PetscSqrtReal(PetscAbsScalar(product));
  }
  if (PetscIsInfOrNanReal(*norm)) *norm = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoKeepGauge(KSP_MICAuto *a)
{
  PetscFunctionBegin;
  if (a->job->begun && a->job->gauge == 0) PetscCall(Gauge(a, a->ksp->normtype, &a->job->gauge));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetScale(KSP_MICAuto *a)
{
  MICAutoJob       *job  = a->job;
  const KSPNormType norm = a->ksp->normtype;
  const bool        same = InnerNorm(a) == norm && (!job->begun || norm == KSP_NORM_UNPRECONDITIONED);
  PetscReal         own;

  PetscFunctionBegin;
  a->run.scale = 1;
  if (!job->begun && (job->guessed || !same)) PetscCall(Gauge(a, norm, &job->gauge));
  if (same || job->gauge == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Gauge(a, InnerNorm(a), &own));
  if (own > 0) a->run.scale = job->gauge / own;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Iteration 0 is that of a zero guess, so that no test is relative to ours. That waits as the best iterate. */
static PetscErrorCode ReportZeroGuess(KSP_MICAuto *a)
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

/* What the inner method's own reason means */
static void Conclude(KSP_MICAuto *a)
{
  const KSPConvergedReason reason = a->inner->reason;
  const MICStopping       *s      = InnerStopping(a);
  MICAutoRun              *run    = &a->run;

  if (run->verdict != MIC_FAILS) run->reason = reason;
  if (run->verdict != MIC_GOES_ON) return;
  if (MICMeetsTolerance(reason) && s->active && s->norm > PetscMax(s->goal, SWAMPED * s->reference))
    MICAutoFail(a, KSP_DIVERGED_BREAKDOWN, "its iterate grew until rounding hid the right-hand side");
  else if (reason > 0 || reason == KSP_DIVERGED_ITS) run->verdict = MIC_ENDS;
  else if (reason == KSP_DIVERGED_INDEFINITE_MAT) MICAutoFail(a, reason, "the matrix is indefinite");
  else if (reason == KSP_DIVERGED_INDEFINITE_PC) MICAutoFail(a, reason, "the preconditioner is indefinite");
  else if (reason == KSP_DIVERGED_DTOL) MICAutoFail(a, reason, "its residual grew");
  else if (reason == KSP_DIVERGED_NANORINF) MICAutoFail(a, reason, "it made a NaN or an Inf");
  else if (reason == KSP_DIVERGED_PC_FAILED) MICAutoFail(a, reason, "the preconditioner failed");
  else MICAutoFail(a, KSP_DIVERGED_BREAKDOWN, "its true residual stopped falling");
}

static PetscErrorCode Iterate(KSP_MICAuto *a)
{
  const KSP inner = a->inner;

  PetscFunctionBegin;
  PetscCall(SetScale(a));
  if (!a->job->begun && a->job->guessed) PetscCall(ReportZeroGuess(a));
  if (a->run.verdict != MIC_GOES_ON) PetscFunctionReturn(PETSC_SUCCESS);
  inner->max_it = PetscMax(0, a->ksp->max_it - a->run.base);
  a->running    = PETSC_TRUE;
  PetscUseTypeMethod(inner, solve);
  a->running       = PETSC_FALSE;
  a->job->fromZero = PETSC_FALSE;
  if (a->run.reported) PetscCall(RelayMonitor(inner, a->run.pace.now.at, a->run.norm, a));
  MICAutoSpend(a, a->run.work * (double)(a->run.pace.now.at - a->run.paid));
  a->iterated += a->run.work * (double)a->run.pace.now.at;
  a->gain += MICGain(a->run.pace.first, a->run.pace.now.least);
  Conclude(a);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factor that is singular or unstable may give infinities, which must not end a program that traps them */
PetscErrorCode MICAutoDoRun(KSP_MICAuto *a)
{
  const bool exact = a->candidate == MIC_EXACT, risky = exact || a->candidate == MIC_PLAIN_FACTOR;
  char       name[64];

  PetscFunctionBegin;
  PetscCall(PrepareInner(a));
  a->run = (MICAutoRun){.base = a->nextReport, .work = MICProductWork(a->size) + MICAutoApplicationWork(a)};
  a->run.work += a->size.rows * (a->method == MIC_BY_GMRES || a->method == MIC_BY_FGMRES ? GMRES_VECTORS : CG_VECTORS);
  MICAutoName(a, name, sizeof name);
  MICStoryBegin(&a->story, name, exact && a->exact.P == a->A ? "refinement" : types[a->method]);
  if (risky) PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  const PetscErrorCode error = Iterate(a);

  if (risky) PetscCall(PetscFPTrapPop());
  MICStoryCharge(&a->story, a->run.pace.now.at, a->work, MICProductWork(a->size));
  PetscCall(VecDestroy(&a->inner->vec_rhs));
  PetscCall(VecDestroy(&a->inner->vec_sol));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
