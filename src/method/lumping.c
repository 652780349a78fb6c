/* Pairs the states, then the pairs, and so on. Where there are modes, the states are nodes, tied by their blocks'
 * norms. */
#include "method/lumping.h"
#include "dist/exchange.h"
#include "dist/transpose.h"
#include "method/boxes.h"
#include "method/pairing.h"

#define PASSES      3 /* more make a cycle cheaper, and the iterations more */
#define MOST_PASSES 6
#define IDLE        0.9 /* a pass that leaves this share of the states has found little to pair */
#define SHRINKAGE   5   /* of the rows, short of which the passes go on */

PetscLogEvent MIC_Lump;

typedef struct {
  MICRows      rows; /* unless they are the system's, which are only borrowed */
  PetscScalar *mass;
  PetscInt    *name; /* NULL on the system's own rows */
} Graph;

static void GraphFree(Graph *graph)
{
  MICRowsDestroy(&graph->rows);
  MICFree(graph->mass);
  MICFree(graph->name);
}

static PetscErrorCode FindNodes(const MCSystem *system, PetscInt size, MICLumps *nodes)
{
  const PetscLayout layout = system->layout;
  PetscInt         *node   = MICAllocate((size_t)layout->n, sizeof *node);

  PetscFunctionBegin;
  MICCheckMemory(node);
  for (PetscInt i = 0; i < layout->n; i++) node[i] = system->settled[i] ? -1 : (layout->rstart + i) / size;
  PetscCall(MICLumpsCreate(layout, node, (layout->rend + size - 1) / size - (layout->rstart + size - 1) / size, nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the norms a Laplacian, whose diagonal is the mass */
static PetscErrorCode CreateNodeGraph(const MCSystem *system, const MICLumps *nodes, Graph *graph)
{
  const MICSumOptions options = {.threads = system->settings.threads, .width = 1, .moduli = true};
  const MICSparse    *local = &graph->rows.local, *remote = &graph->rows.remote;

  PetscFunctionBegin;
  PetscCall(MICLumpsSumRows(nodes, &system->rows, NULL, options, nodes->layout, &graph->rows));
  PetscCall(MICLumpsName(nodes, system->layout, system->name, &graph->name));
  graph->mass = MICAllocateZeros((size_t)local->rows + 1, sizeof *graph->mass);
  MICCheckMemory(graph->mass);
  for (PetscInt i = 0; i < remote->rows; i++)
    for (PetscInt k = remote->start[i]; k < remote->start[i + 1]; k++) graph->mass[i] -= remote->val[k];
  for (PetscInt i = 0; i < local->rows; i++) {
    const PetscInt end = local->start[i + 1], diagonal = MICLowerBound(local->col, local->start[i], end, i);

    for (PetscInt k = local->start[i]; k < end; k++) graph->mass[i] -= k == diagonal ? 0 : local->val[k];
    if (diagonal < end) ((PetscScalar *)local->val)[diagonal] = graph->mass[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateGraph(const MCSystem *system, const MICLumps *nodes, Graph *graph)
{
  MICRows part;

  PetscFunctionBegin;
  *graph = (Graph){0};
  if (nodes) PetscCall(CreateNodeGraph(system, nodes, graph));
  else {
    graph->mass = MICAllocate((size_t)system->layout->n, sizeof *graph->mass);
    MICCheckMemory(graph->mass);
    for (PetscInt i = 0; i < system->layout->n; i++)
      graph->mass[i] = system->settled[i] ? 0 : 1 / MCInverseDiagonal(system, i);
  }
  if (system->survey.hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRowsHermitianPart(nodes ? &graph->rows : &system->rows, &part));
  MICRowsDestroy(&graph->rows);
  graph->rows = part;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Relabels the rows of a pass with the lumps of their lumps. Its members then no longer match. */
static PetscErrorCode Compose(MICLumps *pass, const PetscInt next[])
{
  const MICSparse *members = &pass->members;
  const PetscInt   own     = pass->layout->n;
  PetscInt        *other;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(members->rows - own + 1, &other));
  PetscCall(MICHaloFetch(pass->halo, MPIU_INT, next, other));
  for (PetscInt i = 0; i < members->cols; i++) {
    const PetscInt slot = pass->lump[i] < 0 ? -1 : MICLumpsSlot(pass, pass->lump[i]);

    if (slot >= 0) pass->lump[i] = slot < own ? next[slot] : other[slot - own];
  }
  PetscCall(PetscFree(other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The pass has made so many lumps of so many states, and each lump will have width coarse rows */
static bool IsLastPass(int passes, double states, double lumps, int width, double fineRows)
{
  if (passes == MOST_PASSES || lumps > IDLE * states || 2 * lumps * width <= MC_DENSE_ROWS) return true;
  return passes >= PASSES && lumps * width * SHRINKAGE < fineRows;
}

static PetscErrorCode LumpByPairs(const MCSystem *system, const MCModes *modes, MICLumps *lumps, MICRows *coarse)
{
  const MICSumOptions options = {.threads = system->settings.threads, .width = 1, .unsorted = true};
  MICLumps            pass[MOST_PASSES + 1];
  int                 last = 0;
  Graph               graph, next;

  PetscFunctionBegin;
  if (modes->value) PetscCall(FindNodes(system, modes->size, &pass[last++]));
  PetscCall(CreateGraph(system, last ? pass : NULL, &graph));
  for (int passes = 1;; passes++, last++) {
    const MICRows  *rows = graph.rows.rowLayout ? &graph.rows : &system->rows;
    const PetscInt *name = graph.name ? graph.name : system->name;

    PetscCall(MCPair(rows, graph.mass, name, options.threads, &pass[last]));
    if (IsLastPass(passes, (double)rows->rowLayout->N, (double)pass[last].layout->N, modes->count,
                   (double)system->layout->N))
      break;
    PetscCall(MICLumpsSumRows(&pass[last], rows, NULL, options, pass[last].layout, &next.rows));
    PetscCall(MICLumpsSumValues(&pass[last], graph.mass, &next.mass));
    PetscCall(MICLumpsName(&pass[last], rows->rowLayout, name, &next.name));
    GraphFree(&graph);
    graph = next;
  }
  if (graph.rows.rowLayout && system->survey.hermitian && !modes->value) /* then the graph is the matrix's own sums */
    PetscCall(MICLumpsSumRows(&pass[last], &graph.rows, NULL, (MICSumOptions){.threads = options.threads, .width = 1},
                              pass[last].layout, coarse));
  GraphFree(&graph);
  for (int k = last; k > 0; k--) PetscCall(Compose(&pass[k - 1], pass[k].lump));
  PetscCall(MICLumpsCreate(system->layout, pass->lump, pass[last].layout->n, lumps));
  pass->lump = NULL;
  if (coarse->rowLayout) coarse->rowLayout = coarse->colLayout = lumps->layout;
  for (int k = 0; k <= last; k++) PetscCall(MICLumpsDestroy(&pass[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StillSuit(const MCOrigin *origin, const MCSystem *system, const MCModes *modes, PetscBool boxes,
                                PetscBool *suit)
{
  PetscBool drifted = PETSC_FALSE;

  PetscFunctionBegin;
  *suit = (PetscBool)(origin->boxes == boxes && origin->size == modes->size && origin->count == modes->count &&
                      origin->imprint.pattern == system->survey.pattern);
  if (*suit && !boxes) PetscCall(MCHasDrifted(&origin->imprint, system, &drifted));
  if (drifted) *suit = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCLump(const MCSystem *system, const MCModes *modes, MCOrigin *origin, MICLumps *lumps, PetscBool *kept,
                      MICRows *coarse)
{
  PetscBool boxes = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Lump, 0, 0, 0, 0));
  *coarse = (MICRows){0};
  *kept   = PETSC_FALSE;
  if (!modes->value && !system->reordered) PetscCall(MCSuitsBoxes(system, &boxes));
  if (lumps->layout) PetscCall(StillSuit(origin, system, modes, boxes, kept));
  if (!*kept) {
    PetscCall(MICLumpsDestroy(lumps));
    MCImprintFree(&origin->imprint);
    *origin = (MCOrigin){boxes, modes->size, modes->count, {.pattern = system->survey.pattern}};
    PetscCall(boxes ? MCLumpByBoxes(system, lumps) : LumpByPairs(system, modes, lumps, coarse));
    if (!boxes) PetscCall(MCImprintSet(&origin->imprint, system));
  }
  PetscCall(PetscLogEventEnd(MIC_Lump, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
