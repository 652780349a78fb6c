/*
  The inner KSP's solve is called directly, since the outer KSPSolve() has done all that comes before and after.

  A norm of M r changes with M. So every run's norms are scaled to agree with the first run's on b, which keeps the
  meaning of a relative tolerance. Each run after the first takes an iteration to report where it starts.
*/
#include "ksp/auto/run.h"
#include <petsc/private/pcimpl.h>
#include "dist/room.h"
#include "ksp/auto/candidates.h"
#include "ksp/auto/constants.h"
#include "ksp/auto/form.h"
#include "ksp/auto/relay.h"
#include "ksp/auto/watch.h"
#include "ksp/gmres/micgmres.h"

static const KSPType types[] = {[MIC_BY_CG]         = KSPMICCG,
                                [MIC_BY_GMRES]      = KSPMICGMRES,
                                [MIC_BY_FGMRES]     = KSPFGMRES,
                                [MIC_BY_REFINEMENT] = KSPRICHARDSON};

/* Flexible GMRES and refinement know only the plain residual, and GMRES has no natural norm */
static KSPNormType InnerNorm(const KSP_MICAuto *a)
{
  const KSPNormType norm = a->ksp->normtype;

  if (norm == KSP_NORM_NONE || a->method == MIC_BY_CG) return norm;
  if (a->method != MIC_BY_GMRES) return KSP_NORM_UNPRECONDITIONED;
  return norm == KSP_NORM_NATURAL ? KSP_NORM_PRECONDITIONED : norm;
}

/* Under a dear preconditioner a longer basis adds little to an iteration, or to the memory, and spares restarts */
static PetscErrorCode ChooseRestart(KSP_MICAuto *a, PetscInt *restart)
{
  const double work    = MICProductWork(a->size) + MICAutoApplicationWork(a);
  double       vectors = fmin(LONGEST_RESTART, work / (RESTART_WORK * fmax(1, a->size.rows)));

  PetscFunctionBegin;
  *restart = a->restart > 0 ? a->restart : MIC_DEFAULT_RESTART;
  if (a->restart > 0 || a->method != MIC_BY_GMRES || !a->steers || vectors <= MIC_DEFAULT_RESTART)
    PetscFunctionReturn(PETSC_SUCCESS);
  vectors = fmin(vectors, MICProcessRoom() / (4 * sizeof(PetscScalar) * (1 + (double)a->P->rmap->n)));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &vectors, 1, MPI_DOUBLE, MPI_MIN, PetscObjectComm((PetscObject)a->ksp)));
  *restart = PetscMax(*restart, 10 * (PetscInt)(vectors / 10));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x += M r, with the residual left where the rule on stopping finds it */
static PetscErrorCode KSPSolve_Refinement(KSP inner)
{
  KSP_MICAuto *a = inner->cnvP;
  const Vec    r = inner->work[0], z = inner->work[1];

  PetscFunctionBegin;
  for (inner->its = 0;; inner->its++) {
    const bool zero = inner->guess_zero && !inner->its;

    PetscCall(zero ? VecCopy(inner->vec_rhs, r) : KSP_MatMult(inner, a->A, inner->vec_sol, r));
    if (!zero) PetscCall(VecAYPX(r, -1, inner->vec_rhs));
    PetscCall(VecNorm(r, NORM_2, &inner->rnorm));
    PetscCall(KSPMonitor(inner, inner->its, inner->rnorm));
    PetscCall((*inner->converged)(inner, inner->its, inner->rnorm, &inner->reason, a));
    if (!inner->reason && inner->its >= inner->max_it) inner->reason = KSP_DIVERGED_ITS;
    if (inner->reason) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(KSP_PCApply(inner, r, zero ? inner->vec_sol : z));
    if (!zero) PetscCall(VecAXPY(inner->vec_sol, 1, z));
  }
}

static PetscErrorCode CreateInner(KSP_MICAuto *a, PetscInt restart)
{
  const bool plain = InnerNorm(a) == KSP_NORM_UNPRECONDITIONED;
  const bool right = a->method == MIC_BY_FGMRES || (a->method == MIC_BY_GMRES && plain);

  PetscFunctionBegin;
  PetscCall(KSPDestroy(&a->inner));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)a->ksp), &a->inner));
  PetscCall(KSPSetType(a->inner, types[a->method]));
  PetscCall(KSPSetNormType(a->inner, InnerNorm(a)));
  PetscCall(KSPSetPCSide(a->inner, right ? PC_RIGHT : PC_LEFT));
  PetscCall(KSPGMRESSetRestart(a->inner, restart));
  if (a->restart < 0 && restart > MIC_DEFAULT_RESTART)
    PetscCall(KSPMICGMRESSetSteps(a->inner, 1)); /* which measures faster there */
  if (a->method == MIC_BY_REFINEMENT) a->inner->ops->solve = KSPSolve_Refinement;
  PetscCall(KSPSetComputeSingularValues(a->inner, a->ksp->calc_sings));
  PetscCall(KSPMonitorSet(a->inner, MICAutoRelayMonitor, a, NULL));
  PetscCall(KSPSetConvergenceTest(a->inner, MICAutoRelayTest, a, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareInner(KSP_MICAuto *a)
{
  const MICAutoMethod before = a->method;
  const KSP           ksp    = a->ksp;
  PetscInt            restart;

  PetscFunctionBegin;
  PetscCall(MICAutoChooseMethod(a, &a->method));
  PetscCall(ChooseRestart(a, &restart));
  if (!a->inner || a->method != before || restart != a->run.restart || a->inner->normtype != InnerNorm(a) ||
      a->inner->calc_sings != ksp->calc_sings)
    PetscCall(CreateInner(a, restart));
  a->run = (MICAutoRun){
      .base = a->nextReport, .restart = restart, .work = MICProductWork(a->size) + MICAutoApplicationWork(a)};
  const bool gmres = a->method == MIC_BY_GMRES || a->method == MIC_BY_FGMRES;

  a->run.work += a->size.rows * (gmres ? GMRES_VECTORS * (double)restart / MIC_DEFAULT_RESTART : CG_VECTORS);
  const KSP inner = a->inner;

  if (MICAutoPC(a) != ksp->pc) PetscCall(PCSetOperators(MICAutoPC(a), a->A, a->P));
  PetscCall(KSPSetPC(inner, MICAutoPC(a)));
  PetscCall(PetscObjectReference((PetscObject)a->job->b));
  PetscCall(PetscObjectReference((PetscObject)a->job->x));
  inner->vec_rhs         = a->job->b;
  inner->vec_sol         = a->job->x;
  inner->transpose_solve = ksp->transpose_solve;
  inner->guess_zero      = a->job->fromZero;
  PetscCall(MICAgreeOnFailure(inner));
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

/* What the inner method's own reason means */
static void Conclude(KSP_MICAuto *a)
{
  const KSPConvergedReason reason = a->inner->reason;
  const MICStopping       *s      = MICAutoInnerStopping(a);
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
  if (!a->job->begun && a->job->guessed) PetscCall(MICAutoReportZeroGuess(a));
  if (a->run.verdict != MIC_GOES_ON) PetscFunctionReturn(PETSC_SUCCESS);
  inner->max_it = PetscMax(0, a->ksp->max_it - a->run.base);
  a->running    = PETSC_TRUE;
  PetscUseTypeMethod(inner, solve);
  a->running       = PETSC_FALSE;
  a->job->fromZero = PETSC_FALSE;
  if (a->run.reported) PetscCall(MICAutoRelayMonitor(inner, a->run.pace.now.at, a->run.norm, a));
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
