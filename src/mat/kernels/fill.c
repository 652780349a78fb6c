/*
  Stores a block's values. The room for them is laid out for the sharing and the precision that the tiles last had;
  when new values do not keep to that, the tiles ask for more and everything is laid out and filled again. Tiles only
  ever give up sharing, so this ends within three rounds.
*/
#include "tile.h"

/* Whether single precision holds the values exactly, as it does those of graphs and many hand-made operators */
bool MICTileRowsFitSingle(const MICTileRows *in)
{
  for (int k = 0; k < in->start[in->rows]; k++)
    if ((PetscScalar)(MICSingle)in->val[k] != in->val[k]) return false;
  return true;
}

/* Points in->val at the values to store, which are computed in scratch for a snapshot */
static void Stage(const MICBlock *block, MICTileRows *in, PetscScalar *restrict scratch)
{
  const MICSource *s = &block->source;

  if (!s->snapshot) return;
  for (int r = 0; r < in->rows; r++) {
    const PetscInt    i = in->row + r, skip = s->hollow ? i : -1;
    const PetscScalar left = s->left ? s->left[block->rowMap ? block->rowMap[i] : i] : 1;

    /* The two factors are multiplied first, which keeps a symmetric matrix exactly symmetric */
    for (int k = in->start[r]; k < in->start[r + 1]; k++)
      scratch[k] = in->val[k] * (in->col[k] == skip ? 0 : s->right ? left * s->right[in->col[k]] : left);
  }
  for (int k = 0; s->single && k < in->start[in->rows]; k++) scratch[k] = (MICSingle)scratch[k];
  in->val = scratch;
}

static bool LayOut(MICBlock *block)
{
  free(block->value);
  block->value = NULL;
  for (int pass = 0; pass < 2; pass++) {
    block->valueBytes = MICBandsLayOut(block, block->value);
    for (MICTile *tile = block->tile; tile < block->tile + block->tiles; tile++) {
      if (tile->format == MAT_MICCSR_FORMAT_ROWS || tile->format == MAT_MICCSR_FORMAT_DIAGONALS) continue;
      if (pass) tile->value = block->value + block->valueBytes;
      block->valueBytes += MICRoundUp(tile->plan.values * MICValueSize(tile->narrow), MIC_LINE);
    }
    if (!pass) block->value = MICAllocate(block->valueBytes, 1);
    if (!block->value) return false;
  }
  memset(block->value + block->valueBytes, 0, MIC_LINE);
  return true;
}

/* Formats read across the rows, or out of their order, which the processor's own prefetching follows badly */
static void PrefetchRows(const MICTileRows *in, const MICTile *tile)
{
  for (int k = 0; k < in->start[in->rows]; k += MIC_LINE / sizeof *in->val) {
    __builtin_prefetch(in->val + k, 0, 2);
    if (tile->plan.far) __builtin_prefetch(in->col + k, 0, 2);
  }
}

static bool FillTile(const MICBlock *block, const MICTileRows *in, MICTile *tile)
{
  if (tile->narrow && !block->source.single && !MICTileRowsFitSingle(in)) return tile->narrow = false;
  return MICFormats[tile->format]->fill(in, tile);
}

/* Whether a tile's mirrors lie within rows that its own thread has filled before it */
static bool MirrorsAreReady(const MICTile *tile, const MICTile *first)
{
  return !first->row || tile->row + ((const MICDiagonal *)tile->index)->offset >= first->row;
}

/* Each thread fills the tiles that it will multiply, and so touches their pages first */
static bool FillTiles(MICBlock *block, PetscScalar scratch[], size_t each)
{
  bool fits = true;

  for (int late = 0; late < 2; late++) {
#pragma omp parallel for schedule(static, 1) reduction(&& : fits) num_threads(block->threads)
    for (int thread = 0; thread < block->threads; thread++) {
      MICTile *first = block->tile + block->share[thread];

      for (MICTile *tile = first; tile < block->tile + block->share[thread + 1]; tile++) {
        const bool  check = tile->format == MAT_MICCSR_FORMAT_DIAGONALS && MirrorsAreReady(tile, first) != late;
        MICTileRows in;

        if (tile->format == MAT_MICCSR_FORMAT_ROWS || (late && !check)) continue;
        MICTileGetRows(block, tile, &in);
        if (!block->source.snapshot) PrefetchRows(&in, tile);
        Stage(block, &in, scratch + (size_t)thread * each);
        if (!late && !FillTile(block, &in, tile)) fits = false;
        if (check && !MICDiagonalsCheckMirrors(&in, tile)) fits = false;
      }
    }
  }
  return fits;
}

bool MICBlockFill(MICBlock *block)
{
  size_t each = 0;

  for (int t = 0; block->source.snapshot && t < block->tiles; t++)
    each = PetscMax(each, (size_t)(block->tile[t].end - block->tile[t].begin));
  PetscScalar *scratch = MICAllocate(each * (size_t)block->threads, sizeof *scratch);
  bool         ok      = scratch && (block->value || LayOut(block));

  while (ok && !FillTiles(block, scratch, each)) ok = LayOut(block);
  free(scratch);
  return ok;
}
