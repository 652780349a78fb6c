/* Which tiles of a square matrix read each other's rows */
#pragma once

#include "kernels/formats/packed.h"

/* Tile t touches, or is touched by, tiles next[start[t]] to next[start[t + 1] - 1], not counting itself */
typedef struct {
  int *start, *next;
} MICTileGraph;

/* With gaps, rows also count that a diagonal reads only to multiply them by zero. They too must have been written. */
bool MICTileGraphCreate(const MICPacked *, const MICSparse *, bool gaps, MICTileGraph *);
void MICTileGraphFree(MICTileGraph *);
