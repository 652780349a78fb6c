/* The diagonals format */
#pragma once

#include "kernels/formats/packed.h"

extern const MICFormat MICFormatDiagonals;

void MICDiagonalsGuessSharing(const MICPacked *, MICTile *);
bool MICDiagonalsCheckMirrors(const MICTileRows *, MICTile *); /* once this tile and those before it are filled */

/* The index holds the MICDiagonal headers, then for each strip and diagonal a mask of the rows it meets */
typedef enum { MIC_CONSTANT, MIC_MIRRORED, MIC_OWN } MICSharing;
typedef struct {
  int32_t     offset; /* column minus row */
  MICSharing  sharing;
  void       *value; /* one for each row of the tile, and zero in the gaps, unless constant */
  PetscScalar constant;
} MICDiagonal;

static inline uint32_t *MICDiagonalMasks(const MICTile *tile)
{
  return (uint32_t *)((MICDiagonal *)tile->index + tile->plan.count);
}
