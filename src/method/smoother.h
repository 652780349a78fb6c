/* A core and the weights of its levels. Each one-level method is one smoother. */
#pragma once

#include "method/weights.h"

typedef struct {
  MCCore       core;
  MCPolynomial polynomial;
  MICWork      work;
  MCMemo       memo; /* of the core's spectrum */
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
/* The norms of the residual that the levels leave of a hashed vector, and of their result, over the vector's. Its size
   changes only the rounding. */
PetscErrorCode MCSmootherProbe(MCSmoother *, PetscInt seed, PetscReal size, PetscReal *residual, PetscReal *gain);
PetscErrorCode MCSmootherSetTranspose(MCSmoother *, const MCSmoother *general);
PetscErrorCode MCSmootherDestroy(MCSmoother *);
