/*
  The diagonals format: a tile's entries lie on a few diagonals, so x is loaded contiguously and the pattern is a list
  of offsets with one bit for each entry.

  A diagonal's values are one constant, or are read from the mirrored diagonal of earlier rows, or are its own. Sharing
  is guessed from a few entries and verified by each fill, which demotes a diagonal that does not keep to it. Diagonals
  are always summed in the order of their offsets, so sharing does not change a result's bits.
*/
#include "kernels/formats/diagonals.h"

#define MOST_DIAGONALS   128
#define CYCLES_PER_STRIP 6.0 /* for each diagonal */

/* Lists the distinct offsets in ascending order and returns their number, or 0 if there are too many */
static int ListOffsets(const MICTileRows *in, int32_t offset[MOST_DIAGONALS])
{
  /* Beyond about twice the mean length of a row, the padding outweighs the indices saved */
  const int limit = PetscMin(MOST_DIAGONALS, 2 * in->start[in->rows] / in->rows + 1);
  int       count = 0;

  for (int r = 0; r < in->rows; r++) {
    const PetscInt *col    = in->col + in->start[r];
    const int       length = in->start[r + 1] - in->start[r];
    PetscInt        differ = length ^ count;

    for (int k = 0; k < count && length == count; k++) differ |= (col[k] - in->row - r) ^ offset[k];
    for (int k = 0, d = 0; differ && k < length; k++, d++) {
      const int32_t wanted = (int32_t)(col[k] - in->row - r);

      while (d < count && offset[d] < wanted) d++;
      if (d < count && offset[d] == wanted) continue;
      if (count == limit) return 0;
      memmove(offset + d + 1, offset + d, (size_t)(count++ - d) * sizeof *offset);
      offset[d] = wanted;
    }
  }
  return count;
}

static int Strips(int rows)
{
  return (rows + MIC_STRIP - 1) / MIC_STRIP;
}

static bool Plan(const MICTileRows *in, MICPlan *plan)
{
  int32_t offset[MOST_DIAGONALS];

  plan->count      = ListOffsets(in, offset);
  plan->values     = (size_t)plan->count * (size_t)Strips(in->rows) * MIC_STRIP;
  plan->indexBytes = (size_t)plan->count * (sizeof(MICDiagonal) + (size_t)Strips(in->rows) * sizeof(uint32_t));
  plan->cycles     = CYCLES_PER_STRIP * plan->count * Strips(in->rows);
  return plan->count > 0;
}

static void Index(const MICTileRows *in, MICTile *tile)
{
  MICDiagonal *diagonal = tile->index;
  uint32_t    *masks    = MICDiagonalMasks(tile);
  int32_t      offset[MOST_DIAGONALS];
  const int    count = ListOffsets(in, offset);

  for (int d = 0; d < count; d++) diagonal[d] = (MICDiagonal){offset[d], MIC_CONSTANT, NULL, 0};
  for (int first = 0; first < in->rows; first += MIC_STRIP, masks += count) {
    uint32_t full = 0;

    memset(masks, 0, (size_t)count * sizeof *masks);
    for (int r = first; r < PetscMin(first + MIC_STRIP, in->rows); r++) {
      if (in->start[r + 1] - in->start[r] == count) full |= 1u << (r - first);
      else
        for (int k = in->start[r], d = 0; k < in->start[r + 1]; k++) {
          while (d < count - 1 && offset[d] != in->col[k] - in->row - r) d++;
          masks[d] |= 1u << (r - first);
        }
    }
    for (int d = 0; d < count; d++) masks[d] |= full;
  }
}

static inline bool Meets(const MICTile *tile, int d, int r)
{
  return MICDiagonalMasks(tile)[r / MIC_STRIP * tile->plan.count + d] >> (r % MIC_STRIP) & 1;
}

/* Entry (i, j) of the source before rounding, or zero */
static PetscScalar Entry(const MICPacked *packed, PetscInt i, PetscInt j)
{
  const MICSource *s = &packed->source;

  if (i >= s->csr.rows || (s->hollow && i == j)) return 0;
  const PetscScalar left = s->left ? s->left[packed->rowMap ? packed->rowMap[i] : i] : 1;
  return MICSparseEntry(&s->csr, i, j) * (left * (s->right ? s->right[j] : 1));
}

void MICDiagonalsGuessSharing(const MICPacked *packed, const MICTileRows *in, MICTile *tile)
{
  for (int d = 0; d < tile->plan.count; d++) {
    MICDiagonal *diagonal = (MICDiagonal *)tile->index + d;
    int          first = 0, middle = in->rows / 3;

    while (!Meets(tile, d, first)) first++;
    while (!Meets(tile, d, middle)) middle = (middle + 1) % in->rows;
    const PetscInt    i = in->row + middle, j = i + diagonal->offset;
    const PetscScalar value = Entry(packed, i, j);

    if (value == Entry(packed, in->row + first, in->row + first + diagonal->offset)) diagonal->sharing = MIC_CONSTANT;
    else diagonal->sharing = diagonal->offset < 0 && value == Entry(packed, j, i) ? MIC_MIRRORED : MIC_OWN;
  }
}

/* Copies diagonal d's entries to line, with zeros between; cursor[r] is row r's next entry */
static void Extract(const MICTileRows *in, const MICTile *tile, int d, int cursor[], PetscScalar line[])
{
  for (int first = 0; first < in->rows; first += MIC_STRIP) {
    const uint32_t mask = MICDiagonalMasks(tile)[first / MIC_STRIP * tile->plan.count + d];

    if (mask == UINT32_MAX)
      for (int r = first; r < first + MIC_STRIP; r++) line[r] = in->val[cursor[r]++];
    else
      for (int r = first; r < first + MIC_STRIP; r++) line[r] = mask >> (r - first) & 1 ? in->val[cursor[r]++] : 0;
  }
}

/* Whether line equals other, or the constant, wherever diagonal d has entries */
static bool Matches(const MICTile *tile, int d, const PetscScalar line[], const void *other, PetscScalar constant)
{
  for (int first = 0; first < tile->rows; first += MIC_STRIP) {
    const uint32_t mask = MICDiagonalMasks(tile)[first / MIC_STRIP * tile->plan.count + d];
    PetscScalar    expected[MIC_STRIP];

    if (!other)
      for (int r = 0; r < MIC_STRIP; r++) expected[r] = constant;
    else if (tile->narrow)
      for (int r = 0; r < MIC_STRIP; r++) expected[r] = MICValueGet(other, first + r, true);
    else memcpy(expected, (const PetscScalar *)other + first, sizeof expected);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are enough, and the loop judges the rest */
    if (mask == UINT32_MAX && !memcmp(expected, line + first, sizeof expected)) continue;
    for (int r = 0; r < MIC_STRIP; r++)
      if (mask >> r & 1 && expected[r] != line[first + r]) return false;
  }
  return true;
}

/* A constant stencil is verified row by row, against a row that meets every diagonal. False if the tile is not one. */
static bool FillConstants(const MICTileRows *in, MICTile *tile)
{
  MICDiagonal       *diagonal = tile->index;
  const int          count    = tile->plan.count;
  const PetscScalar *constant = NULL;
  bool               differ   = false;

  for (int d = 0; d < count; d++) differ |= diagonal[d].sharing != MIC_CONSTANT;
  for (int r = 0; r < in->rows && !differ && !constant; r++)
    if (in->start[r + 1] - in->start[r] == count) constant = in->val + in->start[r];
  for (int r = 0; r < in->rows && !differ && constant; r++) {
    const PetscScalar *val = in->val + in->start[r];

    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are enough, and Fill() judges the rest */
    if (in->start[r + 1] - in->start[r] == count) differ = memcmp(val, constant, (size_t)count * sizeof *val) != 0;
    else
      for (int d = 0; d < count; d++) differ |= Meets(tile, d, r) && *val++ != constant[d];
  }
  if (differ || !constant) return false;
  for (int d = 0; d < count; d++) diagonal[d].constant = constant[d];
  return true;
}

static bool Fill(const MICTileRows *in, MICTile *tile)
{
  PetscScalar line[MIC_TILE_ROWS];
  int         cursor[MIC_TILE_ROWS];
  bool        fits = true;

  if (FillConstants(in, tile)) return true;
  memcpy(cursor, in->start, (size_t)in->rows * sizeof *cursor);
  for (int d = 0; d < tile->plan.count; d++) {
    MICDiagonal *diagonal = (MICDiagonal *)tile->index + d;
    int          r        = 0;

    Extract(in, tile, d, cursor, line);
    if (diagonal->sharing == MIC_OWN) {
      for (; r < Strips(in->rows) * MIC_STRIP; r++) MICValueSet(diagonal->value, r, tile->narrow, line[r]);
    } else if (diagonal->sharing == MIC_CONSTANT) {
      while (!Meets(tile, d, r)) r++;
      diagonal->constant = line[r];
      if (Matches(tile, d, line, NULL, line[r])) continue;
      diagonal->sharing = diagonal->offset < 0 ? MIC_MIRRORED : MIC_OWN;
      fits              = false;
    }
  }
  return fits;
}

bool MICDiagonalsCheckMirrors(const MICTileRows *in, MICTile *tile)
{
  MICDiagonal *diagonal = tile->index;
  PetscScalar  line[MIC_TILE_ROWS];
  int          cursor[MIC_TILE_ROWS], last = tile->plan.count - 1;
  bool         fits = true;

  while (last >= 0 && !(diagonal[last].sharing == MIC_MIRRORED && diagonal[last].value)) last--;
  memcpy(cursor, in->start, (size_t)in->rows * sizeof *cursor);
  for (int d = 0; d <= last; d++) {
    Extract(in, tile, d, cursor, line);
    if (diagonal[d].sharing != MIC_MIRRORED || !diagonal[d].value || Matches(tile, d, line, diagonal[d].value, 0))
      continue;
    diagonal[d].sharing = MIC_OWN;
    fits                = false;
  }
  return fits;
}

static void Visit(const MICTile *tile, MICVisitor *visit, void *context)
{
  const MICDiagonal *diagonal = tile->index;

  for (int d = 0; d < tile->plan.count; d++)
    for (int r = 0; r < tile->rows; r++)
      if (Meets(tile, d, r))
        visit(context, tile->row + r, tile->row + r + diagonal[d].offset,
              diagonal[d].sharing == MIC_CONSTANT ? diagonal[d].constant
                                                  : MICValueGet(diagonal[d].value, r, tile->narrow));
}

const MICFormat MICFormatDiagonals = {Plan, Index, Fill, Visit};
