/* A matrix during a set-up, with all that the automatic choices read of it */
#pragma once

#include "dist/rows.h"
#include "kernels/base/hash.h"
#include "kernels/base/settings.h"

/* Shares of the links, by what their mirror images are */
typedef struct {
  PetscReal oneWay;  /* there is none, as under upwinding */
  PetscReal opposed; /* no definite Hermitian matrix has such a pair */
  PetscReal skew;    /* of the weight: that by which the two differ, which goes with the cell Peclet number */
} MICMirrors;

/* Nothing here depends on the partition, but for rounding in sums.
   Means are over the rows that hold more than their diagonal. */
typedef struct {
  PetscBool  hasEntries, hermitian; /* hermitian implies a diagonal of one sign */
  PetscBool  hasModes;              /* the program has given a near null space, or the coordinates for one */
  PetscReal  sign;                  /* -1 if the matrix is Hermitian with a negative diagonal, else 1 */
  PetscBool  expands;               /* the graph is an expander; only asked where it matters */
  PetscReal  rows, entries, zeros;  /* the zeros are those that are stored, and are not among the entries */
  int        ranks;                 /* which only a factor reads */
  PetscInt   lastZero;              /* the last row that has entries but no diagonal, or -1 */
  PetscReal  radius;                /* the largest row sum of |C|, which bounds the spectrum of C */
  PetscReal  rowSum;                /* the mean row sum of D^-1 A, which is small if constants are near a null space */
  PetscReal  defect;                /* the same in modulus */
  PetscReal  least;                 /* a guess from those sums at the least eigenvalue of D^-1 A */
  PetscReal  breadth;               /* the mean row sum of |C|: at most 1 under dominance */
  PetscReal  coupling;              /* the mean row sum of |C|^2: 1/6 on a plain 3-D grid, 1/2 along a line */
  PetscReal  crossed;               /* the share of rows with strong links of both signs, as stretched cells have */
  MICMirrors mirrors;               /* only asked where it matters */
  PetscBool  mixed;                 /* the diagonal has both signs, among the rows that hold more */
  PetscReal  leastDiagonal, mostDiagonal; /* in modulus */
  uint64_t   pattern;                     /* a hash of it, and of which rows are settled */
} MICSurvey;

/* A matrix as the methods see it during a set-up */
typedef struct {
  PetscLayout  layout;
  MICSettings  settings;
  Mat          mat;       /* multiplies by it */
  MICRows      rows;      /* if it has entries */
  PetscBool    rounded;   /* they are Hermitian only to rounding */
  bool        *settled;   /* the rows whose diagonal outweighs the rest by so much that a walk all but ends there */
  PetscScalar *scale;     /* |D|^-1/2 for a Hermitian matrix, else D^-1 */
  PetscInt    *index;     /* as MICGlobalIndex() takes them */
  PetscBool    reordered; /* so its indices say nothing of the program's, and it has no mat */
  PetscReal    null;      /* the energy over the mass up to which a vector counts as a null vector */
  MICSurvey    survey;
} MICSystem;

/* Entry i of D^-1 */
static inline PetscScalar MICInverseDiagonal(const MICSystem *s, PetscInt i)
{
  return s->survey.hermitian ? s->survey.sign * s->scale[i] * s->scale[i] : s->scale[i];
}

/* The global index of a row in a sample that no partition changes */
static inline PetscInt MICVoter(PetscLayout layout, int number)
{
  return (PetscInt)(MICMix((uint64_t)number + 1) % (uint64_t)layout->N);
}
