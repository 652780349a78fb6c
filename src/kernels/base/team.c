#include <fenv.h>
#include <omp.h>
#include <sched.h>
#include "kernels/base/team.h"

/* A thread that has lost its core to another program holds its team up for a time slice, on every pass, while the rest
   spin. So after a run of such waits the teams stand down for a while, and leave their cores to those programs. A
   single one may be no more than a page fault. */
#define LONG_WAIT       1e-3 /* seconds */
#define LATE            4    /* times the first thread's own work */
#define STRIKES         3    /* long waits */
#define FORGOTTEN       0.02 /* seconds without a respite, that take one off */
#define RESPITE         20   /* times the wait: at most that share of the time goes to finding the cores still taken */
#define LONGEST_RESPITE 0.25 /* seconds */

#define SPINS_BEFORE_YIELD 2000

double MICCyclesPerThread = 50000; /* with room for a busy machine */

static double aloneUntil, lastWait, strikes;

static long teams;

int MICTeamSize(int threads)
{
  return threads > 1 && omp_get_wtime() < aloneUntil ? 1 : threads;
}

void MICTeamsResume(void)
{
  aloneUntil = strikes = 0;
}

long MICTeamsSoFar(void)
{
  return teams;
}

static void NoteLongWait(double now, double wait)
{
  const double since = now - wait - PetscMax(lastWait, aloneUntil);

  strikes  = PetscMin(STRIKES, PetscMax(0, strikes - floor(PetscMax(0, since) / FORGOTTEN)) + 1);
  lastWait = now;
  if (strikes == STRIKES) aloneUntil = now + PetscMin(RESPITE * wait, LONGEST_RESPITE);
}

bool MICTeamRun(int threads, MICTeamJob *job, void *context)
{
  PetscInt64 taken  = 0;
  bool       failed = false, balanced = false;
  double     work = 0;

  threads = MICTeamSize(threads);
  /* Even a region of one thread costs as much as a short vector */
  if (threads <= 1) return job(context, &(MICWorker){.threads = 1, .taken = &taken});
  fenv_t callers; /* its traps and its rounding hold for all: PetscFPTrapPush() reaches one thread only */
  fegetenv(&callers);
  const double begin = omp_get_wtime();
#pragma omp parallel num_threads(threads)
  {
    MICWorker    me    = {.thread = omp_get_thread_num(), .threads = omp_get_num_threads(), .taken = &taken};
    const double start = omp_get_wtime();

    fenv_t own;

    if (me.thread) {
      fegetenv(&own);
      fesetenv(&callers);
    }
    if (!job(context, &me)) __atomic_store_n(&failed, true, __ATOMIC_RELAXED);
    if (me.thread) fesetenv(&own);
    else {
      work     = omp_get_wtime() - start - me.idle;
      balanced = me.balanced;
      teams += me.threads > 1;
    }
  }
  const double now = omp_get_wtime(), wait = now - begin - work;
  if (balanced && wait > LONG_WAIT && wait > LATE * work) NoteLongWait(now, wait);
  return !failed;
}

bool MICTake(MICWorker *me, PetscInt items, PetscInt run, PetscInt *first, PetscInt *end)
{
  const PetscInt64 next = __atomic_fetch_add(me->taken, run, __ATOMIC_RELAXED);

  *first = (PetscInt)PetscMin(next, items);
  *end   = (PetscInt)PetscMin(next + run, items);
  return next < items;
}

void MICWaitFor(MICWorker *me, const int *counter, int value)
{
  if (__atomic_load_n(counter, __ATOMIC_ACQUIRE) >= value) return;
  const double begin = omp_get_wtime();
  for (int spins = 0; __atomic_load_n(counter, __ATOMIC_ACQUIRE) < value; spins++)
    if (spins >= SPINS_BEFORE_YIELD) sched_yield();
  me->idle += omp_get_wtime() - begin;
}

void MICWaitForAll(MICWorker *me)
{
  if (me->threads == 1) return; /* it may be alone inside a region of the program's */
#pragma omp barrier
}

typedef struct {
  PetscInt items, run;
  MICJob  *job;
  void    *context;
} Deal;

static bool DealTo(void *context, MICWorker *me)
{
  const Deal      *deal  = context;
  const PetscInt64 items = deal->items;
  PetscInt         first = (PetscInt)(items * me->thread / me->threads);
  PetscInt         end   = (PetscInt)(items * (me->thread + 1) / me->threads);
  bool             ok    = true;

  if (deal->run == MIC_EVEN_SHARES) return deal->job(deal->context, me->thread, first, end);
  while (ok && MICTake(me, deal->items, deal->run, &first, &end)) ok = deal->job(deal->context, me->thread, first, end);
  return ok;
}

bool MICDeal(int threads, PetscInt items, PetscInt run, MICJob *job, void *context)
{
  return MICTeamRun(threads, DealTo, &(Deal){items, run, job, context});
}
