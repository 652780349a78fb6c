/* Rows of the inverse of a small dense matrix */
#pragma once

#include "block.h"

#define MIC_DENSE_ROWS 8 /* the most rows that one call returns */

/* The leading dimension of a matrix of order n; storage is needed for MIC_DENSE_ROWS more rows than it has */
static inline int MICDenseStride(int n)
{
  return (n + 7) / 8 * 8;
}

/*
  Takes S, of order n and with a unit diagonal unless it is Hermitian, by rows, and overwrites it. Sets g[k *
  MIC_DENSE_ROWS + r], for r < count, to entry (n - count + r, k) of the inverse of S or, if S is Hermitian, of the
  inverse of its lower Cholesky factor; then only the upper triangle is used. Returns false if a pivot fails.
*/
typedef bool MICDenseSolver(int n, PetscScalar S[], bool hermitian, int count, PetscScalar g[]);

MICDenseSolver *MICDenseSolverGet(MatMICCSRISA);
