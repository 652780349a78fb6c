/* Products of tall blocks of vectors */
/* Compiled once for each instruction set. The block w stays in L1, while the vectors q pass by once. */
#include "kernels/simd/variants.h"
#include "kernels/simd/strip.h"

/* The sums that AVX2's registers hold */
#define DOTS    6
#define UPDATED 5
#define AHEAD   512 /* bytes of each q, which are too many streams for the processor to follow */

/* It asks for the next rows of q, which the next call will want */
MIC_INLINE void DotTile(int n, const PetscScalar q[], MICBlock w, PetscScalar c[], int ld, int count)
{
  Lanes sum[DOTS];

  for (int i = 0; i < count; i++) sum[i] = LanesSplat(0);
  for (int r = 0; r < n; r += MIC_LANES) {
    const Lanes left = LanesConj(LanesLoad(q + r));

    Prefetch(q + r + n, 0);
#pragma GCC unroll 6
    for (int i = 0; i < count; i++) sum[i] = LanesFMA(left, LanesLoad(w.at + i * w.stride + r), sum[i]);
  }
#pragma GCC unroll 6
  for (int i = 0; i < count; i++) c[i * ld] += LanesSum(sum[i]);
}

void MIC_PER_ISA(MICBlockDots)(int n, MICBlock q, MICBlock w, PetscScalar c[], int ld)
{
  for (; w.count > 0; w.count -= DOTS, w.at += DOTS * w.stride, c += DOTS * ld)
#pragma GCC unroll 6
    for (int count = 1; count <= DOTS; count++)
      for (int k = 0; count == PetscMin(w.count, DOTS) && k < q.count; k++)
        DotTile(n, q.at + k * q.stride, w, c + k, ld, count);
}

MIC_INLINE void UpdateTile(int n, MICBlock q, const PetscScalar c[], int ld, PetscScalar keep, MICBlock w, int count)
{
  for (int r = 0; r < n; r += MIC_LANES) {
    Lanes sum[UPDATED];

#pragma GCC unroll 5
    for (int i = 0; i < count; i++)
      sum[i] = keep == 0 ? LanesSplat(0) : LanesMul(LanesSplat(keep), LanesLoad(w.at + i * w.stride + r));
    for (int k = 0; k < q.count; k++) {
      const Lanes right = LanesLoad(q.at + k * q.stride + r);

      Prefetch(q.at + k * q.stride + r, AHEAD);
#pragma GCC unroll 5
      for (int i = 0; i < count; i++) sum[i] = LanesFMA(LanesSplat(c[i * ld + k]), right, sum[i]);
    }
#pragma GCC unroll 5
    for (int i = 0; i < count; i++) LanesStore(w.at + i * w.stride + r, sum[i]);
  }
}

void MIC_PER_ISA(MICBlockUpdate)(int n, MICBlock q, const PetscScalar c[], int ld, PetscScalar keep, MICBlock w)
{
  for (; w.count > 0; w.count -= UPDATED, w.at += UPDATED * w.stride, c += UPDATED * ld)
#pragma GCC unroll 5
    for (int count = 1; count <= UPDATED; count++)
      if (count == PetscMin(w.count, UPDATED)) UpdateTile(n, q, c, ld, keep, w, count);
}
