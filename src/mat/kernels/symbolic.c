/*
  The pattern of a sparse product, row by row (the inner-product form of Akbudak and Aykanat).

  A row of the result is the union of the rows of B that a row of A names. B's rows are first rewritten as words of 64
  columns, so one OR merges all of a row's entries in a word, and only the words need sorting.
*/
#include "tile.h"
#include "spgemm.h"

#define WORD 64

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

static bool WordsCreate(const MICCSR *B, Words *w)
{
  PetscInt n = 0;

  w->start = MICAllocate((size_t)B->rows + 1, sizeof *w->start);
  w->word  = MICAllocate((size_t)B->start[B->rows], sizeof *w->word);
  w->bits  = MICAllocate((size_t)B->start[B->rows], sizeof *w->bits);
  if (!w->start || !w->word || !w->bits) return false;
  w->start[0] = 0;
  for (PetscInt i = 0; i < B->rows; w->start[++i] = n) {
    uint64_t bits = 0;

    for (PetscInt k = B->start[i], last = -1; k < B->start[i + 1]; k++) {
      const PetscInt word  = (PetscInt)((size_t)B->col[k] / WORD);
      const bool     fresh = word != last;

      bits = (bits & ((uint64_t)fresh - 1)) | (uint64_t)1 << ((size_t)B->col[k] % WORD);
      n += fresh;
      w->word[n - 1] = last = word;
      w->bits[n - 1]        = bits;
    }
  }
  return true;
}

static bool SetCreate(PetscInt columns, Set *set)
{
  const size_t words = (size_t)columns / WORD + 2;

  *set = (Set){calloc(words, sizeof *set->bits), calloc(words / WORD + 1, sizeof *set->summary), calloc(words, sizeof *set->word), 0};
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
    else for (uint64_t bits = set->bits[word]; bits; bits &= bits - 1) col[n++] = word * WORD + __builtin_ctzll(bits);
    set->bits[word] = 0;
  }
  set->words = 0;
  return n;
}

/* Leaves row i of the product in the last factor's set */
static void Unite(const MICProduct *p, const Words words[], Set set[], PetscInt i)
{
  const MICCSR *A = &p->factor[0];

  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) Merge(&set[1], &words[1], A->col[k]);
  if (p->factors == 2) return;
  for (PetscInt k = 0; k < set[1].words; k++) {
    const PetscInt word = set[1].word[k];

    for (uint64_t bits = set[1].bits[word]; bits; bits &= bits - 1) Merge(&set[2], &words[2], word * WORD + __builtin_ctzll(bits));
    set[1].bits[word] = 0;
  }
  set[1].words = 0;
}

/* Fills length or, given start, col */
static bool Symbolic(const MICProduct *p, PetscInt length[], const PetscInt start[], PetscInt col[])
{
  const MICCSR *A                  = &p->factor[0];
  const int     threads            = MICProductThreads(p);
  Words         words[MIC_FACTORS] = {{0}};
  bool          ok                 = true;

  for (int f = 1; f < p->factors; f++) ok = WordsCreate(&p->factor[f], &words[f]) && ok;
  const bool ready = ok;
#pragma omp parallel reduction(&& : ok) num_threads(threads)
  {
    Set set[MIC_FACTORS] = {{0}};

    for (int f = 1; f < p->factors; f++) ok = SetCreate(p->factor[f].cols, &set[f]) && ok;
#pragma omp for schedule(dynamic)
    for (PetscInt first = 0; first < A->rows; first += MIC_PRODUCT_RUN)
      for (PetscInt i = first; ready && ok && i < PetscMin(first + MIC_PRODUCT_RUN, A->rows); i++) {
        const bool repeats = i > first && MICRowsAlike(A, i - 1);

        if (!repeats) Unite(p, words, set, i);
        if (length) length[i] = repeats ? length[i - 1] : Drain(&set[p->factors - 1], NULL);
        else if (repeats) memcpy(col + start[i], col + start[i - 1], (size_t)(start[i] - start[i - 1]) * sizeof *col);
        else Drain(&set[p->factors - 1], col + start[i]);
      }
    for (int f = 1; f < p->factors; f++) {
      free(set[f].bits);
      free(set[f].summary);
      free(set[f].word);
    }
  }
  for (int f = 1; f < p->factors; f++) {
    free(words[f].start);
    free(words[f].word);
    free(words[f].bits);
  }
  return ok;
}

bool MICProductCount(const MICProduct *p, PetscInt length[])
{
  return Symbolic(p, length, NULL, NULL);
}

bool MICProductColumns(const MICProduct *p, const PetscInt start[], PetscInt col[])
{
  return Symbolic(p, NULL, start, col);
}
