/* What the kernels for one vector and for several share: prefetching, and the update of a tile's rows */
#pragma once

#include "kernels/simd/lanes.h"

#define VECTORS        (MIC_STRIP / MIC_LANES)
#define PREFETCH_BYTES MIC_AHEAD

/* Into L2, which leaves L1 and its few outstanding misses to the loads of x */
MIC_INLINE void Prefetch(const void *p, size_t ahead)
{
  __builtin_prefetch((const char *)p + ahead, 0, 2);
}

/* MICUpdateRow() for a strip of rows */
MIC_INLINE void UpdateStrip(const MICUpdate *u, PetscInt at, Lanes sum[VECTORS])
{
  for (int v = 0; v < VECTORS; v++) sum[v] = LanesMul(LanesSplat(u->alpha), sum[v]);
  for (int k = 0; k < MIC_TERMS && u->term[k]; k++)
    for (int v = 0; v < VECTORS; v++)
      sum[v] = LanesFMA(LanesSplat(u->beta[k]), LanesLoad(u->term[k] + at + v * MIC_LANES), sum[v]);
  if (u->scale)
    for (int v = 0; v < VECTORS; v++) sum[v] = LanesMul(LanesLoad(u->scale + at + v * MIC_LANES), sum[v]);
  if (u->add)
    for (int v = 0; v < VECTORS; v++) sum[v] = LanesAdd(LanesLoad(u->add + at + v * MIC_LANES), sum[v]);
  for (int v = 0; v < VECTORS; v++) LanesStore(u->y + at + v * MIC_LANES, sum[v]);
}

/* MICUpdateRow() for rows whose entries of A x lie stride apart */
MIC_INLINE void UpdateRows(const MICUpdate *u, PetscInt at, PetscInt rows, const PetscScalar product[], int stride)
{
  const PetscInt place[] = {0, stride, 2 * stride, 3 * stride, 4 * stride, 5 * stride, 6 * stride, 7 * stride};
  PetscInt       r       = 0;

  for (; r + MIC_STRIP <= rows; r += MIC_STRIP) {
    Lanes sum[VECTORS];

    for (int v = 0; v < VECTORS; v++) {
      const PetscScalar *from = product + (r + v * MIC_LANES) * stride;

      sum[v] = stride == 1 ? LanesLoad(from) : LanesPick(from, place);
    }
    UpdateStrip(u, at + r, sum);
  }
  for (; r < rows; r++) MICUpdateRow(u, at + r, product[r * stride]);
}

/* Slices and blocks meet the vectors in bursts and out of order, which hardware does not foresee. So row r asks for its
   part of the update, and for x where later tiles of a banded matrix break new ground: at the edges and in the middle.
 */
MIC_INLINE void PrefetchVectors(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at, int r)
{
  const size_t ahead = (size_t)r * sizeof *u->x, later = ahead + sizeof *u->x * 3 * MIC_TILE_ROWS;

  if (packed->valueBytes < MIC_FEW_VALUES) return;
  Prefetch(u->x + tile->least, later);
  Prefetch(u->x + tile->row, later);
  Prefetch(u->x + tile->most, ahead);
  Prefetch(u->y + at, ahead);
  for (int k = 0; k < MIC_TERMS && u->term[k]; k++) Prefetch(u->term[k] + at, ahead);
}
