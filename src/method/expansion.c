/*
  Breadth-first searches from a few rows. On a mesh several of the edges that leave a ball meet in each new vertex. On
  an expander nearly each finds a vertex of its own, as in a tree. All ranks follow the whole search, which stays small,
  so the partition has no say.
*/
#include <petsc/private/hashseti.h>
#include "method/expansion.h"
#include "kernels/base/hash.h"
#include "method/constants.h"

#define SEEDS     8   /* at most; a search from a fixed unknown says nothing */
#define WITNESSES 2   /* searches that must agree */
#define ROUNDS    12  /* in which a graph of degree 3 reaches that many edges */
#define EDGES     400 /* of the round that is judged, at least */
#define HUB       20  /* times the mean row, from which a row is only sampled */

typedef enum { UNKNOWN, MESH, EXPANDER } Verdict;

typedef struct {
  const MICRows *rows;
  PetscReal      weakest; /* link that is followed, over its row's largest */
  PetscInt       most;    /* entries of a row that are followed */
} Graph;

/* Writes 1 + the neighbours of local row i, and leaves zeros for the links that are not followed */
static PetscErrorCode ListNeighbours(const Graph *graph, PetscInt i, PetscInt next[])
{
  const PetscInt length = MICRowsCount(graph->rows, i, i + 1), count = PetscMin(length, graph->most);
  const PetscInt row     = graph->rows->rowLayout->rstart + i;
  PetscReal      largest = 0;
  PetscInt      *col;
  PetscScalar   *val;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(length, &col, length, &val));
  MICRowsGet(graph->rows, i, col, val);
  for (PetscInt k = 0; k < length; k++)
    if (col[k] != row) largest = PetscMax(largest, PetscAbsScalar(val[k]));
  for (PetscInt c = 0; c < count; c++) {
    const PetscInt k = c * (length / count);

    if (PetscAbsScalar(val[k]) > graph->weakest * largest) next[c] = col[k] + 1;
  }
  PetscCall(PetscFree2(col, val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new array, with the neighbours of the front as ListNeighbours() writes them */
static PetscErrorCode Expand(const Graph *graph, PetscInt size, const PetscInt front[], PetscInt *edges,
                             PetscInt **next)
{
  const PetscLayout layout = graph->rows->rowLayout;
  PetscInt         *start;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(size + 1, &start));
  for (PetscInt f = 0; f < size; f++) {
    const PetscInt i = front[f] - layout->rstart;

    if (i >= 0 && i < layout->n) start[f + 1] = PetscMin(MICRowsCount(graph->rows, i, i + 1), graph->most);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, start, (PetscMPIInt)size + 1, MPIU_INT, MPI_SUM, layout->comm));
  for (PetscInt f = 0; f < size; f++) start[f + 1] += start[f];
  *edges = start[size];
  PetscCall(PetscCalloc1(*edges + 1, next));
  for (PetscInt f = 0; f < size; f++) {
    const PetscInt i = front[f] - layout->rstart;

    if (i >= 0 && i < layout->n) PetscCall(ListNeighbours(graph, i, *next + start[f]));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, *next, (PetscMPIInt)*edges, MPIU_INT, MPI_SUM, layout->comm));
  PetscCall(PetscFree(start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the neighbours to the ball, and leaves those that were new at the start of their array */
static PetscErrorCode Absorb(PetscHSetI ball, PetscInt edges, PetscInt next[], PetscInt *leaving, PetscInt *fresh)
{
  PetscBool inside, added;

  PetscFunctionBegin;
  *leaving = *fresh = 0;
  for (PetscInt e = 0; e < edges; e++) {
    PetscCall(PetscHSetIHas(ball, next[e] - 1, &inside));
    if (next[e] && !inside) next[(*leaving)++] = next[e] - 1;
  }
  for (PetscInt e = 0; e < *leaving; e++) {
    PetscCall(PetscHSetIQueryAdd(ball, next[e], &added));
    if (added) next[(*fresh)++] = next[e];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Search(const Graph *graph, PetscInt seed, Verdict *verdict)
{
  const double rows = (double)graph->rows->rowLayout->N;
  PetscInt    *front, *next, size = 1, edges, leaving;
  PetscHSetI   ball;

  PetscFunctionBegin;
  PetscCall(PetscHSetICreate(&ball));
  PetscCall(PetscHSetIAdd(ball, seed));
  PetscCall(PetscMalloc1(1, &front));
  front[0] = seed;
  *verdict = MESH;
  for (int round = 0; round < ROUNDS; round++) {
    const double before = (double)size;

    PetscCall(Expand(graph, size, front, &edges, &next));
    PetscCall(PetscFree(front));
    front = next;
    PetscCall(Absorb(ball, edges, front, &leaving, &size));
    if (!size) *verdict = UNKNOWN;
    else if (!round || (double)edges < PetscMin(EDGES, rows / 16)) continue;
    else if ((double)size >= PetscMax(FRONT_GROWTH * before, TREE_LIKE * rows * -expm1(-(double)leaving / rows)))
      *verdict = EXPANDER;
    break;
  }
  PetscCall(PetscFree(front));
  PetscCall(PetscHSetIDestroy(&ball));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expands(const Graph *graph, PetscBool *expands)
{
  Verdict verdict   = UNKNOWN;
  int     witnesses = 0;

  PetscFunctionBegin;
  for (uint64_t s = 1; s <= SEEDS && verdict != MESH && witnesses < WITNESSES; s++) {
    PetscCall(Search(graph, (PetscInt)(MICMix(s) % (uint64_t)graph->rows->rowLayout->N), &verdict));
    witnesses += verdict == EXPANDER;
  }
  *expands = (PetscBool)(witnesses == WITNESSES);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICIsExpander(const MICSystem *system, PetscBool *expands)
{
  const PetscReal length = system->survey.entries / PetscMax(1, system->survey.rows);
  Graph           graph  = {&system->rows, 0, (PetscInt)(HUB * length)};

  PetscFunctionBegin;
  *expands = PETSC_FALSE;
  if (length >= CYCLIC) PetscCall(Expands(&graph, expands));
  graph.weakest = STRONG_LINK;
  if (*expands) PetscCall(Expands(&graph, expands));
  PetscFunctionReturn(PETSC_SUCCESS);
}
