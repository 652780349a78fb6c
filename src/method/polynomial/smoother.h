/* A base and a polynomial on it. A method of one level is one smoother, and each grid has one. */
#pragma once

#include "method/polynomial/estimate.h"
#include "method/polynomial/weights.h"

typedef struct {
  MICBase       base;
  MICPolynomial polynomial;
  MICWork       work;
  MICMemo       memo; /* of the spectrum of K */
} MICSmoother;

/* One run of the steps on K z = h. They take turns to write z and spare. */
typedef struct {
  const PetscScalar *h;
  PetscScalar       *z, *spare;
  PetscScalar       *y; /* gets add + factor scale .* (the result). If it is NULL, z gets the result, from zero only. */
  PetscScalar        factor;
  const PetscScalar *scale, *add;
  PetscBool          fromGuess; /* z holds the start, which is else zero */
  PetscBool          residual;  /* without y: spare gets h - K z */
} MICSmoothing;

/* Both take up to MIC_COLUMNS vectors. The first is for a grid, and its runs may differ only in their vectors. The
 * second gives y = M b, or y += M b. */
PetscErrorCode MICSmootherSmooth(MICSmoother *, int count, const MICSmoothing[]);
PetscErrorCode MICSmootherApply(MICSmoother *, int count, const PetscScalar *const b[], PetscScalar *const y[],
                                PetscBool add);
/* The norms of the residual that the polynomial leaves of a hashed vector, and of its result, over the vector's. Its
   size changes only the rounding. */
PetscErrorCode MICSmootherProbe(MICSmoother *, PetscInt seed, PetscReal size, PetscReal *residual, PetscReal *gain);
int            MICSmootherColumns(const MICSmoother *); /* that are best applied at once */
PetscErrorCode MICSmootherSetTranspose(MICSmoother *, const MICSmoother *general);
PetscErrorCode MICSmootherPlace(MICSmoother *, PetscBool onGrid, MICPlacement *);
PetscErrorCode MICSmootherDestroy(MICSmoother *);
