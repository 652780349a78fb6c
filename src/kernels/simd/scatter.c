/*
  v += T^T w, from a tile T as it is packed for T x. Compiled once for each instruction set.

  A fused product has just brought the tile into cache. Memory would idle now, so each kernel asks for the next tile.
*/
#include "kernels/simd/variants.h"
#include "kernels/formats/blocks.h"
#include "kernels/formats/diagonals.h"
#include "kernels/formats/slices.h"
#include "kernels/simd/strip.h"

static void ScatterRows(const MICPacked *packed, const MICTile *tile, const PetscScalar w[], PetscScalar *restrict v)
{
  const MICSparse *A = &packed->source.csr;

  for (int r = 0; r < tile->rows; r++) {
    const PetscInt    end    = PetscMin(A->start[tile->row + r + 1], tile->end); /* of a piece */
    const PetscInt    begin  = PetscMax(A->start[tile->row + r], tile->begin);
    const PetscScalar weight = w[r];

    if (end - begin >= MIC_LANES && A->col[end - 1] - A->col[begin] < end - begin) {
      PetscScalar *run = v + A->col[begin];

      for (PetscInt k = begin; k < end; k++) run[k - begin] += A->val[k] * weight;
    } else
      for (PetscInt k = begin; k < end; k++) v[A->col[k]] += A->val[k] * weight;
  }
}

/* One diagonal after another, since a load that overlaps the store before it would wait for that */
MIC_INLINE void ScatterDiagonals(const MICTile *tile, const PetscScalar w[], PetscScalar v[], bool narrow)
{
  const int count = tile->plan.count;

  for (int k = 0; k < count; k++) {
    const MICDiagonal d        = ((const MICDiagonal *)tile->index)[k];
    const uint32_t   *masks    = MICDiagonalMasks(tile) + k;
    const bool        constant = d.sharing == MIC_CONSTANT;
    const PetscInt    first    = tile->row + d.offset;

    for (int r = 0; r < tile->rows; r += MIC_LANES) {
      const unsigned mask = (uint8_t)(masks[r / MIC_STRIP * count] >> r % MIC_STRIP);

      if (!mask) continue;
      if (!constant) Prefetch(d.value, (size_t)(r + MIC_TILE_ROWS) * MICValueSize(narrow));
      if (k == count - 1) Prefetch(v, (size_t)(first + r + 2 * MIC_TILE_ROWS) * sizeof *v);
      if (mask == UINT8_MAX) {
        const Lanes value = constant ? LanesSplat(d.constant) : LanesValues(d.value, r, narrow);

        LanesStore(v + (first + r), LanesFMA(value, LanesLoad(w + r), LanesLoad(v + (first + r))));
      } else
        for (int i = r; i < r + MIC_LANES; i++)
          if (mask >> (i - r) & 1) v[first + i] += (constant ? d.constant : MICValueGet(d.value, i, narrow)) * w[i];
    }
  }
}

/* Lanes may share a column, so they are added one by one */
MIC_INLINE void ScatterSteps(const MICTile *tile, int steps, const char **value, const char **index,
                             const PetscScalar w[MIC_LANES], PetscScalar v[], bool narrow, bool far)
{
  __asm__("" : "+r"(v)); /* else the compiler adds the tile's base to each offset */
  for (int s = 0; s < steps; s++) {
    Prefetch(*value, tile->plan.values * MICValueSize(narrow));
    Prefetch(*index, tile->plan.indexBytes);
#pragma GCC unroll 8
    for (int l = 0; l < MIC_LANES; l++) {
      PetscScalar *sum = v + MICIndexGet(*index, l, far);

      *sum = ScalarFMA(MICValueGet(*value, l, narrow), w[l], *sum);
    }
    *value += MIC_LANES * MICValueSize(narrow);
    *index += MIC_LANES * MICIndexSize(far);
  }
}

MIC_INLINE void ScatterSlices(const MICTile *tile, const PetscScalar w[], PetscScalar v[], bool narrow)
{
  const MICSlice *slice = tile->index;
  const uint8_t  *order = MICSliceOrder(tile);
  const char     *index = (const char *)tile->index + MICSliceHeaderBytes(tile->plan.count, tile->rows);
  const char     *value = tile->value;

  for (int s = 0; s < tile->plan.count; s++) {
    PetscScalar weight[MIC_LANES];

    for (int l = 0; l < MIC_LANES; l++) weight[l] = w[order[l < slice[s].rows ? l : 0]];
    ScatterSteps(tile, slice[s].near, &value, &index, weight, v + tile->plan.base, narrow, false);
    ScatterSteps(tile, slice[s].far, &value, &index, weight, v, narrow, true);
    order += PetscMax(slice[s].rows, 1);
  }
}

MIC_INLINE void ScatterColumns(const MICTile *tile, int count, const char **value, const char **index,
                               const PetscScalar w[], PetscScalar v[], int rows, int width, bool narrow)
{
  const size_t bytes = (size_t)(rows * width) * MICValueSize(narrow), ahead = tile->plan.values * MICValueSize(narrow);

  for (int b = 0; b < count; b++, *value += bytes) {
    PetscScalar *out = v + MICIndexGet(*index, b, tile->plan.far);

    for (size_t line = 0; line < bytes; line += MIC_LINE) Prefetch(*value, ahead + line);
    for (int c = 0; c < width; c++) {
      PetscScalar sum = out[c];

      for (int i = 0; i < rows; i++) sum = ScalarFMA(MICValueGet(*value, c * rows + i, narrow), w[i], sum);
      out[c] = sum;
    }
  }
  *index += (size_t)count * MICIndexSize(tile->plan.far);
}

MIC_INLINE void ScatterGroup(const MICTile *tile, MICGroup group, const char **value, const char **index,
                             const PetscScalar from[], PetscScalar v[], int rows, bool narrow)
{
  PetscScalar w[MIC_LANES];

  for (int i = 0; i < rows; i++) w[i] = from[i];
  if (tile->plan.width == 2) ScatterColumns(tile, group.wide, value, index, w, v, rows, 2, narrow);
  else if (tile->plan.width == 3) ScatterColumns(tile, group.wide, value, index, w, v, rows, 3, narrow);
  else ScatterColumns(tile, group.wide, value, index, w, v, rows, 4, narrow);
  ScatterColumns(tile, group.lone, value, index, w, v, rows, 1, narrow);
}

/* The usual nodes get loops of known length */
MIC_INLINE void ScatterBlocks(const MICTile *tile, const PetscScalar w[], PetscScalar v[], bool narrow)
{
  const MICGroup *group = tile->index;
  const char     *index = (const char *)tile->index + MICGroupHeaderBytes(tile->plan.count), *value = tile->value;

  v += tile->plan.base;
  for (int g = 0; g < tile->plan.count; g++) {
    const int rows = group[g].rows;

    Prefetch(index, tile->plan.indexBytes);
    if (rows == 2) ScatterGroup(tile, group[g], &value, &index, w, v, 2, narrow);
    else if (rows == 3) ScatterGroup(tile, group[g], &value, &index, w, v, 3, narrow);
    else if (rows == 4) ScatterGroup(tile, group[g], &value, &index, w, v, 4, narrow);
    else if (rows == 6) ScatterGroup(tile, group[g], &value, &index, w, v, 6, narrow);
    else ScatterGroup(tile, group[g], &value, &index, w, v, rows, narrow);
    w += rows;
  }
}

MIC_INLINE void ScatterPacked(const MICTile *tile, const PetscScalar w[], PetscScalar v[], bool narrow)
{
  if (tile->format == MAT_MICCSR_FORMAT_DIAGONALS) ScatterDiagonals(tile, w, v, narrow);
  else if (tile->format == MAT_MICCSR_FORMAT_SLICES) ScatterSlices(tile, w, v, narrow);
  else ScatterBlocks(tile, w, v, narrow);
}

void MIC_PER_ISA(MICScatter)(const MICPacked *packed, const MICTile *tile, const PetscScalar w[], PetscScalar v[])
{
  const MICTile own = *tile; /* a copy, which stores to v cannot change */

  if (own.format == MAT_MICCSR_FORMAT_ROWS) ScatterRows(packed, &own, w, v);
  else if (own.narrow) ScatterPacked(&own, w, v, true);
  else ScatterPacked(&own, w, v, false);
}
