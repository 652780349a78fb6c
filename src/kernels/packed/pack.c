/* Analysis of a pattern: cuts a matrix into tiles, picks their formats and shares them among threads */
#include "kernels/packed/pack.h"
#include "kernels/base/hash.h"
#include "kernels/formats/diagonals.h"
#include "kernels/formats/plan.h"
#include "kernels/packed/fill.h"
#include "kernels/simd/isa.h"

static uint64_t HashPattern(const MICTileRows *in)
{
  const uint64_t lengths = MICHashBytes(in->start, (size_t)(in->rows + 1) * sizeof *in->start, 0);

  return MICHashBytes(in->col, (size_t)in->start[in->rows] * sizeof *in->col, lengths);
}

/* An off-diagonal block has few rows with entries; list them, so that a product does not pass over the rest */
static bool Compress(MICPacked *packed)
{
  MICSparse *csr  = &packed->source.csr;
  PetscInt   used = 0;

  for (PetscInt i = 0; i < csr->rows; i++) used += csr->start[i + 1] > csr->start[i];
  if (used >= csr->rows / 4 + (csr->rows > 0) || packed->source.hollow || packed->order) return true;
  packed->rowMap = MICAllocate((size_t)used, sizeof *packed->rowMap);
  packed->start  = MICAllocate((size_t)used + 1, sizeof *packed->start);
  if (!packed->rowMap || !packed->start) return false;
  used = 0;
  for (PetscInt i = 0; i < csr->rows; i++)
    if (csr->start[i + 1] > csr->start[i]) {
      packed->rowMap[used]  = i;
      packed->start[used++] = csr->start[i];
    }
  packed->start[used] = csr->start[csr->rows];
  csr->rows           = used;
  csr->start          = packed->start;
  return true;
}

/* The rows of the tile that starts at row i, which is not long */
static int TileRows(const MICSparse *csr, PetscInt i)
{
  const PetscInt *start = csr->start + i;
  int             n     = 1;

  if (i + MIC_TILE_ROWS <= csr->rows && start[MIC_TILE_ROWS] - start[0] <= MIC_LONG_ROW) return MIC_TILE_ROWS;
  for (; n < MIC_TILE_ROWS && i + n < csr->rows && start[n + 1] - start[n] <= MIC_LONG_ROW; n++)
    if (n % MIC_LANES == 0 && start[n] - start[0] >= MIC_TILE_ENTRIES) break;
  return n;
}

static void AddTile(MICPacked *packed, PetscInt row, int rows, PetscInt begin, PetscInt end, int piece)
{
  const bool late = piece >= 0;

  if (packed->tile)
    packed->tile[packed->tiles] =
        (MICTile){.row = row, .rows = rows, .begin = begin, .end = end, .piece = piece, .late = late};
  packed->tiles++;
}

/* Counts the tiles and pieces, and lists them if there is a table. The bounds depend on the pattern alone. */
static void Cut(MICPacked *packed)
{
  const MICSparse *csr   = &packed->source.csr;
  const PetscInt  *start = csr->start;

  packed->tiles = packed->pieces = 0;
  for (PetscInt i = 0; i < csr->rows;) {
    const bool isLong = start[i + 1] - start[i] > MIC_LONG_ROW;
    const int  rows   = isLong ? 1 : TileRows(csr, i);

    if (!isLong) AddTile(packed, i, rows, start[i], start[i + rows], -1);
    for (PetscInt k = start[i]; isLong && k < start[i + 1];) {
      const PetscInt length = PetscMin(MIC_LONG_ROW, start[i + 1] - k);

      AddTile(packed, i, 1, k, k + length, packed->pieces++);
      k += length;
    }
    i += rows;
  }
}

static double PlanningCost(const void *context, int t)
{
  const MICTile *tile = &((const MICPacked *)context)->tile[t];

  return 5.0 * (double)(tile->end - tile->begin + tile->rows);
}

static double ProductCost(const void *context, int t)
{
  return MICTileCost(context, &((const MICPacked *)context)->tile[t]);
}

static size_t IndexRoom(const MICTile *tile)
{
  return tile->format == MAT_MICCSR_FORMAT_ROWS ? 0 : MICRoundUp(tile->plan.indexBytes, 2 * sizeof(PetscScalar));
}

/* Plans each tile, and stores its pattern while that is in cache */
static bool IndexTiles(void *context, int thread, PetscInt first, PetscInt end)
{
  MICPacked  *packed = context;
  MICTileRows in;
  MICDraft    draft;

  for (MICTile *tile = packed->tile + first; tile < packed->tile + end; tile++) {
    MICTileGetRows(packed, tile, &in);
    tile->hash = HashPattern(&in);
    MICTilePlan(packed, &in, tile, &draft);
    if (tile->format == MAT_MICCSR_FORMAT_ROWS) continue;
    const bool   diagonals = tile->format == MAT_MICCSR_FORMAT_DIAGONALS;
    const double left      = (double)(packed->tile[end - 1].end - tile->begin);
    const double each      = PetscMin((double)IndexRoom(tile) / (double)(tile->end - tile->begin + 1), sizeof(int32_t));

    tile->index = MICArenaTake(&packed->index[thread], IndexRoom(tile), (size_t)(1.25 * each * left) + 4096);
    if (!tile->index) return false;
    memcpy(tile->index, draft.at, draft.bytes);
    if (diagonals) MICDiagonalsGuessSharing(packed, tile);
    else MICFormats[tile->format]->index(&in, tile);
    tile->narrow = packed->source.settings.single || (!diagonals && MICTileRowsFitSingle(&in));
  }
  return true;
}

static bool Analyse(MICPacked *packed, const MICSparse *csr)
{
  const int threads = packed->source.settings.threads;

  if (PetscMax(csr->rows, csr->cols) >= INT32_MAX - MIC_REACH) { /* packed columns have 32 bits */
    if (packed->source.snapshot) return false;
    packed->source.settings.format = MAT_MICCSR_FORMAT_ROWS;
  }
  if (!Compress(packed)) return false;
  Cut(packed);
  packed->tile    = MICAllocateZeros((size_t)packed->tiles + 1, sizeof *packed->tile);
  packed->partial = MICAllocate((size_t)packed->pieces * MIC_COLUMNS, sizeof *packed->partial);
  packed->dots    = MICAllocate((size_t)packed->tiles * MIC_UPDATE_DOTS, sizeof *packed->dots);
  packed->index   = MICAllocateZeros((size_t)threads, sizeof *packed->index);
  if (!packed->tile || !packed->partial || !packed->dots || !packed->index) return false;
  Cut(packed);
  if (!MICScheduleCreate(threads, packed->tiles, PlanningCost, packed, &packed->schedule)) return false;
  if (!MICScheduleRun(&packed->schedule, IndexTiles, packed)) return false;
  MICScheduleFree(&packed->schedule);
  for (int t = 0; t < packed->tiles; t++) packed->indexBytes += IndexRoom(&packed->tile[t]);
  return MICScheduleCreate(threads, packed->tiles, ProductCost, packed, &packed->schedule);
}

static bool ChooseOrder(MICPacked *packed, const MICSource *source)
{
  if (source->mayReorder) packed->reason = MICOrderJudge(&source->csr, source->settings.reorder, false);
  if (packed->reason == MAT_MICCSR_ORDER_KEPT) return true;
  packed->order = MICOrderCreate(&source->csr, 1, packed->reason != MAT_MICCSR_ORDER_FOR_NODES);
  packed->work  = MICAllocate(MICRoundUp((size_t)packed->rows, MIC_LANES) * 2 * MIC_COLUMNS, sizeof *packed->work);
  return packed->order && packed->work;
}

/* Checks or analyses the pattern, and stores the values. A reordered copy is a snapshot of the permuted matrix. */
static bool Take(MICPacked *packed, bool (*pattern)(MICPacked *, const MICSparse *), const MICSparse *csr)
{
  const MICOrder *order = packed->order;
  MICSparse       permuted;

  if (!order) return pattern(packed, csr) && MICPackedFill(packed);
  bool ok = MICSparsePermute(csr, order->old, order->place, packed->source.settings.threads, &permuted);

  packed->source.csr      = permuted;
  packed->source.snapshot = true;
  ok                      = ok && pattern(packed, &packed->source.csr) && MICPackedFill(packed);
  MICSparseFree(&permuted);
  return ok;
}

MICPacked *MICPackedCreate(const MICSource *source)
{
  MICPacked *packed = MICAllocateZeros(1, sizeof *packed);

  if (!packed) return NULL;
  packed->source  = *source;
  packed->rows    = source->csr.rows;
  packed->kernels = MICKernelsGet(source->settings.isa);
  packed->gathers = MICUsesGathers(&source->settings);
  if (ChooseOrder(packed, source) && Take(packed, Analyse, &source->csr)) return packed;
  MICPackedDestroy(packed);
  return NULL;
}

static bool SameTiles(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const MICPacked *packed = context;
  MICTileRows      in;

  for (const MICTile *tile = packed->tile + first; tile < packed->tile + end; tile++) {
    const bool startsRow = tile == packed->tile || tile[-1].row != tile->row;

    if (startsRow && packed->source.csr.start[tile->row] != tile->begin) return false;
    MICTileGetRows(packed, tile, &in);
    if (HashPattern(&in) != tile->hash) return false;
  }
  return true;
}

static bool SamePattern(MICPacked *packed, const MICSparse *csr)
{
  for (PetscInt r = 0; packed->rowMap && r < packed->source.csr.rows; r++) {
    const PetscInt *start = csr->start + packed->rowMap[r];

    if (start[0] != packed->start[r] || start[1] != packed->start[r + 1]) return false;
  }
  if (csr->start[csr->rows] != (packed->tiles ? packed->tile[packed->tiles - 1].end : 0)) return false;
  return MICScheduleRun(&packed->schedule, SameTiles, packed);
}

bool MICPackedRefresh(MICPacked *packed, const MICSource *source)
{
  const MICSource    old = packed->source;
  const MICSettings *a = &source->settings, *b = &old.settings;

  if (source->csr.rows != packed->rows || source->csr.cols != old.csr.cols) return false;
  if (source->hollow != old.hollow || source->mayReorder != old.mayReorder) return false;
  if (source->snapshot != old.snapshot && !packed->order) return false;
  if (a->isa != b->isa || a->loads != b->loads || a->format != b->format || a->threads != b->threads ||
      a->single != b->single || a->reorder != b->reorder)
    return false;
  packed->source          = *source;
  packed->source.csr.rows = old.csr.rows;
  if (packed->rowMap) packed->source.csr.start = packed->start;
  return Take(packed, SamePattern, &source->csr);
}

void MICPackedDestroy(MICPacked *packed)
{
  if (!packed) return;
  MICFree(packed->rowMap);
  MICFree(packed->start);
  MICFree(packed->tile);
  MICScheduleFree(&packed->schedule);
  MICFree(packed->dots);
  MICFree(packed->partial);
  MICFree(packed->panel);
  MICFree(packed->apart);
  MICFree(packed->work);
  MICOrderDestroy(packed->order);
  for (int t = 0; packed->index && t < packed->source.settings.threads; t++) MICArenaFree(&packed->index[t]);
  MICFree(packed->index);
  MICFree(packed->value);
  MICFree(packed);
}

void MICPackedAddInfo(const MICPacked *packed, MatMICCSRInfo *info)
{

  double total = 0, busiest = 0;

  if (!packed) return;
  const size_t ends = packed->order ? 2 * (size_t)packed->rows * (sizeof(PetscInt) + sizeof(PetscScalar)) : 0;
  const double bytes =
      (double)(packed->indexBytes + packed->valueBytes + (size_t)packed->tiles * sizeof(MICTile) + ends);
  const double used = (double)packed->source.csr.rows;

  info->isa = packed->source.settings.isa;
  if (packed->gathers) info->gathers = PETSC_TRUE;
  info->order   = PetscMax(info->order, packed->reason);
  info->threads = PetscMax(info->threads, packed->schedule.threads);
  info->memory += bytes + (double)(packed->panelRows * MIC_LANES * sizeof *packed->panel) +
                  (packed->rowMap ? 2 * used * sizeof(PetscInt) : 0);
  /* y is read for ownership before it is written */
  info->traffic += bytes + (2 * used + (double)packed->source.csr.cols) * sizeof(PetscScalar);
  for (int thread = 0; thread < packed->schedule.threads; thread++) {
    double cost = 0;

    for (const MICTile *tile = packed->tile + packed->schedule.first[thread];
         tile < packed->tile + packed->schedule.first[thread + 1]; tile++) {
      cost += MICTileCost(packed, tile);
      info->tiles[tile->format]++;
      info->cycles += tile->plan.cycles;
      if (tile->format == MAT_MICCSR_FORMAT_ROWS) info->traffic += MICPlanBytes(&tile->plan, false);
    }
    total += cost;
    busiest = PetscMax(busiest, cost);
  }
  info->imbalance = PetscMax(info->imbalance, total > 0 ? busiest * packed->schedule.threads / total : 1);
}
