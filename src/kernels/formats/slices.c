/*
  The slices format, SELL-C-sigma with C = 8 and sigma a tile: rows are sorted by length and stored eight abreast.

  A row much longer than its neighbours is folded across the lanes of a slice of its own, which bounds the padding.
  Each row starts at its first column within reach of the tile's base and wraps round, so that the leading steps of a
  slice have 16-bit offsets even where the rest do not. Padding is a zero at a column of the same row: it can only
  turn a row's Inf into a NaN, which the kernels then have mended.
*/
#include "kernels/formats/slices.h"
#include "kernels/base/hash.h"

#define CYCLES_PER_STEP  9.0
#define CYCLES_PER_SLICE 22.0

typedef struct {
  int      rows, slices;                               /* rows with entries come first in order */
  int      length[MIC_TILE_ROWS], near[MIC_TILE_ROWS]; /* entries of a row, and those within reach */
  uint8_t  order[MIC_TILE_ROWS];
  MICSlice slice[MIC_TILE_ROWS];
} Arrangement;

/* A row's entries in their stored order: from first, round to the row's start after wrap of them, and past skip */
typedef struct {
  int first, wrap, skip, size;
  int length, near; /* those that are stored, and how many of them lead within reach */
} Route;

/* Most tiles are plain: all their rows are stored as they come */
static inline bool IsPlain(const MICTileRows *in, const MICPlan *plan)
{
  return !plan->far && !in->hollow;
}

MIC_INLINE Route RouteOf(const MICTileRows *in, const MICPlan *plan, int r, bool plain)
{
  const PetscInt *col    = in->col + in->start[r];
  const int       size   = in->start[r + 1] - in->start[r];
  int             before = 0, reached = size, diagonal = 0;

  if (plain) return (Route){in->start[r], size, size, size, size, size};
  for (int k = 0; k < size; k++) diagonal += col[k] < in->row + r;
  if (plan->far && size && (col[0] < plan->base || col[size - 1] - plan->base >= MIC_REACH))
    for (int k = 0; k < size; k++) {
      before += col[k] < plan->base;
      reached -= col[k] - plan->base >= MIC_REACH;
    }
  const bool skips = in->hollow && diagonal < size && col[diagonal] == in->row + r;
  const int  skip  = !skips ? size : diagonal - before + (diagonal < before ? size : 0);

  return (Route){
      in->start[r] + before, size - before, skip, size, size - skips, reached - before - (skip < reached - before)};
}

/* The entry that is stored at a step. No branch here could be predicted. */
MIC_INLINE int EntryAt(Route route, int step, bool plain)
{
  const int ahead = step + (step >= route.skip);

  return route.first + (plain ? step : ahead - (route.size & -(ahead >= route.wrap)));
}

/* A stable counting sort by descending key. Its parts count apart, or each equal key would wait for the last. */
static void SortPass(const uint8_t key[], int most, const uint8_t from[], uint8_t to[])
{
  enum { PARTS = 4, EACH = MIC_TILE_ROWS / PARTS };
  int next[UINT8_MAX + 1][PARTS], position = 0;

  memset(next, 0, (size_t)(most + 1) * sizeof *next);
  for (int i = 0; i < EACH; i++)
    for (int part = 0; part < PARTS; part++) next[key[from[part * EACH + i]]][part]++;
  for (int k = most; k >= 0; k--)
    for (int part = 0; part < PARTS; part++) {
      const int count = next[k][part];

      next[k][part] = position;
      position += count;
    }
  for (int i = 0; i < EACH; i++)
    for (int part = 0; part < PARTS; part++) to[next[key[from[part * EACH + i]]][part]++] = from[part * EACH + i];
}

/* The rows that a short tile lacks count as empty, and so stay last */
static void SortBy(const int value[], int rows, uint8_t order[])
{
  uint8_t key[MIC_TILE_ROWS] = {0}, from[MIC_TILE_ROWS], least = UINT8_MAX, most = 0;

  for (int r = 0; r < rows; r++) {
    key[r] = (uint8_t)PetscMin(value[r], UINT8_MAX);
    least  = PetscMin(least, key[r]);
    most   = PetscMax(most, key[r]);
  }
  if (least < most) SortPass(key, most, memcpy(from, order, sizeof from), order);
}

static void Arrange(const MICTileRows *in, const MICPlan *plan, Arrangement *a)
{
  const bool plain = IsPlain(in, plan);

  a->rows = a->slices = 0;
  for (int r = 0; r < in->rows; r++) {
    const Route route = RouteOf(in, plan, r, plain);

    a->length[r] = route.length;
    a->near[r]   = route.near;
    a->rows += route.length > 0;
  }
  for (int r = 0; r < MIC_TILE_ROWS; r++) a->order[r] = (uint8_t)r;
  if (plan->far) SortBy(a->near, in->rows, a->order);
  SortBy(a->length, in->rows, a->order);
  for (int i = 0; i < a->rows;) {
    const int rows = PetscMin(MIC_LANES, a->rows - i), length = a->length[a->order[i]];
    int       steps = 0, near = MIC_LONG_ROW, entries = 0;

    for (int l = 0; l < rows; l++) {
      const int r = a->order[i + l];

      entries += a->length[r];
      steps = PetscMax(steps, a->length[r]);
      if (a->near[r] < a->length[r]) near = PetscMin(near, a->near[r]);
    }
    /* Folding wastes half a step and a reduction, worth about three steps of padding */
    if (length >= UINT8_MAX || MIC_LANES * steps - entries > 3 * MIC_LANES) {
      steps                 = (length + MIC_LANES - 1) / MIC_LANES;
      near                  = a->near[a->order[i]] < length ? a->near[a->order[i]] / MIC_LANES : steps;
      a->slice[a->slices++] = (MICSlice){(uint16_t)near, (uint16_t)(steps - near), 0};
      i++;
    } else {
      near                  = PetscMin(near, steps);
      a->slice[a->slices++] = (MICSlice){(uint16_t)near, (uint16_t)(steps - near), (uint16_t)rows};
      i += rows;
    }
  }
}

/* The base that reaches most columns: all if it can, or else those around the median of a sample */
static void ChooseBase(const MICTileRows *in, MICPlan *plan)
{
  enum { SAMPLES = 15 };
  const int      entries = in->start[in->rows];
  const PetscInt least = in->least, most = in->most;
  PetscInt       sample[SAMPLES];

  plan->far  = most - least >= MIC_REACH;
  plan->base = (int32_t)least;
  if (!plan->far) return;
  for (int s = 0; s < SAMPLES; s++) {
    const PetscInt column = in->col[MICMix((uint64_t)s + 1) % (uint64_t)entries];
    int            at     = s;

    for (; at > 0 && sample[at - 1] > column; at--) sample[at] = sample[at - 1];
    sample[at] = column;
  }
  plan->base = (int32_t)PetscMin(PetscMax(least, sample[SAMPLES / 2] - MIC_REACH / 2), most - MIC_REACH);
}

static bool Plan(const MICTileRows *in, MICBudget budget, MICPlan *plan, MICDraft *draft)
{
  Arrangement a;
  size_t      near = 0, far = 0;

  if (in->start[in->rows] * (CYCLES_PER_STEP / MIC_LANES + MIC_CYCLES_PER_BYTE * sizeof(uint16_t)) > budget.cost)
    return false;
  if (in->start[in->rows]) ChooseBase(in, plan);
  Arrange(in, plan, &a);
  for (int s = 0; s < a.slices; s++) {
    near += a.slice[s].near;
    far += a.slice[s].far;
  }
  plan->count  = a.slices;
  plan->values = MIC_LANES * (near + far);
  plan->indexBytes =
      MICSliceHeaderBytes(a.slices, in->rows) + MIC_LANES * (near * sizeof(uint16_t) + far * sizeof(int32_t));
  plan->cycles = CYCLES_PER_STEP * (double)(near + far) + CYCLES_PER_SLICE * a.slices;
  MICDraftAppend(draft, a.slice, (size_t)a.slices * sizeof *a.slice);
  MICDraftAppend(draft, a.order, (size_t)in->rows);
  return true;
}

static size_t IndexBytes(MICSlice slice)
{
  return MIC_LANES * (slice.near * sizeof(uint16_t) + slice.far * sizeof(int32_t));
}

/* Stores a row's columns in every stride-th slot of a slice, from slot on, and pads with its first */
MIC_INLINE void IndexRow(const MICTileRows *in, const MICPlan *plan, int r, MICSlice slice, int slot, int stride,
                         char *index, bool plain)
{
  const Route     route = RouteOf(in, plan, r, plain);
  const int       near = MIC_LANES * slice.near, slots = near + MIC_LANES * slice.far;
  const PetscInt *col = in->col, base = plan->base;
  uint16_t       *offset = (uint16_t *)index;
  int32_t        *column = (int32_t *)(offset + near);
  int             step   = 0;

  for (; slot < near; slot += stride, step++)
    offset[slot] = (uint16_t)(col[EntryAt(route, step < route.length ? step : 0, plain)] - base);
  for (; !plain && slot < slots; slot += stride, step++)
    column[slot - near] = (int32_t)col[EntryAt(route, step < route.length ? step : 0, plain)];
}

MIC_INLINE void IndexSlices(const MICTileRows *in, const MICTile *tile, bool plain)
{
  const MICSlice *slice = tile->index;
  const uint8_t  *order = MICSliceOrder(tile);
  char           *index = (char *)tile->index + MICSliceHeaderBytes(tile->plan.count, tile->rows);

  for (int s = 0; s < tile->plan.count; s++) {
    if (!slice[s].rows) IndexRow(in, &tile->plan, *order, slice[s], 0, 1, index, plain);
    else /* Idle lanes repeat the first row */
      for (int l = 0; l < MIC_LANES; l++)
        IndexRow(in, &tile->plan, order[l < slice[s].rows ? l : 0], slice[s], l, MIC_LANES, index, plain);
    order += PetscMax(slice[s].rows, 1);
    index += IndexBytes(slice[s]);
  }
}

static void Index(const MICTileRows *in, MICTile *tile)
{
  if (IsPlain(in, &tile->plan)) IndexSlices(in, tile, true);
  else IndexSlices(in, tile, false);
}

MIC_INLINE void FillSlices(const MICTileRows *in, const MICTile *tile, bool narrow, bool plain)
{
  const MICSlice    *slice = tile->index;
  const uint8_t     *order = MICSliceOrder(tile);
  const PetscScalar *val   = in->val;
  char              *value = tile->value;

  memset(value, 0, tile->plan.values * MICValueSize(narrow));
  for (int s = 0; s < tile->plan.count; s++) {
    const ptrdiff_t stride = slice[s].rows ? MIC_LANES : 1, rows = PetscMax(slice[s].rows, 1);

    for (ptrdiff_t l = 0; l < rows; l++) {
      const Route route = RouteOf(in, &tile->plan, *order++, plain);

#pragma GCC unroll 2
      for (int step = 0; step < route.length; step++)
        MICValueSet(value, l + stride * step, narrow, val[EntryAt(route, step, plain)]);
    }
    value += (size_t)MIC_LANES * (slice[s].near + slice[s].far) * MICValueSize(narrow);
  }
}

static bool Fill(const MICTileRows *in, MICTile *tile)
{
  const bool plain = IsPlain(in, &tile->plan);

  if (tile->narrow && plain) FillSlices(in, tile, true, true);
  else if (tile->narrow) FillSlices(in, tile, true, false);
  else if (plain) FillSlices(in, tile, false, true);
  else FillSlices(in, tile, false, false);
  return true;
}

static void Visit(const MICTile *tile, MICVisitor *visit, void *context)
{
  const MICSlice *slice = tile->index;
  const uint8_t  *order = MICSliceOrder(tile);
  const char     *index = (const char *)tile->index + MICSliceHeaderBytes(tile->plan.count, tile->rows);
  ptrdiff_t       k     = 0;

  for (int s = 0; s < tile->plan.count; s++) {
    const int near = MIC_LANES * slice[s].near;

    for (int slot = 0; slot < near + MIC_LANES * slice[s].far; slot++, k++) {
      const int     lane   = slice[s].rows ? slot % MIC_LANES : 0;
      const int32_t column = slot < near ? tile->plan.base + MICIndexGet(index, slot, false)
                                         : MICIndexGet((const uint16_t *)index + near, slot - near, true);

      if (lane < PetscMax(slice[s].rows, 1))
        visit(context, tile->row + order[lane], column, MICValueGet(tile->value, k, tile->narrow));
    }
    order += PetscMax(slice[s].rows, 1);
    index += IndexBytes(slice[s]);
  }
}

typedef struct {
  const MICTile     *tile;
  const PetscScalar *x;
  PetscScalar        sum[MIC_TILE_ROWS];
  PetscInt           first[MIC_TILE_ROWS]; /* 1 + the column that pads each row, once it has been met */
} Mending;

static void AddUnlessPadding(void *context, PetscInt row, PetscInt col, PetscScalar value)
{
  Mending       *m = context;
  const PetscInt r = row - m->tile->row;

  if (m->first[r] != col + 1) m->sum[r] += value * m->x[col];
  if (!m->first[r]) m->first[r] = col + 1;
}

void MICSlicesMend(const MICTile *tile, const PetscScalar x[], PetscScalar out[], int stride)
{
  Mending m = {.tile = tile, .x = x};

  Visit(tile, AddUnlessPadding, &m);
  for (int r = 0; r < tile->rows; r++)
    if (PetscIsNanScalar(out[r * stride])) out[r * stride] = m.sum[r];
}

const MICFormat MICFormatSlices = {Plan, Index, Fill, Visit};
