/* A product with a whole block. Each row is summed by one thread in one order, so any team gives the same bits. */
#include "tile.h"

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

static void ApplyShare(const MICBlock *block, int thread, int count, const MICUpdate u[])
{
  for (int t = block->share[thread]; t < block->share[thread + 1]; t++)
    for (int c = 0; c < count; c++) ApplyTile(block, &block->tile[t], &u[c], c);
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

void MICBlockApply(const MICBlock *block, int count, const MICUpdate u[])
{
  /* A compressed block updates all rows as if it were zero, unless that changes nothing, and then adds to a few */
  for (int c = 0; c < count && block->rowMap; c++)
    for (PetscInt i = 0; i < block->rows && (u[c].y != u[c].add || u[c].term[0]); i++) MICUpdateRow(&u[c], i, 0);
  if (block->threads == 1) ApplyShare(block, 0, count, u);
  else {
#pragma omp parallel for schedule(static, 1) num_threads(block->threads)
    for (int thread = 0; thread < block->threads; thread++) ApplyShare(block, thread, count, u);
  }
  for (int c = 0; c < count && block->pieces; c++) JoinPieces(block, &u[c], c);
}
