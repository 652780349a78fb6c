/*
  Where a few iterations suffice, as in most time steps, nothing beats the program's solver, and our checks cost a
  third. So now and then it gets a solve, and as much work as ours would take. If that is enough, it goes on until its
  work grows.
*/
#include "hooks/all/contest.h"
#include "compat.h"

#define MEMORY 0.5 /* the weight of the earlier solves in a mean */
/* Ours must be this much cheaper to lead, and has work that is not counted */
#define MARGIN    1.25
#define UNCOUNTED 10
/* Solves before the other one gets a try: if ours leads and is plain, and else. Each time that the lead stays with ours
   or comes back to it makes that four times as many, up to a limit; but not once ours has grown so much dearer. */
#define PLAIN_PATIENCE 3
#define PATIENCE       12
#define MOST_FAILURES  4
#define GROWTH         2
/* Below this work for a solve no better preconditioner would repay its set-up */
#define SHORT_SOLVE 50

/* They are on the low side, since the program loses nothing if its own solver is taken for too cheap */
MICOwnPrice MICPriceOfOwn(KSP ksp, MICSize size)
{
  const double vector = size.rows / MICProductWork(size);
  PetscBool    diagonal, sweeps, grids, twice, recurs;

  (void)PetscObjectTypeCompareAny((PetscObject)ksp->pc, &diagonal, PCJACOBI, PCPBJACOBI, "");
  (void)PetscObjectTypeCompare((PetscObject)ksp->pc, PCSOR, &sweeps);
  (void)PetscObjectTypeCompareAny((PetscObject)ksp->pc, &grids, PCGAMG, PCML, PCHYPRE, "");
  (void)PetscObjectTypeCompareAny((PetscObject)ksp, &twice, KSPBCGS, KSPBCGSL, KSPIBCGS, KSPFBCGS, KSPCGS, KSPTFQMR,
                                  "");
  (void)PetscObjectTypeCompareAny((PetscObject)ksp, &recurs, KSPCG, KSPCR, KSPMINRES, KSPRICHARDSON, "");
  const double application = diagonal ? 2 * vector : grids ? 25 : (sweeps ? 7 : 2) + 8 * vector;
  const double iteration   = 1 + application + (twice || recurs ? 8 : 20) * vector;

  return (MICOwnPrice){grids ? 300 : diagonal || sweeps ? 3 : 30, twice ? 2 * iteration : iteration};
}

static double Mean(double earlier, double work)
{
  return earlier > 0 ? MEMORY * earlier + (1 - MEMORY) * work : work;
}

static double Patience(double solves, int failures)
{
  return solves * pow(4, PetscMin(failures, MOST_FAILURES));
}

PetscInt MICContestAudition(const MICContest *c, MICOwnPrice price, bool plain)
{
  const double patience = Patience(plain ? PLAIN_PATIENCE : PATIENCE, c->ours > GROWTH * c->oursThen ? 0 : c->failures);
  const double budget   = MARGIN * c->ours - price.setUp;

  if (c->ours == 0 || c->since < patience * c->ours || budget < price.iteration) return 0;
  return (PetscInt)fmin(budget / price.iteration, PETSC_MAX_INT / 2);
}

void MICContestNoteOurs(MICContest *c, double work)
{
  c->ours = Mean(c->ours, work + UNCOUNTED);
  c->since += work + UNCOUNTED;
}

/* What ours took may have been its first, poor candidate's work, so that gets another try too */
void MICContestNoteOwn(MICContest *c, double work, bool converged)
{
  const bool audition = !c->ownLeads;

  c->own           = Mean(audition ? 0 : c->own, work);
  c->since         = audition ? 0 : c->since + work;
  c->oursThen      = c->ours;
  const bool holds = c->own < MARGIN * MARGIN * c->ours && c->since < Patience(PATIENCE, c->failures) * c->own;

  c->ownLeads = audition ? converged : holds || c->own < SHORT_SOLVE;
  if (c->ownLeads) return;
  c->failures++;
  c->since = 0;
  if (!audition) c->ours = 0;
}
