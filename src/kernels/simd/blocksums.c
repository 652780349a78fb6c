/* The blocks of P^H A P, with the modes of a row abreast in the lanes. Compiled once for each instruction set. */
#include "kernels/simd/variants.h"

#define AHEAD 8 /* rows that are prefetched */
#define TWINS 3 /* rows of one pattern that are added at once */

/* Adds so many rows from i on, which have one pattern, to the blocks' columns from mode c on. The columns of a node
   come in a run, and share their aggregate. */
MIC_INLINE void AddRows(const MICBlockSums *s, const MICAggregatedBlock *block, PetscInt i, int rows, int c, int width)
{
  const PetscInt    *col = block->csr.col, *aggregate = block->aggregate;
  const PetscScalar *val = block->csr.val, *modes = block->modes + c, *left = s->block->modes + (size_t)i * width;
  const unsigned     mask = (1u << PetscMin(MIC_LANES, width - c)) - 1;
  const PetscInt     end = block->csr.start[i + 1], length = end - block->csr.start[i];

  for (PetscInt k = end - length; k < end;) {
    const PetscInt a = aggregate[col[k]];
    Lanes          sum[TWINS];

    for (int t = 0; t < rows; t++) sum[t] = LanesSplat(0);
    for (; k < end && aggregate[col[k]] == a; k++) {
      const Lanes right = LanesLoadMasked(modes + (size_t)col[k] * width, mask);

      for (int t = 0; t < rows; t++) sum[t] = LanesFMA(LanesSplat(val[k + t * length]), right, sum[t]);
    }
    if (a < 0) continue;
    PetscScalar *to = s->work + (size_t)s->position[a] * width * MIC_LANES;

    for (int r = 0; r < width; r++, to += MIC_LANES) {
      Lanes total = LanesLoad(to);

      for (int t = 0; t < rows; t++) total = LanesFMA(LanesSplat(PetscConj(left[t * width + r])), sum[t], total);
      LanesStore(to, total);
    }
  }
}

/* How many of an aggregate's members, from m on, are rows in a run with one pattern */
MIC_INLINE int CountTwins(const MICBlockSums *s, PetscInt m, PetscInt end)
{
  const PetscInt *member = s->members->col + m;
  int             rows   = 1;

  while (rows < TWINS && m + rows < end && member[rows] == member[0] + rows &&
         MICSparseRowsAlike(&s->block[0].csr, member[rows - 1]) &&
         (!s->block[1].csr.rows || MICSparseRowsAlike(&s->block[1].csr, member[rows - 1])))
    rows++;
  return rows;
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
    for (PetscInt m = members->start[l], end = members->start[l + 1]; m < end;) {
      const int rows = CountTwins(s, m, end);

      for (int t = 0; t < rows; t++) {
        __builtin_prefetch(s->block->csr.start + members->col[PetscMin(m + t + 2 * AHEAD, last)]);
        MICSparsePrefetchRow(&s->block->csr, members->col[PetscMin(m + t + AHEAD, last)]);
      }
      for (const MICAggregatedBlock *block = s->block; block < s->block + 2 && block->csr.rows; block++) {
        if (rows == 3) AddRows(s, block, members->col[m], 3, c, width);
        else if (rows == 2) AddRows(s, block, members->col[m], 2, c, width);
        else AddRows(s, block, members->col[m], 1, c, width);
      }
      m += rows;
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
