/*
  OSKI's fused products: each tile is multiplied, and its transpose is applied while it is still in cache.

  Tiles add into the same entries of v, in an order that must not depend on the threads. So they are cut into runs by
  the pattern alone. Runs whose columns do not overlap get one colour and work side by side, one colour after another.
  Where few could, as in a tall matrix, each run sums into a vector of its own, and these are added in order.
*/
#include "kernels/packed/fused.h"
#include "kernels/packed/apply.h"
#include "kernels/simd/isa.h"

#define CHUNK        256 /* columns are zeroed together, when a tile first needs one */
#define MOST_RUNS    64
#define RUN_ENTRIES  50000 /* at least, to be worth a thread */
#define COPY_ENTRIES 24    /* for each column, so that a run's own vector costs little beside its tiles */

typedef struct {
  int      count, colors, color[MOST_RUNS];
  uint64_t after[MOST_RUNS]; /* a bit for each run of an earlier colour that overlaps it */
  bool     apart;            /* each has its own vector */
} Runs;

static const MICTile *FirstTile(const MICPacked *packed, int run, int runs)
{
  return packed->tile + (PetscInt64)packed->tiles * run / runs;
}

static Runs Color(const MICPacked *packed, int count)
{
  Runs     runs = {.count = count};
  PetscInt least[MOST_RUNS], most[MOST_RUNS];

  for (int r = 0; r < count; r++) {
    uint64_t taken = 0, overlaps = 0;

    least[r] = PETSC_MAX_INT;
    most[r]  = -1;
    for (const MICTile *tile = FirstTile(packed, r, count), *end = FirstTile(packed, r + 1, count); tile < end;
         tile++) {
      least[r] = PetscMin(least[r], tile->least / CHUNK);
      most[r]  = PetscMax(most[r], tile->most / CHUNK);
    }
    for (int q = 0; q < r; q++) {
      if (least[q] > most[r] || least[r] > most[q]) continue;
      overlaps |= (uint64_t)1 << q;
      taken |= (uint64_t)1 << runs.color[q];
    }
    runs.color[r] = __builtin_ctzll(~taken);
    runs.colors   = PetscMax(runs.colors, runs.color[r] + 1);
    for (; overlaps; overlaps &= overlaps - 1) {
      const int q = __builtin_ctzll(overlaps);

      if (runs.color[q] < runs.color[r]) runs.after[r] |= (uint64_t)1 << q;
      else runs.after[q] |= (uint64_t)1 << r;
    }
  }
  return runs;
}

/* Long runs keep x and v in cache, so shorter ones must let clearly more work side by side */
static Runs Plan(const MICPacked *packed)
{
  const PetscInt entries = packed->tiles ? packed->tile[packed->tiles - 1].end : 0;
  const int      most    = (int)PetscMin(MOST_RUNS, entries / RUN_ENTRIES);
  const int      copies  = (int)PetscMin(most, entries / COPY_ENTRIES / (packed->source.csr.cols + 1));
  Runs           best    = {.count = 1, .colors = 1};

  for (int count = 4; count <= most; count *= 2) {
    const Runs runs = Color(packed, count);

    if (2 * runs.count * best.colors >= 3 * best.count * runs.colors) best = runs;
  }
  return copies * best.colors > best.count ? (Runs){.count = copies, .colors = 1, .apart = true} : best;
}

/* One thread need not finish a colour. It takes the first run that waits for none, whose x and v are still in cache. */
static int NextRun(const Runs *runs, uint64_t *done)
{
  int r = 0;

  while (*done >> r & 1 || runs->after[r] & ~*done) r++;
  *done |= (uint64_t)1 << r;
  return r;
}

static void ApplyTile(const MICPacked *packed, const MICTile *tile, const MICPair *pair, PetscScalar v[])
{
  PetscScalar        own[MIC_TILE_ROWS] __attribute__((aligned(MIC_LINE)));
  const PetscScalar *w = pair->w ? pair->w : pair->u;

  if (pair->x) {
    const MICUpdate u = {
        .x = pair->x, .y = pair->scratch ? own : pair->u, .alpha = 1, .add = pair->adds ? pair->u : NULL};

    packed->kernels->multiply(packed, tile, &u, pair->scratch ? 0 : tile->row);
  }
  if (pair->x && pair->scratch) w = own;
  else if (packed->rowMap) {
    for (int r = 0; r < tile->rows; r++) own[r] = w[packed->rowMap[tile->row + r]];
    w = own;
  } else w += tile->row;
  if (PetscDefined(USE_COMPLEX) && !pair->w) {
    for (int r = 0; r < tile->rows; r++) own[r] = PetscConj(w[r]);
    w = own;
  }
  packed->kernels->scatter(packed, tile, w, v);
}

/* Zeroes those of chunks first to end - 1 that are not marked yet */
static void Zero(const MICPacked *packed, PetscInt first, PetscInt end, bool zeroed[], PetscScalar v[])
{
  for (PetscInt c = first; c < end; c++) {
    if (!zeroed[c]) memset(v + c * CHUNK, 0, (size_t)PetscMin(CHUNK, packed->source.csr.cols - c * CHUNK) * sizeof *v);
    zeroed[c] = true;
  }
}

static void ApplyRun(const MICPacked *packed, const MICTile *tile, const MICTile *end, const MICPair *pair,
                     bool zeroed[], PetscScalar v[])
{
  PetscInt low = 0, high = 0; /* the chunks between them are ready */

  for (; tile < end; tile++) {
    if (tile->least <= tile->most) {
      const PetscInt first = tile->least / CHUNK, past = tile->most / CHUNK + 1;

      if (low == high) low = high = first;
      Zero(packed, first, low, zeroed, v);
      Zero(packed, high, past, zeroed, v);
      low  = PetscMin(low, first);
      high = PetscMax(high, past);
    }
    ApplyTile(packed, tile, pair, v);
  }
}

typedef struct {
  MICPacked     *packed;
  const MICPair *pair;
  Runs           runs;
  int            copies, color; /* of v, where the first is v itself; of the runs whose turn it is */
  PetscInt       chunks;
  size_t         stride;
  bool          *zeroed; /* each chunk of each copy */
} Pass;

static void RunOne(const Pass *p, int r)
{
  const int copy = r % p->copies;

  ApplyRun(p->packed, FirstTile(p->packed, r, p->runs.count), FirstTile(p->packed, r + 1, p->runs.count), p->pair,
           p->zeroed + p->chunks * copy, copy ? p->packed->apart + p->stride * (copy - 1) : p->pair->v);
}

static bool RunColor(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Pass *p = context;

  for (PetscInt r = first; r < end; r++)
    if (p->runs.color[r] == p->color) RunOne(p, (int)r);
  return true;
}

static bool AddCopies(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Pass  *p = context;
  PetscScalar *v = p->pair->v;

  for (PetscInt c = first; c < end; c++)
    for (int copy = 1; copy < p->copies; copy++) {
      const PetscScalar *apart = p->packed->apart + p->stride * (copy - 1);
      const PetscInt stop = p->zeroed[p->chunks * copy + c] ? PetscMin(p->packed->source.csr.cols, (c + 1) * CHUNK) : 0;

      for (PetscInt j = c * CHUNK; j < stop; j++) v[j] += apart[j];
    }
  return true;
}

static bool ApplyTiles(MICPacked *packed, const MICPair *pair)
{
  const PetscInt cols = packed->source.csr.cols;
  Pass           p    = {.packed = packed, .pair = pair, .runs = Plan(packed)};
  uint64_t       done = 0;

  p.copies = p.runs.apart ? p.runs.count : 1;
  p.chunks = (cols + CHUNK - 1) / CHUNK;
  p.stride = MICRoundUp((size_t)cols, MIC_LANES);
  if (p.copies > 1 && !packed->apart)
    packed->apart = MICAllocate(p.stride * (size_t)(p.copies - 1), sizeof *packed->apart);
  if (p.copies == 1 || packed->apart) p.zeroed = MICAllocateZeros((size_t)p.chunks * p.copies + 1, sizeof *p.zeroed);
  if (!p.zeroed) return false;

  const int team = MICTeamSize(PetscMin(packed->schedule.threads, p.runs.count));
  if (team == 1)
    for (int turn = 0; turn < p.runs.count; turn++) RunOne(&p, NextRun(&p.runs, &done));
  else
    for (p.color = 0; p.color < p.runs.colors; p.color++) MICDeal(team, p.runs.count, 1, RunColor, &p);
  Zero(packed, 0, p.chunks, p.zeroed, pair->v);
  MICDeal(PetscMin(packed->schedule.threads, p.copies), p.chunks, MIC_EVEN_SHARES, AddCopies, &p);
  MICFree(p.zeroed);
  return true;
}

/* The tiles of a reordered copy work on its own four vectors */
static bool ApplyInOrder(MICPacked *packed, const MICPair *pair)
{
  const MICOrder *order   = packed->order;
  const int       threads = packed->schedule.threads;
  MICPair         inner   = *pair;

  inner.u = MICPackedWork(packed, 0);
  inner.v = MICPackedWork(packed, 1);
  if (pair->x) inner.x = MICOrderEnter(order, threads, pair->x, MICPackedWork(packed, 2));
  if (pair->w) inner.w = MICOrderEnter(order, threads, pair->w, MICPackedWork(packed, 3));
  if (pair->x ? pair->adds : !pair->w) MICOrderEnter(order, threads, pair->u, inner.u);
  if (!ApplyTiles(packed, &inner)) return false;
  if (pair->x && !pair->scratch) MICOrderLeave(order, threads, inner.u, pair->u);
  MICOrderLeave(order, threads, inner.v, pair->v);
  return true;
}

bool MICPackedApplyPair(MICPacked *packed, const MICPair *given)
{
  MICPair pair = *given;

  /* Where a tile does not finish its own entries of u, there are two passes */
  if (pair.x && (packed->pieces || packed->rowMap)) {
    MICPackedApply(packed, 1, &(MICUpdate){.x = pair.x, .y = pair.u, .alpha = 1, .add = pair.adds ? pair.u : NULL});
    pair.x = NULL;
  }
  return packed->order ? ApplyInOrder(packed, &pair) : ApplyTiles(packed, &pair);
}
