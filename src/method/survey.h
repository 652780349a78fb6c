/* One pass over the matrix, for its diagonal, its symmetry and all that the automatic choices read */
#pragma once

#include "dist/rows.h"
#include "kernels/base/settings.h"
#include "method/failure.h"

/* Nothing here depends on the partition, but for rounding in sums.
   Means are over the rows that hold more than their diagonal. */
typedef struct {
  PetscBool hasEntries, hermitian; /* hermitian implies a diagonal of one sign */
  PetscReal sign;                  /* -1 if the matrix is Hermitian with a negative diagonal, else 1 */
  PetscReal rows, entries;
  PetscReal radius;   /* the largest row sum of |C|, which bounds the spectrum of C */
  PetscReal rowSum;   /* the mean row sum of D^-1 A, which is small if constants are near a null space */
  PetscReal coupling; /* the mean row sum of |C|^2: 1/6 on a plain 3-D grid, 1/2 along a line */
  PetscReal leastDiagonal, mostDiagonal; /* in modulus */
} MCSurvey;

/* A matrix as the methods see it during a set-up */
typedef struct {
  PetscLayout  layout;
  MICSettings  settings;
  Mat          mat;   /* multiplies by it */
  MICRows      rows;  /* if it has entries; those of its Hermitian part, if that differs only by rounding */
  PetscScalar *scale; /* |D|^-1/2 for a Hermitian matrix, else D^-1 */
  MCSurvey     survey;
} MCSystem;

/* Of a square matrix of any type. Destroy the system after a failure too. */
PetscErrorCode MCSystemCreate(Mat, const MICSettings *, MCSystem *, MCFailure *);
PetscErrorCode MCSystemDestroy(MCSystem *);

/* Entry i of D^-1 */
static inline PetscScalar MCInverseDiagonal(const MCSystem *s, PetscInt i)
{
  return s->survey.hermitian ? s->survey.sign * s->scale[i] * s->scale[i] : s->scale[i];
}
