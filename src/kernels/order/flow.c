/*
  Row i depends on j through a_ij. Without the weak links, the strongly connected components of that graph come out of
  a depth-first search with those upstream first. A small one keeps the order of its rows. A large one holds a circle
  of the flow, or diffusion, and is searched again without the next weakest links, until none are left to cut.

  A link is weak beside its row's largest. After the first search, so is one that its mirror image outweighs.

  Reference: Pearce, A space-efficient algorithm for finding strongly connected components, IPL 116 (2016).
*/
#include "kernels/order/flow.h"
#include "kernels/base/rank.h"
#include "kernels/order/order.h"

#define SMALL  32 /* rows of a component: a few cells of a discontinuous method. Its fill grows with their square. */
#define PLACED PETSC_MAX_INT

/* Of the row's largest link, which a link must reach in each search. The first takes off rounding. */
static const PetscReal share[] = {1e-10, 0.01, 0.1, 0.3, 0.6, 0.99};

typedef struct {
  PetscInt row, next; /* and its next entry */
  PetscInt visit;     /* its own number, as against the least that it reaches */
} Frame;

typedef struct {
  const MICSparse *A;
  MICFlow         *flow;
  uint8_t         *searches; /* for each entry, in how many of them it is a link */
  PetscInt        *low;      /* 0 before a row's visit, and PLACED after it or outside the search */
  PetscInt        *roots;    /* of the search, in their order */
  PetscInt        *waiting;  /* rows whose component is not yet whole */
  Frame           *path;
  PetscInt         visits, waits, place;
} Search;

static void GradeLinks(const MICSparse *A, uint8_t searches[])
{
  for (PetscInt i = 0; i < A->rows; i++) {
    PetscReal largest = 0;

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++)
      if (A->col[k] != i) largest = PetscMax(largest, PetscAbsScalar(A->val[k]));
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      searches[k] = 0;
      for (size_t s = 0; s < PETSC_STATIC_ARRAY_LENGTH(share); s++)
        searches[k] += PetscAbsScalar(A->val[k]) > share[s] * largest;
    }
  }
}

/* Over its diagonal, a link to a row upstream is the more negative of the two, under upwinding or not */
static void CutDownstreamLinks(const Search *s, PetscInt i)
{
  const MICSparse  *A   = s->A;
  const PetscScalar own = MICSparseEntry(A, i, i);

  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
    const PetscInt j = A->col[k];

    if (s->searches[k] > 1 && PetscRealPart((A->val[k] - MICSparseEntry(A, j, i)) * PetscConj(own)) >= 0)
      s->searches[k] = 1;
  }
}

/* Places the row, and the waiting ones that it has led to. A large component has them as the search left them. */
static void Close(Search *s, const Frame *root)
{
  PetscInt *old = s->flow->old + s->place, first = s->waits;

  while (first && s->low[s->waiting[first - 1]] >= root->visit) first--;
  s->waiting[s->waits] = root->row;
  const PetscInt size  = s->waits + 1 - first;

  memcpy(old, s->waiting + first, (size_t)size * sizeof *old);
  for (PetscInt k = 0; k < size; k++) {
    s->low[old[k]]             = PLACED;
    s->flow->end[s->place + k] = s->place + size;
  }
  if (size > 1 && size <= SMALL) qsort(old, (size_t)size, sizeof *old, MICCompareIndices);
  s->waits = first;
  s->place += size;
}

static Frame Visit(Search *s, PetscInt i)
{
  s->low[i] = ++s->visits;
  return (Frame){i, s->A->start[i], s->visits};
}

static void SearchFrom(Search *s, int search, PetscInt root)
{
  const MICSparse *A   = s->A;
  Frame           *top = s->path;

  *top = Visit(s, root);
  while (true) {
    const PetscInt i = top->row, end = A->start[i + 1];

    for (; top->next < end; top->next++) {
      if (s->searches[top->next] <= search) continue;
      if (!s->low[A->col[top->next]]) break;
      s->low[i] = PetscMin(s->low[i], s->low[A->col[top->next]]);
    }
    if (top->next < end) {
      top[1] = Visit(s, A->col[top->next]);
      top++;
      continue;
    }
    if (s->low[i] == top->visit) Close(s, top);
    else s->waiting[s->waits++] = i;
    if (top == s->path) return;
    top--;
  }
}

/* Sorts the rows in those places into components */
static void Split(Search *s, int search, PetscInt first, PetscInt end)
{
  memcpy(s->roots, s->flow->old + first, (size_t)(end - first) * sizeof *s->roots);
  if (search == 1) qsort(s->roots, (size_t)(end - first), sizeof *s->roots, MICCompareIndices);
  for (PetscInt k = 0; k < end - first; k++) {
    s->low[s->roots[k]] = 0;
    if (search == 1) CutDownstreamLinks(s, s->roots[k]);
  }
  s->visits = 0;
  s->place  = first;
  for (PetscInt k = 0; k < end - first; k++)
    if (!s->low[s->roots[k]]) SearchFrom(s, search, s->roots[k]);
}

/* What is large after the last search counts as single rows */
static void Order(Search *s)
{
  const PetscInt n        = s->A->rows;
  const int      searches = (int)PETSC_STATIC_ARRAY_LENGTH(share);

  GradeLinks(s->A, s->searches);
  for (PetscInt i = 0; i < n; i++) s->flow->old[i] = i;
  Split(s, 0, 0, n);
  for (int search = 1; search <= searches; search++)
    for (PetscInt first = 0, end; first < n; first = end) {
      end = s->flow->end[first];
      if (end - first <= SMALL) continue;
      if (search < searches) Split(s, search, first, end);
      else
        for (PetscInt p = first; p < end; p++) s->flow->end[p] = p + 1;
    }
}

bool MICFlowCreate(const MICSparse *A, MICFlow *flow)
{
  const size_t n        = (size_t)A->rows;
  Search       s        = {.A        = A,
                           .flow     = flow,
                           .searches = MICAllocate((size_t)A->start[n], sizeof *s.searches),
                           .low      = MICAllocate(n, sizeof *s.low),
                           .roots    = MICAllocate(n, sizeof *s.roots),
                           .waiting  = MICAllocate(n, sizeof *s.waiting),
                           .path     = MICAllocate(n, sizeof *s.path)};
  void *const  arrays[] = {s.searches, s.low, s.roots, s.waiting, s.path};

  *flow   = (MICFlow){MICAllocate(n, sizeof *flow->old), MICAllocate(n, sizeof *flow->end)};
  bool ok = flow->old && flow->end;

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) ok = ok && arrays[k];
  if (ok) Order(&s);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) MICFree(arrays[k]);
  return ok;
}

/* Writes row p of B from position n on, or only counts while B has no columns. Returns the next position. */
static PetscInt FillRow(const MICSparse *P, const PetscInt end[], PetscInt p, PetscInt n, const MICSparse *B)
{
  for (PetscInt k = P->start[p], stop = P->start[p + 1]; k < stop;) {
    const PetscInt first = P->col[k], last = P->val[k] == 0 ? first : first < end[p] ? end[first] : first + 1;

    k += last == first;
    for (PetscInt j = first; j < last; j++, n++) {
      const bool stored = k < stop && P->col[k] == j;

      if (B->col) B->col[n] = j;
      if (B->col) B->val[n] = stored ? P->val[k] : 0;
      k += stored;
    }
  }
  return n;
}

bool MICFlowPermute(const MICSparse *A, const MICFlow *flow, MICSparse *B)
{
  PetscInt  *place = MICAllocate((size_t)A->rows, sizeof *place);
  MICSparse  P     = {0};
  PetscInt64 total = 0;

  *B = (MICSparse){A->rows, A->cols, MICAllocateZeros((size_t)A->rows + 1, sizeof *B->start), NULL, NULL};
  for (PetscInt p = 0; place && p < A->rows; p++) place[flow->old[p]] = p;
  bool ok = place && B->start && MICSparsePermute(A, flow->old, place, 1, &P);

  for (PetscInt p = 0; ok && p < A->rows; p++) {
    total += FillRow(&P, flow->end, p, 0, B);
    B->start[p + 1] = (PetscInt)total;
  }
  ok = ok && total < PETSC_MAX_INT && MICSparseAllocateEntries(B);
  for (PetscInt p = 0; ok && p < A->rows; p++) FillRow(&P, flow->end, p, B->start[p], B);
  MICSparseFree(&P);
  MICFree(place);
  return ok;
}

void MICFlowFree(MICFlow *flow)
{
  MICFree(flow->old);
  MICFree(flow->end);
  *flow = (MICFlow){0};
}
