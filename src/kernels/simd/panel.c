/*
  The product of a tile and several vectors. Compiled once for each instruction set.

  In a panel the vectors lie side by side, one in each lane, so an entry of the matrix costs one load of a cache line
  and one FMA for them all, with no gather.
*/
#include "kernels/simd/variants.h"
#include "kernels/formats/blocks.h"
#include "kernels/formats/slices.h"
#include "kernels/simd/strip.h"

MIC_INLINE PetscScalar *Row(MICPanel panel, PetscInt j)
{
  return panel.at + ((size_t)j & panel.mask) * MIC_LANES;
}

void MIC_PER_ISA(MICPanelFill)(MICPanel panel, PetscInt begin, PetscInt end, int count, const MICUpdate u[])
{
  const PetscScalar *x[MIC_LANES];

  for (int c = 0; c < MIC_LANES; c++) x[c] = u[c < count ? c : 0].x;
  for (PetscInt j = begin; j < end; j++) {
    Prefetch(x[j % MIC_LANES] + j, PREFETCH_BYTES / 2);
    LanesStore(Row(panel, j), LanesJoin(QuadPick(x[0] + j, x[1] + j, x[2] + j, x[3] + j),
                                        QuadPick(x[4] + j, x[5] + j, x[6] + j, x[7] + j)));
  }
}

static void MultiplyRows(const MICSparse *A, const MICTile *tile, MICPanel panel, PetscScalar out[])
{
  for (PetscInt i = tile->row; i < tile->row + tile->rows; i++, out += MIC_LANES) {
    Lanes    even = LanesSplat(0), odd = LanesSplat(0);
    PetscInt k = A->start[i];

    for (; k + 1 < A->start[i + 1]; k += 2) {
      even = LanesFMA(LanesSplat(A->val[k]), LanesLoad(Row(panel, A->col[k])), even);
      odd  = LanesFMA(LanesSplat(A->val[k + 1]), LanesLoad(Row(panel, A->col[k + 1])), odd);
    }
    if (k < A->start[i + 1]) even = LanesFMA(LanesSplat(A->val[k]), LanesLoad(Row(panel, A->col[k])), even);
    LanesStore(out, LanesAdd(even, odd));
  }
}

/* The next eight values in full precision and in memory, from where an FMA can broadcast them */
MIC_INLINE const PetscScalar *Values(const char *value, bool narrow, PetscScalar buffer[MIC_LANES])
{
  Prefetch(value, PREFETCH_BYTES);
  if (!narrow) return (const PetscScalar *)value;
  LanesStore(buffer, LanesValues(value, 0, true));
  __asm__("" : "+r"(buffer) : : "memory"); /* else the compiler takes them out of the register one by one */
  return buffer;
}

MIC_INLINE void SliceSteps(int steps, const char **value, const char **index, MICPanel panel, PetscInt base,
                           Lanes sum[MIC_LANES], bool narrow, bool far)
{
  for (int s = 0; s < steps; s++) {
    PetscScalar        buffer[MIC_LANES];
    const PetscScalar *a = Values(*value, narrow, buffer);

    Prefetch(*index, PREFETCH_BYTES / 2);
#pragma GCC unroll 8
    for (int l = 0; l < MIC_LANES; l++)
      sum[l] = LanesFMA(LanesSplat(a[l]), LanesLoad(Row(panel, base + MICIndexGet(*index, l, far))), sum[l]);
    *value += MIC_LANES * MICValueSize(narrow);
    *index += MIC_LANES * MICIndexSize(far);
  }
}

MIC_INLINE void MultiplySlices(const MICTile *tile, MICPanel panel, PetscScalar out[], bool narrow)
{
  const MICSlice *slice = tile->index;
  const uint8_t  *order = MICSliceOrder(tile), *end = order + tile->rows;
  const char     *index = (const char *)tile->index + MICSliceHeaderBytes(tile->plan.count, tile->rows),
             *value     = tile->value;

  for (int s = 0; s < tile->plan.count; s++) {
    Lanes sum[MIC_LANES];

#pragma GCC unroll 8
    for (int l = 0; l < MIC_LANES; l++) sum[l] = LanesSplat(0);
    SliceSteps(slice[s].near, &value, &index, panel, tile->plan.base, sum, narrow, false);
    SliceSteps(slice[s].far, &value, &index, panel, 0, sum, narrow, true);
#pragma GCC unroll 8
    for (int l = 1; l < MIC_LANES; l++)
      if (!slice[s].rows) sum[0] = LanesAdd(sum[0], sum[l]);
      else if (l < slice[s].rows) LanesStore(out + order[l] * MIC_LANES, sum[l]);
    LanesStore(out + order[0] * MIC_LANES, sum[0]);
    order += PetscMax(slice[s].rows, 1);
  }
  while (order < end) LanesStore(out + *order++ * MIC_LANES, LanesSplat(0));
}

/* As in blocks.c, the sums beyond the group's rows are overwritten by the next group or never read */
MIC_INLINE void MultiplyGroup(const MICTile *tile, MICGroup group, const char **value, const char **index,
                              MICPanel panel, PetscScalar out[], int height, bool narrow)
{
  Lanes sum[MIC_LANES];

#pragma GCC unroll 8
  for (int r = 0; r < height; r++) sum[r] = LanesSplat(0);
  for (int b = 0; b < group.wide + group.lone; b++)
    for (PetscInt j   = tile->plan.base + MICIndexGet(*index, b, tile->plan.far),
                  end = j + (b < group.wide ? tile->plan.width : 1);
         j < end; j++) {
      PetscScalar        buffer[MIC_LANES];
      const PetscScalar *a = Values(*value, narrow, buffer);
      const Lanes        x = LanesLoad(Row(panel, j));

#pragma GCC unroll 8
      for (int r = 0; r < height; r++) sum[r] = LanesFMA(LanesSplat(a[r]), x, sum[r]);
      *value += group.rows * MICValueSize(narrow);
    }
  *index += (size_t)(group.wide + group.lone) * MICIndexSize(tile->plan.far);
#pragma GCC unroll 8
  for (int r = 0; r < height; r++) LanesStore(out + r * MIC_LANES, sum[r]);
}

MIC_INLINE void MultiplyBlocks(const MICTile *tile, MICPanel panel, PetscScalar out[], bool narrow)
{
  const MICGroup *group = tile->index;
  const char     *index = (const char *)tile->index + MICGroupHeaderBytes(tile->plan.count), *value = tile->value;

  for (int g = 0; g < tile->plan.count; out += group[g++].rows * MIC_LANES)
    if (group[g].rows <= 3) MultiplyGroup(tile, group[g], &value, &index, panel, out, 3, narrow);
    else if (group[g].rows <= 6) MultiplyGroup(tile, group[g], &value, &index, panel, out, 6, narrow);
    else MultiplyGroup(tile, group[g], &value, &index, panel, out, MIC_LANES, narrow);
}

static void Mend(const MICTile *tile, int count, const MICUpdate u[], PetscScalar out[])
{
  Lanes all = LanesSplat(0);

  for (int r = 0; r < tile->rows; r++) all = LanesAdd(all, LanesLoad(out + r * MIC_LANES));
  for (int c = 0; c < count && LanesHaveNaN(all); c++) MICSlicesMend(tile, u[c].x, out + c, MIC_LANES);
}

void MIC_PER_ISA(MICPanelMultiply)(const MICPacked *packed, const MICTile *tile, MICPanel panel, int count,
                                   const MICUpdate updates[])
{
  PetscScalar out[(MIC_TILE_ROWS + MIC_LANES) * MIC_LANES] __attribute__((aligned(MIC_LINE)));

  for (int c = 0; c < count; c++) /* the results' lines arrive while they are computed */
    for (int r = 0; r < tile->rows; r += MIC_LANES) __builtin_prefetch(updates[c].y + tile->row + r, 1, 2);
  if (tile->format == MAT_MICCSR_FORMAT_ROWS) MultiplyRows(&packed->source.csr, tile, panel, out);
  else if (tile->format == MAT_MICCSR_FORMAT_SLICES && tile->narrow) MultiplySlices(tile, panel, out, true);
  else if (tile->format == MAT_MICCSR_FORMAT_SLICES) MultiplySlices(tile, panel, out, false);
  else if (tile->narrow) MultiplyBlocks(tile, panel, out, true);
  else MultiplyBlocks(tile, panel, out, false);
  if (tile->format == MAT_MICCSR_FORMAT_SLICES) Mend(tile, count, updates, out);
  for (int c = 0; c < count; c++) {
    const MICUpdate u = updates[c];

    UpdateRows(&u, tile->row, tile->rows, out + c, MIC_LANES);
  }
}
