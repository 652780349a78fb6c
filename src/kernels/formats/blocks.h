/* The blocks format */
#pragma once

#include "kernels/formats/tile.h"

extern const MICFormat MICFormatBlocks;

/* The index holds the MICGroup headers, then each group's columns */
typedef struct {
  uint16_t rows, wide, lone; /* rows with one pattern; their blocks of plan.width columns, and of one */
} MICGroup;

static inline size_t MICGroupHeaderBytes(int groups)
{
  return MICRoundUp((size_t)groups * sizeof(MICGroup), sizeof(int32_t));
}
