/* Analysis of a pattern: cuts a block into tiles, picks their formats and shares them among threads */
#include "tile.h"

/* The cost model adds a tile's cycles in cache to its bytes at this price, which lies between L3's and memory's */
#define CYCLES_PER_BYTE 0.2

/* The rows format; other formats' prices are in their files */
#define CYCLES_PER_ROW         14.0
#define CYCLES_PER_ENTRY       1.8
#define CYCLES_PER_DENSE_ENTRY 0.2

const MICFormat *const MICFormats[] = {
    [MAT_MICCSR_FORMAT_SLICES]    = &MICSlices,
    [MAT_MICCSR_FORMAT_DIAGONALS] = &MICDiagonals,
    [MAT_MICCSR_FORMAT_BLOCKS]    = &MICBlocks,
};

void MICTileGetRows(const MICBlock *block, const MICTile *tile, MICTileRows *in)
{
  const MICCSR *csr = &block->source.csr;

  in->row    = tile->row;
  in->rows   = tile->rows;
  in->least  = tile->least;
  in->most   = tile->most;
  in->col    = csr->col + tile->begin;
  in->val    = csr->val + tile->begin;
  in->hollow = block->source.hollow;
  for (int r = 0; r < tile->rows; r++) in->start[r] = (int)(csr->start[tile->row + r] - tile->begin);
  in->start[0]          = 0; /* also for a piece of a long row */
  in->start[tile->rows] = (int)(tile->end - tile->begin);
}

/* Four independent chains keep the multiplier busy, so that hashing runs at the speed of memory */
static uint64_t HashBytes(const void *data, size_t bytes, uint64_t seed)
{
  uint64_t chain[4] = {seed, seed + 1, seed + 2, seed + 3}, word[4];

  for (size_t at = 0; at < bytes; at += sizeof word) {
    if (at + sizeof word <= bytes) memcpy(word, (const char *)data + at, sizeof word);
    else memcpy(memset(word, 0, sizeof word), (const char *)data + at, bytes - at);
    for (int c = 0; c < 4; c++) {
      const uint64_t product = (chain[c] ^ word[c]) * 0x9e3779b97f4a7c15u;

      chain[c] = product ^ (product >> 29);
    }
  }
  return MICMix(MICMix(MICMix(MICMix(chain[0]) + chain[1]) + chain[2]) + chain[3]);
}

static uint64_t HashPattern(const MICTileRows *in)
{
  const uint64_t lengths = HashBytes(in->start, (size_t)(in->rows + 1) * sizeof *in->start, 0);

  return HashBytes(in->col, (size_t)in->start[in->rows] * sizeof *in->col, lengths);
}

/* An off-diagonal block has few rows with entries; list them, so that a product does not pass over the rest */
static bool Compress(MICBlock *block)
{
  MICCSR  *csr  = &block->source.csr;
  PetscInt used = 0;

  for (PetscInt i = 0; i < csr->rows; i++) used += csr->start[i + 1] > csr->start[i];
  if (used >= csr->rows / 4 + (csr->rows > 0) || block->source.hollow) return true;
  block->rowMap = MICAllocate((size_t)used, sizeof *block->rowMap);
  block->start  = MICAllocate((size_t)used + 1, sizeof *block->start);
  if (!block->rowMap || !block->start) return false;
  used = 0;
  for (PetscInt i = 0; i < csr->rows; i++)
    if (csr->start[i + 1] > csr->start[i]) {
      block->rowMap[used]  = i;
      block->start[used++] = csr->start[i];
    }
  block->start[used] = csr->start[csr->rows];
  csr->rows          = used;
  csr->start         = block->start;
  return true;
}

/* Counts the tiles and pieces, and lists them if there is a table. The bounds depend on the pattern alone. */
static void Cut(MICBlock *block)
{
  const PetscInt *start = block->source.csr.start, rows = block->source.csr.rows;

  block->tiles = block->pieces = 0;
  for (PetscInt i = 0, n; i < rows; i += n) {
    const bool isLong = start[i + 1] - start[i] > MIC_LONG_ROW;

    for (n = 1; !isLong && n < MIC_TILE_ROWS && i + n < rows && start[i + n + 1] - start[i + n] <= MIC_LONG_ROW; n++)
      if (n % MIC_LANES == 0 && start[i + n] - start[i] >= MIC_TILE_ENTRIES) break;
    for (PetscInt k = start[i], end = k - 1; end < start[i + n]; k = end) {
      end = isLong ? k + PetscMin(MIC_LONG_ROW, start[i + 1] - k) : start[i + n];
      if (block->tile)
        block->tile[block->tiles] =
            (MICTile){.row = i, .rows = (int)n, .begin = k, .end = end, .piece = isLong ? block->pieces : -1};
      block->tiles++;
      block->pieces += isLong;
    }
  }
}

static void FindSpan(MICTileRows *in, MICTile *tile)
{
  PetscInt least = PETSC_MAX_INT, most = -1;

  for (int r = 0; r < in->rows; r++) {
    if (in->start[r] == in->start[r + 1]) continue;
    least = PetscMin(least, in->col[in->start[r]]);
    most  = PetscMax(most, in->col[in->start[r + 1] - 1]);
  }
  in->least = tile->least = least;
  in->most = tile->most = most;
}

/* What the rows format reads, in place */
static void PlanRows(const MICTileRows *in, MICPlan *plan)
{
  int dense = 0;

  for (int r = 0; r < in->rows; r++) {
    const int length = in->start[r + 1] - in->start[r];

    if (length >= 2 * MIC_LANES && in->col[in->start[r + 1] - 1] - in->col[in->start[r]] < length) dense += length;
  }
  plan->values     = (size_t)in->start[in->rows];
  plan->indexBytes = (plan->values - (size_t)dense + (size_t)in->rows) * sizeof(PetscInt);
  plan->cycles =
      CYCLES_PER_ROW * in->rows + CYCLES_PER_ENTRY * (in->start[in->rows] - dense) + CYCLES_PER_DENSE_ENTRY * dense;
}

static double Bytes(const MICPlan *plan, bool narrow)
{
  return (double)(plan->indexBytes + plan->values * MICValueSize(narrow));
}

static double Cost(const MICPlan *plan, bool narrow)
{
  return plan->cycles + CYCLES_PER_BYTE * Bytes(plan, narrow);
}

/* The cheapest format, or the requested one, among those that can hold the tile in no more bytes than its CSR.
   The choice ignores the values, so new values never change it, nor the order of a row's sum. */
static void Choose(const MICBlock *block, MICTile *tile)
{
  static const MatMICCSRFormat candidates[] = {MAT_MICCSR_FORMAT_DIAGONALS, MAT_MICCSR_FORMAT_SLICES,
                                               MAT_MICCSR_FORMAT_BLOCKS};
  const MICSource             *s            = &block->source;
  const double                 entries      = (double)(tile->end - tile->begin);
  const double limit = entries * (sizeof(PetscInt) + sizeof(PetscScalar)) + (double)tile->rows * sizeof(PetscInt) -
                       (double)sizeof *tile - MIC_LINE;
  MICTileRows in;
  double      best = HUGE_VAL;

  MICTileGetRows(block, tile, &in);
  tile->hash = HashPattern(&in);
  FindSpan(&in, tile);
  if (!s->snapshot) {
    tile->format = MAT_MICCSR_FORMAT_ROWS;
    PlanRows(&in, &tile->plan);
    best = Cost(&tile->plan, false);
    if (s->format == MAT_MICCSR_FORMAT_ROWS) return;
  }
  for (size_t c = 0; c < sizeof candidates / sizeof *candidates; c++) {
    const MatMICCSRFormat format = candidates[c];
    MICPlan               plan   = {0};

    /* Spares the planning of a format that cannot win: slices take a cycle and an offset for each entry */
    if (format != s->format && tile->format == MAT_MICCSR_FORMAT_DIAGONALS &&
        best < entries * (1 + CYCLES_PER_BYTE * (double)(MICValueSize(s->single) + sizeof(uint16_t))))
      continue;
    if (!MICFormats[format]->plan(&in, &plan)) continue;
    if (Bytes(&plan, s->single) > limit && !(s->snapshot && format == MAT_MICCSR_FORMAT_SLICES)) continue;
    if (format != s->format && Cost(&plan, s->single) >= best) continue;
    best         = Cost(&plan, s->single);
    tile->format = format;
    tile->plan   = plan;
    if (format == s->format) return;
  }
}

static double TileCost(const MICBlock *block, const MICTile *tile)
{
  return Cost(&tile->plan, block->source.single) + CYCLES_PER_BYTE * 3 * sizeof(PetscScalar) * tile->rows;
}

static bool Share(MICBlock *block)
{
  double total = 0, done = 0;

  for (int t = 0; t < block->tiles; t++) total += TileCost(block, &block->tile[t]);
  block->threads = MICThreadsFor(PetscMin(block->source.threads, block->tiles), total);
  block->share   = MICAllocate((size_t)block->threads + 1, sizeof *block->share);
  if (!block->share) return false;
  for (int thread = 0, t = 0; thread < block->threads; thread++) {
    while (t < block->tiles && done + TileCost(block, &block->tile[t]) / 2 < total * thread / block->threads)
      done += TileCost(block, &block->tile[t++]);
    block->share[thread] = t;
  }
  block->share[block->threads] = block->tiles;
  return true;
}

static bool StoreIndices(MICBlock *block)
{
  for (int pass = 0; pass < 2; pass++) {
    block->indexBytes = 0;
    for (MICTile *tile = block->tile; tile < block->tile + block->tiles; tile++) {
      if (tile->format == MAT_MICCSR_FORMAT_ROWS) continue;
      if (pass) tile->index = block->index + block->indexBytes;
      block->indexBytes += MICRoundUp(tile->plan.indexBytes, 2 * sizeof(PetscScalar));
    }
    if (!pass) block->index = MICAllocate(block->indexBytes, 1);
    if (!block->index) return false;
  }
#pragma omp parallel for schedule(static, 1) num_threads(block->threads)
  for (int thread = 0; thread < block->threads; thread++)
    for (MICTile *tile = block->tile + block->share[thread]; tile < block->tile + block->share[thread + 1]; tile++) {
      MICTileRows in;

      if (tile->format == MAT_MICCSR_FORMAT_ROWS) continue;
      MICTileGetRows(block, tile, &in);
      MICFormats[tile->format]->index(&in, tile);
      tile->narrow = block->source.single || (tile->format != MAT_MICCSR_FORMAT_DIAGONALS && MICTileRowsFitSingle(&in));
      if (tile->format == MAT_MICCSR_FORMAT_DIAGONALS) MICDiagonalsGuessSharing(block, &in, tile);
    }
  return true;
}

static bool Analyse(MICBlock *block)
{
  const MICCSR *csr = &block->source.csr;

  if (PetscMax(csr->rows, csr->cols) >= INT32_MAX - MIC_REACH) { /* packed columns have 32 bits */
    if (block->source.snapshot) return false;
    block->source.format = MAT_MICCSR_FORMAT_ROWS;
  }
  if (!Compress(block)) return false;
  Cut(block);
  block->tile    = calloc((size_t)block->tiles + 1, sizeof *block->tile);
  block->partial = MICAllocate((size_t)block->pieces * MIC_COLUMNS, sizeof *block->partial);
  if (!block->tile || !block->partial) return false;
  Cut(block);
#pragma omp parallel for schedule(dynamic, 8)                                                                          \
    num_threads(MICThreadsFor(block->source.threads, (double)csr->start[csr->rows]))
  for (int t = 0; t < block->tiles; t++) Choose(block, &block->tile[t]);
  return Share(block) && StoreIndices(block);
}

MICBlock *MICBlockCreate(const MICSource *source)
{
  MICBlock *block = calloc(1, sizeof *block);

  if (!block) return NULL;
  block->source  = *source;
  block->rows    = source->csr.rows;
  block->kernels = MICKernelsGet(source->isa, &block->gathers);
  if (Analyse(block) && MICBlockFill(block)) return block;
  MICBlockDestroy(block);
  return NULL;
}

static bool SamePattern(const MICBlock *block, const MICCSR *csr)
{
  bool same = true;

  for (PetscInt r = 0; block->rowMap && r < block->source.csr.rows; r++)
    same = same && csr->start[block->rowMap[r]] == block->start[r] &&
           csr->start[block->rowMap[r] + 1] == block->start[r + 1];
  if (!same || csr->start[csr->rows] != (block->tiles ? block->tile[block->tiles - 1].end : 0)) return false;
#pragma omp parallel for reduction(&& : same) num_threads(block->threads)
  for (int t = 0; t < block->tiles; t++) {
    const MICTile *tile  = &block->tile[t];
    const bool     first = !t || tile[-1].row != tile->row;
    MICTileRows    in;

    MICTileGetRows(block, tile, &in);
    same = same && (!first || block->source.csr.start[tile->row] == tile->begin) && HashPattern(&in) == tile->hash;
  }
  return same;
}

bool MICBlockRefresh(MICBlock *block, const MICSource *source)
{
  const MICSource old = block->source;

  if (source->csr.rows != block->rows || source->csr.cols != old.csr.cols || source->hollow != old.hollow ||
      source->single != old.single || source->snapshot != old.snapshot || source->format != old.format ||
      source->isa != old.isa || source->threads != old.threads)
    return false;
  block->source          = *source;
  block->source.csr.rows = old.csr.rows;
  if (block->rowMap) block->source.csr.start = block->start;
  return SamePattern(block, &source->csr) && MICBlockFill(block);
}

void MICBlockDestroy(MICBlock *block)
{
  if (!block) return;
  free(block->rowMap);
  free(block->start);
  free(block->tile);
  free(block->share);
  free(block->partial);
  free(block->panel);
  free(block->index);
  free(block->value);
  free(block);
}

void MICBlockAddInfo(const MICBlock *block, MatMICCSRInfo *info)
{
  double total = 0, busiest = 0;

  if (!block) return;
  const double packed = (double)(block->indexBytes + block->valueBytes + (size_t)block->tiles * sizeof(MICTile));
  const double used   = (double)block->source.csr.rows;

  info->isa     = block->source.isa;
  info->threads = PetscMax(info->threads, block->threads);
  info->memory += packed + (double)(block->panelRows * MIC_LANES * sizeof *block->panel) +
                  (block->rowMap ? 2 * used * sizeof(PetscInt) : 0);
  /* y is read for ownership before it is written */
  info->traffic += packed + (2 * used + (double)block->source.csr.cols) * sizeof(PetscScalar);
  for (int thread = 0; thread < block->threads; thread++) {
    double cost = 0;

    for (const MICTile *tile = block->tile + block->share[thread]; tile < block->tile + block->share[thread + 1];
         tile++) {
      cost += TileCost(block, tile);
      info->tiles[tile->format]++;
      info->cycles += tile->plan.cycles;
      if (tile->format == MAT_MICCSR_FORMAT_ROWS) info->traffic += Bytes(&tile->plan, false);
    }
    total += cost;
    busiest = PetscMax(busiest, cost);
  }
  info->imbalance = PetscMax(info->imbalance, total > 0 ? busiest * block->threads / total : 1);
}

typedef struct {
  const PetscInt *rowMap;
  MICVisitor     *visit;
  void           *context;
} Nonzeros;

static void VisitNonzero(void *context, PetscInt row, PetscInt col, PetscScalar value)
{
  const Nonzeros *n = context;

  if (value != 0) n->visit(n->context, n->rowMap ? n->rowMap[row] : row, col, value);
}

/* Visits each nonzero entry once, in no particular order */
void MICBlockVisit(const MICBlock *block, MICVisitor *visit, void *context)
{
  Nonzeros nonzeros = {block->rowMap, visit, context};

  for (int t = 0; t < block->tiles; t++)
    MICFormats[block->tile[t].format]->visit(&block->tile[t], VisitNonzero, &nonzeros);
}
