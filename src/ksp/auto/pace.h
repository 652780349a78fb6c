/* The rate at which a run of iterations has lately lowered its norm. CG's is not monotone, so the least so far counts.
 */
#pragma once

#include <stdbool.h>
#include <petscsys.h>

typedef struct {
  PetscInt  at;
  PetscReal least;
} MICMark;

typedef struct {
  PetscReal first, last, previous;
  MICMark   now, newer, older; /* the older lies a half to three quarters of the run back */
} MICPace;

static inline void MICPaceNote(MICPace *p, PetscInt iteration, PetscReal norm)
{
  if (!iteration) *p = (MICPace){norm, norm, norm, {0, norm}, {0, norm}, {0, norm}};
  if (iteration > p->now.at) p->previous = p->last;
  p->last = norm;
  p->now  = (MICMark){iteration, PetscMin(norm, p->now.least)};
  if (iteration < 2 * p->newer.at || iteration == p->newer.at) return;
  p->older = p->newer;
  p->newer = p->now;
}

/* From here on the norms are of another kind */
static inline void MICPaceStartOver(MICPace *p, PetscReal norm)
{
  const MICMark here = {p->now.at, norm};

  *p = (MICPace){norm, norm, 2 * norm, here, here, here};
}

/* The share of the norm that is left since the older mark */
static inline double MICPaceLeft(const MICPace *p)
{
  return p->older.least > 0 ? (double)(p->now.least / p->older.least) : 1;
}

/* The natural logarithm of a reduction is its gain */
static inline double MICGain(PetscReal from, PetscReal to)
{
  const double most = -log((double)PETSC_MACHINE_EPSILON);

  return from <= to ? 0 : to > PETSC_MACHINE_EPSILON * from ? log((double)(from / to)) : most;
}

/* Iterations for a gain of 1 */
static inline double MICPaceIterations(const MICPace *p)
{
  return (double)(p->now.at - p->older.at) / fmax(1e-9, MICGain(p->older.least, p->now.least));
}
