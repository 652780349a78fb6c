/*
  The blocks format: OSKI's register blocking, found from the pattern and with no fill.

  Consecutive rows with one pattern form a group of up to eight. Runs of its columns are cut into blocks of the tile's
  width, with one index each; the columns left over, as where a node has lost unknowns, are blocks of width one.
  Values are stored by columns, so a column of a block is one vector load and one broadcast of x.
*/
#include "kernels/formats/blocks.h"

#define LEAST_WIDTH       2
#define MOST_WIDTH        4
#define CYCLES_PER_COLUMN 1.2
#define CYCLES_PER_BLOCK  1.8
#define CYCLES_PER_GROUP  25.0
/* Zeros after a tile's values. The load of its last column reaches them, and stray bits would raise exceptions. */
#define TAIL (MIC_LANES - 1)

static int GroupRows(const MICTileRows *in, int r)
{
  const int       length = in->start[r + 1] - in->start[r];
  const PetscInt *col    = in->col + in->start[r];
  int             rows   = 1;

  while (rows < MIC_LANES && r + rows < in->rows && in->start[r + rows + 1] - in->start[r + rows] == length &&
         (!length || (col[0] == col[rows * length] && !memcmp(col, col + rows * length, (size_t)length * sizeof *col))))
    rows++;
  return rows;
}

/* Whether a block starts at entry k of a row that ends at end */
static inline bool StartsBlock(const PetscInt col[], int k, int end, int width)
{
  return k + width <= end && col[k + width - 1] - col[k] == width - 1;
}

static int CountBlocks(const MICTileRows *in, int r, int width)
{
  int wide = 0;

  for (int k = in->start[r]; k < in->start[r + 1];) {
    const bool starts = StartsBlock(in->col, k, in->start[r + 1], width);

    wide += starts;
    k += starts ? width : 1;
  }
  return wide;
}

static bool Plan(const MICTileRows *in, MICBudget budget, MICPlan *plan, MICDraft *draft)
{
  enum { SAMPLE = 8 }; /* one group in so many votes on the width */
  uint8_t  first[MIC_TILE_ROWS] = {0};
  MICGroup group[MIC_TILE_ROWS];
  int      saved[MOST_WIDTH + 1] = {0}, columns = 0, blocks = 0;

  if (!in->start[in->rows]) return false;
  for (int r = 0; r < in->rows; r += group[plan->count++].rows) {
    first[plan->count]      = (uint8_t)r;
    group[plan->count].rows = (uint16_t)GroupRows(in, r);
    columns += in->start[r + 1] - in->start[r];
    plan->cycles = CYCLES_PER_COLUMN * columns + CYCLES_PER_GROUP * (plan->count + 1);
    if (plan->cycles + CYCLES_PER_BLOCK / MOST_WIDTH * columns > budget.cost) return false;
  }
  plan->width = LEAST_WIDTH;
  for (int width = LEAST_WIDTH; width <= MOST_WIDTH; width++) {
    for (int g = 0; g < plan->count; g += SAMPLE) saved[width] += (width - 1) * CountBlocks(in, first[g], width);
    if (saved[width] > saved[plan->width]) plan->width = width;
  }
  for (int g = 0; g < plan->count; g++) {
    group[g].wide = (uint16_t)CountBlocks(in, first[g], plan->width);
    group[g].lone = (uint16_t)(in->start[first[g] + 1] - in->start[first[g]] - group[g].wide * plan->width);
    blocks += group[g].wide + group[g].lone;
  }
  plan->far        = in->most - in->least >= MIC_REACH;
  plan->base       = (int32_t)in->least;
  plan->values     = (size_t)in->start[in->rows] + TAIL;
  plan->indexBytes = MICGroupHeaderBytes(plan->count) + (size_t)blocks * MICIndexSize(plan->far);
  plan->cycles += CYCLES_PER_BLOCK * blocks;
  MICDraftAppend(draft, group, (size_t)plan->count * sizeof *group);
  return true;
}

static void Index(const MICTileRows *in, MICTile *tile)
{
  const MICPlan  *plan  = &tile->plan;
  const MICGroup *group = tile->index;
  void           *index = (char *)tile->index + MICGroupHeaderBytes(plan->count);

  for (int r = 0, next = 0; r < in->rows; r += group++->rows) {
    const int end      = in->start[r + 1];
    int       nextLone = next + group->wide;

    for (int k = in->start[r]; k < end;) {
      const bool starts = !group->lone || StartsBlock(in->col, k, end, plan->width);
      const int  slot   = starts ? next++ : nextLone++;

      if (plan->far) ((int32_t *)index)[slot] = (int32_t)(in->col[k] - plan->base);
      else ((uint16_t *)index)[slot] = (uint16_t)(in->col[k] - plan->base);
      k += starts ? plan->width : 1;
    }
    next = nextLone;
  }
}

/* Column k goes among the wide blocks while inBlock counts down its block. No branch here could be predicted. */
MIC_INLINE void FillGroup(const MICTileRows *in, const MICTile *tile, MICGroup group, int r, int rows, bool narrow)
{
  const int          begin = in->start[r], length = in->start[r + 1] - begin, width = tile->plan.width;
  const PetscInt    *col   = in->col + begin;
  const PetscScalar *val   = in->val + begin;
  void              *value = (char *)tile->value + (size_t)begin * MICValueSize(narrow);

  for (ptrdiff_t k = 0; k < length && !group.lone; k++)
    for (ptrdiff_t i = 0; i < rows; i++) MICValueSet(value, k * rows + i, narrow, val[i * length + k]);
  for (int k = 0, inBlock = 0, wide = 0; k < length && group.lone; k++) {
    const int last = PetscMin(k + width, length) - 1;

    inBlock += width & -((inBlock == 0) & (last - k == width - 1) & (col[last] - col[k] == width - 1));
    const ptrdiff_t to = inBlock ? wide : group.wide * width + k - wide;

    for (ptrdiff_t i = 0; i < rows; i++) MICValueSet(value, to * rows + i, narrow, val[i * length + k]);
    wide += inBlock > 0;
    inBlock -= inBlock > 0;
  }
}

/* The usual nodes get loops of known length */
MIC_INLINE void FillGroups(const MICTileRows *in, const MICTile *tile, bool narrow)
{
  const MICGroup *group = tile->index;

  for (int r = 0; r < in->rows; r += group++->rows) {
    if (group->rows == 1) FillGroup(in, tile, *group, r, 1, narrow);
    else if (group->rows == 2) FillGroup(in, tile, *group, r, 2, narrow);
    else if (group->rows == 3) FillGroup(in, tile, *group, r, 3, narrow);
    else if (group->rows == 6) FillGroup(in, tile, *group, r, 6, narrow);
    else FillGroup(in, tile, *group, r, group->rows, narrow);
  }
}

static bool Fill(const MICTileRows *in, MICTile *tile)
{
  if (tile->narrow) FillGroups(in, tile, true);
  else FillGroups(in, tile, false);
  for (int k = 0; k < TAIL; k++) MICValueSet(tile->value, in->start[in->rows] + k, tile->narrow, 0);
  return true;
}

static void Visit(const MICTile *tile, MICVisitor *visit, void *context)
{
  const MICGroup *group = tile->index;
  const void     *index = (const char *)tile->index + MICGroupHeaderBytes(tile->plan.count);
  ptrdiff_t       slot = 0, k = 0;

  for (int r = 0; r < tile->rows; r += group++->rows)
    for (int b = 0; b < group->wide + group->lone; b++, slot++)
      for (int c = 0; c < (b < group->wide ? tile->plan.width : 1); c++)
        for (int i = 0; i < group->rows; i++)
          visit(context, tile->row + r + i, tile->plan.base + MICIndexGet(index, slot, tile->plan.far) + c,
                MICValueGet(tile->value, k++, tile->narrow));
}

const MICFormat MICFormatBlocks = {Plan, Index, Fill, Visit};
