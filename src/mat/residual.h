/* True residuals with every row scaled alike. The plain one hides behind penalty rows and mixed units. All is
 * collective. */
#pragma once

#include "dist/vectors.h"

/* It starts as zeros, and is kept from one solve to the next */
typedef struct {
  Mat              A; /* not referenced */
  PetscBool        transposed;
  PetscBool        sized; /* else all weights are 1, and the noise is unknown */
  MICSettings      settings;
  Vec              weight, r; /* the inverse size of each row; and the last residual, which is not scaled */
  PetscObjectId    id;        /* of the matrix that gave the weights, */
  PetscObjectState state;     /* as it was */
} MICResidual;

PetscErrorCode MICMatHasRowSizes(Mat, PetscBool *);
PetscErrorCode MICResidualSet(MICResidual *, Mat, PetscBool transposed);
PetscErrorCode MICResidualDestroy(MICResidual *);

PetscErrorCode MICResidualCompute(MICResidual *, Vec b, Vec x);
PetscErrorCode MICResidualNorm(const MICResidual *, Vec, PetscReal *);  /* of any vector, with the weights */
PetscErrorCode MICResidualBound(const MICResidual *, Vec x, Vec bound); /* |A| |x|; a guess, unless A is AIJ */
/* The same norm of |A| |x| + |b|. Times the machine's precision, it is what rounding alone leaves of a residual. */
PetscErrorCode MICResidualNoise(const MICResidual *, Vec b, Vec x, PetscReal *);
