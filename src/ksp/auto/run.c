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

static const KSPType types[] = {KSPMICCG, KSPMICGMRES, KSPFGMRES, KSPRICHARDSON};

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

static MICStopping *InnerStopping(KSP_MICAuto *a)
{
  return a->method <= MIC_BY_GMRES ? &KSPMICProblem(a->inner)->stopping : &a->innerStopping;
}

/* Our methods keep to the rule on stopping by themselves. With an exact factor, each job of the accurate mode is one
 * step. */
static PetscErrorCode Confirm(KSP_MICAuto *a, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason)
{
  MICStopping *s = InnerStopping(a);
  PetscBool    measured;

  PetscFunctionBegin;
  a->inner->rnorm0 = a->job->reference / a->run.scale;
  a->inner->ttol   = a->job->target / a->run.scale;
  s->relayed       = (PetscBool)(a->job->share > 0 || a->ksp->converged == KSPConvergedDefault);
  s->inherited     = a->job->share > 0 ? 0 : a->stopping.reference;
  if (a->method <= MIC_BY_GMRES) PetscFunctionReturn(PETSC_SUCCESS);
  if (!iteration) PetscCall(MICStoppingBegin(a->inner, s, s->relayed));
  if (a->method == MIC_BY_REFINEMENT && a->job->share > 0 && a->run.pace.last < a->run.pace.first / 2)
    *reason = KSP_CONVERGED_RTOL;
  else PetscCall(MICStoppingConfirm(a->inner, s, norm, reason, &measured));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The test is not to see that, if another run may follow */
static bool IsRunningAway(const KSP_MICAuto *a, PetscReal norm)
{
  const MICAutoJob *job = a->job;

  return job->begun && MICAutoMayChange(a) && norm > a->ksp->divtol * job->reference && norm > job->first;
}

/* CG's residual can grow by the root of the condition number. So it is left to run until that proves singularity. */
static PetscErrorCode RelayTest(PETSC_UNUSED KSP inner, PetscInt iteration, PetscReal own, KSPConvergedReason *reason,
                                void *context)
{
  KSP_MICAuto    *a    = context;
  MICAutoRun     *run  = &a->run;
  const PetscReal norm = run->scale * own;

  PetscFunctionBegin;
  *reason = KSP_DIVERGED_NANORINF;
  if (PetscIsInfOrNanReal(norm)) PetscFunctionReturn(PETSC_SUCCESS);
  MICPaceNote(&run->pace, iteration, norm);
  run->reported = PETSC_TRUE;
  *reason       = KSP_CONVERGED_ITERATING;
  if (!IsRunningAway(a, norm)) {
    PetscCall(Test(a, run->base + iteration, norm, reason));
    if (*reason < 0 && *reason != KSP_DIVERGED_DTOL) run->verdict = MIC_ENDS;
    PetscCall(Confirm(a, iteration, own, reason));
  } else if (a->method != MIC_BY_CG || norm * PETSC_SQRT_MACHINE_EPSILON > 100 * run->pace.now.least)
    *reason = KSP_DIVERGED_DTOL;
  if (*reason) PetscFunctionReturn(PETSC_SUCCESS);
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

/* The first iteration is that of a zero guess, so that no test is relative to ours. It ends nothing but a solve for
 * zero. */
static PetscErrorCode ReportZeroGuess(KSP_MICAuto *a)
{
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;

  PetscFunctionBegin;
  PetscCall(Monitor(a, a->run.base, a->job->gauge));
  PetscCall(Test(a, a->run.base, a->job->gauge, &reason));
  a->run.base++;
  if (reason >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  a->run.verdict = MIC_ENDS;
  a->run.reason  = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the inner method's own reason means */
static PetscErrorCode Conclude(KSP_MICAuto *a)
{
  const KSPConvergedReason reason  = a->inner->reason;
  const MICStopping       *s       = InnerStopping(a);
  MICAutoRun              *run     = &a->run;
  PetscBool                swamped = PETSC_FALSE;

  PetscFunctionBegin;
  if (run->verdict != MIC_FAILS) run->reason = reason;
  if (run->verdict != MIC_GOES_ON) PetscFunctionReturn(PETSC_SUCCESS);
  if (MICMeetsTolerance(reason) && s->active && s->norm > s->goal && a->job->share == 0)
    PetscCall(MICAutoIsSwamped(a, &swamped));
  if (swamped) MICAutoFail(a, KSP_DIVERGED_BREAKDOWN, "its iterate grew until rounding hid the right-hand side");
  else if (reason > 0 || reason == KSP_DIVERGED_ITS) run->verdict = MIC_ENDS;
  else if (reason == KSP_DIVERGED_INDEFINITE_MAT) MICAutoFail(a, reason, "the matrix is indefinite");
  else if (reason == KSP_DIVERGED_INDEFINITE_PC) MICAutoFail(a, reason, "the preconditioner is indefinite");
  else if (reason == KSP_DIVERGED_DTOL) MICAutoFail(a, reason, "its residual grew");
  else if (reason == KSP_DIVERGED_NANORINF) MICAutoFail(a, reason, "it made a NaN or an Inf");
  else if (reason == KSP_DIVERGED_PC_FAILED) MICAutoFail(a, reason, "the preconditioner failed");
  else MICAutoFail(a, KSP_DIVERGED_BREAKDOWN, "its true residual stopped falling");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Iterate(KSP_MICAuto *a)
{
  const KSP inner = a->inner;

  PetscFunctionBegin;
  inner->max_it = PetscMax(0, a->ksp->max_it - a->run.base);
  a->running    = PETSC_TRUE;
  PetscUseTypeMethod(inner, solve);
  a->running       = PETSC_FALSE;
  a->job->fromZero = PETSC_FALSE;
  if (a->run.reported) PetscCall(RelayMonitor(inner, a->run.pace.now.at, a->run.pace.last / a->run.scale, a));
  MICAutoSpend(a, a->run.work * (double)(a->run.pace.now.at - a->run.paid));
  a->iterated += a->run.work * (double)a->run.pace.now.at;
  a->gain += MICGain(a->run.pace.first, a->run.pace.now.least);
  PetscCall(Conclude(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The factor of a singular matrix may give infinities, which must not end a program that traps them */
PetscErrorCode MICAutoDoRun(KSP_MICAuto *a)
{
  const bool exact = a->candidate == MIC_EXACT;
  char       name[64];

  PetscFunctionBegin;
  PetscCall(PrepareInner(a));
  a->run = (MICAutoRun){.base = a->nextReport, .work = MICProductWork(a->size) + MICAutoApplicationWork(a)};
  a->run.work += a->size.rows * (a->method == MIC_BY_GMRES || a->method == MIC_BY_FGMRES ? GMRES_VECTORS : CG_VECTORS);
  MICAutoName(a, name, sizeof name);
  MICStoryBegin(&a->story, name, exact && a->A == a->P ? "refinement" : types[a->method]);
  if (exact) PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(SetScale(a));
  if (!a->job->begun && a->job->guessed) PetscCall(ReportZeroGuess(a));
  if (a->run.verdict == MIC_GOES_ON) PetscCall(Iterate(a));
  if (exact) PetscCall(PetscFPTrapPop());
  MICStoryCharge(&a->story, a->run.pace.now.at, a->work, MICProductWork(a->size));
  PetscCall(VecDestroy(&a->inner->vec_rhs));
  PetscCall(VecDestroy(&a->inner->vec_sol));
  PetscFunctionReturn(PETSC_SUCCESS);
}
