/* The table that the linear solver prints, and its race against the other solvers of this PETSc. All is collective. */
#pragma once

#include "../support/support.h"

#define MOST_RUNS   12
#define MOST_POINTS 512

typedef struct {
  char        matrix[32], method[32], pc[32];
  char        options[512]; /* that select it, apart from the matrix and the method */
  const char *test;         /* the option that made it stop on the true residual, or "" */
  char        verdict[128]; /* why it has not converged */
  Outcome     outcome;
  double      bytes;                                    /* at its peak, beyond the matrix and the two vectors */
  double      time[MOST_POINTS], residual[MOST_POINTS]; /* from the start of the set-up, and over the first norm */
  int         points;
} Run;

static inline double Seconds(const Run *run)
{
  return run->outcome.converged ? run->outcome.setUp + run->outcome.solve : HUGE_VAL;
}

/* run.c. A solve is stopped once it has taken so many seconds. */
PetscErrorCode RunSolve(KSP, Vec b, Vec x, double limit, Run *);
PetscErrorCode PrintHeading(void);
PetscErrorCode PrintRun(const Run *);
void           ShowProgress(const char format[], ...) __attribute__((format(printf, 1, 2))); /* on a terminal alone */

/* rivals.c. The first run is ours, by this solver. Each rival's is printed as it is added. */
PetscErrorCode RunRivals(KSP ours, Mat aij, PetscBool symmetric, Vec b, Run[MOST_RUNS], int *count);
/* advice.c */
PetscErrorCode Advise(const Run[], int count);
/* plot.c */
PetscErrorCode Plot(const char path[], const Run[], int count);
