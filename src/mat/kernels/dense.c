/*
  The solver of dense.h. Compiled once for each instruction set. LAPACK does not serve here: these systems have a few
  dozen unknowns, are solved inside OpenMP regions, and must give the same bits whatever BLAS does with threads.

  The storage is read by columns, so the matrix that is factored is T, the transpose of S.
*/
#include "lanes.h"
#include "dense.h"

/* Smaller pivots are rounding noise from a singular matrix */
#define LEAST_PIVOT (5e4 * PETSC_MACHINE_EPSILON)

/* T = L L^H, left-looking, with the reciprocals of L's diagonal in its place */
static bool Cholesky(int n, int stride, PetscScalar T[])
{
  for (int j = 0; j < n; j++) {
    PetscScalar *column = T + j * stride;
    const int    top    = j / MIC_LANES * MIC_LANES;

    for (int i = top; i < n; i += MIC_LANES) {
      Lanes even = LanesSplat(0), odd = LanesSplat(0);
      int   k = 0;

      for (; k + 1 < j; k += 2) {
        even = LanesFMA(LanesLoad(T + k * stride + i), LanesSplat(PetscConj(T[k * stride + j])), even);
        odd  = LanesFMA(LanesLoad(T + (k + 1) * stride + i), LanesSplat(PetscConj(T[(k + 1) * stride + j])), odd);
      }
      if (k < j) even = LanesFMA(LanesLoad(T + k * stride + i), LanesSplat(PetscConj(T[k * stride + j])), even);
      LanesStore(column + i, LanesFMA(LanesSplat(-1), LanesAdd(even, odd), LanesLoad(column + i)));
    }
    if (!(PetscRealPart(column[j]) > LEAST_PIVOT)) return false;
    const PetscReal inverse = 1 / PetscSqrtReal(PetscRealPart(column[j]));
    for (int i = top; i < n; i += MIC_LANES)
      LanesStore(column + i, LanesKeep(LanesMul(LanesSplat(inverse), LanesLoad(column + i)), i > top ? ~0u : ~0u << (j - top)));
    column[j] = inverse;
  }
  return true;
}

/* Reduces T to U with partial pivoting, along with the columns that follow it; U's diagonal is left inverted */
static bool Eliminate(int n, int columns, int stride, PetscScalar T[])
{
  for (int k = 0; k < n; k++) {
    PetscScalar *column = T + k * stride;
    const int    top    = (k + 1) / MIC_LANES * MIC_LANES;
    int          pivot  = k;

    for (int i = k + 1; i < n; i++)
      if (PetscAbsScalar(column[i]) > PetscAbsScalar(column[pivot])) pivot = i;
    if (!(PetscAbsScalar(column[pivot]) > LEAST_PIVOT)) return false;
    for (int j = k; j < columns && pivot != k; j++) {
      const PetscScalar held = T[j * stride + k];

      T[j * stride + k]     = T[j * stride + pivot];
      T[j * stride + pivot] = held;
    }
    column[k] = 1 / column[k];
    for (int i = top; i < n; i += MIC_LANES) {
      const Lanes factor = LanesKeep(LanesMul(LanesSplat(-column[k]), LanesLoad(column + i)), i > top ? ~0u : ~0u << (k + 1 - top));

      for (int j = k + 1; j < columns; j++)
        LanesStore(T + j * stride + i, LanesFMA(factor, LanesSplat(T[j * stride + k]), LanesLoad(T + j * stride + i)));
    }
  }
  return true;
}

bool MIC_PER_ISA(MICDenseSolve)(int n, PetscScalar S[], bool hermitian, int count, PetscScalar g[])
{
  const int    stride = MICDenseStride(n);
  PetscScalar *units  = S + n * stride;

  memset(units, 0, (size_t)(count * stride) * sizeof *units);
  for (int r = 0; r < count; r++) units[r * stride + n - count + r] = 1;
  if (!(hermitian ? Cholesky(n, stride, S) : Eliminate(n, n + count, stride, S))) return false;
  memset(g, 0, (size_t)(n * MIC_LANES) * sizeof *g);
  for (int r = 0; r < count; r++)
    for (int k = 0; k < n; k++) g[k * MIC_LANES + r] = units[r * stride + k];
  /* Back substitution with L^H or U, a right-hand side in each lane */
  for (int k = n - 1; k >= 0; k--) {
    const Lanes solved = LanesMul(LanesSplat(S[k * stride + k]), LanesLoad(g + k * MIC_LANES));

    LanesStore(g + k * MIC_LANES, solved);
    for (int i = k - 1; i >= 0; i--) {
      const PetscScalar entry = hermitian ? PetscConj(S[i * stride + k]) : S[k * stride + i];

      LanesStore(g + i * MIC_LANES, LanesFMA(LanesSplat(-entry), solved, LanesLoad(g + i * MIC_LANES)));
    }
  }
  return true;
}
