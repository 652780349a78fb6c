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

bool MICScheduleRun(const MICSchedule *schedule, MICJob *job, void *context)
{
  const int *first = schedule->first;
  bool       all   = true;

  if (schedule->threads == 1) return job(context, 0, first[0], first[1]);
#pragma omp parallel for schedule(static, 1) reduction(&& : all) num_threads(schedule->threads)
  for (int thread = 0; thread < schedule->threads; thread++)
    all = job(context, thread, first[thread], first[thread + 1]) && all;
  return all;
}

void MICScheduleFree(MICSchedule *schedule)
{
  MICFree(schedule->first);
  schedule->first = NULL;
}
