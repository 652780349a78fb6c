/* A product with a whole packed matrix. Each row is summed by one thread in one order, so any team gives the same bits.
 */
#include "kernels/packed/apply.h"
#include "kernels/simd/isa.h"

/* Of filling a row of a panel and emptying one of the result, in products of an entry and one vector */
#define PANEL_COST 16

/* Hands row r of the tiles its entry of A x */
static void Deliver(const MICPacked *packed, const MICUpdate *u, PetscInt r, PetscScalar product)
{
  if (!packed->rowMap) MICUpdateRow(u, r, product);
  else u->y[packed->rowMap[r]] += u->alpha * product * (u->scale ? u->scale[packed->rowMap[r]] : 1);
}

static void TakeDots(const MICPacked *packed, const MICTile *tile, const MICUpdate *u)
{
  for (int k = 0; k < u->dots; k++)
    packed->dots[(tile - packed->tile) * MIC_UPDATE_DOTS + k] =
        packed->kernels->dot(tile->rows, u->with[k] + tile->row, u->y + tile->row);
}

static void ApplyTile(const MICPacked *packed, const MICTile *tile, const MICUpdate *u, int column)
{
  if (tile->piece >= 0) {
    const MICUpdate piece = {.x = u->x, .y = packed->partial + tile->piece * MIC_COLUMNS + column, .alpha = 1};

    packed->kernels->multiply(packed, tile, &piece, 0);
  } else if (packed->rowMap) {
    PetscScalar     product[MIC_TILE_ROWS];
    const MICUpdate plain = {.x = u->x, .y = product, .alpha = 1};

    packed->kernels->multiply(packed, tile, &plain, 0);
    for (int r = 0; r < tile->rows; r++) Deliver(packed, u, tile->row + r, product[r]);
  } else {
    packed->kernels->multiply(packed, tile, u, tile->row);
    if (!tile->late) TakeDots(packed, tile, u);
  }
}

/* Diagonals load each vector contiguously as it is */
static bool UsesPanel(const MICTile *tile)
{
  return tile->format != MAT_MICCSR_FORMAT_DIAGONALS && tile->piece < 0 && tile->least <= tile->most;
}

/* Where the matrix is banded, each thread has a ring that follows its tiles, and stays in cache. Else all share one
   whole panel. There is none where copying the vectors would cost more than it saves, or without memory. */
static MICPanel GetPanel(MICPacked *packed, int count)
{
  const size_t cols = (size_t)packed->source.csr.cols;
  size_t       ring = MIC_LANES, entries = 0;
  PetscInt     most = 0;

  for (const MICTile *tile = packed->tile; count > 2 && tile < packed->tile + packed->tiles; tile++) {
    if (!UsesPanel(tile)) continue;
    entries += (size_t)(tile->end - tile->begin);
    most = PetscMax(most, tile->most);
    while (ring <= (size_t)(most - tile->least)) ring *= 2;
  }
  if (packed->rowMap || entries * (size_t)count <= PANEL_COST * cols) return (MICPanel){0};
  const size_t rows = PetscMin(cols, ring * (size_t)packed->schedule.threads);
  if (!packed->panel) packed->panel = MICAllocate(rows * MIC_LANES, sizeof *packed->panel);
  if (packed->panel) packed->panelRows = rows;
  return (MICPanel){packed->panel, rows < cols ? ring - 1 : SIZE_MAX};
}

typedef struct {
  const MICPacked *packed;
  MICPanel         panel;
  int              count;
  const MICUpdate *u;
} Pass;

static bool FillPanel(void *context, int thread, PETSC_UNUSED PetscInt firstTile, PETSC_UNUSED PetscInt endTile)
{
  const Pass      *pass = context;
  const PetscInt64 cols = pass->packed->source.csr.cols, threads = pass->packed->schedule.threads;

  pass->packed->kernels->fillPanel(pass->panel, (PetscInt)(cols * thread / threads),
                                   (PetscInt)(cols * (thread + 1) / threads), pass->count, pass->u);
  return true;
}

static bool ApplyTiles(void *context, int thread, PetscInt firstTile, PetscInt endTile)
{
  const Pass      *pass   = context;
  const MICPacked *packed = pass->packed;
  const MICUpdate *u      = pass->u;
  const int        count  = pass->count;
  MICPanel         panel  = pass->panel;
  const bool       ring   = panel.at && panel.mask != SIZE_MAX;
  PetscInt         first = PETSC_MAX_INT, end = 0; /* the ring has been given these columns */

  if (ring) panel.at += (panel.mask + 1) * MIC_LANES * (size_t)thread;
  for (const MICTile *tile = packed->tile + firstTile; tile < packed->tile + endTile; tile++) {
    if (!panel.at || !UsesPanel(tile)) {
      for (int c = 0; c < count; c++) ApplyTile(packed, tile, &u[c], c);
      continue;
    }
    if (ring && (tile->least < first || tile->least > end)) first = end = tile->least;
    if (ring && tile->most >= end) {
      packed->kernels->fillPanel(panel, end, tile->most + 1, count, u);
      end = tile->most + 1;
    }
    packed->kernels->multiplyPanel(packed, tile, panel, count, u);
  }
  return true;
}

static void JoinPieces(const MICPacked *packed, const MICUpdate *u, int column)
{
  PetscScalar sum = 0;

  for (const MICTile *tile = packed->tile, *end = tile + packed->tiles; tile < end; tile++) {
    if (tile->piece < 0) continue;
    sum += packed->partial[tile->piece * MIC_COLUMNS + column];
    if (tile + 1 < end && tile[1].row == tile->row) continue;
    Deliver(packed, u, tile->row, sum);
    sum = 0;
  }
}

static void ApplyAsPacked(MICPacked *packed, int count, const MICUpdate u[])
{
  Pass pass = {packed, GetPanel(packed, count), count, u};

  /* Where most rows are empty, all are updated as if the matrix were zero, and then a few are added to */
  for (int c = 0; c < count && packed->rowMap; c++) {
    if (u[c].y == u[c].add && !u[c].term[0]) continue;
    for (PetscInt i = 0; i < packed->rows; i++) MICUpdateRow(&u[c], i, 0);
  }
  if (pass.panel.at && pass.panel.mask == SIZE_MAX) MICScheduleRun(&packed->schedule, FillPanel, &pass);
  MICScheduleRun(&packed->schedule, ApplyTiles, &pass);
  for (int c = 0; c < count && packed->pieces; c++) JoinPieces(packed, &u[c], c);
}

/* Takes the products out of the copy's order, into the updates. The tiles only mark out runs of rows. */
static bool LeaveOrder(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Pass      *pass   = context;
  const MICPacked *packed = pass->packed;

  for (int c = 0; c < pass->count; c++) {
    const PetscScalar *product = MICPackedWork(packed, 2 * c + 1);

    for (const MICTile *tile = packed->tile + first; tile < packed->tile + end; tile++) {
      const PetscInt *place = packed->order->place + tile->row;
      PetscScalar     own[MIC_TILE_ROWS];

      if (tile > packed->tile && tile[-1].row == tile->row) continue; /* another piece of the same row */
      for (int r = 0; r < tile->rows; r++) own[r] = product[place[r]];
      packed->kernels->updateRows(&pass->u[c], tile->row, tile->rows, own);
      if (!tile->late) TakeDots(packed, tile, &pass->u[c]);
    }
  }
  return true;
}

static void ApplyInOrder(MICPacked *packed, int count, const MICUpdate u[])
{
  MICUpdate inner[MIC_COLUMNS];

  for (int c = 0; c < count; c++) {
    const PetscScalar *x = MICOrderEnter(packed->order, packed->schedule.threads, u[c].x, MICPackedWork(packed, 2 * c));

    inner[c] = (MICUpdate){.x = x, .y = MICPackedWork(packed, 2 * c + 1), .alpha = 1};
  }
  ApplyAsPacked(packed, count, inner);
  MICScheduleRun(&packed->schedule, LeaveOrder, &(Pass){.packed = packed, .count = count, .u = u});
}

void MICPackedApply(MICPacked *packed, int count, const MICUpdate u[])
{
  if (packed->order) ApplyInOrder(packed, count, u);
  else ApplyAsPacked(packed, count, u);
}

typedef struct {
  const MICPacked *packed;
  const MICUpdate *before, *u;
} Fusion;

/* A thread makes entries begin to end - 1 of x. Only it needs those from inner to outer - 1. */
typedef struct {
  PetscInt begin, inner, outer, end;
} Share;

static PetscInt NextStrip(const MICPacked *packed, PetscInt i)
{
  return PetscMin(packed->rows, (PetscInt)MICRoundUp((size_t)i, MIC_STRIP));
}

static PetscInt Reach(const MICPacked *packed, const MICTile *tile)
{
  return NextStrip(packed, PetscMax(tile->most + 1, tile->row + tile->rows));
}

static Share ShareOf(const MICPacked *packed, int first, int end)
{
  const MICTile *tile  = packed->tile;
  Share          share = {.begin = NextStrip(packed, first < packed->tiles ? tile[first].row : packed->rows),
                          .end   = NextStrip(packed, end < packed->tiles ? tile[end].row : packed->rows)};

  share.inner = share.begin;
  share.outer = share.end;
  for (int t = 0; t < first; t++) share.inner = PetscMax(share.inner, PetscMin(share.end, Reach(packed, &tile[t])));
  for (int t = end; t < packed->tiles; t++)
    share.outer = PetscMin(share.outer, PetscMin(tile[t].least, tile[t].row) / MIC_STRIP * MIC_STRIP);
  share.outer = PetscMax(share.outer, share.inner);
  return share;
}

static bool UpdateBorders(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Fusion *f     = context;
  const Share   share = ShareOf(f->packed, first, end);

  f->packed->kernels->updateVector(f->before, share.begin, share.inner);
  f->packed->kernels->updateVector(f->before, share.outer, share.end);
  return true;
}

static bool UpdateShare(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Fusion *f     = context;
  const Share   share = ShareOf(f->packed, first, end);

  f->packed->kernels->updateVector(f->before, share.begin, share.end);
  return true;
}

static bool ApplyBehindUpdate(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Fusion *f     = context;
  Share         share = ShareOf(f->packed, first, end);

  for (const MICTile *tile = f->packed->tile + first; tile < f->packed->tile + end; tile++) {
    const PetscInt needed = PetscMin(share.outer, Reach(f->packed, tile));

    if (needed > share.inner) f->packed->kernels->updateVector(f->before, share.inner, needed);
    share.inner = PetscMax(share.inner, needed);
    ApplyTile(f->packed, tile, f->u, 0);
  }
  return true;
}

void MICPackedApplyAfter(MICPacked *packed, const MICUpdate *before, const MICUpdate *u)
{
  Fusion fusion = {packed, before, u};

  if (packed->rowMap || packed->order) {
    if (packed->order) MICScheduleRun(&packed->schedule, UpdateShare, &fusion);
    else packed->kernels->updateVector(before, 0, packed->rows);
    MICPackedApply(packed, 1, u);
    return;
  }
  if (packed->schedule.threads > 1) MICScheduleRun(&packed->schedule, UpdateBorders, &fusion);
  MICScheduleRun(&packed->schedule, ApplyBehindUpdate, &fusion);
  if (packed->pieces) JoinPieces(packed, u, 0);
}

void MICPackedSumDots(MICPacked *packed, const MICUpdate *u)
{
  const int count = u->dots;

  for (int k = 0; k < count; k++) u->dot[k] = packed->rowMap ? packed->kernels->dot(packed->rows, u->with[k], u->y) : 0;
  for (int t = 0; t < packed->tiles && !packed->rowMap; t++) {
    const MICTile *tile = &packed->tile[t];

    if (t && tile[-1].row == tile->row) continue; /* another piece of the same row */
    if (tile->late) TakeDots(packed, tile, u);
    for (int k = 0; k < count; k++) u->dot[k] += packed->dots[t * MIC_UPDATE_DOTS + k];
  }
}

void MICPackedExpectMore(MICPacked *packed, const MICSparse *other)
{
  for (MICTile *tile = packed->tile; tile < packed->tile + packed->tiles && !packed->rowMap; tile++)
    tile->late = tile->piece >= 0 || other->start[tile->row] < other->start[tile->row + tile->rows];
}
