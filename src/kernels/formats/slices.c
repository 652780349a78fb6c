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

/* The entries of row r in their stored order: [first, end), then [begin, first), without skip */
typedef struct {
  int begin, first, end, skip;
} Route;

static inline int Find(const MICTileRows *in, int r, PetscInt column)
{
  int k = in->start[r];

  for (int j = in->start[r]; j < in->start[r + 1]; j++) k += in->col[j] < column;
  return k;
}

static inline Route RouteOf(const MICTileRows *in, const MICPlan *plan, int r)
{
  Route route = {in->start[r], plan->far ? Find(in, r, plan->base) : in->start[r], in->start[r + 1], -1};

  if (in->hollow) {
    const int k = Find(in, r, in->row + r);

    if (k < route.end && in->col[k] == in->row + r) route.skip = k;
  }
  return route;
}

/* A stable counting sort by descending key, which must fit a byte */
static void SortPass(int n, const uint8_t key[], const uint8_t from[], uint8_t to[])
{
  int next[UINT8_MAX + 1] = {0}, most = 0, position = 0;

  for (int i = 0; i < n; i++) {
    next[key[i]]++;
    most = PetscMax(most, key[i]);
  }
  for (int k = most; k >= 0; k--) {
    const int count = next[k];

    next[k] = position;
    position += count;
  }
  for (int i = 0; i < n; i++) to[next[key[from[i]]]++] = from[i];
}

static void SortRows(int n, bool far, Arrangement *a)
{
  uint8_t key[MIC_TILE_ROWS] = {0}, natural[MIC_TILE_ROWS] = {0}, byReach[MIC_TILE_ROWS];

  for (int r = 0; r < n; r++) {
    natural[r] = (uint8_t)r;
    key[r]     = (uint8_t)PetscMin(a->near[r], UINT8_MAX);
  }
  if (far) SortPass(n, key, natural, byReach);
  for (int r = 0; r < n; r++) key[r] = (uint8_t)PetscMin(a->length[r], UINT8_MAX);
  SortPass(n, key, far ? byReach : natural, a->order);
}

static void Arrange(const MICTileRows *in, const MICPlan *plan, Arrangement *a)
{
  a->rows = a->slices = 0;
  for (int r = 0; r < in->rows; r++) {
    const Route route = RouteOf(in, plan, r);
    const int   reach = plan->far ? Find(in, r, (PetscInt)plan->base + MIC_REACH) : route.end;

    a->length[r] = route.end - route.begin - (route.skip >= 0);
    a->near[r]   = reach - route.first - (route.skip >= route.first && route.skip < reach);
    a->rows += a->length[r] > 0;
  }
  SortRows(in->rows, plan->far, a);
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

static bool Plan(const MICTileRows *in, MICPlan *plan)
{
  Arrangement a;
  size_t      near = 0, far = 0;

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
  return true;
}

static inline int NextEntry(const Route *route, int k)
{
  do k = k + 1 == route->end ? route->begin : k + 1;
  while (k == route->skip);
  return k;
}

/* Stores a row's columns in every stride-th slot of a slice, from slot on, and pads with its first */
static void IndexRow(const MICTileRows *in, const MICPlan *plan, int r, MICSlice slice, int slot, int stride,
                     char *index)
{
  const Route route = RouteOf(in, plan, r);
  const int   near = MIC_LANES * slice.near, slots = near + MIC_LANES * slice.far;
  const int   first  = NextEntry(&route, route.first - 1);
  uint16_t   *offset = (uint16_t *)index;
  int32_t    *column = (int32_t *)(offset + near);

  for (int left = route.end - route.begin - (route.skip >= 0), k = first; slot < slots; slot += stride) {
    if (slot < near) offset[slot] = (uint16_t)(in->col[k] - plan->base);
    else column[slot - near] = (int32_t)in->col[k];
    k = --left > 0 ? NextEntry(&route, k) : first;
  }
}

static size_t IndexBytes(MICSlice slice)
{
  return MIC_LANES * (slice.near * sizeof(uint16_t) + slice.far * sizeof(int32_t));
}

static void Index(const MICTileRows *in, MICTile *tile)
{
  char          *index = (char *)tile->index + MICSliceHeaderBytes(tile->plan.count, tile->rows);
  Arrangement    a;
  const uint8_t *order = a.order;

  Arrange(in, &tile->plan, &a);
  memcpy(tile->index, a.slice, (size_t)a.slices * sizeof *a.slice);
  memcpy(MICSliceOrder(tile), a.order, (size_t)in->rows);
  for (int s = 0; s < a.slices; s++) {
    const MICSlice slice = a.slice[s];

    if (!slice.rows) IndexRow(in, &tile->plan, *order, slice, 0, 1, index);
    else /* Idle lanes repeat the first row */
      for (int l = 0; l < MIC_LANES; l++)
        IndexRow(in, &tile->plan, order[l < slice.rows ? l : 0], slice, l, MIC_LANES, index);
    order += PetscMax(slice.rows, 1);
    index += IndexBytes(slice);
  }
}

static inline void FillSlices(const MICTileRows *in, const MICTile *tile, bool narrow)
{
  const MICSlice *slice = tile->index;
  const uint8_t  *order = MICSliceOrder(tile);
  char           *value = tile->value;

  for (int s = 0; s < tile->plan.count; s++) {
    const size_t bytes  = (size_t)MIC_LANES * (slice[s].near + slice[s].far) * MICValueSize(narrow);
    const int    stride = slice[s].rows ? MIC_LANES : 1;

    memset(value, 0, bytes);
    for (int l = 0; l < PetscMax(slice[s].rows, 1); l++) {
      const Route route = RouteOf(in, &tile->plan, *order++);
      int         step  = 0;

      for (int k = route.first; k < route.end; k++)
        if (k != route.skip) MICValueSet(value, l + stride * step++, narrow, in->val[k]);
      for (int k = route.begin; k < route.first; k++)
        if (k != route.skip) MICValueSet(value, l + stride * step++, narrow, in->val[k]);
    }
    value += bytes;
  }
}

static bool Fill(const MICTileRows *in, MICTile *tile)
{
  if (tile->narrow) FillSlices(in, tile, true);
  else FillSlices(in, tile, false);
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
