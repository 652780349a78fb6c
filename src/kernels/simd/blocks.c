/* The product of a tile of blocks and a vector */
/* Compiled once for each instruction set */
#include "kernels/simd/variants.h"
#include "kernels/formats/blocks.h"
#include "kernels/simd/strip.h"

/* Adds count blocks of a group, with one sum for each of their columns. Lanes beyond the group's rows hold the next
   column's values; what they compute is overwritten by the next group or never read. */
MIC_INLINE void GroupSteps(int count, int rows, const char **value, const char **index, const PetscScalar x[],
                           Quad quad[], Lanes lanes[], int width, bool tall, bool narrow, bool far)
{
  for (int b = 0; b < count; b++) {
    const PetscScalar *in = x + MICIndexGet(*index, b, far);

    for (size_t line = 0; line < (size_t)width * (tall ? 6 : 4) * MICValueSize(narrow); line += MIC_LINE)
      Prefetch(*value, PREFETCH_BYTES + line);
    for (int c = 0; c < width; c++) {
      if (tall) lanes[c] = LanesFMA(LanesValues(*value, c * rows, narrow), LanesSplat(in[c]), lanes[c]);
      else quad[c] = QuadFMA(QuadValues(*value, c * rows, narrow), QuadSplat(in[c]), quad[c]);
    }
    *value += (size_t)(width * rows) * MICValueSize(narrow);
  }
  *index += (size_t)count * MICIndexSize(far);
}

MIC_INLINE void MultiplyGroup(MICGroup group, const char **value, const char **index, const PetscScalar x[],
                              PetscScalar out[], int width, bool tall, bool narrow, bool far)
{
  Quad  quad[]  = {QuadSplat(0), QuadSplat(0), QuadSplat(0), QuadSplat(0)};
  Lanes lanes[] = {LanesSplat(0), LanesSplat(0), LanesSplat(0), LanesSplat(0)};

  GroupSteps(group.wide, group.rows, value, index, x, quad, lanes, width, tall, narrow, far);
  GroupSteps(group.lone, group.rows, value, index, x, quad + 3, lanes + 3, 1, tall, narrow, far);
  if (tall) LanesStore(out, LanesAdd(LanesAdd(lanes[0], lanes[1]), LanesAdd(lanes[2], lanes[3])));
  else QuadStore(out, QuadAdd(QuadAdd(quad[0], quad[1]), QuadAdd(quad[2], quad[3])));
}

MIC_INLINE void MultiplyGroups(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at,
                               PetscScalar out[], int width, bool narrow, bool far)
{
  const PetscScalar *x     = u->x + tile->plan.base;
  const MICGroup    *group = tile->index;
  const char        *index = (const char *)tile->index + MICGroupHeaderBytes(tile->plan.count), *value = tile->value;

  for (int g = 0, r = 0; g < tile->plan.count; r += group[g++].rows) {
    if (r % MIC_LANES < group[g].rows) PrefetchVectors(packed, tile, u, at, r);
    Prefetch(index, PREFETCH_BYTES / 4);
    if (group[g].rows > 4) MultiplyGroup(group[g], &value, &index, x, out + r, width, true, narrow, far);
    else MultiplyGroup(group[g], &value, &index, x, out + r, width, false, narrow, far);
  }
}

MIC_INLINE void MultiplyBlocks(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at,
                               PetscScalar out[], bool narrow, bool far)
{
  if (tile->plan.width == 2) MultiplyGroups(packed, tile, u, at, out, 2, narrow, far);
  else if (tile->plan.width == 3) MultiplyGroups(packed, tile, u, at, out, 3, narrow, far);
  else MultiplyGroups(packed, tile, u, at, out, 4, narrow, far);
}

void MIC_PER_ISA(MICMultiplyBlocks)(const MICPacked *packed, const MICTile *tile, const MICUpdate *update, PetscInt at)
{
  const MICUpdate u = *update; /* a copy, which stores to y cannot change */
  PetscScalar     out[MIC_TILE_ROWS + MIC_LANES] __attribute__((aligned(MIC_LINE)));

  if (tile->narrow && tile->plan.far) MultiplyBlocks(packed, tile, &u, at, out, true, true);
  else if (tile->narrow) MultiplyBlocks(packed, tile, &u, at, out, true, false);
  else if (tile->plan.far) MultiplyBlocks(packed, tile, &u, at, out, false, true);
  else MultiplyBlocks(packed, tile, &u, at, out, false, false);
  UpdateRows(&u, at, tile->rows, out, 1);
}
