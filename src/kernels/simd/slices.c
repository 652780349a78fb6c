/* The product of a tile of slices and a vector */
/* Compiled once for each instruction set */
#include "kernels/simd/variants.h"
#include "kernels/formats/slices.h"
#include "kernels/simd/strip.h"

/* Adds the next steps of a slice, and moves on */
MIC_INLINE Lanes SliceSteps(int steps, const char **value, const char **index, const PetscScalar x[], Lanes sum,
                            bool narrow, bool far, bool gathers)
{
  const size_t values = MIC_LANES * MICValueSize(narrow), indices = MIC_LANES * MICIndexSize(far);

  for (int s = 1; s < steps; s += 2, *value += 2 * values, *index += 2 * indices) {
    for (size_t line = 0; line < 2 * values; line += MIC_LINE) Prefetch(*value, PREFETCH_BYTES + line);
    Prefetch(*index, PREFETCH_BYTES / 2);
    sum = LanesFMA(LanesValues(*value, 0, narrow), LanesFetch(x, *index, far, gathers), sum);
    sum = LanesFMA(LanesValues(*value + values, 0, narrow), LanesFetch(x, *index + indices, far, gathers), sum);
  }
  if (steps % 2 == 0) return sum;
  Prefetch(*value, PREFETCH_BYTES);
  sum = LanesFMA(LanesValues(*value, 0, narrow), LanesFetch(x, *index, far, gathers), sum);
  *value += values;
  *index += indices;
  return sum;
}

MIC_INLINE bool AreConsecutive(const uint8_t order[MIC_LANES])
{
  static const uint8_t counting[] = {0, 1, 2, 3, 4, 5, 6, 7};
  uint64_t             rows, steps;

  memcpy(&rows, order, sizeof rows);
  memcpy(&steps, counting, sizeof steps);
  return rows - steps == *order * 0x0101010101010101u && order[0] < order[MIC_LANES - 1];
}

MIC_INLINE void MultiplySlices(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at,
                               PetscScalar out[], bool narrow, bool gathers)
{
  const PetscScalar *x     = u->x;
  const MICSlice    *slice = tile->index;
  const uint8_t     *order = MICSliceOrder(tile), *end = order + tile->rows;
  const char        *index = (const char *)tile->index + MICSliceHeaderBytes(tile->plan.count, tile->rows);
  const char        *value = tile->value;
  Lanes              all   = LanesSplat(0);

  for (int s = 0; s < tile->plan.count; s++) {
    Lanes       sum = LanesSplat(0);
    PetscScalar lane[MIC_LANES];

    PrefetchVectors(packed, tile, u, at, (int)(order - MICSliceOrder(tile)));
    sum = SliceSteps(slice[s].near, &value, &index, x + tile->plan.base, sum, narrow, false, gathers);
    sum = SliceSteps(slice[s].far, &value, &index, x, sum, narrow, true, gathers);
    all = LanesAdd(all, sum);
    LanesStore(lane, sum);
    if (slice[s].rows == MIC_LANES && AreConsecutive(order)) {
      LanesStore(out + *order, sum);
      order += MIC_LANES;
    } else if (slice[s].rows == MIC_LANES)
      for (int l = 0; l < MIC_LANES; l++) out[*order++] = lane[l];
    else if (slice[s].rows)
      for (int l = 0; l < slice[s].rows; l++) out[*order++] = lane[l];
    else out[*order++] = LanesSum(sum);
  }
  while (order < end) out[*order++] = 0;
  if (LanesHaveNaN(all)) MICSlicesMend(tile, x, out, 1);
}

void MIC_PER_ISA(MICMultiplySlices)(const MICPacked *packed, const MICTile *tile, const MICUpdate *update, PetscInt at)
{
  const MICUpdate u     = *update; /* a copy, which stores to y cannot change */
  const bool      plain = u.alpha == 1 && !u.term[0] && !u.scale && !u.add;
  PetscScalar     sums[MIC_TILE_ROWS] __attribute__((aligned(MIC_LINE))), *out = plain ? u.y + at : sums;

  if (tile->narrow && packed->gathers) MultiplySlices(packed, tile, &u, at, out, true, true);
  else if (tile->narrow) MultiplySlices(packed, tile, &u, at, out, true, false);
  else if (packed->gathers) MultiplySlices(packed, tile, &u, at, out, false, true);
  else MultiplySlices(packed, tile, &u, at, out, false, false);
  if (!plain) UpdateRows(&u, at, tile->rows, sums, 1);
}
