#include "kernels/base/schedule.h"
#include "kernels/base/memory.h"

bool MICScheduleCreate(int threads, int items, MICCost *cost, const void *context, MICSchedule *schedule)
{
  double total = 0, done = 0;

  for (int item = 0; item < items; item++) total += cost(context, item);
  threads   = MICThreadsFor(PetscMin(threads, items), total);
  *schedule = (MICSchedule){threads, MICAllocate((size_t)threads + 1, sizeof *schedule->first)};
  if (!schedule->first) return false;
  for (int thread = 0, item = 0; thread < threads; thread++) {
    for (; item < items && done + cost(context, item) / 2 < total * thread / threads; item++)
      done += cost(context, item);
    schedule->first[thread] = item;
  }
  schedule->first[threads] = items;
  return true;
}

typedef struct {
  const MICSchedule *schedule;
  MICJob            *job;
  void              *context;
} Run;

static bool RunShares(void *context, MICWorker *me)
{
  const Run *run   = context;
  const int *first = run->schedule->first;
  bool       all   = true;

  me->balanced = true;
  for (int t = me->thread; t < run->schedule->threads; t += me->threads)
    all = run->job(run->context, t, first[t], first[t + 1]) && all;
  return all;
}

bool MICScheduleRun(const MICSchedule *schedule, MICJob *job, void *context)
{
  return MICTeamRun(schedule->threads, RunShares, &(Run){schedule, job, context});
}

void MICScheduleFree(MICSchedule *schedule)
{
  MICFree(schedule->first);
  schedule->first = NULL;
}
