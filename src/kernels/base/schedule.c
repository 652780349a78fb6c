#include <omp.h>
#include "kernels/base/schedule.h"
#include "kernels/base/memory.h"

/* A thread that has lost its core to another program holds its team up for a time slice, on every pass, while the rest
   spin. So after such a wait the teams stand down for a while, and leave their cores to those programs. */
#define LONG_WAIT       1e-3 /* seconds */
#define LATE            4    /* times the first thread's own work */
#define RESPITE         20   /* times the wait: at most that share of the time goes to finding the cores still taken */
#define LONGEST_RESPITE 0.25 /* seconds */

static double aloneUntil;
static bool   forbidden;

int MICTeam(int threads)
{
  return threads > 1 && (forbidden || omp_get_wtime() < aloneUntil) ? 1 : threads;
}

void MICTeamsForbid(bool forbid)
{
  forbidden = forbid;
}

void MICTeamReport(double begin, double work)
{
  const double now = omp_get_wtime(), wait = now - begin - work;

  if (wait > LONG_WAIT && wait > LATE * work) aloneUntil = now + PetscMin(RESPITE * wait, LONGEST_RESPITE);
}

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
  const double begin = omp_get_wtime();
  double       work  = 0;
#pragma omp parallel for schedule(static, 1) reduction(&& : all) num_threads(MICTeam(schedule->threads))
  for (int thread = 0; thread < schedule->threads; thread++) {
    const double start = omp_get_wtime();

    all = job(context, thread, first[thread], first[thread + 1]) && all;
    if (!omp_get_thread_num()) work += omp_get_wtime() - start;
  }
  MICTeamReport(begin, work);
  return all;
}

void MICScheduleFree(MICSchedule *schedule)
{
  MICFree(schedule->first);
  schedule->first = NULL;
}
