/*
  Stores a packed matrix's values. The room for them is laid out for the sharing and the precision that the tiles last
  had; when new values do not keep to that, the tiles ask for more and everything is laid out and filled again. Tiles
  only ever give up sharing, so this ends within three rounds.
*/
#include <float.h>
#include "kernels/packed/fill.h"
#include "kernels/formats/bands.h"
#include "kernels/formats/diagonals.h"
#include "kernels/formats/plan.h"

/* The range comes first, since an overflow would end a program that traps exceptions */
static inline bool FitsSingle(PetscReal value)
{
  return islessequal(PetscAbsReal(value), FLT_MAX) && (float)value == value;
}

bool MICTileRowsFitSingle(const MICTileRows *in)
{
  for (int k = 0; k < in->start[in->rows]; k++)
    if (!FitsSingle(PetscRealPart(in->val[k])) || !FitsSingle(PetscImaginaryPart(in->val[k]))) return false;
  return true;
}

/* The two factors are multiplied first, which keeps a symmetric matrix exactly symmetric. Diagonals compare their
   values, so they must see them rounded. */
MIC_INLINE void Scale(const MICPacked *packed, const MICTileRows *in, const PetscScalar right[], bool rounds,
                      PetscScalar *restrict scaled)
{
  const MICSource *s = &packed->source;

  for (int r = 0; r < in->rows; r++) {
    const PetscInt    i = in->row + r, skip = s->hollow ? i : -1;
    const PetscScalar left = s->left ? s->left[packed->rowMap ? packed->rowMap[i] : i] : 1;

    MICSparseReadAhead(&s->csr, i);
    for (int k = in->start[r]; k < in->start[r + 1]; k++) {
      const PetscScalar value = in->val[k] * (in->col[k] == skip ? 0 : right ? left * right[in->col[k]] : left);

      scaled[k] = rounds ? (MICSingle)value : value;
    }
  }
}

/* Points in->val at the values to store, which are computed in scratch for a snapshot */
static void Stage(const MICPacked *packed, const MICTile *tile, MICTileRows *in, PetscScalar scratch[])
{
  const MICSource *s      = &packed->source;
  const bool       rounds = s->settings.single && tile->format == MAT_MICCSR_FORMAT_DIAGONALS;

  if (!s->snapshot) return;
  if (s->right && rounds) Scale(packed, in, s->right, true, scratch);
  else if (s->right) Scale(packed, in, s->right, false, scratch);
  else Scale(packed, in, NULL, rounds, scratch);
  in->val = scratch;
}

static bool LayOut(MICPacked *packed)
{
  MICFree(packed->value);
  packed->value = NULL;
  for (int pass = 0; pass < 2; pass++) {
    packed->valueBytes = MICBandsLayOut(packed, packed->value);
    for (MICTile *tile = packed->tile; tile < packed->tile + packed->tiles; tile++) {
      if (tile->format == MAT_MICCSR_FORMAT_ROWS || tile->format == MAT_MICCSR_FORMAT_DIAGONALS) continue;
      if (pass) tile->value = packed->value + packed->valueBytes;
      packed->valueBytes += MICRoundUp(tile->plan.values * MICValueSize(tile->narrow), MIC_LINE);
    }
    if (!pass) packed->value = MICAllocate(packed->valueBytes, 1);
    if (!packed->value) return false;
  }
  return true;
}

/* Formats read across the rows, or out of their order, which the processor's own prefetching follows badly */
MIC_INLINE void PrefetchRows(const MICTileRows *in, const MICTile *tile)
{
  for (int k = 0; k < in->start[in->rows]; k += MIC_LINE / sizeof *in->val) {
    __builtin_prefetch(in->val + k, 0, 2);
    if (tile->plan.far) __builtin_prefetch(in->col + k, 0, 2);
  }
}

static bool FillTile(const MICPacked *packed, const MICTileRows *in, MICTile *tile)
{
  if (tile->narrow && !packed->source.settings.single && !MICTileRowsFitSingle(in)) {
    tile->narrow = false;
    return false;
  }
  return MICFormats[tile->format]->fill(in, tile);
}

/* Whether a tile's mirrors lie within rows that its own thread has filled before it */
static bool MirrorsAreReady(const MICTile *tile, const MICTile *first)
{
  return !first->row || tile->row + ((const MICDiagonal *)tile->index)->offset >= first->row;
}

typedef struct {
  MICPacked   *packed;
  PetscScalar *scratch;
  size_t       each; /* thread's share of it */
  bool         late; /* the second pass only checks the mirrors that other threads have filled */
} Pass;

/* Each thread fills the tiles that it will multiply, and so touches their pages first */
static bool FillTiles(void *context, int thread, PetscInt first, PetscInt end)
{
  const Pass *pass   = context;
  MICPacked  *packed = pass->packed;
  bool        fits   = true;
  MICTileRows in;

  for (MICTile *tile = packed->tile + first; tile < packed->tile + end; tile++) {
    const bool check =
        tile->format == MAT_MICCSR_FORMAT_DIAGONALS && MirrorsAreReady(tile, packed->tile + first) != pass->late;

    if (tile->format == MAT_MICCSR_FORMAT_ROWS || (pass->late && !check)) continue;
    MICTileGetRows(packed, tile, &in);
    if (!packed->source.snapshot && packed->valueBytes > MIC_FEW_VALUES) PrefetchRows(&in, tile);
    Stage(packed, tile, &in, pass->scratch + (size_t)thread * pass->each);
    if (!pass->late && !FillTile(packed, &in, tile)) fits = false;
    if (check && !MICDiagonalsCheckMirrors(&in, tile)) fits = false;
  }
  return fits;
}

static bool FillAll(Pass pass)
{
  const bool fits = MICScheduleRun(&pass.packed->schedule, FillTiles, &pass);

  pass.late = true;
  return MICScheduleRun(&pass.packed->schedule, FillTiles, &pass) && fits;
}

bool MICPackedFill(MICPacked *packed)
{
  Pass pass = {.packed = packed};

  for (int t = 0; packed->source.snapshot && t < packed->tiles; t++)
    pass.each = PetscMax(pass.each, (size_t)(packed->tile[t].end - packed->tile[t].begin));
  pass.scratch = MICAllocate(pass.each * (size_t)packed->schedule.threads, sizeof *pass.scratch);
  bool ok      = pass.scratch && (packed->value || LayOut(packed));
  while (ok && !FillAll(pass)) ok = LayOut(packed);
  MICFree(pass.scratch);
  return ok;
}
