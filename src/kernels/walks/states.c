/*
  Short walks from each root, which rank the states that the closed sum should keep.

  The weight of a state is its entry in the root's row of |S|^depth. Walks step between nodes, and on the way drop all
  but the heaviest of them and their strongest edges, so the work of a root does not grow with the matrix, not even
  next to a dense row. Sums keep one order and ties go by index, so any partition keeps the same states.
*/
#include "kernels/walks/states.h"
#include "kernels/base/team.h"

#define RUN       256 /* nodes that a thread takes at a time */
#define NODE_ROWS 6   /* holds the unknowns of a shell element, and two nodes of a solid */

/* Positive floats order as their bits do, so a weight and a node make one key, and no two keys tie */
typedef uint64_t Key;

static inline Key MakeKey(float weight, int32_t node)
{
  uint32_t bits;

  memcpy(&bits, &weight, sizeof bits);
  return (Key)bits << 32 | (uint32_t)node;
}

static inline float KeyWeight(Key key)
{
  const uint32_t bits = (uint32_t)(key >> 32);
  float          weight;

  memcpy(&weight, &bits, sizeof weight);
  return weight;
}

/* Moves the k largest of n keys to the front: quickselect, with a partition that has no branch to mispredict */
static void SelectLargest(Key key[], int n, int k)
{
  while (k > 0 && k < n) {
    const Key a = key[0], b = key[n / 2], c = key[n - 1];
    const int at    = (a < b) == (b < c) ? n / 2 : (b < a) == (a < c) ? 0 : n - 1;
    const Key pivot = key[at];
    int       above = 0;

    key[at] = c;
    for (int i = 0; i < n - 1; i++) {
      const Key held = key[i];

      key[i]     = key[above];
      key[above] = held;
      above += held > pivot;
    }
    key[n - 1] = key[above];
    key[above] = pivot;
    if (above >= k) n = above;
    else {
      key += above + 1;
      n -= above + 1;
      k -= above + 1;
    }
  }
}

typedef struct {
  const MICWalkProblem *problem;
  const MICStates      *states;
  int32_t              *nodeOf, *degree;
  PetscInt             *at; /* node p's edges start at edge[at[p]], the strongest first */
  Key                  *edge;
} Graph;

static inline int Size(const MICStates *s, int32_t node)
{
  return s->start[node + 1] - s->start[node];
}

/* How many nodes like this one fit the fill; the breadth of its walks follows from that */
static inline int Room(const Graph *g, int32_t node)
{
  return g->problem->fill / Size(g->states, node);
}

static inline int Strong(const Graph *g, int32_t node)
{
  return PetscMax(8, Room(g, node) * 2 / 3);
}

static inline int Beam(const Graph *g, int32_t node)
{
  return PetscMax(4, Room(g, node) / 2);
}

static void FindNodes(const MICWalkProblem *p, MICStates *s, Graph *g)
{
  const MICSparse *A    = &p->A;
  const int        most = PetscMax(1, PetscMin(NODE_ROWS, p->fill / 4));

  for (PetscInt i = 0; i < A->rows; i++) {
    const bool joins = i && i - s->start[s->nodes - 1] < most && (!p->global || p->global[i] == p->global[i - 1] + 1) &&
                       MICSparseRowsAlike(A, i - 1) && A->start[i] < A->start[i + 1];

    if (!joins) {
      g->at[s->nodes + 1]  = g->at[s->nodes] + A->start[i + 1] - A->start[i];
      s->start[s->nodes++] = (int32_t)i;
    }
    g->nodeOf[i] = s->nodes - 1;
  }
  s->start[s->nodes] = (int32_t)A->rows;
  s->firstRoot       = p->count ? g->nodeOf[p->first] : 0;
  s->roots           = p->count ? g->nodeOf[p->first + p->count - 1] + 1 - s->firstRoot : 0;
}

/* An edge weighs the Frobenius norm of its block of S, over that of a unit block */
static void ListEdges(Graph *g, int32_t node)
{
  const MICWalkProblem *p    = g->problem;
  const MICSparse      *A    = &p->A;
  const int32_t         row  = g->states->start[node];
  const int             size = Size(g->states, node);
  const PetscInt        end = A->start[row + 1], length = end - A->start[row];
  Key                  *edge = g->edge + g->at[node];
  int                   n    = 0;

  for (PetscInt k = A->start[row]; k < end;) {
    const int32_t other = g->nodeOf[A->col[k]];
    PetscReal     sum   = 0;

    do
      for (int r = 0; r < size; r++) {
        const PetscScalar s =
            A->val[k + r * length] * (p->right ? p->left[row + r] * p->right[A->col[k]] : p->left[row + r]);

        sum += PetscRealPart(s * PetscConj(s));
      }
    while (++k < end && g->nodeOf[A->col[k]] == other);
    edge[n] = MakeKey(sqrtf((float)PetscMin(sum, 1e6) / (float)size), other);
    n += other != node && sum > 0;
  }
  g->degree[node] = n;
  SelectLargest(edge, n, Strong(g, node));
}

/* One thread's walks. weight is zero between roots. */
typedef struct {
  float   *weight;
  int32_t *reached;
  Key     *key;
} Walker;

/* Lists in w->key the reached nodes that weigh enough and come before end, and returns their number */
static inline int ListHeavy(const Walker *w, int reached, float threshold, int32_t end)
{
  int n = 0;

  for (int k = 1; k < reached; k++) { /* the root is first */
    const int32_t node = w->reached[k];

    w->key[n] = MakeKey(w->weight[node], node);
    n += (w->weight[node] > threshold) & (node < end);
  }
  return n;
}

/* weight += weight E, from the nodes in w->key and over at most so many edges of each */
static inline int Step(const Graph *g, const Walker *w, int from, int edges, int reached)
{
  float *restrict weight = w->weight;

  for (int k = 0; k < from; k++) {
    const int32_t node = (int32_t)w->key[k];
    const float   own  = KeyWeight(w->key[k]);

    for (const Key *edge = g->edge + g->at[node], *end = edge + PetscMin(edges, g->degree[node]); edge < end; edge++) {
      const int32_t other = (int32_t)*edge;
      const float   old   = weight[other];

      w->reached[reached] = other;
      reached += !(old > 0);
      weight[other] = PetscMin(old + own * KeyWeight(*edge), 1e30f) + 1e-30f; /* never zero, never infinite */
    }
  }
  return reached;
}

/* Writes the root's nodes to kept, ascending, and returns their number */
static int Walk(const Graph *g, const Walker *w, int32_t root, int32_t kept[])
{
  const MICWalkProblem *p       = g->problem;
  const int             room    = p->fill - Size(g->states, root);
  int                   reached = 1, n;

  w->reached[0]   = root;
  w->weight[root] = 1;
  for (int step = 0; step < p->depth; step++) {
    n = ListHeavy(w, reached, p->threshold, INT32_MAX);
    SelectLargest(w->key, n, Beam(g, root));
    reached   = Step(g, w, PetscMin(n, Beam(g, root)), Strong(g, root), reached);
    w->key[0] = MakeKey(1, root);
    reached   = Step(g, w, 1, INT32_MAX, reached);
  }
  n = ListHeavy(w, reached, p->threshold, p->lower ? root : INT32_MAX);
  for (int k = 0; k < reached; k++) w->weight[w->reached[k]] = 0;
  /* As many of the heaviest as fit; nodes differ in size, so this may take a few tries */
  int k = PetscMin(n, PetscMin(room, 2 * Room(g, root)));
  for (;;) {
    int rows = 0;

    SelectLargest(w->key, n, k);
    n = k;
    for (int i = 0; i < n; i++) {
      w->reached[i] = (int32_t)w->key[i];
      rows += Size(g->states, w->reached[i]);
    }
    if (rows <= PetscMax(room, 0)) break;
    k = PetscMin(k - 1, (k * room + rows - 1) / rows);
  }
  for (int i = 0; i < n; i++) { /* sorts by counting, which vectorises */
    int place = 0;

    for (int j = 0; j < n; j++) place += w->reached[j] < w->reached[i];
    kept[place] = w->reached[i];
  }
  return n;
}

static bool ListAllEdges(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  for (PetscInt node = first; node < end; node++) ListEdges(context, (int32_t)node);
  return true;
}

static bool WalkRoots(void *context, MICWorker *me)
{
  const Graph     *g  = context;
  const MICStates *s  = g->states;
  const size_t     n  = (size_t)s->nodes + 1;
  const Walker     w  = {MICAllocateZeros(n, sizeof *w.weight), MICAllocateZeros(n, sizeof *w.reached),
                         MICAllocateZeros(n, sizeof *w.key)};
  const bool       ok = w.weight && w.reached && w.key;

  for (PetscInt first, end; ok && MICTake(me, s->roots, RUN, &first, &end);)
    for (int32_t r = (int32_t)first; r < end; r++)
      s->count[r] = Walk(g, &w, s->firstRoot + r, s->kept + (size_t)r * (size_t)g->problem->fill);
  MICFree(w.weight);
  MICFree(w.reached);
  MICFree(w.key);
  return ok;
}

static bool WalkAll(Graph *g)
{
  const int threads = g->problem->threads;

  return MICDeal(threads, g->states->nodes, RUN, ListAllEdges, g) && MICTeamRun(threads, WalkRoots, g);
}

bool MICStatesCreate(const MICWalkProblem *p, MICStates *s)
{
  const size_t rows = (size_t)p->A.rows;
  Graph        g    = {.problem = p, .states = s};

  g.nodeOf = MICAllocate(rows, sizeof *g.nodeOf);
  g.degree = MICAllocate(rows, sizeof *g.degree);
  g.at     = MICAllocateZeros(rows + 1, sizeof *g.at);
  *s       = (MICStates){.start = MICAllocate(rows + 1, sizeof *s->start)};
  bool ok  = g.nodeOf && g.degree && g.at && s->start;
  if (ok) {
    FindNodes(p, s, &g);
    g.edge   = MICAllocate((size_t)g.at[s->nodes], sizeof *g.edge);
    s->count = MICAllocate((size_t)s->roots, sizeof *s->count);
    s->kept  = MICAllocate((size_t)s->roots * (size_t)p->fill, sizeof *s->kept);
    ok       = g.edge && s->count && s->kept && WalkAll(&g);
  }
  MICFree(g.nodeOf);
  MICFree(g.degree);
  MICFree(g.at);
  MICFree(g.edge);
  return ok;
}

void MICStatesDestroy(MICStates *s)
{
  MICFree(s->start);
  MICFree(s->kept);
  MICFree(s->count);
}
