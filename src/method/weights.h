/* The polynomial that combines the levels */
#pragma once

#include "method/spectrum.h"

typedef struct {
  PCMonteCarloWeights weights;
  PetscInt            levels; /* products with the core; with gmres weights, at most */
  PetscReal lower, upper; /* the interval, for the weights that have one. GMRES's take upper as a guard, unless 0. */
  PetscBool keptPositive; /* for the solver's sake, where GMRES's weights would be better */
} MCWeighting;

/* A level: z' = z + momentum (z - z_before) + gain (h - K z), from z = 0. All weights take this form. */
typedef struct {
  PetscScalar momentum, gain;
} MCLevel;

typedef struct {
  PetscInt count; /* the first level, which from zero needs no product, included */
  MCLevel *level;
} MCPolynomial;

/* Replaces what the polynomial held. Only gmres weights read the spectrum. */
PetscErrorCode MCPolynomialSet(MCPolynomial *, const MCWeighting *, const MCSpectrum *);
