/* The product of a tile and a vector, with the kernel for rows that stay in place. Compiled for each instruction set.
 */
#define _POSIX_C_SOURCE 200809L
#include <time.h>
#include "kernels/simd/variants.h"
#include "kernels/base/hash.h"
#include "kernels/simd/strip.h"

#define SHORT_ROW 12 /* below this length, filling and reducing a vector costs more than a scalar loop */

/* Dot products of x with count consecutive rows of the given length that need no indices */
MIC_INLINE void DenseRows(const PetscScalar val[], const PetscScalar x[], PetscInt length, int count, PetscScalar out[])
{
  Lanes    sum[VECTORS];
  PetscInt k = 0;

  for (int r = 0; r < count; r++) sum[r] = LanesSplat(0);
  for (; k + MIC_LANES <= length; k += MIC_LANES)
    for (int r = 0; r < count; r++) {
      Prefetch(val + r * length + k, PREFETCH_BYTES / 2);
      sum[r] = LanesFMA(LanesLoad(val + r * length + k), LanesLoad(x + k), sum[r]);
    }
  const unsigned tail = (1u << (length - k)) - 1;
  for (int r = 0; r < count; r++)
    out[r] = LanesSum(LanesFMA(LanesLoadMasked(val + r * length + k, tail), LanesLoadMasked(x + k, tail), sum[r]));
}

/* Algorithm 3 of the thesis: load, gather, FMA and reduce along a row, with a mask on the last step */
MIC_INLINE PetscScalar SparseRow(const PetscScalar val[], const PetscInt col[], const PetscScalar x[], PetscInt length,
                                 bool gathers)
{
  const PetscInt last = length - MIC_LANES; /* the last step overlaps the one before, so it reads inside the row */
  const bool     fits = sizeof(PetscInt) == sizeof(int32_t);
  Lanes          sum  = LanesSplat(0);
  PetscInt       k    = 0;

  for (; k < last; k += MIC_LANES)
    sum = LanesFMA(LanesLoad(val + k), fits ? LanesFetch(x, col + k, true, gathers) : LanesPick(x, col + k), sum);
  const unsigned fresh = 0xffu << (k - last);
  return LanesSum(LanesFMA(LanesLoadMasked(val + last, fresh), LanesKeep(LanesPick(x, col + last), fresh), sum));
}

static void SumRows(const MICPacked *packed, const MICTile *tile, const PetscScalar x[], PetscScalar out[])
{
  const PetscInt    *start = packed->source.csr.start + tile->row;
  const PetscInt    *col   = packed->source.csr.col;
  const PetscScalar *val   = packed->source.csr.val;

  for (int r = 0; r < tile->rows; r++) {
    const PetscInt k = PetscMax(start[r], tile->begin), length = PetscMin(start[r + 1], tile->end) - k; /* of a piece */

    if (length < SHORT_ROW) {
      PetscScalar sum = 0;

      for (PetscInt j = k; j < k + length; j++) sum += val[j] * x[col[j]];
      out[r] = sum;
    } else if (col[k + length - 1] - col[k] >= length) {
      out[r] = SparseRow(val + k, col + k, x, length, packed->gathers);
    } else {
      int alike = 1;

      while (alike < VECTORS && r + alike < tile->rows && start[r + alike + 1] == k + (alike + 1) * length &&
             col[k + alike * length] == col[k] && col[k + (alike + 1) * length - 1] == col[k + length - 1])
        alike++;
      if (alike < VECTORS) DenseRows(val + k, x + col[k], length, 1, out + r);
      else {
        DenseRows(val + k, x + col[k], length, VECTORS, out + r);
        r += VECTORS - 1;
      }
    }
  }
}

void MIC_PER_ISA(MICRowsUpdate)(const MICUpdate *update, PetscInt at, int rows, const PetscScalar product[])
{
  const MICUpdate u = *update; /* a copy, which stores to y cannot change */

  UpdateRows(&u, at, rows, product, 1);
}

static void MultiplyRows(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at)
{
  PetscScalar out[MIC_TILE_ROWS] __attribute__((aligned(MIC_LINE)));

  SumRows(packed, tile, u->x, out);
  MIC_PER_ISA(MICRowsUpdate)(u, at, tile->rows, out);
}

void MIC_PER_ISA(MICMultiply)(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at)
{
  static MICTileKernel *const kernel[] = {[MAT_MICCSR_FORMAT_ROWS]      = MultiplyRows,
                                          [MAT_MICCSR_FORMAT_SLICES]    = MIC_PER_ISA(MICMultiplySlices),
                                          [MAT_MICCSR_FORMAT_DIAGONALS] = MIC_PER_ISA(MICMultiplyDiagonals),
                                          [MAT_MICCSR_FORMAT_BLOCKS]    = MIC_PER_ISA(MICMultiplyBlocks)};

  kernel[tile->format](packed, tile, u, at);
}

/* A trial lasts less than a tick of omp_get_wtime() in LLVM's runtime */
static int64_t Nanoseconds(void)
{
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

double MIC_PER_ISA(MICTimeLoads)(bool gathers)
{
  enum { COLUMNS = 512, STEPS = 256, TRIALS = 16 }; /* in L1, for some tens of microseconds */
  const PetscScalar    x[COLUMNS] = {0};
  uint16_t             index[STEPS * MIC_LANES];
  volatile PetscScalar sink = 0;
  double               best = PETSC_MAX_REAL;

  for (int k = 0; k < STEPS * MIC_LANES; k++) index[k] = (uint16_t)(MICMix((uint64_t)k) % COLUMNS);
  for (int trial = 0; trial < TRIALS; trial++) {
    const int64_t begin = Nanoseconds();
    Lanes         sum   = LanesSplat(sink);

    __asm__ volatile("" : : "r"(x), "r"(index) : "memory"); /* hides the arrays' contents from the optimiser */
    for (int s = 0; s < STEPS; s++) sum = LanesAdd(sum, LanesFetch(x, index + s * MIC_LANES, false, gathers));
    sink              = LanesSum(sum);
    const double time = (double)(Nanoseconds() - begin);
    best              = PetscMin(best, time);
  }
  return best;
}
