/*
  A thread owns a share of the keys, and reads only the runs of items that reach into it. So threads need no counts of
  their own, and on a banded matrix each reads little more than its share.
*/
#include "kernels/base/transpose.h"
#include "kernels/base/team.h"

#define RUN    1024 /* items */
#define CYCLES 8    /* for an entry */

typedef struct {
  PetscInt least, most; /* of the keys */
} Reach;

/* Entry k of item i goes to row key[k] of the result, and there to column i, or to label[i] if there are labels */
typedef struct {
  PetscInt           items;
  const PetscInt    *begin, *end; /* NULL if item i has entry i alone, which is for one thread */
  const PetscInt    *key, *label;
  const PetscScalar *val;
  Reach             *reach; /* of each run; NULL for one thread */
  MICSparse          result;
} Sort;

static bool FindReach(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Sort s = *(Sort *)context;

  for (PetscInt run = first; run < end; run++) {
    Reach reach = {s.result.rows, -1};

    for (PetscInt i = run * RUN, stop = i + PetscMin(RUN, s.items - i); i < stop; i++)
      for (PetscInt k = s.begin[i]; k < s.end[i]; k++) {
        reach.least = PetscMin(reach.least, s.key[k]);
        reach.most  = PetscMax(reach.most, s.key[k]);
      }
    s.reach[run] = reach;
  }
  return true;
}

/* Where a run reaches into several shares, each of their threads reads it */
static int UsefulThreads(const Sort *s, PetscInt runs, int threads)
{
  double widths = 1;

  for (PetscInt run = 0; run < runs; run++) widths += (double)PetscMax(0, s->reach[run].most - s->reach[run].least);
  return (int)PetscClipInterval((double)runs * (double)s->result.rows / widths, 1, threads);
}

/* Counts row j's entries in start[j + 2], or stores them. Then start[j + 1] is its cursor, and ends as the next start.
 */
MIC_INLINE void PassShare(Sort s, bool ranges, bool stores, PetscInt first, PetscInt end)
{
  for (PetscInt run = 0; run <= s.items / RUN; run++) {
    if (s.reach && (s.reach[run].most < first || s.reach[run].least >= end)) continue;
    for (PetscInt i = run * RUN, stop = i + PetscMin(RUN, s.items - i); i < stop; i++)
      for (PetscInt k = ranges ? s.begin[i] : i, last = ranges ? s.end[i] : i + 1; k < last; k++) {
        if (s.key[k] < first || s.key[k] >= end) continue;
        const PetscInt to = s.result.start[s.key[k] + (stores ? 1 : 2)]++;

        if (stores) s.result.col[to] = s.label ? s.label[i] : i;
        if (stores && s.val) s.result.val[to] = s.val[k];
      }
  }
}

static bool Pass(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Sort *s = context;

  if (s->begin && s->result.col) PassShare(*s, true, true, first, end);
  else if (s->begin) PassShare(*s, true, false, first, end);
  else if (s->result.col) PassShare(*s, false, true, first, end);
  else PassShare(*s, false, false, first, end);
  return true;
}

static bool CountAndStore(Sort *s, int threads)
{
  MICSparse *T = &s->result;

  T->start = MICAllocateZeros((size_t)T->rows + 2, sizeof *T->start);
  if (!T->start) return false;
  MICDeal(threads, T->rows, MIC_EVEN_SHARES, Pass, s);
  for (PetscInt j = 0; j < T->rows; j++) T->start[j + 2] += T->start[j + 1];
  T->col = MICAllocate((size_t)T->start[T->rows + 1], sizeof *T->col);
  T->val = s->val ? MICAllocate((size_t)T->start[T->rows + 1], sizeof *T->val) : NULL;
  return T->col && (T->val || !s->val) && MICDeal(threads, T->rows, MIC_EVEN_SHARES, Pass, s);
}

static bool Run(Sort s, int threads, MICSparse *result)
{
  const PetscInt runs = s.items / RUN + 1;

  s.reach = threads > 1 ? MICAllocate((size_t)runs, sizeof *s.reach) : NULL;
  if (s.reach) MICDeal(threads, runs, MIC_EVEN_SHARES, FindReach, &s);
  const bool ok = CountAndStore(&s, s.reach ? UsefulThreads(&s, runs, threads) : 1);

  MICFree(s.reach);
  if (!ok) MICSparseFree(&s.result);
  *result = s.result;
  return ok;
}

bool MICSparseTransposeRanges(PetscInt rows, PetscInt cols, const PetscInt begin[], const PetscInt end[],
                              const PetscInt col[], const PetscScalar val[], int threads, MICSparse *T)
{
  const Sort     sort    = {rows, begin, end, col, .val = val, .result = {.rows = cols, .cols = rows}};
  const PetscInt entries = rows ? PetscAbsInt(end[rows - 1] - begin[0]) : 0; /* roughly; the rows may lie backwards */

  return Run(sort, MICThreadsFor(threads, CYCLES * (double)entries), T);
}

bool MICSparseTranspose(const MICSparse *A, int threads, MICSparse *T)
{
  return MICSparseTransposeRanges(A->rows, A->cols, A->start, A->start + 1, A->col, A->val, threads, T);
}

bool MICSparseFromTriplets(PetscInt rows, PetscInt cols, PetscInt entries, const PetscInt row[], const PetscInt col[],
                           const PetscScalar val[], MICSparse *A)
{
  const Sort sort = {entries, .key = row, .label = col, .val = val, .result = {.rows = rows, .cols = cols}};

  return Run(sort, 1, A);
}
