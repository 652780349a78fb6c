/* The scheduler: threads take runs of consecutive items, such as tiles, of equal cost */
#pragma once

#include <stdbool.h>
#include <petscsys.h>

typedef struct {
  int threads, *first; /* thread t takes items first[t] to first[t + 1] - 1 */
} MICSchedule;

typedef double MICCost(const void *context, int item); /* in cycles */
typedef bool   MICJob(void *context, int thread, int first, int end);

bool MICScheduleCreate(int threads, int items, MICCost *, const void *context, MICSchedule *);
bool MICScheduleRun(const MICSchedule *, MICJob *, void *context); /* whether all jobs returned true */
void MICScheduleFree(MICSchedule *);

/* A thread must have so many cycles of work to be worth waking, with room for a busy machine */
#define MIC_CYCLES_PER_THREAD 50000.0

/* The threads that a pass is to run on now: these, or one while other programs hold the cores. The bits are the same.
 */
int  MICTeam(int threads);
void MICTeamsForbid(bool); /* holds that to one */
/* After a pass that began then, and in which the first thread worked so long */
void MICTeamReport(double begin, double work);

/* How many of the threads a job of so many cycles is worth */
static inline int MICThreadsFor(int threads, double cycles)
{
  return (int)PetscMax(1, PetscMin(threads, cycles / MIC_CYCLES_PER_THREAD));
}
