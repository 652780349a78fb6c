/*
  Compiled once for each instruction set.

  Masked loads are slow on many processors. So x is read whole, and meets a zero where a diagonal has a gap. Only strips
  that would read past the ends of x, or that have made a NaN of some Inf, are summed with masks. The bits are the same.
*/
#include "kernels/simd/variants.h"
#include "kernels/formats/diagonals.h"
#include "kernels/simd/strip.h"

#define STREAM_AHEAD 1024 /* bytes: at that distance the streams of a 27-point stencil fit in L1 */

/* Into L1, since no scattered loads compete for it. Asking L2 alone can halve the speed of whole-line loads. */
MIC_INLINE void PrefetchStrip(const void *strip)
{
  for (size_t line = 0; line < MIC_STRIP * sizeof(PetscScalar); line += MIC_LINE)
    __builtin_prefetch((const char *)strip + STREAM_AHEAD + line, 0, 3);
}

MIC_INLINE unsigned MaskOf(uint32_t mask, int v)
{
  return (uint8_t)(mask >> v * MIC_LANES);
}

MIC_INLINE void AddConstant(PetscScalar constant, const PetscScalar x[], uint32_t mask, Lanes sum[])
{
  const Lanes splat = LanesSplat(constant);

  if (mask == UINT32_MAX) {
#pragma GCC unroll 4
    for (int v = 0; v < VECTORS; v++) sum[v] = LanesFMA(splat, LanesLoad(x + v * MIC_LANES), sum[v]);
  } else {
#pragma GCC unroll 4
    for (int v = 0; v < VECTORS; v++)
      sum[v] = LanesFMA(LanesKeep(splat, MaskOf(mask, v)), LanesLoad(x + v * MIC_LANES), sum[v]);
  }
}

/* The sums never leave the registers. Data that are mostly in cache, as a snapshot's are, lose by prefetching. */
MIC_INLINE bool SumWhole(const MICTile *tile, const PetscScalar x[], int r, Lanes sum[], bool narrow, bool prefetch)
{
  const MICDiagonal *first = tile->index;
  const int          count = tile->plan.count;
  const uint32_t    *masks = MICDiagonalMasks(tile) + r / MIC_STRIP * count;
  Lanes              all   = LanesSplat(0);

#pragma GCC unroll 4
  for (int v = 0; v < VECTORS; v++) sum[v] = all;
  for (const MICDiagonal *d = first; d < first + count; d++, masks++) {
    const PetscScalar *in = x + tile->row + r + d->offset;

    if (prefetch && (d == first || d[-1].offset + MIC_LANES < d->offset)) PrefetchStrip(in);
    if (d->sharing == MIC_CONSTANT) AddConstant(d->constant, in, *masks, sum);
    else if (*masks) {
      const char *value = (const char *)d->value + (size_t)r * MICValueSize(narrow);

      __asm__("" : "+r"(value)); /* else the compiler keeps an offset for each vector, and spills them */
      if (prefetch) PrefetchStrip(value);
#pragma GCC unroll 4
      for (int v = 0; v < VECTORS; v++)
        sum[v] = LanesFMA(LanesValues(value, v * MIC_LANES, narrow), LanesLoad(in + v * MIC_LANES), sum[v]);
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < VECTORS; v++) all = v ? LanesAdd(all, sum[v]) : sum[v];
  return !LanesHaveNaN(all);
}

static void MultiplyMasked(const MICTile *tile, const MICUpdate *u, PetscInt at, int r)
{
  const MICDiagonal *d     = tile->index;
  const uint32_t    *masks = MICDiagonalMasks(tile) + r / MIC_STRIP * tile->plan.count;
  Lanes              sum[] = {LanesSplat(0), LanesSplat(0), LanesSplat(0), LanesSplat(0)};
  PetscScalar        out[MIC_STRIP];

  for (const uint32_t *end = masks + tile->plan.count; masks < end; d++, masks++)
#pragma GCC unroll 4
    for (int v = 0; v < VECTORS; v++) {
      const int          row  = r + v * MIC_LANES;
      const unsigned     mask = MaskOf(*masks, v);
      const PetscScalar *in   = u->x + tile->row + row + d->offset;
      const Lanes        value =
          d->sharing == MIC_CONSTANT ? LanesSplat(d->constant) : LanesValues(d->value, row, tile->narrow);

      if (mask == UINT8_MAX) sum[v] = LanesFMA(value, LanesLoad(in), sum[v]);
      else if (mask) sum[v] = LanesFMA(LanesKeep(value, mask), LanesLoadMasked(in, mask), sum[v]);
    }
  for (int v = 0; v < VECTORS; v++) LanesStore(out + v * MIC_LANES, sum[v]);
  UpdateRows(u, at + r, PetscMin(MIC_STRIP, tile->rows - r), out, 1);
}

MIC_INLINE void MultiplyDiagonals(const MICPacked *packed, const MICTile *tile, const MICUpdate *update, PetscInt at,
                                  bool narrow)
{
  const MICUpdate    u        = *update; /* a copy, which stores to y cannot change */
  const MICDiagonal *diagonal = tile->index;
  const PetscInt     first    = -(tile->row + diagonal->offset);
  const PetscInt     end =
      PetscMin(tile->rows, packed->source.csr.cols - tile->row - diagonal[tile->plan.count - 1].offset);
  const bool prefetch = !narrow && packed->valueBytes + (size_t)packed->rows * 2 * sizeof *u.x > MIC_FEW_VALUES;

  for (int r = 0; r < tile->rows; r += MIC_STRIP) {
    Lanes sum[VECTORS];

    if (r >= first && r + MIC_STRIP <= end && SumWhole(tile, u.x, r, sum, narrow, prefetch))
      UpdateStrip(&u, at + r, sum);
    else MultiplyMasked(tile, update, at, r);
  }
}

void MIC_PER_ISA(MICMultiplyDiagonals)(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at)
{
  if (tile->narrow) MultiplyDiagonals(packed, tile, u, at, true);
  else MultiplyDiagonals(packed, tile, u, at, false);
}
