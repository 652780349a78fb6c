/*
  Storage for the values of the diagonals format. A band is one diagonal through consecutive tiles, stored as one
  array. So in a symmetric matrix A(i, i - d) is at a fixed distance from row i in band +d, and is read from cache.
*/
#include "kernels/formats/bands.h"
#include "kernels/formats/diagonals.h"

/* Long bands are set apart by an odd number of lines, or equal rows of all bands would compete for one cache set */
#define LONG_BAND 4096
#define STAGGER   (11 * MIC_LINE)

static MICDiagonal *FindOwn(const MICPacked *packed, int t, int32_t offset)
{
  if (t < 0 || t >= packed->tiles || packed->tile[t].format != MAT_MICCSR_FORMAT_DIAGONALS) return NULL;
  MICDiagonal *diagonal = packed->tile[t].index;
  int          begin = 0, end = packed->tile[t].plan.count;

  while (begin < end) {
    const int middle = (begin + end) / 2;

    if (diagonal[middle].offset == offset) return diagonal[middle].sharing == MIC_OWN ? diagonal + middle : NULL;
    if (diagonal[middle].offset < offset) begin = middle + 1;
    else end = middle;
  }
  return NULL;
}

/* Whether a band that has reached tile t goes on: a tile writes whole strips, which must not spill into the next */
static bool Continues(const MICPacked *packed, int t, int32_t offset)
{
  return FindOwn(packed, t, offset) && packed->tile[t].rows % MIC_STRIP == 0 && FindOwn(packed, t + 1, offset);
}

/* The tile in which the mirror image of a tile's diagonal starts, if one band holds it all; else -1 */
static int FindMirror(const MICPacked *packed, int t, int32_t offset)
{
  const PetscInt row = packed->tile[t].row + offset,
                 end = row + (PetscInt)MICRoundUp((size_t)packed->tile[t].rows, MIC_STRIP);
  int first          = 0;

  if (row < 0) return -1;
  for (int last = t; first < last;) {
    const int middle = (first + last + 1) / 2;

    if (packed->tile[middle].row <= row) first = middle;
    else last = middle - 1;
  }
  if (!FindOwn(packed, first, -offset)) return -1;
  for (int s = first; packed->tile[s].row + (PetscInt)MICRoundUp((size_t)packed->tile[s].rows, MIC_STRIP) < end; s++)
    if (!Continues(packed, s, -offset)) return -1;
  return first;
}

static int Diagonals(const MICTile *tile)
{
  return tile->format == MAT_MICCSR_FORMAT_DIAGONALS ? tile->plan.count : 0;
}

size_t MICBandsLayOut(MICPacked *packed, char *storage)
{
  const size_t size  = MICValueSize(packed->source.settings.single);
  size_t       bytes = 0;

  for (int t = 0; t < packed->tiles && !storage; t++)
    for (int d = 0; d < Diagonals(&packed->tile[t]); d++) {
      MICDiagonal *diagonal = (MICDiagonal *)packed->tile[t].index + d;

      diagonal->value = NULL;
      if (diagonal->sharing == MIC_MIRRORED && FindMirror(packed, t, diagonal->offset) < 0) diagonal->sharing = MIC_OWN;
    }
  for (int t = 0; t < packed->tiles; t++) /* Downwards, since a diagonal may mirror a higher one of its own tile */
    for (int d = Diagonals(&packed->tile[t]) - 1; d >= 0; d--) {
      MICDiagonal  *diagonal = (MICDiagonal *)packed->tile[t].index + d;
      const int32_t offset   = diagonal->offset;

      if (diagonal->sharing == MIC_OWN && !Continues(packed, t - 1, offset)) {
        const size_t begin = bytes;

        for (int s = t; s == t || Continues(packed, s - 1, offset); s++) {
          if (storage) FindOwn(packed, s, offset)->value = storage + bytes;
          bytes += MICRoundUp((size_t)packed->tile[s].rows, MIC_STRIP) * size;
        }
        if (bytes - begin >= LONG_BAND * size) bytes += STAGGER;
      } else if (diagonal->sharing == MIC_MIRRORED && storage) {
        const int s = FindMirror(packed, t, offset);

        diagonal->value = (char *)FindOwn(packed, s, -offset)->value +
                          (size_t)(packed->tile[t].row + offset - packed->tile[s].row) * size;
      }
    }
  return bytes;
}
