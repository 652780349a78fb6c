/* A core and the weights of its levels. Each one-level method is one smoother. */
#pragma once

#include "method/weights.h"

typedef struct {
  MCCore       core;
  MCPolynomial polynomial;
  MICWork      work;
} MCSmoother;

/* One run of the levels on K z = h. They take turns to write z and spare. */
typedef struct {
  const PetscScalar *h;
  PetscScalar       *z, *spare;
  PetscScalar       *y; /* gets add + factor scale .* (the result). If it is NULL, z gets the result, from zero only. */
  PetscScalar        factor;
  const PetscScalar *scale, *add;
  PetscBool          fromGuess; /* z holds the start, which is else zero */
  PetscBool          residual;  /* without y: spare gets h - K z */
} MCSweep;

/* Both take up to MIC_COLUMNS vectors; sweeps may differ only in those. The second gives y = M b, or y += M b. */
PetscErrorCode MCSmootherSweep(MCSmoother *, int count, const MCSweep[]);
PetscErrorCode MCSmootherApply(MCSmoother *, int count, const PetscScalar *const b[], PetscScalar *const y[],
                               PetscBool add);
/* The share of a hashed vector that the levels leave as their residual */
PetscErrorCode MCSmootherProbe(MCSmoother *, PetscReal *residual);
PetscErrorCode MCSmootherSetTranspose(MCSmoother *, const MCSmoother *general);
PetscErrorCode MCSmootherDestroy(MCSmoother *);
