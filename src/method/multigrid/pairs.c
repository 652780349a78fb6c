/* Pairs the vertices, then the pairs, and so on. Where there are modes, the vertices are nodes, tied by their blocks'
 * norms. */
#include "dist/exchange.h"
#include "dist/transpose.h"
#include "method/multigrid/coarsening.h"
#include "method/multigrid/matching.h"
#include "method/survey.h"
#include "method/multigrid/constants.h"

typedef struct {
  MICRows      rows; /* unless they are the system's, which are only borrowed */
  PetscScalar *mass;
  PetscInt    *index; /* NULL on the system's own rows */
} Graph;

static void GraphFree(Graph *graph)
{
  MICRowsDestroy(&graph->rows);
  MICFree(graph->mass);
  MICFree(graph->index);
}

static PetscErrorCode FindNodes(const MICSystem *system, PetscInt size, MICAggregates *nodes)
{
  const PetscLayout layout = system->layout;
  PetscInt         *node   = MICAllocate((size_t)layout->n, sizeof *node);

  PetscFunctionBegin;
  MICCheckMemory(node);
  for (PetscInt i = 0; i < layout->n; i++) node[i] = system->settled[i] ? -1 : (layout->rstart + i) / size;
  PetscCall(MICAggregatesCreate(layout, node, (layout->rend + size - 1) / size - (layout->rstart + size - 1) / size,
                                (int)size, nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the norms a Laplacian, whose diagonal is the mass */
static PetscErrorCode CreateNodeGraph(const MICSystem *system, const MICAggregates *nodes, Graph *graph)
{
  const MICSumOptions options = {.threads = system->settings.threads, .width = 1, .moduli = true};
  const MICSparse    *local = &graph->rows.local, *remote = &graph->rows.remote;

  PetscFunctionBegin;
  PetscCall(MICAggregatesSumRows(nodes, &system->rows, NULL, options, nodes->layout, &graph->rows));
  PetscCall(MICAggregatesLeastIndex(nodes, system->layout, system->index, &graph->index));
  graph->mass = MICAllocateZeros((size_t)local->rows + 1, sizeof *graph->mass);
  MICCheckMemory(graph->mass);
  for (PetscInt i = 0; i < remote->rows; i++)
    for (PetscInt k = remote->start[i]; k < remote->start[i + 1]; k++) graph->mass[i] -= remote->val[k];
  for (PetscInt i = 0; i < local->rows; i++) {
    const PetscInt end = local->start[i + 1], diagonal = MICLowerBound(local->col, local->start[i], end, i);

    for (PetscInt k = local->start[i]; k < end; k++) graph->mass[i] -= k == diagonal ? 0 : local->val[k];
    if (diagonal < end) local->val[diagonal] = graph->mass[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateGraph(const MICSystem *system, const MICAggregates *nodes, Graph *graph)
{
  MICRows part;

  PetscFunctionBegin;
  *graph = (Graph){0};
  if (nodes) PetscCall(CreateNodeGraph(system, nodes, graph));
  else {
    graph->mass = MICAllocate((size_t)system->layout->n, sizeof *graph->mass);
    MICCheckMemory(graph->mass);
    for (PetscInt i = 0; i < system->layout->n; i++)
      graph->mass[i] = system->settled[i] ? 0 : 1 / MICInverseDiagonal(system, i);
  }
  if (system->survey.hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRowsHermitianPart(nodes ? &graph->rows : &system->rows, system->settings.threads, &part));
  MICRowsDestroy(&graph->rows);
  graph->rows = part;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Relabels the rows of a pass with the aggregates of their aggregates. Its members then no longer match. */
static PetscErrorCode Compose(MICAggregates *pass, const PetscInt next[])
{
  const MICSparse *members = &pass->members;
  const PetscInt   own     = pass->layout->n;
  PetscInt        *other;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(members->rows - own + 1, &other));
  PetscCall(MICHaloFetch(pass->halo, MPIU_INT, next, other));
  for (PetscInt i = 0; i < members->cols; i++) {
    const PetscInt slot = pass->slot[i];

    if (slot >= 0) pass->aggregate[i] = slot < own ? next[slot] : other[slot - own];
  }
  PetscCall(PetscFree(other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the passes up to the last by one, in the first's place, that leads from the rows to the last's aggregates */
static PetscErrorCode Collapse(PetscLayout rows, MICAggregates pass[], int last, int width)
{
  MICAggregates whole;

  PetscFunctionBegin;
  for (int k = last; k > 0; k--) PetscCall(Compose(&pass[k - 1], pass[k].aggregate));
  PetscCall(MICAggregatesCreate(rows, pass->aggregate, pass[last].layout->n, width, &whole));
  if (pass->slot == pass->aggregate) pass->slot = NULL;
  pass->aggregate = NULL;
  for (int k = 0; k <= last; k++) PetscCall(MICAggregatesDestroy(&pass[k]));
  *pass = whole;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The pass has made so many aggregates of so many vertices, and each aggregate will have width coarse rows */
static bool IsLastPass(int passes, double vertices, double aggregates, int width, double fineRows)
{
  if (passes == MOST_PASSES || aggregates > IDLE_PASS * vertices || 2 * aggregates * width <= COARSEST_ROWS)
    return true;
  return passes >= PASSES && aggregates * width * SHRINKAGE < fineRows;
}

static PetscErrorCode Aggregate(const MICSystem *system, const MICModes *modes, MICAggregates *aggregates,
                                MICRows *coarse)
{
  const MICSumOptions options = {.threads = system->settings.threads, .width = 1, .unsorted = true};
  MICAggregates       pass[MOST_PASSES + 1];
  const bool          crossed = system->survey.crossed > FEW_CROSSED;
  const bool ownSums = system->survey.hermitian && !modes->value; /* the graphs are sums of the matrix itself */
  int        last    = 0;
  Graph      graph, next;

  PetscFunctionBegin;
  if (modes->value) PetscCall(FindNodes(system, modes->size, &pass[last++]));
  PetscCall(CreateGraph(system, last ? pass : NULL, &graph));
  for (int passes = 1;; passes++, last++) {
    const MICRows  *rows  = graph.rows.rowLayout ? &graph.rows : &system->rows;
    const PetscInt *index = graph.index ? graph.index : system->index;

    PetscCall(MICMatchPairs(rows, graph.mass, index, crossed, modes->count, &system->settings, &pass[last]));
    if (IsLastPass(passes, (double)rows->rowLayout->N, (double)pass[last].layout->N, modes->count,
                   (double)system->layout->N))
      break;
    PetscCall(MICAggregatesSumValues(&pass[last], graph.mass, &next.mass));
    PetscCall(MICAggregatesLeastIndex(&pass[last], rows->rowLayout, index, &next.index));
    /* Reordered rows are a copy already. They are summed again, so that the two largest graphs do not join them. */
    if (system->reordered && ownSums && passes == 2) {
      MICRowsDestroy(&graph.rows);
      PetscCall(Collapse(system->layout, pass, last, 1));
      MICReleasePages(system);
      last = 0;
      rows = &system->rows;
    }
    PetscCall(MICAggregatesSumRows(&pass[last], rows, NULL, options, pass[last].layout, &next.rows));
    GraphFree(&graph);
    graph = next;
  }
  if (graph.rows.rowLayout && ownSums)
    PetscCall(MICAggregatesSumRows(&pass[last], &graph.rows, NULL,
                                   (MICSumOptions){.threads = options.threads, .width = 1}, pass[last].layout, coarse));
  GraphFree(&graph);
  PetscCall(Collapse(system->layout, pass, last, modes->count));
  *aggregates = *pass;
  if (coarse->rowLayout) coarse->rowLayout = coarse->colLayout = aggregates->layout;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICCoarsening MICPairs = {.name = "pairs", .readsValues = PETSC_TRUE, .aggregate = Aggregate};
