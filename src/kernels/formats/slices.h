/* The slices format */
#pragma once

#include "kernels/formats/tile.h"

extern const MICFormat MICFormatSlices;

/* Sums those rows again, without their padding, whose entry of A x in out is a NaN */
void MICSlicesMend(const MICTile *, const PetscScalar x[], PetscScalar out[], int stride);

/* The index holds the MICSlice headers, the tile's rows in the order of the lanes, then each slice's columns */
typedef struct {
  uint16_t near, far; /* steps with 16-bit offsets, then steps with 32-bit columns */
  uint16_t rows;      /* lanes in use; 0 if one row is folded across all lanes */
} MICSlice;

static inline uint8_t *MICSliceOrder(const MICTile *tile)
{
  return (uint8_t *)((MICSlice *)tile->index + tile->plan.count);
}

static inline size_t MICSliceHeaderBytes(int slices, int rows)
{
  return MICRoundUp((size_t)slices * sizeof(MICSlice) + (size_t)rows, sizeof(int32_t));
}
