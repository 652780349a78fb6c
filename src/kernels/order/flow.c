/*
  Row i depends on j through a_ij. Rows that depend on each other, as those of a cell do, make a component and stay
  together. A component is placed once all that flows into it has been. Where the flow circles none is ready, and the
  next is that which lacks the least of its inflow. So the weakest links are cut.

  Reference: Eades, Lin and Smyth, A fast and effective heuristic for the feedback arc set problem, IPL 47 (1993).
*/
#include "kernels/order/flow.h"
#include "kernels/order/order.h"

#define SMALL    64    /* rows of a component: a few cells. A larger one is diffusion, and its rows count singly. */
#define ROUNDING 1e-10 /* of the diagonal: a weaker link is none */
#define MUTUAL   1e-4  /* of the diagonal, which both links of a pair must have to tie their rows */
#define ONE_WAY  0.01  /* of a link, below which its mirror image is ignored */
#define QUEUES   32    /* of components, by the share of their inflow that they lack. The first is for none. */

/* The least row of i's component so far */
static PetscInt Find(PetscInt leader[], PetscInt i)
{
  while (leader[i] != i) i = leader[i] = leader[leader[i]];
  return i;
}

/* Of two links that both count, that from upstream is the more negative beside its diagonal, with upwinding or not */
static PetscReal Inflow(PetscScalar link, PetscScalar mirror)
{
  if (PetscAbsScalar(link) <= PetscMax(ROUNDING, ONE_WAY * PetscAbsScalar(mirror))) return 0;
  if (PetscAbsScalar(mirror) <= ONE_WAY * PetscAbsScalar(link)) return PetscAbsScalar(link);
  const PetscReal net = PetscRealPart(mirror - link);

  return net > ROUNDING ? net : 0;
}

/* Gives each row its inverse diagonal and a lesser row of its component, and each entry its inflow */
static void ReadLinks(const MICSparse *A, PetscScalar inverse[], PetscInt leader[], float inflow[])
{
  for (PetscInt i = 0; i < A->rows; i++) {
    const PetscScalar diagonal = MICSparseEntry(A, i, i);

    inverse[i] = PetscAbsScalar(diagonal) > 8 / PETSC_MAX_REAL ? 1 / diagonal : 1;
    leader[i]  = i;
  }
  for (PetscInt i = 0; i < A->rows; i++)
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      const PetscInt    j    = A->col[k];
      const PetscScalar link = inverse[i] * A->val[k], mirror = link == 0 ? 0 : MICSparseEntry(A, j, i);

      inflow[k] = j == i ? 0 : (float)PetscMin(1 / ROUNDING, Inflow(link, inverse[i] * mirror));
      if (j >= i || PetscAbsScalar(link) <= MUTUAL || PetscAbsScalar(inverse[j] * mirror) <= MUTUAL) continue;
      const PetscInt a = Find(leader, i), b = Find(leader, j);

      leader[PetscMax(a, b)] = PetscMin(a, b);
    }
}

/* Turns the leaders into the numbers of the components, which it counts. The sizes are work. */
static PetscInt Number(PetscInt n, PetscInt component[], PetscInt size[])
{
  PetscInt count = 0;

  memset(size, 0, (size_t)n * sizeof *size);
  for (PetscInt i = 0; i < n; i++) {
    component[i] = component[component[i]];
    size[component[i]]++;
  }
  for (PetscInt i = 0; i < n; i++)
    component[i] = component[i] == i || size[component[i]] > SMALL ? count++ : component[component[i]];
  return count;
}

/* A component, in the ring of its queue. The heads of the rings follow the components. */
typedef struct {
  PetscInt before, after;
  PetscInt links; /* into it that are still to come */
  int      queue; /* QUEUES once it is placed */
  double   lack, inflow;
} Node;

static void Leave(Node node[], PetscInt c)
{
  node[node[c].before].after = node[c].after;
  node[node[c].after].before = node[c].before;
}

static void Join(Node node[], PetscInt head, PetscInt c)
{
  node[c].after              = head;
  node[c].before             = node[head].before;
  node[node[c].before].after = node[head].before = c;
}

static int QueueOf(const Node *node)
{
  return node->links ? 1 + (int)(PetscMax(0, node->lack) / node->inflow * (QUEUES - 2)) : 0;
}

/* Row c of the graph has the components that c flows into */
static void Place(const MICSparse *graph, const MICSparse *members, Node node[], MICFlow *flow)
{
  const PetscInt count = graph->rows;

  for (PetscInt k = 0; k < graph->start[count]; k++) {
    Node *to = &node[graph->col[k]];

    to->links++;
    to->lack = to->inflow += PetscRealPart(graph->val[k]);
  }
  for (PetscInt head = count; head < count + QUEUES; head++) node[head].before = node[head].after = head;
  for (PetscInt c = 0; c < count; c++) {
    node[c].queue = QueueOf(&node[c]);
    Join(node, count + node[c].queue, c);
  }
  for (PetscInt place = 0; place < members->cols;) {
    PetscInt head = count;

    while (node[head].after == head) head++;
    const PetscInt c = node[head].after, end = place + members->start[c + 1] - members->start[c];

    Leave(node, c);
    node[c].queue = QUEUES;
    for (PetscInt m = members->start[c]; place < end; place++, m++) {
      flow->old[place] = members->col[m];
      flow->end[place] = end;
    }
    for (PetscInt k = graph->start[c]; k < graph->start[c + 1]; k++) {
      Node *to = &node[graph->col[k]];

      to->links--;
      to->lack -= PetscRealPart(graph->val[k]);
      if (to->queue == QUEUES || to->queue == QueueOf(to)) continue;
      to->queue = QueueOf(to);
      Leave(node, graph->col[k]);
      Join(node, count + to->queue, graph->col[k]);
    }
  }
}

/* The transpose of the links between components. The pages that stay untouched cost nothing. */
static bool CreateGraph(const MICSparse *A, const PetscInt component[], PetscInt count, const float inflow[],
                        MICSparse *graph)
{
  const size_t most = (size_t)A->start[A->rows];
  PetscInt    *from = MICAllocate(most, sizeof *from), *to = MICAllocate(most, sizeof *to), links = 0;
  PetscScalar *weight = MICAllocate(most, sizeof *weight);
  bool         ok     = from && to && weight;

  for (PetscInt i = 0; ok && i < A->rows; i++)
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      if (!(inflow[k] > 0) || component[A->col[k]] == component[i]) continue;
      from[links]     = component[A->col[k]];
      to[links]       = component[i];
      weight[links++] = inflow[k];
    }
  ok = ok && MICSparseFromTriplets(count, count, links, from, to, weight, graph);
  MICFree(from);
  MICFree(to);
  MICFree(weight);
  return ok;
}

bool MICFlowCreate(const MICSparse *A, MICFlow *flow)
{
  const size_t n         = (size_t)A->rows;
  PetscInt    *component = MICAllocate(n, sizeof *component), count = 0;
  PetscScalar *inverse = MICAllocate(n, sizeof *inverse);
  float       *inflow  = MICAllocate((size_t)A->start[n], sizeof *inflow);
  MICSparse    graph = {0}, members = {0};

  *flow   = (MICFlow){MICAllocate(n, sizeof *flow->old), MICAllocate(n, sizeof *flow->end)};
  bool ok = component && inverse && inflow && flow->old && flow->end;

  if (ok) ReadLinks(A, inverse, component, inflow);
  if (ok) count = Number(A->rows, component, flow->end);
  MICFree(inverse);
  ok = ok && CreateGraph(A, component, count, inflow, &graph) &&
       MICSparseFromTriplets(count, A->rows, A->rows, component, NULL, NULL, &members);
  MICFree(inflow);
  MICFree(component);
  Node *node = ok ? MICAllocateZeros((size_t)count + QUEUES, sizeof *node) : NULL;

  if (node) Place(&graph, &members, node, flow);
  ok = node;
  MICFree(node);
  MICSparseFree(&graph);
  MICSparseFree(&members);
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
