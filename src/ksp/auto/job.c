#include "ksp/auto/job.h"
#include "ksp/auto/candidates.h"
#include "ksp/auto/constants.h"
#include "ksp/auto/plan.h"
#include "ksp/auto/run.h"
#include "ksp/auto/sequence.h"
#include "ksp/auto/verdict.h"
#include "ksp/auto/watch.h"

#define NOT_FINITE "the matrix, the right-hand side or the guess holds a NaN or an Inf"

PetscErrorCode MICAutoDiverge(KSP_MICAuto *a, KSPConvergedReason reason, const char why[])
{
  PetscFunctionBegin;
  a->ksp->reason = reason;
  PetscCall(PetscStrncpy(a->story.ending, why, sizeof a->story.ending));
  PetscCall(PetscInfo(a->ksp, "Diverged, because %s\n", why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Says too why no exact factorisation has helped, if one was allowed */
static PetscErrorCode RunOut(KSP_MICAuto *a, KSPConvergedReason reason, const char why[])
{
  char text[sizeof a->story.ending], obstacle[160];

  PetscFunctionBegin;
  if (!MICAutoLacksFactor(a)) PetscFunctionReturn(MICAutoDiverge(a, reason, why));
  MICAutoExplainLack(a, obstacle, sizeof obstacle);
  PetscCall(PetscSNPrintf(text, sizeof text, "%s, and there is no exact factorisation: %s", why, obstacle));
  PetscCall(MICAutoDiverge(a, reason, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoReachLimit(KSP_MICAuto *a)
{
  return RunOut(a, KSP_DIVERGED_ITS, "it reached the limit on iterations");
}

/* An old preconditioner that fails says nothing of a new one. An exact factor takes only its package with it. */
PetscErrorCode MICAutoGiveUp(KSP_MICAuto *a, KSPConvergedReason reason, const char why[])
{
  const double gain = a->job->begun ? MICAutoGainAhead(a, a->job->keptNorm) : a->sequence.gain;
  MICMove      plan;

  PetscFunctionBegin;
  PetscCall(PetscInfo(a->ksp, "Giving up a candidate, because %s\n", why));
  if (a->built && a->sequence.stale && !a->frozen) PetscFunctionReturn(MICAutoRenew(a));
  if (a->built && MICAutoIsExact(a)) PetscCall(MICExactReject(&a->exact, why));
  else if (a->candidate != MIC_EXACT || (a->built && !a->sequence.stale)) a->record[a->candidate].standing = MIC_FAILED;
  a->built = PETSC_FALSE;
  PetscCall(MICAutoPlan(a, TRUST * a->spent / gain, gain, MIC_MUST_LEAVE, &plan));
  if (plan.candidate == MIC_NO_CANDIDATE) PetscFunctionReturn(RunOut(a, reason, why));
  MICStoryLeave(&a->story, why);
  a->candidate = plan.candidate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoMakeReady(KSP_MICAuto *a)
{
  char      why[160], name[64];
  PetscBool broken;

  PetscFunctionBegin;
  while (!a->built && !a->ksp->reason) {
    PetscCall(MICAutoBuild(a, 1 + MICAutoLaterSolves(a), why, sizeof why));
    if (a->built) break;
    if (a->exact.yielded)
      PetscFunctionReturn(MICAutoDiverge(a, KSP_DIVERGED_PC_FAILED, "the program's own LU promised the least work"));
    MICAutoName(a, name, sizeof name);
    MICStoryBegin(&a->story, name, "no method");
    MICStoryCharge(&a->story, 0, a->work, MICProductWork(a->size));
    PetscCall(MICAutoFindNaN(a, &broken));
    PetscCall(broken ? MICAutoDiverge(a, KSP_DIVERGED_NANORINF, NOT_FINITE)
                     : MICAutoGiveUp(a, KSP_DIVERGED_PC_FAILED, why));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Move(KSP_MICAuto *a)
{
  const MICAutoRun *run    = &a->run;
  MICRecord        *record = &a->record[a->candidate];

  PetscFunctionBegin;
  PetscCall(PetscInfo(a->ksp, "Leaving a candidate, because %s\n", run->why));
  /* CG's last iterate is its best in energy, which counts only where iterations follow */
  if (run->pace.last < a->job->keptNorm) PetscCall(MICAutoKeep(a, run->pace.last));
  else if (run->next == MIC_EXACT) PetscCall(MICAutoRestoreBest(a));
  if (run->next == a->candidate) PetscFunctionReturn(MICAutoRenew(a));
  if (!a->sequence.stale) record->pace = run->work * MICPaceIterations(&run->pace);
  record->standing = MIC_SLOW;
  MICStoryLeave(&a->story, run->why);
  a->candidate = run->next;
  a->built     = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solution at the level of rounding is all that any method can give, whatever the tolerance */
static PetscErrorCode JudgeStall(KSP_MICAuto *a)
{
  PetscBool rounding, singular;

  PetscFunctionBegin;
  PetscCall(MICAutoIsRounding(a, &rounding, &singular));
  if (singular || (!rounding && a->exact.factor.nullPivots)) a->run.verdict = MIC_FINDS_SINGULAR;
  else if (rounding) a->ksp->reason = KSP_CONVERGED_HAPPY_BREAKDOWN;
  else MICAutoFail(a, KSP_DIVERGED_BREAKDOWN, "its refinement stalled");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode JudgeFailure(KSP_MICAuto *a)
{
  const MICAutoRun *run      = &a->run;
  PetscBool         singular = (PetscBool)(run->verdict == MIC_FINDS_SINGULAR), broken = PETSC_FALSE;
  const bool indefinite = run->reason == KSP_DIVERGED_INDEFINITE_MAT || run->reason == KSP_DIVERGED_INDEFINITE_PC;
  /* Then it may well be the preconditioner alone that is indefinite */
  const bool doubtful = (a->sequence.stale && !a->frozen) || a->candidate == MIC_PLAIN_FACTOR;

  PetscFunctionBegin;
  /* A factor with no shift has a tiny pivot on a singular matrix, and may run away even where there is a solution */
  if (!singular && a->candidate != MIC_EXACT && a->candidate != MIC_PLAIN_FACTOR)
    PetscCall(MICAutoFindNullVector(a, &singular));
  PetscCall(MICAutoRestoreBest(a));
  if (!run->pace.now.at) PetscCall(MICAutoFindNaN(a, &broken));
  if (broken) PetscCall(MICAutoDiverge(a, KSP_DIVERGED_NANORINF, NOT_FINITE));
  else if (singular) PetscCall(MICAutoDiverge(a, KSP_DIVERGED_BREAKDOWN, MIC_SINGULAR));
  else if (!indefinite || doubtful) PetscCall(MICAutoGiveUp(a, run->reason, run->why));
  else {
    a->form.indefinite = PETSC_TRUE;
    MICStoryLeave(&a->story, run->why);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At the limit on iterations the last iterate stands, as under any KSP, unless an earlier one was far better */
static PetscErrorCode End(KSP_MICAuto *a)
{
  PetscFunctionBegin;
  a->ksp->reason = a->run.reason;
  if (a->run.reason != KSP_DIVERGED_ITS) PetscFunctionReturn(PETSC_SUCCESS);
  if (a->job->keptNorm < a->job->first && a->run.pace.last > 10 * a->job->keptNorm) PetscCall(MICAutoRestoreBest(a));
  PetscCall(MICAutoReachLimit(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoDoJob(KSP_MICAuto *a, MICAutoJob *job)
{
  PetscFunctionBegin;
  a->job         = job;
  a->ksp->reason = KSP_CONVERGED_ITERATING;
  if (!job->fromZero) PetscCall(MICAutoKeep(a, 0));
  PetscCall(MICAutoMakeReady(a));
  while (!a->ksp->reason) {
    PetscCall(MICAutoDoRun(a));
    if (a->run.verdict == MIC_ENDS) PetscFunctionReturn(End(a));
    PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
    PetscCall(MICAutoKeepGauge(a));
    if (a->run.verdict == MIC_STALLS) PetscCall(JudgeStall(a));
    if (a->run.verdict == MIC_FAILS || a->run.verdict == MIC_FINDS_SINGULAR) PetscCall(JudgeFailure(a));
    if (a->run.verdict == MIC_MOVES) PetscCall(Move(a));
    PetscCall(PetscFPTrapPop());
    if (!a->ksp->reason && a->nextReport > a->ksp->max_it) PetscCall(MICAutoReachLimit(a));
    PetscCall(MICAutoMakeReady(a));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
