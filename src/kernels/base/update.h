/* The one operation on vectors that every pass over a matrix performs */
#pragma once

#include <petscsys.h>

#define MIC_TERMS       3
#define MIC_UPDATE_DOTS 2
#define MIC_COLUMNS     8 /* the most updates in one pass */

/* y = add + scale .* (alpha A x + sum_k beta[k] term[k]), and then dot[k] = with[k]^H y for k < dots.
   NULL drops add or scale, and ends the list term. y may be add, a term or in with, but not x. */
typedef struct {
  const PetscScalar *x;
  PetscScalar       *y;
  PetscScalar        alpha, beta[MIC_TERMS];
  const PetscScalar *term[MIC_TERMS], *scale, *add, *with[MIC_UPDATE_DOTS];
  PetscScalar       *dot;
  int                dots;
} MICUpdate;

/* The second half of an iteration of CG: x += alpha p and r -= alpha w, unless p is NULL; then w = diagonal .* r,
   unless that is NULL. It sums r^H r and, with a diagonal, r^H w and w^H w. */
typedef struct {
  PetscScalar        alpha, *x, *r, *w;
  const PetscScalar *p, *diagonal;
} MICStep;

enum { MIC_STEP_RR, MIC_STEP_RZ, MIC_STEP_ZZ, MIC_STEP_SUMS };

/* Finishes row i, given its entry of A x */
static inline void MICUpdateRow(const MICUpdate *u, PetscInt i, PetscScalar product)
{
  PetscScalar sum = u->alpha * product;

  for (int k = 0; k < MIC_TERMS && u->term[k]; k++) sum += u->beta[k] * u->term[k][i];
  if (u->scale) sum *= u->scale[i];
  u->y[i] = u->add ? u->add[i] + sum : sum;
}
