/* The product of a tile and a vector, in each format. Compiled once for each instruction set. */
#include <omp.h>
#include "kernels/simd/multiply.h"
#include "kernels/base/hash.h"
#include "kernels/formats/blocks.h"
#include "kernels/formats/diagonals.h"
#include "kernels/formats/slices.h"
#include "kernels/simd/strip.h"

#define SHORT_ROW  12        /* below this length, filling and reducing a vector costs more than a scalar loop */
#define FEW_VALUES (6 << 20) /* bytes of values below which they do not drive the vectors out of cache */

/* Strips of diagonals that are summed together: more share the work on each diagonal, until registers run out */
#if defined(MIC_AVX512)
#define STRIPS 2
#else
#define STRIPS 1
#endif

/* x[index[l]] for 32-bit columns or 16-bit offsets. Both ways load the same values, so they give the same bits. */
MIC_INLINE Lanes Fetch(const PetscScalar x[], const void *index, bool far, bool gathers)
{
#if defined(MIC_HAVE_GATHERS)
  if (gathers) return LanesGather(x, index, far);
  if (!far) { /* Loads are the bottleneck, so take four offsets in each */
    uint64_t a, b;

    memcpy(&a, index, sizeof a);
    memcpy(&b, (const char *)index + sizeof a, sizeof b);
    return LanesJoin(QuadPick(x + (uint16_t)a, x + ((uint32_t)a >> 16), x + (uint16_t)(a >> 32), x + (a >> 48)),
                     QuadPick(x + (uint16_t)b, x + ((uint32_t)b >> 16), x + (uint16_t)(b >> 32), x + (b >> 48)));
  }
#else
  (void)gathers;
#endif
  PetscInt i[MIC_LANES];

  for (int l = 0; l < MIC_LANES; l++) i[l] = MICIndexGet(index, l, far);
  return LanesPick(x, i);
}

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
    sum = LanesFMA(LanesLoad(val + k), fits ? Fetch(x, col + k, true, gathers) : LanesPick(x, col + k), sum);
  const unsigned fresh = 0xffu << (k - last);
  return LanesSum(LanesFMA(LanesLoadMasked(val + last, fresh), LanesKeep(LanesPick(x, col + last), fresh), sum));
}

static void MultiplyRows(const MICPacked *packed, const MICTile *tile, const PetscScalar x[], PetscScalar out[])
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

/* Slices and blocks meet the vectors in bursts and out of order, which hardware does not foresee. So row r asks for its
   part of the update, and for x where later tiles of a banded matrix break new ground: at the edges and in the middle.
 */
MIC_INLINE void PrefetchVectors(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at, int r)
{
  const size_t ahead = (size_t)r * sizeof *u->x, later = ahead + sizeof *u->x * 3 * MIC_TILE_ROWS;

  if (packed->valueBytes < FEW_VALUES) return;
  Prefetch(u->x + tile->least, later);
  Prefetch(u->x + tile->row, later);
  Prefetch(u->x + tile->most, ahead);
  Prefetch(u->y + at, ahead);
  for (int k = 0; k < MIC_TERMS && u->term[k]; k++) Prefetch(u->term[k] + at, ahead);
}

/* Adds the next steps of a slice, and moves on */
MIC_INLINE Lanes SliceSteps(int steps, const char **value, const char **index, const PetscScalar x[], Lanes sum,
                            bool narrow, bool far, bool gathers)
{
  const size_t values  = MIC_LANES * MICValueSize(narrow),
               indices = MIC_LANES * (far ? sizeof(int32_t) : sizeof(uint16_t));

  for (int s = 1; s < steps; s += 2, *value += 2 * values, *index += 2 * indices) {
    for (size_t line = 0; line < 2 * values; line += MIC_LINE) Prefetch(*value, PREFETCH_BYTES + line);
    Prefetch(*index, PREFETCH_BYTES / 2);
    sum = LanesFMA(LanesValues(*value, 0, narrow), Fetch(x, *index, far, gathers), sum);
    sum = LanesFMA(LanesValues(*value + values, 0, narrow), Fetch(x, *index + indices, far, gathers), sum);
  }
  if (steps % 2 == 0) return sum;
  Prefetch(*value, PREFETCH_BYTES);
  sum = LanesFMA(LanesValues(*value, 0, narrow), Fetch(x, *index, far, gathers), sum);
  *value += values;
  *index += indices;
  return sum;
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
    if (slice[s].rows == MIC_LANES)
      for (int l = 0; l < MIC_LANES; l++) out[*order++] = lane[l];
    else if (slice[s].rows)
      for (int l = 0; l < slice[s].rows; l++) out[*order++] = lane[l];
    else out[*order++] = LanesSum(sum);
  }
  while (order < end) out[*order++] = 0;
  if (PetscIsNanScalar(LanesSum(all))) MICSlicesMend(tile, x, out, 1);
}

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
  *index += (size_t)count * (far ? sizeof(int32_t) : sizeof(uint16_t));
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

/* Adds one diagonal to the sums of some strips. Values under a clear mask bit can be read, but may be anything. */
MIC_INLINE void AddDiagonal(const MICDiagonal *d, const char *value, const PetscScalar x[], const uint32_t masks[],
                            int apart, Lanes sum[], int strips, bool constant, bool narrow)
{
  const Lanes splat = LanesSplat(d->constant);

  if ((masks[0] & masks[(strips - 1) * apart]) == UINT32_MAX) {
#pragma GCC unroll 8
    for (int v = 0; v < strips * VECTORS; v++)
      sum[v] =
          LanesFMA(constant ? splat : LanesValues(value, v * MIC_LANES, narrow), LanesLoad(x + v * MIC_LANES), sum[v]);
  } else if (masks[0] | masks[(strips - 1) * apart]) {
#pragma GCC unroll 8
    for (int v = 0; v < strips * VECTORS; v++)
      sum[v] = LanesFMAWhere((uint8_t)(masks[v / VECTORS * apart] >> v % VECTORS * MIC_LANES),
                             constant ? splat : LanesValues(value, v * MIC_LANES, narrow), x + v * MIC_LANES, sum[v]);
  }
}

/* The sums never leave the registers. A snapshot's data are mostly in cache, where prefetching only costs. */
MIC_INLINE void SumDiagonals(const MICTile *tile, const PetscScalar x[], int r, Lanes sum[], int strips, bool narrow)
{
  const MICDiagonal *first = tile->index;
  const int          count = tile->plan.count;
  const uint32_t    *masks = MICDiagonalMasks(tile) + r / MIC_STRIP * count;
  const size_t       bytes = (size_t)strips * MIC_STRIP * sizeof *x;

#pragma GCC unroll 8
  for (int v = 0; v < strips * VECTORS; v++) sum[v] = LanesSplat(0);
  for (const MICDiagonal *d = first; d < first + count; d++, masks++) {
    const PetscScalar *in = x + tile->row + r + d->offset;

    if (!narrow && (d == first || d[-1].offset + MIC_LANES < d->offset))
      for (size_t line = MIC_LINE; line <= bytes; line += MIC_LINE) Prefetch(in, bytes + line);
    if (d->sharing == MIC_CONSTANT) AddDiagonal(d, NULL, in, masks, count, sum, strips, true, narrow);
    else {
      const char *value = (const char *)d->value + (size_t)r * MICValueSize(narrow);

      __asm__("" : "+r"(value)); /* else the compiler keeps an offset for each vector, and spills them */
      for (size_t line = 0; !narrow && line < bytes; line += MIC_LINE) Prefetch(value, bytes + line);
      AddDiagonal(d, value, in, masks, count, sum, strips, false, narrow);
    }
  }
}

MIC_INLINE void MultiplyDiagonals(const MICTile *tile, const MICUpdate *u, PetscInt at, bool narrow)
{
  int r = 0;

  for (; r + STRIPS * MIC_STRIP <= tile->rows; r += STRIPS * MIC_STRIP) {
    Lanes sum[STRIPS * VECTORS];

    SumDiagonals(tile, u->x, r, sum, STRIPS, narrow);
#pragma GCC unroll 2
    for (int s = 0; s < STRIPS; s++) UpdateStrip(u, at + r + s * MIC_STRIP, sum + s * VECTORS);
  }
  for (; r < tile->rows; r += MIC_STRIP) {
    Lanes       sum[VECTORS];
    PetscScalar out[MIC_STRIP];

    SumDiagonals(tile, u->x, r, sum, 1, narrow);
    for (int v = 0; v < VECTORS; v++) LanesStore(out + v * MIC_LANES, sum[v]);
    UpdateRows(u, at + r, PetscMin(MIC_STRIP, tile->rows - r), out, 1);
  }
}

MIC_INLINE void MultiplyTile(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, PetscInt at, bool narrow)
{
  PetscScalar out[MIC_TILE_ROWS + MIC_LANES] __attribute__((aligned(MIC_LINE)));

  switch (tile->format) {
  case MAT_MICCSR_FORMAT_DIAGONALS:
    MultiplyDiagonals(tile, u, at, narrow);
    return;
  case MAT_MICCSR_FORMAT_SLICES:
    if (packed->gathers) MultiplySlices(packed, tile, u, at, out, narrow, true);
    else MultiplySlices(packed, tile, u, at, out, narrow, false);
    break;
  case MAT_MICCSR_FORMAT_BLOCKS:
    if (tile->plan.far) MultiplyBlocks(packed, tile, u, at, out, narrow, true);
    else MultiplyBlocks(packed, tile, u, at, out, narrow, false);
    break;
  default:
    MultiplyRows(packed, tile, u->x, out);
  }
  UpdateRows(u, at, tile->rows, out, 1);
}

void MIC_PER_ISA(MICMultiply)(const MICPacked *packed, const MICTile *tile, const MICUpdate *update, PetscInt at)
{
  const MICUpdate u = *update; /* a copy, which stores to y cannot change */

  if (tile->narrow) MultiplyTile(packed, tile, &u, at, true);
  else MultiplyTile(packed, tile, &u, at, false);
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
    const double begin = omp_get_wtime();
    Lanes        sum   = LanesSplat(sink);

    __asm__ volatile("" : : "r"(x), "r"(index) : "memory"); /* hides the arrays' contents from the optimiser */
    for (int s = 0; s < STEPS; s++) sum = LanesAdd(sum, Fetch(x, index + s * MIC_LANES, false, gathers));
    sink              = LanesSum(sum);
    const double time = omp_get_wtime() - begin;
    best              = PetscMin(best, time);
  }
  return best;
}
