/* What the survey reads from the entries of a matrix */
#pragma once

#include "kernels/base/sparse.h"

#define MIC_IN_RANGE (PetscSqrtReal(PETSC_MAX_REAL) * PETSC_MACHINE_EPSILON) /* whose squares can be summed */

typedef struct {
  PetscScalar diagonal, total;
  PetscReal   size, squares; /* of the moduli; the second only of those in range */
} MICRowSums;

/* Sums modulo 2^64, which no order or partition changes */
typedef struct {
  uint64_t zeros, pattern;
  uint64_t asymmetry; /* zero for a Hermitian matrix, and almost surely not for any other */
} MICDigest;

/* Some columns of a rank's rows */
typedef struct {
  MICSparse       csr;
  PetscInt        first;  /* the global index of row 0 */
  const PetscInt *global; /* that of each column; NULL if they count from the same */
} MICRowBlock;

/* Adds rows first to end - 1 to the digest, and to their sums, of which the first is that row's */
typedef void MICRowSumKernel(const MICRowBlock *, PetscInt first, PetscInt end, MICRowSums[], MICDigest *);
