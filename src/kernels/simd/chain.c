/*
  A sparse product row by row (Gustavson). Compiled once for each instruction set.

  Rows of the left factor that have one pattern, as the modes of an aggregate do, go abreast in the lanes. A row of the
  first two factors' product is multiplied by the third at once, and never stored. Columns get consecutive slots as they
  turn up, so the sums stay in L1 however many columns there are.
*/
#include "kernels/simd/variants.h"
#include "kernels/base/rank.h"

#define AHEAD 4 /* rows between asking for one and needing it */

/* Slot 0 stays unused. No branch here could be predicted. */
MIC_INLINE PetscScalar *Touch(PetscInt slot[], PetscInt col[], PetscScalar val[], PetscInt *count, PetscInt j,
                              int width)
{
  const PetscInt old = slot[j];

  col[*count] = j;
  *count += !old;
  slot[j] = old | (*count & -(PetscInt)!old);
  return val + (size_t)slot[j] * (size_t)width;
}

/* sum += a B(row, :), for width rows at once. Returns the entries that it has read. */
MIC_INLINE PetscInt AddBlockRow(const MICSparse *B, PetscInt row, PetscInt offset, const PetscScalar a[], int width,
                                MICAccumulator *sum)
{
  if (row >= B->rows) return 0;
  const PetscInt     begin = B->start[row], end = B->start[row + 1], *from = B->col;
  const PetscScalar *value = B->val, one = a[0];
  const Quad         quad  = width == 4 ? QuadLoad(a) : QuadSplat(0);
  const Lanes        lanes = width == MIC_LANES ? LanesLoad(a) : LanesSplat(0);
  MICAccumulator     s     = *sum; /* a copy, which the stores cannot change */

  for (PetscInt k = begin; k < end; k++) {
    PetscScalar *to = Touch(s.slot, s.col, s.val, &s.count, from[k] + offset, width);

    if (width == 1) *to += one * value[k];
    else if (width == 4) QuadStore(to, QuadFMA(quad, QuadSplat(value[k]), QuadLoad(to)));
    else LanesStore(to, LanesFMA(lanes, LanesSplat(value[k]), LanesLoad(to)));
  }
  sum->count = s.count;
  return end - begin;
}

MIC_INLINE PetscInt AddRow(const MICOperand *B, PetscInt row, const PetscScalar a[], int width, MICAccumulator *sum)
{
  const PetscInt own = AddBlockRow(&B->own, row, 0, a, width, sum);

  return own + AddBlockRow(&B->more, row, B->offset, a, width, sum);
}

/* An entry that exists. The search has no branch to mispredict, as a prolongator's rows are short. */
static inline const PetscScalar *Find(const MICSparse *P, PetscInt i, PetscInt j)
{
  PetscInt k = P->start[i];

  for (PetscInt n = P->start[i + 1] - k; n > 1; n -= n / 2) k += P->col[k + n / 2] <= j ? n / 2 : 0;
  return P->val + k;
}

/* For a loop over the rows that a list names. Indices past the block's rows belong to another. */
MIC_INLINE void AskAhead(const MICSparse *B, const PetscInt list[])
{
  const PetscInt first = B->start[PetscMin(list[AHEAD], B->rows)];

  __builtin_prefetch(B->start + PetscMin(list[2 * AHEAD], B->rows));
  __builtin_prefetch(B->col + first);
  __builtin_prefetch(B->val + first);
  __builtin_prefetch((const char *)(B->val + first) + MIC_LINE);
}

/* Rows i to i + rows - 1 of a block of the left factor, times B */
MIC_INLINE PetscInt64 AddLeft(const MICSparse *A, const MICSparse *transposed, PetscInt offset, const MICOperand *B,
                              PetscInt i, int rows, int width, MICAccumulator *sum)
{
  PetscInt64 read = 0;

  if (i >= A->rows) return 0;
  const PetscInt last = A->start[A->rows];

  for (PetscInt k = A->start[i], end = A->start[i + 1], apart = transposed ? 1 : end - k; k < end; k++) {
    const PetscScalar *from = transposed ? Find(transposed, A->col[k], i) : A->val + k;
    PetscScalar        a[MIC_LANES];

    if (transposed && k + 2 * AHEAD < last) {
      AskAhead(transposed, A->col + k);
      AskAhead(&B->own, A->col + k);
    }
    for (int r = 0; r < width; r++) a[r] = r < rows ? from[r * apart] : 0;
    read += AddRow(B, A->col[k] + offset, a, width, sum);
  }
  return read;
}

MIC_INLINE void Clear(MICAccumulator *sum, int width)
{
  for (PetscInt k = 0; k < sum->count; k++) sum->slot[sum->col[k]] = 0;
  memset(sum->val, 0, ((size_t)sum->count + 1) * (size_t)width * sizeof *sum->val);
  sum->count = 0;
}

/* Sorts the sums into rows that share their columns. So many rows are still to come in the arena. */
static bool Store(const MICAccumulator *sum, int rows, int width, PetscInt remaining, MICResultRow out[],
                  MICArena *arena)
{
  const PetscInt n     = sum->count;
  const size_t   bytes = MICRoundUp((size_t)n * (rows * sizeof(PetscScalar) + sizeof(PetscInt)), sizeof(PetscScalar));
  PetscScalar   *val   = MICArenaTake(arena, bytes, bytes * (size_t)(remaining / rows / 2 + 1));
  PetscInt       rank[MIC_FEW_KEYS + MIC_RANKED];

  if (!val) return false;
  PetscInt *col = (PetscInt *)(val + (size_t)n * rows);

  if (n > MIC_FEW_KEYS)
    qsort(memcpy(col, sum->col, (size_t)n * sizeof *col), (size_t)n, sizeof *col, MICCompareIndices);
  else {
    MICRank(n, sum->col, rank);
    for (PetscInt k = 0; k < n; k++) col[rank[k]] = sum->col[k];
  }
  for (int r = 0; r < rows; r++, val += n) {
    for (PetscInt k = 0; k < n; k++) val[k] = sum->val[(size_t)sum->slot[col[k]] * width + r];
    out[r] = (MICResultRow){n, col, val};
  }
  return true;
}

/* Leaves rows i to i + rows - 1 in the second accumulator, and returns the entries that it has read */
MIC_INLINE PetscInt64 Accumulate(const MICChain *c, PetscInt i, int rows, int width, MICAccumulator work[2])
{
  const bool        triple = c->middle.own.start;
  const MICOperand *B      = triple ? &c->middle : &c->right;
  MICAccumulator   *sum    = &work[1];
  PetscInt64        read   = AddLeft(&c->left.own, c->transposed, 0, B, i, rows, width, &work[!triple]);

  read += AddLeft(&c->left.more, NULL, c->left.offset, B, i, rows, width, &work[!triple]);
  for (PetscInt k = 0; k < work->count; k++) {
    AskAhead(&c->right.own, work->col + k);
    read += AddRow(&c->right, work->col[k], work->val + (size_t)(k + 1) * width, width, sum);
  }
  Clear(work, width);
  for (int r = 0; r < rows && c->plus.start; r++)
    for (PetscInt k = c->plus.start[i + r]; k < c->plus.start[i + r + 1]; k++)
      Touch(sum->slot, sum->col, sum->val, &sum->count, c->plus.col[k], width)[r] += c->plus.val[k];
  return read;
}

static bool AreAlike(const MICChain *c, PetscInt i)
{
  return MICSparseRowsAlike(&c->left.own, i) && (!c->left.more.rows || MICSparseRowsAlike(&c->left.more, i)) &&
         (!c->plus.start || MICSparseRowsAlike(&c->plus, i));
}

bool MIC_PER_ISA(MICChainRows)(const MICChain *chain, PetscInt first, PetscInt end, MICAccumulator work[2],
                               MICResultRow out[], MICArena *arena, double *flops)
{
  const MICChain c  = *chain; /* a copy, which the stores cannot change */
  bool           ok = true;

  for (PetscInt i = first, rows; i < end && ok; i += rows) {
    rows = 1;
    while (rows < MIC_LANES && i + rows < end && AreAlike(&c, i + rows - 1)) rows++;
    const int        width = rows == 1 ? 1 : rows <= 4 ? 4 : MIC_LANES;
    const PetscInt64 read  = width == 1   ? Accumulate(&c, i, 1, 1, work)
                             : width == 4 ? Accumulate(&c, i, (int)rows, 4, work)
                                          : Accumulate(&c, i, (int)rows, MIC_LANES, work);

    *flops += 2.0 * (double)rows * (double)read;
    ok = Store(&work[1], (int)rows, width, end - i, out + i, arena);
    Clear(&work[1], width);
  }
  return ok;
}
