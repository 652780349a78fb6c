/*
  The product with a matrix, fused with an update. A group takes a tile, and an item one row. The items of a warp read
  consecutive values, so each load of a warp is one run of memory. kernels/formats/device.c writes the tiles.
*/

INLINE double Value(global const uchar *values, long k, bool narrow)
{
  return narrow ? (double)((global const float *)values)[k] : ((global const double *)values)[k];
}

INLINE double SumDiagonals(global const MICDeviceTile *tile, global const uchar *index, global const uchar *values,
                           global const double *restrict x, bool narrow)
{
  global const MICDeviceDiagonal *diagonal = (global const MICDeviceDiagonal *)(index + tile->index);
  const int                       item = get_local_id(0), count = tile->diagonals;
  const long                      row = get_global_id(0), first = tile->value;
  double                          sum = 0;

#pragma unroll 4
  for (int d = 0; d < count; d++) { /* no load waits for a branch, so several are in flight */
    const bool   meets = diagonal[d].mask[item / MIC_WARP] >> item % MIC_WARP & 1;
    const double value = Value(values, first + diagonal[d].value + item * diagonal[d].apart, narrow);
    const double entry = x[meets ? row + diagonal[d].offset : 0];

    sum += meets ? value * entry : 0;
  }
  return sum;
}

/* Each step has one block for each node, whose rows share its column */
INLINE double SumSlice(global const MICDeviceTile *tile, global const uchar *index, global const uchar *values,
                       global const double *restrict x, int height, int width, bool narrow)
{
  const int           item = get_local_id(0), slice = item / MIC_WARP, nodes = MIC_NODES_OF_SLICE(height);
  const int           node = item / height - slice * MIC_WARP / height, end = tile->step[slice + 1], base = tile->base;
  const bool          far    = tile->format == MIC_TILE_FAR;
  const long          first  = tile->value + item % MIC_WARP;
  global const uchar *column = index + tile->index + MIC_GROUP;
  double              sum    = 0;

#pragma unroll 4
  for (long step = tile->step[slice]; step < end; step++) {
    const long k = step * nodes + node;
    const long j = (base + (far ? ((global const int *)column)[k] : ((global const ushort *)column)[k])) * width;

    for (int c = 0; c < width; c++) sum += Value(values, first + (step * width + c) * MIC_WARP, narrow) * x[j + c];
  }
  return sum;
}

/* The usual blocks get loops of known length */
INLINE double SumRow(const MICLaunch *a, global const MICDeviceTile *tile, global const uchar *index,
                     global const uchar *values, global const double *restrict x, bool narrow)
{
  if (tile->format == MIC_TILE_DIAGONALS) return SumDiagonals(tile, index, values, x, narrow);
  if (a->height == 1 && a->width == 1) return SumSlice(tile, index, values, x, 1, 1, narrow);
  if (a->height == 3 && a->width == 3) return SumSlice(tile, index, values, x, 3, 3, narrow);
  return SumSlice(tile, index, values, x, a->height, a->width, narrow);
}

/* The index starts with the tiles. Slices hold their nodes by length, so the sums change places before the update,
   which then meets its vectors in order. Reads rows, alpha, beta, height, width and narrow. */
KERNEL Multiply(MICLaunch a, ARRAY(const uchar, index), ARRAY(const uchar, values), VECTOR(x), UPDATE_OPERANDS)
{
  local double                sums[MIC_GROUP];
  global const MICDeviceTile *tile  = (global const MICDeviceTile *)index + get_group_id(0);
  const int                   item  = get_local_id(0);
  const long                  row   = get_global_id(0);
  int                         place = item;

  if (tile->format != MIC_TILE_DIAGONALS) place = index[tile->index + item / a.height] * a.height + item % a.height;
  sums[place] =
      a.narrow ? SumRow(&a, tile, index, values, x + xAt, true) : SumRow(&a, tile, index, values, x + xAt, false);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row < a.rows) UpdateRow(&a, row, sums[item], PASSED_OPERANDS);
}
