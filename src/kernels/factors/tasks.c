/*
  Each task in turn goes to the thread on which the cost model lets it start first. That makes a pipeline of the planes
  of a grid, and splits the wide levels of a mesh. A unit's sums do not depend on who makes them, so neither do the
  bits.
*/
#define _GNU_SOURCE
#include <omp.h>
#include "kernels/factors/tasks.h"
#include "kernels/base/team.h"

#define TASK_CYCLES 8000.0 /* shorter tasks overlap better, and signal more often */
#define HANDOVER    2500.0 /* cycles before another thread has a task's results */
#define WORTHWHILE  0.8    /* of one thread's time, which a team must promise */
#define TRIALS      6      /* runs, by turns alone and as a team */
#define APART       (MIC_LINE / sizeof(int))

static double Cost(const MICSweep *sweep, int u)
{
  return MICUnitCost(sweep->abreast, sweep->unit[u].rows, sweep->unit[u].steps);
}

/* Whether a unit can do without the task so far, as at the start of a window or a plane */
static bool StartsAfresh(const MICTriangle *T, const MICSweep *sweep, MICUnit unit)
{
  const MICUnit  since = sweep->unit[sweep->task[sweep->tasks - 1].unit];
  const PetscInt i     = sweep->backward ? unit.first + unit.rows - 1 : unit.first;

  if (sweep->abreast) return unit.opens;
  if (!MICTriangleLength(T, i)) return true;
  return sweep->backward ? T->col[T->begin[i]] >= since.first + since.rows : T->col[T->end[i] - 1] < since.first;
}

bool MICSweepCut(const MICTriangle *T, MICSweep *sweep)
{
  const double least = TASK_CYCLES / 16;
  double       total = 0, cycles = HUGE_VAL;
  MICSweepTask next = {0};

  for (int u = 0; u < sweep->units; u++) total += Cost(sweep, u);
  sweep->task = MICAllocate((size_t)(total / least) + 3, sizeof *sweep->task);
  if (!sweep->task) return false;
  for (; next.unit < sweep->units; next.unit++) {
    const MICUnit unit = sweep->unit[next.unit];

    if (cycles > TASK_CYCLES || (cycles > least && StartsAfresh(T, sweep, unit))) {
      sweep->task[sweep->tasks++] = next;
      cycles                      = 0;
    }
    cycles += Cost(sweep, next.unit);
    next.index += MICUnitIndices(sweep, unit);
    next.value += MICUnitValues(sweep, unit);
  }
  sweep->task[sweep->tasks] = next;
  return true;
}

/* Fills the task's needs and claims its places, whose writers are 1 + a task. Returns its cost. */
static double FindNeeds(const MICSweep *sweep, int t, int writer[], int need[])
{
  size_t at     = sweep->task[t].index;
  double cycles = 0;

  for (int u = sweep->task[t].unit, seen = 0; u < sweep->task[t + 1].unit; u++) {
    const MICUnit unit = sweep->unit[u];
    const int    *from = writer + MICUnitBase(unit, sweep->backward, sweep->far);

    for (const size_t end = at + MICUnitIndices(sweep, unit); at < end; at++) {
      const int other = from[MICIndexGet(sweep->index, (ptrdiff_t)at, sweep->far)];

      if (other == seen || other > t) continue;
      int *last = &need[sweep->task[other - 1].thread];

      *last = PetscMax(*last, other);
      seen  = other;
    }
    for (int r = 0; r < unit.rows; r++) writer[unit.first + r] = t + 1;
    cycles += Cost(sweep, u);
  }
  return cycles;
}

/* Returns the share of one thread's time that the team takes. finish is by 1 + a task, and idle by thread. */
static double Assign(MICSweep *sweep, int writer[], double finish[], double idle[])
{
  double total = 0, span = 0;

  for (int t = 0; t < sweep->tasks; t++) {
    int         *need   = sweep->need + (size_t)t * sweep->threads;
    const double cycles = FindNeeds(sweep, t, writer, need);
    double       first  = HUGE_VAL;

    for (int turn = 0; turn < sweep->threads; turn++) { /* the last task's thread wins a tie */
      const int thread = ((t ? sweep->task[t - 1].thread : 0) + turn) % sweep->threads;
      double    start  = idle[thread];

      for (int other = 0; other < sweep->threads; other++)
        if (other != thread && need[other]) start = PetscMax(start, finish[need[other]] + HANDOVER);
      if (start < first) sweep->task[t].thread = thread;
      first = PetscMin(first, start);
    }
    idle[sweep->task[t].thread] = finish[t + 1] = first + cycles;
    span                                        = PetscMax(span, first + cycles);
    total += cycles;
  }
  return span / total;
}

bool MICSweepSchedule(PetscInt rows, int threads, MICSweep *sweep)
{
  sweep->threads = MICThreadsFor(threads, TASK_CYCLES / 2 * sweep->tasks);
  if (sweep->threads == 1) return true;
  int    *writer = MICAllocate((size_t)rows, sizeof *writer);
  double *time   = MICAllocateZeros((size_t)sweep->tasks + 1 + (size_t)sweep->threads, sizeof *time);

  sweep->need   = MICAllocateZeros((size_t)sweep->tasks * (size_t)sweep->threads, sizeof *sweep->need);
  sweep->done   = MICAllocate((size_t)sweep->threads * APART, sizeof *sweep->done);
  const bool ok = writer && time && sweep->need && sweep->done;

  if (ok && Assign(sweep, writer, time, time + sweep->tasks + 1) > WORTHWHILE) sweep->threads = 1;
  MICFree(writer);
  MICFree(time);
  return ok;
}

typedef struct {
  const MICSweep    *sweep;
  MICSweepKernel    *kernel;
  const PetscScalar *b;
  PetscScalar       *t, *x;
} Solve;

/* In a smaller team than was planned for, the first thread does all */
static bool RunTasks(void *context, MICWorker *me)
{
  const Solve    *solve = context;
  const MICSweep *sweep = solve->sweep;
  const bool      whole = me->threads == sweep->threads;

  me->balanced = true;
  for (int k = 0; k < sweep->tasks; k++) {
    if ((whole ? sweep->task[k].thread : 0) != me->thread) continue;
    for (int other = 0; whole && other < sweep->threads; other++) {
      const int need = other == me->thread ? 0 : sweep->need[(size_t)k * sweep->threads + other];

      if (need) MICWaitFor(me, &sweep->done[other * APART], need);
    }
    solve->kernel(sweep, k, k + 1, solve->b, solve->t, solve->x);
    __atomic_store_n(&sweep->done[me->thread * APART], k + 1, __ATOMIC_RELEASE);
  }
  return true;
}

static void RunTeam(const MICSweep *sweep, MICSweepKernel *kernel, const PetscScalar b[], PetscScalar t[],
                    PetscScalar x[])
{
  memset(sweep->done, 0, (size_t)sweep->threads * APART * sizeof *sweep->done);
  MICTeamRun(sweep->threads, RunTasks, &(Solve){sweep, kernel, b, t, x});
}

/* What a handover costs depends on where the cores lie, so the first runs time both ways */
void MICSweepRun(MICSweep *sweep, MICSweepKernel *kernel, const PetscScalar b[], PetscScalar t[], PetscScalar x[])
{
  const bool   able = MICTeamSize(sweep->threads) > 1, trial = able && sweep->trials < TRIALS;
  const bool   team  = trial ? sweep->trials % 2 : able && sweep->seconds[true] < sweep->seconds[false];
  const double begin = trial ? omp_get_wtime() : 0;

  if (team) RunTeam(sweep, kernel, b, t, x);
  else kernel(sweep, 0, sweep->tasks, b, t, x);
  if (!trial) return;
  const double time = omp_get_wtime() - begin;

  sweep->seconds[team] = sweep->trials++ < 2 ? time : PetscMin(sweep->seconds[team], time);
}
