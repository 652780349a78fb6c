/* The blocks of P^H A P, with the modes of a row abreast in the lanes. Compiled once for each instruction set. */
#include "kernels/simd/variants.h"

#define AHEAD 8 /* rows that are prefetched */

/* Adds row i to the blocks' columns from mode c on. The columns of a node come in a run, and share their aggregate. */
MIC_INLINE void AddRow(const MICBlockSums *s, const MICAggregatedBlock *block, PetscInt i, int c, int width)
{
  const PetscInt    *col = block->csr.col, *aggregate = block->aggregate;
  const PetscScalar *val = block->csr.val, *modes = block->modes + c, *left = s->block->modes + (size_t)i * width;
  const unsigned     mask = (1u << PetscMin(MIC_LANES, width - c)) - 1;

  for (PetscInt k = block->csr.start[i], end = block->csr.start[i + 1]; k < end;) {
    const PetscInt a   = aggregate[col[k]];
    Lanes          sum = LanesSplat(0);

    for (; k < end && aggregate[col[k]] == a; k++)
      sum = LanesFMA(LanesSplat(val[k]), LanesLoadMasked(modes + (size_t)col[k] * width, mask), sum);
    if (a < 0) continue;
    PetscScalar *to = s->work + (size_t)s->position[a] * width * MIC_LANES;

    for (int r = 0; r < width; r++, to += MIC_LANES)
      LanesStore(to, LanesFMA(LanesSplat(PetscConj(left[r])), sum, LanesLoad(to)));
  }
}

MIC_INLINE void Store(const MICBlockSums *s, PetscInt l, int c, int width)
{
  const PetscInt *aggregate = s->pattern.col + s->pattern.start[l],
                 count      = s->pattern.start[l + 1] - s->pattern.start[l];

  for (int r = 0; r < width; r++)
    for (PetscInt k = 0, at = s->result.start[l * width + r] + c; k < count; k++, at += width)
      for (int m = 0; m < PetscMin(MIC_LANES, width - c); m++) {
        s->result.col[at + m] = aggregate[k] * width + c + m;
        s->result.val[at + m] = s->work[(k * width + r) * MIC_LANES + m];
      }
}

MIC_INLINE void SumAggregate(const MICBlockSums *s, PetscInt l, int width)
{
  const MICSparse *members = s->members;
  const PetscInt   first = s->pattern.start[l], count = s->pattern.start[l + 1] - first,
                 last = members->start[members->rows] - 1;

  for (PetscInt k = 0; k < count; k++) s->position[s->pattern.col[first + k]] = k;
  for (int c = 0; c < width; c += MIC_LANES) {
    memset(s->work, 0, (size_t)count * width * MIC_LANES * sizeof *s->work);
    for (PetscInt m = members->start[l]; m < members->start[l + 1]; m++) {
      MICSparsePrefetchRow(&s->block->csr, members->col[PetscMin(m + AHEAD, last)]);
      for (const MICAggregatedBlock *block = s->block; block < s->block + 2 && block->csr.rows; block++)
        AddRow(s, block, members->col[m], c, width);
    }
    Store(s, l, c, width);
  }
}

void MIC_PER_ISA(MICSumBlocks)(const MICBlockSums *sums, PetscInt first, PetscInt end)
{
  const MICBlockSums s = *sums; /* a copy, which the stores cannot change */

  for (PetscInt l = first; l < end; l++) { /* the rigid-body modes of a solid get loops of known length */
    if (s.width == 6) SumAggregate(&s, l, 6);
    else SumAggregate(&s, l, s.width);
  }
}
