/* The strength of a graph's links, by which vertices pair */
#pragma once

#include "kernels/base/sparse.h"

/* Of the strengths. Without it, a smooth coefficient pairs one link in a round. */
#define MIC_JITTER 0.1

/* 1 / m to six digits, with a hash of the vertex in the rest: one load brings both. Zero for a vertex that is taken. */
typedef union {
  double   value;
  uint64_t bits;
} MICVertex;

/* The jitter is a 32-bit integer on top of this one */
#define MIC_JITTER_ONE ((int64_t)(0x1p32 / MIC_JITTER))

/* The same from both ends, or zero if j is taken */
static inline double MICStrength(PetscScalar entry, MICVertex i, MICVertex j)
{
  const int64_t jitter = (MIC_JITTER_ONE + (int32_t)(i.bits + j.bits)) & -(int64_t)(j.bits != 0);

  return (double)PetscRealPart(entry) * (i.value + j.value) * ((double)jitter * (-1 / (double)MIC_JITTER_ONE));
}

/* The strongest link that a vertex has been found to have; or -1, and the strength to beat */
typedef struct {
  PetscInt vertex, to;
  double   strength;
} MICLink;

/* Improves the links by those in a block, whose columns are the vertices from the offset on */
typedef void MICLinkKernel(const MICSparse *, PetscInt offset, const MICVertex[], int count, MICLink[]);
