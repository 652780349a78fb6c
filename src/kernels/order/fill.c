/*
  The forecast takes the fronts of a breadth-first search for separators, each branch by itself. With w rows in each, a
  band has n w entries and takes n w^2 flops, and nested dissection takes a multiple of w^3.

  The count never forms the factor. Row i of that is a subtree of the elimination tree, and column j has an entry for
  each such subtree that holds j. So each subtree adds 1 at its leaves, and takes 1 off where two of them meet and above
  its root; the sum below j is then the count.

  Reference: Gilbert, Ng and Peyton, An efficient algorithm to compute row and column counts for sparse Cholesky
  factorization, SIAM J. Matrix Anal. Appl. 15.
*/
#include <math.h>
#include "kernels/order/fill.h"
#include "kernels/base/transpose.h"

/* Nested dissection of a square or a cube: flops over w^3, and entries over w^2 and for each row of the small fronts */
#define DISSECTION_FLOPS   30
#define DISSECTION_ENTRIES 15
#define SMALL_FRONTS       20

/* What minimum degree leaves of a band, even of a narrow one */
#define BAND_SHARE 0.4

/* A row so many times the mean is eliminated late, and adds little. No mesh has such rows, but a circuit has. */
#define HUB 3

#define NONE (-1)

static PetscInt FindRoot(PetscInt set[], PetscInt i)
{
  while (set[i] != i) {
    set[i] = set[set[i]];
    i      = set[i];
  }
  return i;
}

typedef struct {
  const MICSparse *A;
  PetscInt         hub;                     /* a longer row leads nowhere */
  PetscInt        *level, *queue, *borders; /* the last, for each place in the queue */
  PetscInt *set, *width; /* rows that are joined beyond a front, and for each root its rows that border the next */
} Search;

/* Appends the piece that holds the seed to the queue. Returns the new end of that. */
static PetscInt Spread(const Search *s, PetscInt seed, PetscInt end)
{
  const MICSparse *A = s->A;

  PetscInt next = end;

  s->queue[end++] = seed;
  s->level[seed]  = 0;
  for (; next < end; next++) {
    const PetscInt i = s->queue[next];

    s->set[i] = i;
    if (A->start[i + 1] - A->start[i] > s->hub) continue;
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      if (s->level[A->col[k]] != NONE) continue;
      s->level[A->col[k]] = s->level[i] + 1;
      s->queue[end++]     = A->col[k];
    }
  }
  return end;
}

/* Joins a row to its neighbours on its front and the next. Says whether it has any on the next. */
static bool Join(const Search *s, PetscInt i)
{
  const MICSparse *A       = s->A;
  PetscInt         root    = FindRoot(s->set, i);
  bool             borders = false;

  if (A->start[i + 1] - A->start[i] > s->hub) return false;
  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
    const PetscInt j = A->col[k];

    if (s->level[j] < s->level[i]) continue;
    borders |= s->level[j] > s->level[i];
    if (s->set[j] == root) continue;
    const PetscInt other = FindRoot(s->set, j);

    s->set[root] = other;
    s->set[j] = root = other;
  }
  return borders;
}

/* The sums of w and w^2 over the rows of one piece, from its last front to its first */
static MICFill SumBand(const Search *s, PetscInt begin, PetscInt end)
{
  MICFill band = {0};

  while (end > begin) {
    PetscInt first = end - 1;

    while (first > begin && s->level[s->queue[first - 1]] == s->level[s->queue[first]]) first--;
    for (PetscInt p = first; p < end; p++) s->borders[p] = Join(s, s->queue[p]);
    for (PetscInt p = first; p < end; p++) s->width[FindRoot(s->set, s->queue[p])] = 0;
    for (PetscInt p = first; p < end; p++) s->width[FindRoot(s->set, s->queue[p])] += s->borders[p];
    for (PetscInt p = first; p < end; p++) {
      const double w = (double)s->width[FindRoot(s->set, s->queue[p])];

      band.entries += w;
      band.flops += w * w;
    }
    end = first;
  }
  return band;
}

/* The second sweep starts each piece where the first has ended it, which is near its rim */
bool MICFillForecast(const MICSparse *A, MICFill *fill)
{
  const size_t n   = (size_t)A->rows;
  PetscInt    *all = MICAllocate(6 * n, sizeof *all), *firstQueue = all, end = 0;

  if (!all) return false;
  Search s = {A,          HUB * (1 + A->start[n] / PetscMax(1, A->rows)), all + n, firstQueue, all + 2 * n, all + 3 * n,
              all + 4 * n};

  for (PetscInt i = 0; i < A->rows; i++) s.level[i] = NONE;
  for (PetscInt i = 0; i < A->rows; i++)
    if (s.level[i] == NONE) end = Spread(&s, i, end);
  s.queue = all + 5 * n;
  *fill   = (MICFill){n ? (double)A->start[n] / 2 : 0, 0};
  for (PetscInt i = 0; i < A->rows; i++) s.level[i] = NONE;
  for (PetscInt p = A->rows - 1, begin = 0; p >= 0; p--) {
    if (s.level[firstQueue[p]] != NONE) continue;
    end                = Spread(&s, firstQueue[p], begin);
    const MICFill band = SumBand(&s, begin, end);
    const double  rows = (double)(end - begin), w = sqrt(band.flops / rows);

    fill->flops += fmin(BAND_SHARE * band.flops, DISSECTION_FLOPS * w * w * w);
    fill->entries += fmin(BAND_SHARE * band.entries, DISSECTION_ENTRIES * w * w + SMALL_FRONTS * rows);
    begin = end;
  }
  MICFree(all);
  return true;
}

/* All indices are places in the new order */
typedef struct {
  PetscInt        n;
  int             patterns;
  MICSparse       pattern[2]; /* A, and its transpose if that differs */
  const PetscInt *old;
  PetscInt       *place, *parent;
  PetscInt       *set;           /* a link towards the root of what has been joined so far */
  PetscInt       *first, *visit; /* in postorder: the least number below a vertex, and the vertex with each number */
  PetscInt       *weight;
  PetscInt       *leaf, *leafFirst; /* the last one found of each row's subtree, and its first */
} Tree;

static void FindParents(const Tree *t)
{
  for (PetscInt j = 0; j < t->n; j++) {
    t->parent[j] = NONE;
    t->set[j]    = j;
    for (const MICSparse *A = t->pattern; A < t->pattern + t->patterns; A++)
      for (PetscInt k = A->start[t->old[j]]; k < A->start[t->old[j] + 1]; k++) {
        const PetscInt i = t->place[A->col[k]], root = i < j ? FindRoot(t->set, i) : j;

        if (root != j) t->parent[root] = t->set[root] = j;
      }
  }
}

/* A parent follows its children, so sizes add up in one sweep, and ranges of numbers are dealt out in another */
static void NumberInPostorder(const Tree *t)
{
  PetscInt *size = t->weight, *next = t->set, nextRoot = 0;

  for (PetscInt j = 0; j < t->n; j++) size[j] = 1;
  for (PetscInt j = 0; j < t->n; j++)
    if (t->parent[j] != NONE) size[t->parent[j]] += size[j];
  for (PetscInt j = t->n - 1; j >= 0; j--) {
    PetscInt *from = t->parent[j] == NONE ? &nextRoot : &next[t->parent[j]];

    t->first[j] = next[j] = *from;
    *from += size[j];
    t->visit[*from - 1] = j;
  }
}

static void Weigh(const Tree *t)
{
  for (PetscInt p = 0; p < t->n; p++) {
    const PetscInt j = t->visit[p];

    t->weight[j] = t->first[j] == p; /* a leaf of the whole tree is its own row's subtree */
    t->set[j]    = j;
    t->leaf[j] = t->leafFirst[j] = NONE;
  }
  for (PetscInt p = 0; p < t->n; p++) {
    const PetscInt j = t->visit[p];

    for (const MICSparse *A = t->pattern; A < t->pattern + t->patterns; A++)
      for (PetscInt k = A->start[t->old[j]]; k < A->start[t->old[j] + 1]; k++) {
        const PetscInt i = t->place[A->col[k]];

        if (i <= j || t->first[j] <= t->leafFirst[i]) continue;
        t->weight[j]++;
        if (t->leaf[i] != NONE) t->weight[FindRoot(t->set, t->leaf[i])]--;
        t->leaf[i]      = j;
        t->leafFirst[i] = t->first[j];
      }
    if (t->parent[j] == NONE) continue;
    t->weight[t->parent[j]]--;
    t->set[j] = t->parent[j];
  }
}

bool MICFillCount(const MICSparse *A, bool symmetric, const PetscInt old[], MICFill *fill)
{
  const PetscInt n = A->rows;
  Tree           t = {.n = n, .patterns = symmetric ? 1 : 2, .pattern = {{n, n, A->start, A->col, NULL}}, .old = old};
  PetscInt     **array[] = {&t.place, &t.parent, &t.set, &t.first, &t.visit, &t.weight, &t.leaf, &t.leafFirst};
  PetscInt      *all     = MICAllocate(PETSC_STATIC_ARRAY_LENGTH(array) * (size_t)n, sizeof *all);

  if (!all || (!symmetric && !MICSparseTranspose(&t.pattern[0], 1, &t.pattern[1]))) {
    MICFree(all);
    return false;
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(array); k++) *array[k] = all + k * (size_t)n;
  for (PetscInt j = 0; j < n; j++) t.place[old[j]] = j;
  FindParents(&t);
  NumberInPostorder(&t);
  Weigh(&t);
  *fill = (MICFill){0};
  for (PetscInt j = 0; j < n; j++) {
    if (t.parent[j] != NONE) t.weight[t.parent[j]] += t.weight[j];
    fill->entries += (double)t.weight[j];
    fill->flops += (double)t.weight[j] * (double)t.weight[j];
  }
  MICSparseFree(&t.pattern[1]);
  MICFree(all);
  return true;
}
