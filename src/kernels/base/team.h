/* The one way in which work gets to threads. No result depends on how many of them come. */
#pragma once

#include <stdbool.h>
#include <petscsys.h>

/* The work that makes a thread worth waking. Tests lower it, so that small matrices take the paths of large ones. */
extern double MICCyclesPerThread;

/* How many of the threads a job of so many cycles is worth */
static inline int MICThreadsFor(int threads, double cycles)
{
  return (int)PetscMax(1, PetscMin(threads, cycles / MICCyclesPerThread));
}

typedef struct {
  int         thread, threads; /* its number, and the size of its team */
  PetscInt64 *taken;           /* the team's count of items */
  double      idle;            /* seconds that it has waited for others */
  bool        balanced;        /* a job sets this if all have equal work, so that a long wait shows a lost core */
} MICWorker;

/* Runs the job once on each thread of a team, which may be smaller than was asked. Says whether all returned true. */
typedef bool MICTeamJob(void *context, MICWorker *);
bool         MICTeamRun(int threads, MICTeamJob *, void *context);

/* For a worker: the next run of items that none has taken, if there is one */
bool MICTake(MICWorker *, PetscInt items, PetscInt run, PetscInt *first, PetscInt *end);
/* Returns once another worker has stored at least that value with release order, or once all have come here */
void MICWaitFor(MICWorker *, const int *counter, int value);
void MICWaitForAll(MICWorker *);

/* A team that only works through items: in runs of that length as its threads fall idle, or in one even share each */
#define MIC_EVEN_SHARES 0
typedef bool MICJob(void *context, int thread, PetscInt first, PetscInt end);
bool         MICDeal(int threads, PetscInt items, PetscInt run, MICJob *, void *context);

int  MICTeamSize(int threads); /* that would run now: these, or one while other programs hold the cores */
void MICTeamsResume(void);     /* ends such a respite */
long MICTeamsSoFar(void);      /* that have run with more than one thread */
