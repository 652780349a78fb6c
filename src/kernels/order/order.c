/* The order of a breadth-first search (Cuthill and McKee), in which the rows of a node stay together */
#include "kernels/order/order.h"
#include "kernels/base/hash.h"
#include "kernels/base/rank.h"
#include "kernels/base/team.h"

#define AHEAD         8   /* rows between asking for one and needing it */
#define BATCH         128 /* rows are copied, and then sorted in cache, so that neither loop waits for the other */
#define GATHER_AHEAD  64  /* entries of a vector between asking for one and needing it */
#define GATHER_CYCLES 5.0

/* Links the rows that have one pattern into rings. They are among each other's columns, if they have a diagonal. */
static bool LinkTwins(const MICSparse *A, PetscInt next[])
{
  uint32_t *mark = MICAllocate((size_t)A->rows, sizeof *mark);

  if (!mark) return false;
  for (PetscInt i = 0; i < A->rows; i++) {
    uint64_t sum = 0;

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) sum += (uint64_t)A->col[k];
    mark[i] = (uint32_t)MICMix(sum + ((uint64_t)(A->start[i + 1] - A->start[i]) << 48));
    next[i] = i;
  }
  for (PetscInt i = 0; i < A->rows; i++) {
    PetscInt last = i;

    if (next[i] != i) continue;
    for (PetscInt k = A->start[i + 1] - 1; k >= A->start[i] && A->col[k] > i; k--) {
      const PetscInt j = A->col[k];

      if (mark[j] != mark[i] || next[j] != j || A->start[j] == A->start[j + 1] ||
          A->col[A->start[j]] != A->col[A->start[i]])
        continue;
      next[j] = last;
      last    = j;
    }
    next[i] = last;
  }
  MICFree(mark);
  return true;
}

typedef struct {
  MICOrder *order;
  PetscInt  node, count;
  PetscInt *next; /* the rings of twins, if there are any */
  uint64_t *seen; /* a bit for each row, so that it stays in cache */
} Search;

/* Puts the node of row i in the queue, from its first row on. A ring ascends, and then steps back to its first. */
static inline void Reach(Search *s, PetscInt i)
{
  if (s->seen[(size_t)i / 64] >> (size_t)i % 64 & 1) return;
  PetscInt first = s->next ? i : i - i % s->node;

  while (s->next && s->next[first] > first) first = s->next[first];
  if (s->next) first = s->next[first];
  i = first;
  do {
    s->seen[(size_t)i / 64] |= (uint64_t)1 << (size_t)i % 64;
    s->order->old[s->count++] = i;
    i                         = s->next ? s->next[i] : first + (i + 1 - first) % s->node;
  } while (i != first);
}

/* A short row is likely to lie in a corner, from which the fronts are narrow */
static PetscInt ShortestRow(const MICSparse *A)
{
  PetscInt best = 0, least = PETSC_MAX_INT;

  for (PetscInt i = 0; i < A->rows; i++) {
    const PetscInt length = A->start[i + 1] - A->start[i];

    if (length < 2 || length >= least) continue;
    best  = i;
    least = length;
  }
  return best;
}

static void Traverse(const MICSparse *A, Search *s)
{
  const PetscInt *old = s->order->old, hub = MICHubLength(A);

  if (A->rows) Reach(s, ShortestRow(A));
  for (PetscInt head = 0, seed = 0; s->count < A->rows; head++) {
    while (head == s->count) Reach(s, seed++);
    const PetscInt i = old[head];

    if (head + 2 * AHEAD < s->count) {
      __builtin_prefetch(A->start + old[head + 2 * AHEAD]);
      __builtin_prefetch(A->col + A->start[old[head + AHEAD]]);
      __builtin_prefetch(A->col + A->start[old[head + AHEAD] + 1]);
    }
    if (A->start[i + 1] - A->start[i] > hub || (s->next && s->next[i] > i)) continue; /* the last twin speaks for all */
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) Reach(s, A->col[k]);
  }
}

MICOrder *MICOrderCreate(const MICSparse *A, PetscInt node, bool search)
{
  const size_t n     = (size_t)A->rows;
  MICOrder    *order = MICAllocateZeros(1, sizeof *order);

  if (!order) return NULL;
  *order        = (MICOrder){A->rows, MICAllocate(n, sizeof *order->old), MICAllocate(n, sizeof *order->place)};
  Search     s  = {order, node, 0, node == 1 ? order->place : NULL, MICAllocateZeros(n / 64 + 1, sizeof *s.seen)};
  const bool ok = order->old && order->place && s.seen && (!s.next || LinkTwins(A, s.next));

  if (ok && node && search) Traverse(A, &s);
  for (PetscInt i = 0; ok && node && !search && i < A->rows; i++) Reach(&s, i);
  for (PetscInt r = 0; ok && r < A->rows; r++) {
    if (!node) order->old[r] = r;
    order->place[order->old[r]] = r;
  }
  MICFree(s.seen);
  if (!ok) MICOrderDestroy(order);
  return ok ? order : NULL;
}

void MICOrderDestroy(MICOrder *order)
{
  if (!order) return;
  MICFree(order->old);
  MICFree(order->place);
  MICFree(order);
}

typedef struct {
  const PetscInt    *from;
  const PetscScalar *x;
  PetscScalar       *y;
} Gathering;

static bool GatherShare(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Gathering g = *(Gathering *)context;

  for (PetscInt i = first; i < end; i++) {
    if (i < end - GATHER_AHEAD) __builtin_prefetch(g.x + g.from[i + GATHER_AHEAD]);
    g.y[i] = g.x[g.from[i]];
  }
  return true;
}

static void Gather(PetscInt n, const PetscInt from[], int threads, const PetscScalar x[], PetscScalar y[])
{
  MICDeal(MICThreadsFor(threads, GATHER_CYCLES * (double)n), n, MIC_EVEN_SHARES, GatherShare, &(Gathering){from, x, y});
}

PetscScalar *MICOrderEnter(const MICOrder *order, int threads, const PetscScalar x[], PetscScalar ordered[])
{
  Gather(order->n, order->old, threads, x, ordered);
  return ordered;
}

void MICOrderLeave(const MICOrder *order, int threads, const PetscScalar ordered[], PetscScalar x[])
{
  Gather(order->n, order->place, threads, ordered, x);
}

/* The new columns of the last short row, and their places in it, which serve its twins too */
typedef struct {
  PetscInt length, key[MIC_FEW_KEYS + MIC_RANKED], rank[MIC_FEW_KEYS + MIC_RANKED];
} Sorting;

static void SortRow(PetscInt length, PetscInt col[], PetscScalar val[], Sorting *s)
{
  PetscScalar value[MIC_FEW_KEYS];

  if (length != s->length || memcmp(s->key, col, (size_t)length * sizeof *col) != 0)
    MICRank(length, memcpy(s->key, col, (size_t)length * sizeof *col), s->rank);
  s->length = length;
  memcpy(value, val, (size_t)length * sizeof *val);
  for (PetscInt k = 0; k < length; k++) {
    col[s->rank[k]] = s->key[k];
    val[s->rank[k]] = value[k];
  }
}

static void PermuteRows(const MICSparse *A, const PetscInt old[], const PetscInt place[], PetscInt first, PetscInt end,
                        const MICSparse *B)
{
  PetscInt    *col = B->col;
  PetscScalar *val = B->val;
  Sorting      s   = {0};

  for (PetscInt r = first; r < end; r++) {
    if (r + 2 * AHEAD < A->rows) {
      __builtin_prefetch(A->start + old[r + 2 * AHEAD]);
      MICSparsePrefetchRow(A, old[r + AHEAD]);
    }
    for (PetscInt k = A->start[old[r]], to = B->start[r]; to < B->start[r + 1]; k++, to++) {
      col[to] = A->col[k];
      val[to] = A->val[k];
    }
  }
  for (PetscInt k = B->start[first]; k < B->start[end]; k++) col[k] = place[col[k]];
  for (PetscInt r = first; r < end; r++) {
    const PetscInt at = B->start[r], length = B->start[r + 1] - at;

    if (length <= MIC_FEW_KEYS) SortRow(length, col + at, val + at, &s);
    else {
      qsort(col + at, (size_t)length, sizeof *col, MICCompareIndices);
      for (PetscInt k = A->start[old[r]]; k < A->start[old[r] + 1]; k++)
        val[MICLowerBound(col, at, at + length, place[A->col[k]])] = A->val[k];
    }
  }
}

typedef struct {
  const MICSparse *A;
  const PetscInt  *old, *place;
  MICSparse       *B;
} Permutation;

static bool PermuteShare(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Permutation *p = context;

  for (PetscInt r = first; r < end; r += BATCH) PermuteRows(p->A, p->old, p->place, r, PetscMin(end, r + BATCH), p->B);
  return true;
}

bool MICSparsePermute(const MICSparse *A, const PetscInt old[], const PetscInt place[], int threads, MICSparse *B)
{
  const PetscInt n     = A->rows;
  PetscInt      *start = MICAllocate((size_t)n + 1, sizeof *start);

  *B = (MICSparse){n, A->cols, start, NULL, NULL};
  if (!start) return false;
  start[0] = 0;
  for (PetscInt r = 0; r < n; r++) start[r + 1] = start[r] + A->start[old[r] + 1] - A->start[old[r]];
  if (!MICSparseAllocateEntries(B)) return false;
  return MICDeal(MICThreadsFor(threads, 4 * GATHER_CYCLES * (double)start[n]), n, MIC_EVEN_SHARES, PermuteShare,
                 &(Permutation){A, old, place, B});
}
