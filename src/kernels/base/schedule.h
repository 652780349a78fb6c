/* A schedule: each thread has a fixed run of consecutive items, such as tiles, and the runs have equal cost */
#pragma once

#include "kernels/base/team.h"

typedef struct {
  int threads, *first; /* thread t takes items first[t] to first[t + 1] - 1 */
} MICSchedule;

typedef double MICCost(const void *context, int item); /* in cycles */

bool MICScheduleCreate(int threads, int items, MICCost *, const void *context, MICSchedule *);
/* Calls the job once for each thread of the schedule, however many run. Says whether all returned true. */
bool MICScheduleRun(const MICSchedule *, MICJob *, void *context);
void MICScheduleFree(MICSchedule *);
