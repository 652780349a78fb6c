/* The vectors of a Krylov basis, a block at a time, with the same bits on any number of threads, or on a device */
#pragma once

#include "dist/vectors.h"

#define MIC_BLOCK MIC_MOST_COLUMNS /* the most vectors of a block */

typedef struct {
  PetscLayout layout; /* not referenced */
  MICSettings settings;
  MICWork     work;
} MICBasis;

typedef struct {
  PetscScalar at[MIC_BLOCK][MIC_BLOCK]; /* by columns */
} MICUpper;

/* Vector k, to be written. Its rows are followed by zeros. */
PetscScalar *MICBasisOpen(const MICBasis *, int k);

/* Q is the first m vectors, and W is count of them from first on. Column i of C starts at c[i ld]. The first two are
   one reduction each: C = Q^H W; and W += Q C, then R from its QR factorisation unless that is NULL. */
PetscErrorCode MICBasisDots(const MICBasis *, int m, int first, int count, PetscScalar c[], int ld);
PetscErrorCode MICBasisAdd(const MICBasis *, int m, int first, int count, const PetscScalar c[], int ld, MICUpper *R);
PetscErrorCode MICBasisDivide(const MICBasis *, int first, int count, const MICUpper *R); /* W = W R^-1 */
PetscErrorCode MICBasisCombine(const MICBasis *, int m, const PetscScalar c[], int to);   /* vector to = Q c */
