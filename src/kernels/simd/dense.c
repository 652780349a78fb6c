/*
  The dense solver of kernels.h. Compiled once for each instruction set. LAPACK does not serve here: these systems have
  a few dozen unknowns, are solved inside OpenMP regions, and must give the same bits whatever BLAS does with threads.

  The storage is read by columns, so the matrix that is factored is T, the transpose of S.
*/
#include "kernels/simd/variants.h"

/* Smaller pivots are rounding noise from a singular matrix */
#define LEAST_PIVOT (5e4 * PETSC_MACHINE_EPSILON)

/* Takes the earlier columns out of some vectors of column j, from row i on. Two sums each hide an FMA's latency. */
MIC_INLINE void Reduce(int stride, PetscScalar T[], int i, int j, int vectors)
{
  Lanes even[4], odd[4];
  int   k = 0;

  for (int v = 0; v < vectors; v++) even[v] = odd[v] = LanesSplat(0);
  for (; k + 1 < j; k += 2)
    for (int v = 0; v < vectors; v++) {
      even[v] =
          LanesFMA(LanesLoad(T + k * stride + i + v * MIC_LANES), LanesSplat(PetscConj(T[k * stride + j])), even[v]);
      odd[v] = LanesFMA(LanesLoad(T + (k + 1) * stride + i + v * MIC_LANES),
                        LanesSplat(PetscConj(T[(k + 1) * stride + j])), odd[v]);
    }
  for (int v = 0; v < vectors; v++) {
    PetscScalar *to = T + j * stride + i + v * MIC_LANES;

    if (k < j)
      even[v] =
          LanesFMA(LanesLoad(T + k * stride + i + v * MIC_LANES), LanesSplat(PetscConj(T[k * stride + j])), even[v]);
    LanesStore(to, LanesFMA(LanesSplat(-1), LanesAdd(even[v], odd[v]), LanesLoad(to)));
  }
}

/* T = L L^H, left-looking, with the reciprocals of L's diagonal in its place. */
static bool Cholesky(int n, int stride, PetscScalar T[])
{
  for (int j = 0; j < n; j++) {
    PetscScalar    *column = T + j * stride;
    const PetscReal least  = LEAST_PIVOT * PetscRealPart(column[j]);
    const int       top    = j / MIC_LANES * MIC_LANES;
    int             i      = top;

    for (; i + 3 * MIC_LANES < n; i += 4 * MIC_LANES) Reduce(stride, T, i, j, 4);
    for (; i + MIC_LANES < n; i += 2 * MIC_LANES) Reduce(stride, T, i, j, 2);
    if (i < n) Reduce(stride, T, i, j, 1);
    if (!(PetscRealPart(column[j]) > least)) return false;
    const PetscReal inverse = 1 / PetscSqrtReal(PetscRealPart(column[j]));
    for (i = top; i < n; i += MIC_LANES)
      LanesStore(column + i,
                 LanesKeep(LanesMul(LanesSplat(inverse), LanesLoad(column + i)), i > top ? ~0u : ~0u << (j - top)));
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
      const Lanes factor =
          LanesKeep(LanesMul(LanesSplat(-column[k]), LanesLoad(column + i)), i > top ? ~0u : ~0u << (k + 1 - top));

      for (int j = k + 1; j < columns; j++)
        LanesStore(T + j * stride + i, LanesFMA(factor, LanesSplat(T[j * stride + k]), LanesLoad(T + j * stride + i)));
    }
  }
  return true;
}

/* Back substitution with U(i, k) = T[i * down + k * across], a right-hand side in each lane */
MIC_INLINE void Substitute(int n, const PetscScalar T[], int across, int down, bool conjugate, PetscScalar g[])
{
  for (int i = n - 1; i >= 0; i--) {
    const PetscScalar *u     = T + i * down;
    Lanes              sum[] = {LanesSplat(0), LanesSplat(0), LanesSplat(0), LanesSplat(0)};
    int                k     = n - 1;

    for (; k > i + 3; k -= 4)
      for (int v = 0; v < 4; v++)
        sum[v] = LanesFMA(LanesSplat(conjugate ? PetscConj(u[(k - v) * across]) : u[(k - v) * across]),
                          LanesLoad(g + (k - v) * MIC_LANES), sum[v]);
    sum[0] = LanesAdd(LanesAdd(sum[0], sum[1]), LanesAdd(sum[2], sum[3]));
    for (; k > i; k--)
      sum[0] = LanesFMA(LanesSplat(conjugate ? PetscConj(u[k * across]) : u[k * across]), LanesLoad(g + k * MIC_LANES),
                        sum[0]);
    LanesStore(g + i * MIC_LANES,
               LanesMul(LanesSplat(u[i * across]), LanesFMA(LanesSplat(-1), sum[0], LanesLoad(g + i * MIC_LANES))));
  }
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
    for (int k = hermitian ? n - count : 0; k < n; k++) g[k * MIC_LANES + r] = units[r * stride + k];
  if (hermitian) Substitute(n, S, 1, stride, true, g);
  else Substitute(n, S, stride, 1, false, g);
  return true;
}
