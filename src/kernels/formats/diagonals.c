/*
  The diagonals format: a tile's entries lie on a few diagonals, so x is loaded contiguously and the pattern is a list
  of offsets with one bit for each entry.

  A diagonal's values are one constant, or are read from the mirrored diagonal of earlier rows, or are its own. Sharing
  is guessed from a few entries and verified by each fill, which demotes a diagonal that does not keep to it. Diagonals
  are always summed in the order of their offsets, so sharing does not change a result's bits.
*/
#include "kernels/formats/diagonals.h"

#define MOST_DIAGONALS 128
#define MOST_STRIPS    (MIC_TILE_ROWS / MIC_STRIP)

#define CYCLES_PER_STRIP 6.0 /* of each diagonal */

/* The diagonals in the order in which they were met, and a hash table of 1 + their places */
typedef struct {
  int      count;
  int32_t  offset[MOST_DIAGONALS];
  uint32_t masks[MOST_DIAGONALS][MOST_STRIPS];
  uint8_t  place[4 * MOST_DIAGONALS];
} Found;

/* The masks of a diagonal, which is added if it is new; NULL past the limit */
static inline uint32_t *MasksOf(Found *found, int32_t offset, int limit)
{
  size_t key = (uint32_t)offset * 0x9e3779b9u >> 23;

  for (; found->place[key]; key = (key + 1) % sizeof found->place)
    if (found->offset[found->place[key] - 1] == offset) return found->masks[found->place[key] - 1];
  if (found->count == limit) return NULL;
  found->offset[found->count] = offset;
  found->place[key]           = (uint8_t)++found->count;
  return memset(found->masks[found->count - 1], 0, sizeof *found->masks);
}

/* The end of the rows from r on, within its strip, that are each the one before moved along the diagonals */
static int EndOfRun(const MICTileRows *in, int r)
{
  const int length = in->start[r + 1] - in->start[r], last = PetscMin(in->rows, (r / MIC_STRIP + 1) * MIC_STRIP);
  int       end = r + 1, k = in->start[r];

  while (end < last && in->start[end + 1] - in->start[end] == length) end++;
  const int stop = in->start[end - 1];

  for (; k + MIC_LANES <= stop; k += MIC_LANES) {
    PetscInt differ = 0;

    for (int l = 0; l < MIC_LANES; l++) differ |= in->col[k + l + length] - in->col[k + l] - 1;
    if (differ) break;
  }
  while (k < stop && in->col[k + length] == in->col[k] + 1) k++;
  return k == stop ? end : r + 1 + (k - in->start[r]) / length;
}

static int Strips(int rows)
{
  return (rows + MIC_STRIP - 1) / MIC_STRIP;
}

static bool FindDiagonals(const MICTileRows *in, MICBudget budget, Found *found)
{
  /* Beyond about twice the mean length of a row, the padding outweighs the indices saved */
  const int useful = PetscMin(MOST_DIAGONALS, 2 * in->start[in->rows] / in->rows + 1);
  const int limit  = (int)fmin(useful, fmax(0, budget.values) / (Strips(in->rows) * MIC_STRIP));

  found->count = 0;
  memset(found->place, 0, sizeof found->place);
  for (int r = 0, end; r < in->rows; r = end) {
    end                = EndOfRun(in, r);
    const uint32_t run = UINT32_MAX >> (MIC_STRIP - (end - r)) << r % MIC_STRIP;

    for (int k = in->start[r]; k < in->start[r + 1]; k++) {
      uint32_t *masks = MasksOf(found, (int32_t)(in->col[k] - in->row - r), limit);

      if (!masks) return false;
      masks[r / MIC_STRIP] |= run;
    }
  }
  return found->count > 0;
}

/* The draft is the whole index */
static bool Plan(const MICTileRows *in, MICBudget budget, MICPlan *plan, MICDraft *draft)
{
  Found       found;
  MICDiagonal diagonal[MOST_DIAGONALS];
  uint32_t    masks[MOST_STRIPS * MOST_DIAGONALS];

  if (!FindDiagonals(in, budget, &found)) return false;
  const int count = found.count, strips = Strips(in->rows);

  for (int f = 0; f < count; f++) {
    int d = 0;

    for (int other = 0; other < count; other++) d += found.offset[other] < found.offset[f];
    diagonal[d] = (MICDiagonal){found.offset[f], MIC_CONSTANT, NULL, 0};
    for (int s = 0; s < strips; s++) masks[s * count + d] = found.masks[f][s];
  }
  MICDraftAppend(draft, diagonal, (size_t)count * sizeof *diagonal);
  MICDraftAppend(draft, masks, (size_t)(count * strips) * sizeof *masks);
  plan->count      = count;
  plan->cycles     = CYCLES_PER_STRIP * count * strips;
  plan->values     = (size_t)(count * strips) * MIC_STRIP;
  plan->indexBytes = draft->bytes;
  return true;
}

static inline bool Meets(const MICTile *tile, int d, int r)
{
  return MICDiagonalMasks(tile)[r / MIC_STRIP * tile->plan.count + d] >> (r % MIC_STRIP) & 1;
}

/* Entry (i, j) of the source before rounding, or zero */
static PetscScalar Entry(const MICPacked *packed, PetscInt i, PetscInt j)
{
  const MICSource *s = &packed->source;

  if (i >= s->csr.rows || j >= s->csr.cols || (s->hollow && i == j)) return 0;
  const PetscScalar left = s->left ? s->left[packed->rowMap ? packed->rowMap[i] : i] : 1;
  return MICSparseEntry(&s->csr, i, j) * (left * (s->right ? s->right[j] : 1));
}

/* From both ends and one entry between. One wrong guess has the whole matrix filled again. */
static MICSharing Guess(const MICPacked *packed, const MICTile *tile, int d)
{
  const PetscInt offset = ((const MICDiagonal *)tile->index)[d].offset;
  int            row[]  = {0, tile->rows - 1, tile->rows / 3};
  PetscScalar    value[PETSC_STATIC_ARRAY_LENGTH(row)];
  bool           constant = true, mirrored = offset < 0;

  while (!Meets(tile, d, row[0])) row[0]++;
  while (!Meets(tile, d, row[1])) row[1]--;
  if (row[2] <= row[0] || row[2] >= row[1]) row[2] = (row[0] + row[1]) / 2;
  while (!Meets(tile, d, row[2])) row[2]++;
  for (int s = 0; s < 3 && (constant || mirrored); s++) {
    value[s] = Entry(packed, tile->row + row[s], tile->row + row[s] + offset);
    constant = constant && value[s] == value[0];
  }
  for (int s = 0; s < 3 && mirrored && !constant; s++)
    mirrored = value[s] == Entry(packed, tile->row + row[s] + offset, tile->row + row[s]);
  return constant ? MIC_CONSTANT : mirrored ? MIC_MIRRORED : MIC_OWN;
}

void MICDiagonalsGuessSharing(const MICPacked *packed, MICTile *tile)
{
  for (int d = 0; d < tile->plan.count; d++) ((MICDiagonal *)tile->index)[d].sharing = Guess(packed, tile, d);
}

/* Goes through the diagonals in order. Row r has its entry of diagonal d, if any, at before[r] + d. */
typedef struct {
  int         before[MIC_TILE_ROWS];
  PetscScalar line[MIC_TILE_ROWS];
} Reader;

static void StartReading(const MICTileRows *in, Reader *reader)
{
  for (int r = 0; r < MIC_TILE_ROWS; r++) reader->before[r] = in->start[PetscMin(r, in->rows)];
}

/* Copies the next diagonal to line, with filler where it has no entry; or only passes it if line is NULL */
static void Read(const MICTileRows *in, const MICTile *tile, int d, Reader *reader, PetscScalar filler,
                 PetscScalar *restrict line)
{
  const PetscScalar *val  = in->val;
  const int          last = in->start[in->rows] - 1;

  for (int first = 0; first < in->rows; first += MIC_STRIP) {
    uint32_t gaps = ~MICDiagonalMasks(tile)[first / MIC_STRIP * tile->plan.count + d];

    if (line && reader->before[first + MIC_STRIP - 1] + d <= last)
      for (int r = first; r < first + MIC_STRIP; r++) line[r] = (val + d)[reader->before[r]];
    else if (line)
      for (int r = first; r < first + MIC_STRIP; r++) line[r] = val[PetscMin(reader->before[r] + d, last)];
    for (; gaps; gaps &= gaps - 1) {
      const int r = first + __builtin_ctz(gaps);

      reader->before[r]--;
      if (line) line[r] = filler;
    }
  }
}

/* Gaps count too, since the kernels take them for zeros */
static bool Matches(const MICTile *tile, const PetscScalar line[], const void *stored)
{
  MICSingle rounded[MIC_TILE_ROWS];

  for (int r = 0; r < tile->rows && tile->narrow; r++) rounded[r] = (MICSingle)line[r];
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are enough, and the loop judges the rest */
  if (!memcmp(tile->narrow ? (const void *)rounded : line, stored, (size_t)tile->rows * MICValueSize(tile->narrow)))
    return true;
  for (int r = 0; r < tile->rows; r++)
    if (line[r] != MICValueGet(stored, r, tile->narrow)) return false;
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

static bool FillConstant(const MICTileRows *in, const MICTile *tile, int d, Reader *reader)
{
  MICDiagonal *diagonal = (MICDiagonal *)tile->index + d;
  int          r        = 0;

  while (!Meets(tile, d, r)) r++;
  diagonal->constant = in->val[reader->before[r] + d];
  Read(in, tile, d, reader, diagonal->constant, reader->line);
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): each equals the next; the loop judges signed zeros */
  if (!memcmp(reader->line, reader->line + 1, (size_t)(in->rows - 1) * sizeof *reader->line)) return true;
  for (r = 0; r < in->rows && reader->line[r] == diagonal->constant;) r++;
  if (r < in->rows) diagonal->sharing = diagonal->offset < 0 ? MIC_MIRRORED : MIC_OWN;
  return r == in->rows;
}

static bool Fill(const MICTileRows *in, MICTile *tile)
{
  const MICDiagonal *diagonal = tile->index;
  Reader             reader;
  bool               fits = true;

  if (FillConstants(in, tile)) return true;
  StartReading(in, &reader);
  for (int d = 0; d < tile->plan.count; d++) {
    if (diagonal[d].sharing == MIC_CONSTANT) fits = FillConstant(in, tile, d, &reader) && fits;
    else if (diagonal[d].sharing == MIC_MIRRORED) Read(in, tile, d, &reader, 0, NULL);
    else if (!tile->narrow) Read(in, tile, d, &reader, 0, diagonal[d].value);
    else {
      Read(in, tile, d, &reader, 0, reader.line);
      for (int r = 0; r < Strips(in->rows) * MIC_STRIP; r++) MICValueSet(diagonal[d].value, r, true, reader.line[r]);
    }
  }
  return fits;
}

bool MICDiagonalsCheckMirrors(const MICTileRows *in, MICTile *tile)
{
  MICDiagonal *diagonal = tile->index;
  Reader       reader;
  int          last = tile->plan.count - 1;
  bool         fits = true;

  while (last >= 0 && !(diagonal[last].sharing == MIC_MIRRORED && diagonal[last].value)) last--;
  if (last >= 0) StartReading(in, &reader);
  for (int d = 0; d <= last; d++) {
    const bool mirrored = diagonal[d].sharing == MIC_MIRRORED && diagonal[d].value;

    Read(in, tile, d, &reader, 0, mirrored ? reader.line : NULL);
    if (!mirrored || Matches(tile, reader.line, diagonal[d].value)) continue;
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

const MICFormat MICFormatDiagonals = {Plan, NULL, Fill, Visit};
