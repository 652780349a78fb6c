/* The arithmetic of one instruction set */
#pragma once

#include "kernels/base/rowsums.h"
#include "kernels/base/update.h"
#include "kernels/factors/sweep.h"
#include "kernels/formats/packed.h"
#include "kernels/aggregates/links.h"
#include "kernels/aggregates/blocksums.h"
#include "kernels/spgemm/chain.h"

/* The vector kernels are written for real double precision on x86-64 */
#if defined(__x86_64__) && defined(PETSC_USE_REAL_DOUBLE) && !defined(PETSC_USE_COMPLEX)
#define MIC_HAVE_SIMD 1
#endif

#define MIC_DENSE_ROWS 8 /* the most rows of an inverse that one call returns */

/* Up to MIC_COLUMNS vectors side by side. Their entries j are at at[(j & mask) * MIC_LANES], so it can be a ring. */
typedef struct {
  PetscScalar *at;
  size_t       mask;
} MICPanel;

/* Vectors that lie a stride apart */
typedef struct {
  PetscScalar *at;
  ptrdiff_t    stride;
  int          count;
} MICBlock;

/* Updates the tile's rows, which start at position at in the update's vectors */
typedef void MICTileKernel(const MICPacked *, const MICTile *, const MICUpdate *, PetscInt at);
/* v += T^T w, where w has an entry for each of the tile's rows. It touches no column outside the tile's span. */
typedef void MICScatterKernel(const MICPacked *, const MICTile *, const PetscScalar w[], PetscScalar v[]);
/* The time that indexed loads take, by gather instructions or by scalar loads */
typedef double MICLoadTimer(bool gathers);
typedef void   MICPanelFiller(MICPanel, PetscInt begin, PetscInt end, int count, const MICUpdate[]);
/* For whole rows, in any format but diagonals */
typedef void MICPanelKernel(const MICPacked *, const MICTile *, MICPanel, int count, const MICUpdate[]);
/* Of entries first to end - 1, with A = I. Their bits do not depend on first, if that is the start of a strip. */
typedef void MICVectorUpdater(const MICUpdate *, PetscInt first, PetscInt end);
typedef void MICRowUpdater(const MICUpdate *, PetscInt at, int rows, const PetscScalar product[]); /* given A x */
typedef PetscScalar MICDotKernel(PetscInt n, const PetscScalar v[], const PetscScalar w[]);
typedef void MICStepKernel(const MICStep *, PetscInt first, PetscInt end, PetscScalar sum[MIC_STEP_SUMS]); /* adds */
/* On n rows, a multiple of MIC_LANES: c[i ld + k] += q_k^H w_i; and w_i = keep w_i + sum_k c[i ld + k] q_k */
typedef void MICBlockDotKernel(int n, MICBlock q, MICBlock w, PetscScalar c[], int ld);
typedef void MICBlockUpdater(int n, MICBlock q, const PetscScalar c[], int ld, PetscScalar keep, MICBlock w);
/* y += P^T x in some columns, from the rows that have them; and y += alpha P x in some rows */
typedef void MICRestrictionKernel(const MICWeights *, MICRange rows, MICRange cols, const PetscScalar x[],
                                  PetscScalar y[]);
typedef void MICProlongationKernel(const MICWeights *, PetscInt first, PetscInt end, PetscScalar alpha,
                                   const PetscScalar x[], PetscScalar y[]);

/*
  Takes S, of order n and with a unit diagonal unless it is Hermitian, by rows, and overwrites it. Sets g[k *
  MIC_DENSE_ROWS + r], for r < count, to entry (n - count + r, k) of the inverse of S or, if S is Hermitian, of the
  inverse of its lower Cholesky factor; then only the upper triangle is used. Returns false if a pivot fails.
*/
typedef bool MICDenseSolver(int n, PetscScalar S[], bool hermitian, int count, PetscScalar g[]);

/* The leading dimension of that matrix; storage is needed for MIC_DENSE_ROWS more rows than it has */
static inline int MICDenseStride(int n)
{
  return (n + 7) / 8 * 8;
}

typedef struct MICKernels {
  MICTileKernel         *multiply;
  MICScatterKernel      *scatter;
  MICLoadTimer          *timeLoads;
  MICPanelFiller        *fillPanel;
  MICPanelKernel        *multiplyPanel;
  MICVectorUpdater      *updateVector;
  MICRowUpdater         *updateRows;
  MICDotKernel          *dot;
  MICDenseSolver        *solveDense;
  MICRestrictionKernel  *restriction;
  MICProlongationKernel *prolongation;
  MICRowSumKernel       *sumRows;
  MICLinkKernel         *findLinks;
  MICBlockSumKernel     *sumBlocks;
  MICSweepKernel        *substitute;
  MICStepKernel         *step;
  MICBlockDotKernel     *blockDots;
  MICBlockUpdater       *updateBlock;
  MICChainKernel        *chain;
} MICKernels;
