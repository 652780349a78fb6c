#include "ksp/auto/watch.h"
#include "ksp/auto/constants.h"
#include "ksp/auto/form.h"
#include "ksp/auto/plan.h"
#include "ksp/auto/verdict.h"

void MICAutoFail(KSP_MICAuto *a, KSPConvergedReason reason, const char why[])
{
  a->run.verdict = MIC_FAILS;
  a->run.reason  = reason;
  (void)snprintf(a->run.why, sizeof a->run.why, "%s", why);
}

/* A program's own test may ask for more than the tolerance, so there is always something left */
double MICAutoGainAhead(const KSP_MICAuto *a, PetscReal norm)
{
  return fmax(1, MICGain(norm, a->job->target)) + a->job->beyond;
}

/* CG's iterate is at hand. It is kept only where the norm falls slowly, since a minimum comes after no steep step. */
static PetscErrorCode WatchCG(KSP_MICAuto *a)
{
  const MICPace *p = &a->run.pace;
  PetscBool      singular;

  PetscFunctionBegin;
  if (p->last < a->job->keptNorm / 2 && p->last > p->previous / 2) PetscCall(MICAutoKeep(a, p->last));
  if (p->now.at < FIRST_SEARCH || p->now.at != p->newer.at || MICPaceLeft(p) < 0.5) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICAutoFindNullVector(a, &singular));
  if (singular) MICAutoFail(a, KSP_DIVERGED_BREAKDOWN, "its iterate ran away along a null vector");
  if (singular && a->candidate != MIC_PLAIN_FACTOR) a->run.verdict = MIC_FINDS_SINGULAR;
  if (singular || !a->form.unsure) PetscFunctionReturn(PETSC_SUCCESS);

  /* New values may have lost the symmetry that the probes have found */
  MICAutoMethod method;

  a->form = MIC_UNKNOWN_FORM;
  PetscCall(MICAutoChooseMethod(a, &method));
  if (method != a->method) a->run.verdict = MIC_RETHINKS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Iterations for a gain of 1, from here on. Multigrid leaves a few slow modes, on which CG pauses and then plunges. */
static double Outlook(const KSP_MICAuto *a)
{
  const MICPace         *p      = &a->run.pace;
  const MICAutoCandidate kind   = a->record[a->candidate].kind;
  const double           lately = MICPaceIterations(p);
  const double           mean   = (double)p->now.at / fmax(1e-9, MICGain(p->first, p->now.least));

  if (kind == MIC_GRIDS && a->method == MIC_BY_CG) return fmin(lately, MOST_SLOWING * mean);
  if (kind == MIC_GRIDS || (kind != MIC_JACOBI && p->now.at < SETTLED_RATE)) return lately;
  return lately * fmax(1, fmin(lately / mean, MOST_SLOWING));
}

/* The present rate, unless the candidate has a record that it has not yet belied */
static double Pace(const KSP_MICAuto *a, double gain)
{
  const MICRecord *r      = &a->record[a->candidate];
  const MICPace   *p      = &a->run.pace;
  const bool       steady = MICPaceLeft(p) < STEADY || (a->method != MIC_BY_CG && p->now.at > a->run.restart);
  const double     seen   = a->run.work * fmin(Outlook(a), (steady ? STEADY_TRUST : TRUST) * (double)p->now.at / gain);
  const double     sofar  = a->iterated + a->run.work * (double)p->now.at;

  return r->standing == MIC_PROVEN && sofar < GOOD_NAME * r->pace * a->sequence.gain ? fmin(seen, r->pace) : seen;
}

static PetscErrorCode Weigh(KSP_MICAuto *a)
{
  const KSP    ksp  = a->ksp;
  const double gain = MICAutoGainAhead(a, a->run.pace.now.least), left = (double)(ksp->max_it - ksp->its);
  const double product = MICProductWork(a->size);
  const bool   late    = ksp->max_it >= SAFEGUARD && left < LAST_SHARE * (double)ksp->max_it &&
                    gain * MICPaceIterations(&a->run.pace) > left;
  MICMove plan;

  PetscFunctionBegin;
  if (left < 2) PetscFunctionReturn(PETSC_SUCCESS); /* a change takes one to start, and one to gain anything */
  PetscCall(MICAutoPlan(a, Pace(a, gain), gain, late ? MIC_OUT_OF_ITERATIONS : MIC_MAY_STAY, &plan));
  if (plan.candidate == MIC_NO_CANDIDATE) PetscFunctionReturn(PETSC_SUCCESS);
  a->run.verdict = MIC_MOVES;
  a->run.next    = plan.candidate;
  if (late) PetscCall(PetscStrncpy(a->run.why, "it would have run out of iterations", sizeof a->run.why));
  else
    PetscCall(PetscSNPrintf(a->run.why, sizeof a->run.why,
                            "about %.0f more products lay ahead, and the next promised %.0f", plan.ahead / product,
                            plan.cost / product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoWatch(KSP_MICAuto *a)
{
  const MICPace *p         = &a->run.pace;
  const PetscInt iteration = p->now.at;

  PetscFunctionBegin;
  if (!iteration || a->ksp->normtype == KSP_NORM_NONE) PetscFunctionReturn(PETSC_SUCCESS);
  if (a->method == MIC_BY_REFINEMENT) {
    if (p->last > p->previous / 2) a->run.verdict = MIC_STALLS;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (a->method == MIC_BY_CG) PetscCall(WatchCG(a));
  else if (iteration - p->older.at >= STAGNANT_RESTARTS * a->run.restart && MICPaceLeft(p) > STAGNANT)
    MICAutoFail(a, KSP_DIVERGED_BREAKDOWN, "GMRES stagnated");
  if (a->run.verdict == MIC_GOES_ON && iteration >= (a->sequence.stale ? FIRST_LOOK_STALE : FIRST_LOOK) &&
      iteration > p->older.at + 1)
    PetscCall(Weigh(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}
