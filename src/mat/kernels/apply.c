/* A product with a whole block. Each row is summed by one thread in one order, so any team gives the same bits. */
#include "tile.h"

/* Of filling a row of a panel and emptying one of the result, in products of an entry and one vector */
#define PANEL_COST 16

/* Hands row r of the tiles its entry of A x */
static void Deliver(const MICBlock *block, const MICUpdate *u, PetscInt r, PetscScalar product)
{
  if (!block->rowMap) MICUpdateRow(u, r, product);
  else u->y[block->rowMap[r]] += u->alpha * product * (u->scale ? u->scale[block->rowMap[r]] : 1);
}

static void ApplyTile(const MICBlock *block, const MICTile *tile, const MICUpdate *u, int column)
{
  if (tile->piece >= 0) {
    const MICUpdate piece = {.x = u->x, .y = block->partial + tile->piece * MIC_COLUMNS + column, .alpha = 1};

    block->kernels->multiply(block, tile, &piece, 0);
  } else if (block->rowMap) {
    PetscScalar     product[MIC_TILE_ROWS];
    const MICUpdate plain = {.x = u->x, .y = product, .alpha = 1};

    block->kernels->multiply(block, tile, &plain, 0);
    for (int r = 0; r < tile->rows; r++) Deliver(block, u, tile->row + r, product[r]);
  } else block->kernels->multiply(block, tile, u, tile->row);
}

/* Diagonals load each vector contiguously as it is */
static bool UsesPanel(const MICTile *tile)
{
  return tile->format != MAT_MICCSR_FORMAT_DIAGONALS && tile->piece < 0 && tile->least <= tile->most;
}

/* Where the matrix is banded, each thread has a ring that follows its tiles, and stays in cache. Else all share one
   whole panel. There is none where copying the vectors would cost more than it saves, or without memory. */
static MICPanel GetPanel(MICBlock *block, int count)
{
  const size_t cols = (size_t)block->source.csr.cols;
  size_t       ring = MIC_LANES, entries = 0;
  PetscInt     most = 0;

  for (const MICTile *tile = block->tile; count > 2 && tile < block->tile + block->tiles; tile++) {
    if (!UsesPanel(tile)) continue;
    entries += (size_t)(tile->end - tile->begin);
    most = PetscMax(most, tile->most);
    while (ring <= (size_t)(most - tile->least)) ring *= 2;
  }
  if (block->rowMap || entries * (size_t)count <= PANEL_COST * cols) return (MICPanel){0};
  const size_t rows = PetscMin(cols, ring * (size_t)block->threads);
  if (!block->panel) block->panel = MICAllocate(rows * MIC_LANES, sizeof *block->panel);
  if (block->panel) block->panelRows = rows;
  return (MICPanel){block->panel, rows < cols ? ring - 1 : SIZE_MAX};
}

static void ApplyShare(const MICBlock *block, int thread, MICPanel panel, int count, const MICUpdate u[])
{
  const bool ring  = panel.at && panel.mask != SIZE_MAX;
  PetscInt   first = PETSC_MAX_INT, end = 0; /* the ring has been given these columns */

  if (ring) panel.at += (panel.mask + 1) * MIC_LANES * (size_t)thread;
  for (const MICTile *tile = block->tile + block->share[thread]; tile < block->tile + block->share[thread + 1];
       tile++) {
    if (!panel.at || !UsesPanel(tile)) {
      for (int c = 0; c < count; c++) ApplyTile(block, tile, &u[c], c);
      continue;
    }
    if (ring && (tile->least < first || tile->least > end)) first = end = tile->least;
    if (ring && tile->most >= end) {
      block->kernels->fillPanel(panel, end, tile->most + 1, count, u);
      end = tile->most + 1;
    }
    block->kernels->multiplyPanel(block, tile, panel, count, u);
  }
}

static void JoinPieces(const MICBlock *block, const MICUpdate *u, int column)
{
  PetscScalar sum = 0;

  for (const MICTile *tile = block->tile, *end = tile + block->tiles; tile < end; tile++) {
    if (tile->piece < 0) continue;
    sum += block->partial[tile->piece * MIC_COLUMNS + column];
    if (tile + 1 < end && tile[1].row == tile->row) continue;
    Deliver(block, u, tile->row, sum);
    sum = 0;
  }
}

void MICBlockApply(MICBlock *block, int count, const MICUpdate u[])
{
  const MICPanel   panel = GetPanel(block, count);
  const PetscInt64 cols  = block->source.csr.cols;

  /* A compressed block updates all rows as if it were zero, unless that changes nothing, and then adds to a few */
  for (int c = 0; c < count && block->rowMap; c++)
    for (PetscInt i = 0; i < block->rows && (u[c].y != u[c].add || u[c].term[0]); i++) MICUpdateRow(&u[c], i, 0);
  if (panel.at && panel.mask == SIZE_MAX) {
#pragma omp parallel for schedule(static, 1) num_threads(block->threads)
    for (int thread = 0; thread < block->threads; thread++)
      block->kernels->fillPanel(panel, (PetscInt)(cols * thread / block->threads),
                                (PetscInt)(cols * (thread + 1) / block->threads), count, u);
  }
  if (block->threads == 1) ApplyShare(block, 0, panel, count, u);
  else {
#pragma omp parallel for schedule(static, 1) num_threads(block->threads)
    for (int thread = 0; thread < block->threads; thread++) ApplyShare(block, thread, panel, count, u);
  }
  for (int c = 0; c < count && block->pieces; c++) JoinPieces(block, &u[c], c);
}
