/* Which tiles of a square matrix read each other's rows */
#pragma once

#include "kernels/formats/packed.h"

/* Tile t touches, or is touched by, tiles next[start[t]] to next[start[t + 1] - 1], not counting itself */
typedef struct {
  int *start, *next;
} MICTileGraph;

bool MICTileGraphCreate(const MICPacked *, const MICSparse *, MICTileGraph *);
void MICTileGraphFree(MICTileGraph *);
