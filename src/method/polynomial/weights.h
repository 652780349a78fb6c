/* The coefficients of a polynomial */
#pragma once

#include "method/spectrum.h"

typedef struct {
  PCMonteCarloWeights weights;
  PetscInt            degree; /* products with K; with gmres weights, at most */
  PetscReal lower, upper; /* the interval, for the weights that have one. GMRES's take upper as a guard, unless 0. */
  PetscBool keptPositive; /* for the solver's sake, where GMRES's weights would be better */
} MICWeighting;

/* A step: z' = z + momentum (z - z_before) + gain (h - K z), from z = 0. All weights take this form. */
typedef struct {
  PetscScalar momentum, gain;
} MICRecurrence;

typedef struct {
  PetscInt       count; /* the first step, which from zero needs no product, included */
  MICRecurrence *step;
} MICPolynomial;

/* Replaces what the polynomial held. Only gmres weights read the spectrum. */
PetscErrorCode MICPolynomialSet(MICPolynomial *, const MICWeighting *, const MICSpectrum *);
