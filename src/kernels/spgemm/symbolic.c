/*
  The pattern of a sparse product, row by row (the inner-product form of Akbudak and Aykanat).

  A row of the result is the union of the rows of B that a row of A names. B's rows are first rewritten as words of 64
  columns, so one OR merges all of a row's entries in a word, and only the words need sorting.

  Words do not shrink short rows. Those are read as they are, and the memory goes to keeping the columns from the count,
  which spares a second pass.
*/
#include "kernels/spgemm/symbolic.h"

#define WORD         64
#define SHORT_ROW    12        /* B gets no words if none of its rows is longer */
#define LONGEST_KEPT (1 << 18) /* columns of a run */

/* A matrix's pattern as words */
typedef struct {
  PetscInt *start, *word;
  uint64_t *bits;
} Words;

/* A set of columns. Between rows, all bits are clear. */
typedef struct {
  uint64_t *bits, *summary; /* a bit for each column, and for each word */
  PetscInt *word, words;    /* the words in use */
} Set;

static bool WordsCreate(const MICSparse *B, Words *w)
{
  PetscInt n = 0;

  w->start = MICAllocate((size_t)B->rows + 1, sizeof *w->start);
  w->word  = MICAllocate((size_t)B->start[B->rows], sizeof *w->word);
  w->bits  = MICAllocate((size_t)B->start[B->rows], sizeof *w->bits);
  if (!w->start || !w->word || !w->bits) return false;
  w->start[0] = 0;
  for (PetscInt i = 0; i < B->rows; i++) {
    uint64_t bits = 0;

    for (PetscInt k = B->start[i], last = -1; k < B->start[i + 1]; k++) {
      const PetscInt word  = (PetscInt)((size_t)B->col[k] / WORD);
      const bool     fresh = word != last;

      bits = (bits & ((uint64_t)fresh - 1)) | (uint64_t)1 << ((size_t)B->col[k] % WORD);
      n += fresh;
      w->word[n - 1] = last = word;
      w->bits[n - 1]        = bits;
    }
    w->start[i + 1] = n;
  }
  return true;
}

static bool SetCreate(PetscInt columns, Set *set)
{
  const size_t words = (size_t)columns / WORD + 2;

  *set = (Set){MICAllocateZeros(words, sizeof *set->bits), MICAllocateZeros(words / WORD + 1, sizeof *set->summary),
               MICAllocateZeros(words, sizeof *set->word), 0};
  return set->bits && set->summary && set->word;
}

static inline void Merge(Set *set, const Words *B, PetscInt row)
{
  uint64_t *restrict bits = set->bits;
  PetscInt *restrict list = set->word, words = set->words;

  for (PetscInt k = B->start[row], end = B->start[row + 1]; k < end; k++) {
    const PetscInt word = B->word[k];
    const uint64_t old  = bits[word];

    list[words] = word;
    words += !old;
    bits[word] = old | B->bits[k];
  }
  set->words = words;
}

/* A few words are sorted by insertion, and many by setting and scanning their summary bits */
static void SortWords(Set *set)
{
  PetscInt *word = set->word, n = set->words, least = PETSC_MAX_INT, most = 0;

  for (PetscInt k = 0; k < n; k++) {
    least = PetscMin(least, word[k]);
    most  = PetscMax(most, word[k]);
  }
  if (n <= 4 || (double)n * (double)n < (double)(most - least) / WORD) {
    for (PetscInt k = 1, at; k < n; k++) {
      const PetscInt held = word[k];

      for (at = k; at > 0 && word[at - 1] > held; at--) word[at] = word[at - 1];
      word[at] = held;
    }
    return;
  }
  for (PetscInt k = 0; k < n; k++) set->summary[(size_t)word[k] / WORD] |= (uint64_t)1 << ((size_t)word[k] % WORD);
  for (PetscInt s = least / WORD; s <= most / WORD; s++) {
    for (uint64_t bits = set->summary[s]; bits; bits &= bits - 1) *word++ = s * WORD + __builtin_ctzll(bits);
    set->summary[s] = 0;
  }
}

/* Without relying on an instruction that the baseline lacks */
static inline int CountBits(uint64_t b)
{
  b -= b >> 1 & 0x5555555555555555u;
  b = (b & 0x3333333333333333u) + (b >> 2 & 0x3333333333333333u);
  return (int)(((b + (b >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
}

/* Empties the set. Returns its size, and lists it in ascending order unless col is NULL. */
static PetscInt Drain(Set *set, PetscInt col[])
{
  PetscInt n = 0;

  if (col) SortWords(set);
  for (PetscInt k = 0; k < set->words; k++) {
    const PetscInt word = set->word[k];

    if (!col) n += CountBits(set->bits[word]);
    else
      for (uint64_t bits = set->bits[word]; bits; bits &= bits - 1) col[n++] = word * WORD + __builtin_ctzll(bits);
    set->bits[word] = 0;
  }
  set->words = 0;
  return n;
}

static inline void MergeEntries(Set *set, const MICSparse *B, PetscInt row)
{
  uint64_t *restrict bits = set->bits;
  PetscInt *restrict list = set->word, words = set->words;

  for (PetscInt k = B->start[row], end = B->start[row + 1]; k < end; k++) {
    const size_t   j   = (size_t)B->col[k];
    const uint64_t old = bits[j / WORD];

    list[words] = (PetscInt)(j / WORD);
    words += !old;
    bits[j / WORD] = old | (uint64_t)1 << j % WORD;
  }
  set->words = words;
}

/* Leaves row i of the product in the set */
static void Unite(const MICProduct *p, const Words *B, Set *set, PetscInt i)
{
  const MICSparse *A = &p->A;

  if (B->start)
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) Merge(set, B, A->col[k]);
  else
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) MergeEntries(set, &p->B, A->col[k]);
}

/* Sets the lengths of a run's rows unless length is NULL, and lists their columns if they fit in room. Returns their
   number, or -1 if they may not have. */
static PetscInt64 Run(const MICProduct *p, const Words *B, Set *set, PetscInt first, PetscInt length[], PetscInt col[],
                      PetscInt64 room)
{
  const MICSparse *A    = &p->A;
  PetscInt64       used = 0;

  for (PetscInt i = first, n = 0; i < PetscMin(first + MIC_PRODUCT_RUN, A->rows); i++, used += n) {
    const bool repeats = i > first && MICSparseRowsAlike(A, i - 1);

    if (!repeats) Unite(p, B, set, i);
    if (used + (repeats ? n : (PetscInt64)set->words * WORD) > room) col = NULL;
    if (!repeats) n = Drain(set, col ? col + used : NULL);
    else if (col) memcpy(col + used, col + used - n, (size_t)n * sizeof *col);
    if (length) length[i] = n;
  }
  return col ? used : -1;
}

/* Keeps a copy of a run's columns, while the thread's allowance lasts */
static PetscInt *Keep(const PetscInt col[], PetscInt64 count, PetscInt64 *allowance)
{
  if (count <= 0) return NULL;
  *allowance -= count;
  PetscInt *copy = *allowance > 0 ? MICAllocate((size_t)count, sizeof *copy) : NULL;
  return copy ? memcpy(copy, col, (size_t)count * sizeof *copy) : NULL;
}

typedef struct {
  const MICProduct *product;
  Words             B;
  PetscInt         *length, *col;
  const PetscInt   *start;
} Pass;

static bool RunRows(void *context, MICWorker *me)
{
  const Pass       *pass   = context;
  const MICProduct *p      = pass->product;
  const PetscInt   *start  = pass->start;
  PetscInt         *length = pass->length, *draft = length && p->kept ? MICAllocate(LONGEST_KEPT, sizeof *draft) : NULL;
  PetscInt64        allowance = 3 * (PetscInt64)p->B.start[p->B.rows] / me->threads; /* the size of words */
  Set               set       = {0};
  const bool        ok        = SetCreate(p->B.cols, &set);

  for (PetscInt first, end; ok && MICTake(me, p->A.rows, MIC_PRODUCT_RUN, &first, &end);) {
    PetscInt **kept = p->kept ? &p->kept[first / MIC_PRODUCT_RUN] : NULL;

    if (length && kept) *kept = Keep(draft, Run(p, &pass->B, &set, first, length, draft, LONGEST_KEPT), &allowance);
    else if (length) Run(p, &pass->B, &set, first, length, NULL, 0);
    else if (kept && *kept)
      memcpy(pass->col + start[first], *kept, (size_t)(start[end] - start[first]) * sizeof **kept);
    else Run(p, &pass->B, &set, first, NULL, pass->col + start[first], INT64_MAX);
  }
  MICFree(set.bits);
  MICFree(set.summary);
  MICFree(set.word);
  MICFree(draft);
  return ok;
}

/* Fills length or, given start, col */
static bool Symbolic(const MICProduct *p, PetscInt length[], const PetscInt start[], PetscInt col[])
{
  Pass       pass = {.product = p, .length = length, .start = start, .col = col};
  const bool ok =
      (p->kept || WordsCreate(&p->B, &pass.B)) && MICTeamRun(MICProductThreads(&p->A, p->threads), RunRows, &pass);

  MICFree(pass.B.start);
  MICFree(pass.B.word);
  MICFree(pass.B.bits);
  return ok;
}

bool MICProductCount(MICProduct *p, PetscInt length[])
{
  const MICSparse *B       = &p->B;
  PetscInt         longest = 0;

  for (PetscInt i = 0; i < B->rows; i++) longest = PetscMax(longest, B->start[i + 1] - B->start[i]);
  if (longest <= SHORT_ROW) p->kept = MICAllocateZeros((size_t)p->A.rows / MIC_PRODUCT_RUN + 1, sizeof *p->kept);
  return Symbolic(p, length, NULL, NULL);
}

bool MICProductColumns(MICProduct *p, const PetscInt start[], PetscInt col[])
{
  const bool ok = Symbolic(p, NULL, start, col);

  MICProductRelease(p);
  return ok;
}

void MICProductRelease(MICProduct *p)
{
  for (PetscInt run = 0; p->kept && run <= p->A.rows / MIC_PRODUCT_RUN; run++) MICFree(p->kept[run]);
  MICFree(p->kept);
  p->kept = NULL;
}
