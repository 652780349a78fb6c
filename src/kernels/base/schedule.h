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

/* Waking a team costs about as much as this many cycles of work in each thread */
#define MIC_CYCLES_PER_THREAD 20000.0

/* How many of the threads a job of so many cycles is worth */
static inline int MICThreadsFor(int threads, double cycles)
{
  return (int)PetscMax(1, PetscMin(threads, cycles / MIC_CYCLES_PER_THREAD));
}
