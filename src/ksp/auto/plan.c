#include "ksp/auto/plan.h"
#include "dist/threads.h"
#include "ksp/auto/candidates.h"
#include "ksp/auto/constants.h"

/* What lies ahead */
typedef struct {
  double solves, gain; /* this one with them */
} Demand;

double MICAutoLaterSolves(const KSP_MICAuto *a)
{
  const MICSequence *s = &a->sequence;

  return fmax((double)s->announced, fmax((a->standsIn ? EXACT_FORESIGHT : FORESIGHT) * (double)s->solvesOnValues,
                                         fmin((double)s->solves, SHELF_LIFE - 1)));
}

static bool IsFree(const KSP_MICAuto *a)
{
  return (a->steers || a->accurate) && a->ksp->normtype != KSP_NORM_NONE;
}

bool MICAutoMayChange(const KSP_MICAuto *a)
{
  return IsFree(a) && a->roomy;
}

bool MICAutoLacksFactor(const KSP_MICAuto *a)
{
  MICQuote quote;

  return IsFree(a) && a->factor != KSP_MICAUTO_FACTOR_NONE && (!a->roomy || !MICExactQuote(&a->exact, 1, &quote));
}

void MICAutoExplainLack(const KSP_MICAuto *a, char text[], size_t size)
{
  if (a->roomy) MICExactExplain(&a->exact, text, size);
  else (void)snprintf(text, size, "the " MIC_NO_BLAS_ROOM);
}

static double ExactSolveWork(const KSP_MICAuto *a, const MICQuote *q)
{
  return (q->solve + MICProductWork(a->size)) * (a->exact.P == a->A ? 1 : INEXACT_ITERATIONS);
}

double MICAutoFreshWork(const KSP_MICAuto *a, double gain)
{
  if (a->candidate != MIC_EXACT || a->exact.P != a->A) return a->record[a->candidate].pace * gain;
  const MICQuote quote = MICPackageQuote(a->exact.factor.package, &a->exact.facts);

  return ExactSolveWork(a, &quote);
}

double MICAutoRefreshPrice(const KSP_MICAuto *a)
{
  if (a->candidate == MIC_EXACT) return MICPackageQuote(a->exact.factor.package, &a->exact.facts).numeric;
  return REFRESH_SHARE * a->record[a->candidate].price;
}

/* One that is untried is judged by the pace of the one in use, and by the shares of their kinds. After a failure there
   is only the work that it took to judge by. */
static double IterativeCost(const KSP_MICAuto *a, MICAutoCandidate c, double pace, Demand demand, MICUrgency urgency)
{
  const MICRecord *r    = &a->record[c];
  const bool       must = urgency == MIC_MUST_LEAVE;

  if (c == a->candidate && a->built && !a->sequence.stale) return HUGE_VAL;
  if (r->standing == MIC_FAILED || (r->standing == MIC_SLOW && !must)) return HUGE_VAL;
  if (!a->steers) return c == MIC_START && must ? 0 : HUGE_VAL;
  if (a->frozen || urgency == MIC_OUT_OF_ITERATIONS) return HUGE_VAL;
  if (r->standing != MIC_UNTRIED) {
    /* One that was left early has a pace that flatters it */
    const double belied = r->standing == MIC_SLOW ? pace * MICAutoExpect(a, r->kind).share : 0;

    return r->price * (c == a->candidate ? REFRESH_SHARE : 1) + fmax(r->pace, belied) * demand.gain;
  }
  if (!MICAutoSuits(a, c) || (a->candidate == MIC_EXACT && !must)) return HUGE_VAL;
  const MICExpectation next = MICAutoExpect(a, c);

  return next.price +
         pace * next.share / (must ? 1 : MICAutoExpect(a, a->record[a->candidate].kind).share) * demand.gain;
}

/* While the values change from solve to solve, the later ones will find the factor old */
static double ExactSolves(const KSP_MICAuto *a, Demand demand)
{
  const MICSequence *s = &a->sequence;

  return s->solves && !s->solvesOnValues && !s->announced ? 1 + (demand.solves - 1) * STALE_ITERATIONS : demand.solves;
}

static double ExactCost(const KSP_MICAuto *a, Demand demand, MICUrgency urgency)
{
  const MICRecord *r    = &a->record[MIC_EXACT];
  const bool       held = a->candidate == MIC_EXACT && a->built;
  MICQuote         q;

  if (held && (!a->sequence.stale || (a->frozen && urgency == MIC_MAY_STAY))) return HUGE_VAL;
  if (a->factor == KSP_MICAUTO_FACTOR_NONE || r->standing == MIC_FAILED) return HUGE_VAL;
  if ((r->standing == MIC_SLOW && urgency != MIC_MUST_LEAVE) || !MICExactQuote(&a->exact, demand.solves, &q))
    return HUGE_VAL;
  const bool known = a->exact.P != a->A && r->standing != MIC_UNTRIED;

  return q.analysis + q.numeric + (known ? r->pace * demand.gain : ExactSolveWork(a, &q) * ExactSolves(a, demand));
}

/* The factorisation's price is made more certain only while it would win */
static PetscErrorCode WeighExact(KSP_MICAuto *a, Demand demand, MICUrgency urgency, double rival, double *cost)
{
  MICExact *e = &a->exact;

  PetscFunctionBegin;
  e->indefinite = (PetscBool)(a->form.indefinite || a->A->nullsp || (a->exact.P && a->exact.P->nullsp));
  *cost         = ExactCost(a, demand, urgency);
  while (*cost < HUGE_VAL && e->knowledge < MIC_ANALYSED) {
    const double count = MICCountWork(a->size);
    const bool anyway  = e->knowledge == MIC_FORECAST && a->work > COUNT_ANYWAY * count && rival > COUNT_ANYWAY * count;
    double     work    = 0;

    if (*cost >= rival && !anyway) break;
    PetscCall(PetscLogEventBegin(MIC_Exact, 0, 0, 0, 0));
    PetscCall(MICExactExamine(e, demand.solves, &work));
    PetscCall(PetscLogEventEnd(MIC_Exact, 0, 0, 0, 0));
    MICAutoSpend(a, work);
    *cost = ExactCost(a, demand, urgency);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoPlan(KSP_MICAuto *a, double pace, double gain, MICUrgency urgency, MICMove *plan)
{
  const double later  = MICAutoLaterSolves(a);
  const Demand demand = {1 + later, gain + later * a->sequence.gain};
  double       exact;

  PetscFunctionBegin;
  plan->ahead = MICAutoIsExact(a) && a->built ? MICAutoFreshWork(a, gain) * demand.solves : pace * demand.gain;
  if (!a->built && urgency == MIC_MAY_STAY)
    plan->ahead = MICAutoRefreshPrice(a) +
                  (a->candidate == MIC_EXACT ? MICAutoFreshWork(a, gain) * ExactSolves(a, demand) : plan->ahead);
  plan->cost      = urgency == MIC_MAY_STAY ? MARGIN * plan->ahead : HUGE_VAL;
  plan->candidate = MIC_NO_CANDIDATE;
  if (!MICAutoMayChange(a)) PetscFunctionReturn(PETSC_SUCCESS);
  for (MICAutoCandidate c = MIC_JACOBI; c < MIC_EXACT; c++) {
    const double cost = IterativeCost(a, c, pace, demand, urgency);

    if (cost < plan->cost) *plan = (MICMove){c, cost, plan->ahead};
  }
  PetscCall(WeighExact(a, demand, urgency, plan->cost, &exact));
  if (exact < plan->cost) *plan = (MICMove){MIC_EXACT, exact, plan->ahead};
  PetscFunctionReturn(PETSC_SUCCESS);
}
