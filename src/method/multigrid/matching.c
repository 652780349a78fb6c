/*
  The strength of a link is -a_ij (1/m_i + 1/m_j), with m the mass. In each round a free vertex proposes to its
  strongest free neighbour, and mutual proposals pair. Where that leaves most vertices over, as around the hub of a
  star, each joins the pair that it is most strongly tied to. Rounds read only what the last one left, and ties are
  broken by the vertices' hashed indices, so no partition, order or team changes the result.

  Reference: Notay, An aggregation-based algebraic multigrid method, ETNA 37 (2010), for the strength.
*/
#include "method/multigrid/matching.h"
#include "dist/exchange.h"
#include "kernels/base/hash.h"
#include "kernels/base/team.h"
#include "kernels/simd/isa.h"
#include "method/multigrid/constants.h"

#define CHUNK 2048 /* vertices that share a list of those still free */
#define NONE  (-1)

/* Arrays over the local vertices go on over the ghosts where they are marked so */
typedef struct {
  const MICRows  *graph;
  const PetscInt *index;
  PetscSF         halo;
  MICLinkKernel  *findLinks;
  bool            crossed;
  PetscInt        n, first;
  MICVertex      *weight;    /* and ghosts: zero once it takes no more proposals */
  PetscInt       *target;    /* and ghosts: the global index of the choice, or NONE */
  PetscInt       *choice;    /* as an index into those arrays */
  PetscInt       *favourite; /* the first choice, if that is good */
  float          *least;     /* strength that it accepts */
  uint16_t       *open;      /* each chunk's list of free vertices */
  int            *count;     /* and its length */
} Pairing;

static inline PetscInt Global(const Pairing *p, PetscInt j)
{
  return j < p->n ? p->first + j : p->graph->ghost[j - p->n];
}

static inline MICVertex Weigh(PetscReal mass, PetscInt index)
{
  MICVertex weight = {.value = 1 / (double)mass};

  weight.bits = ((weight.bits + (1u << 31)) >> 32 << 32) + (uint32_t)MICMix((uint64_t)index + 1);
  return weight;
}

/* The strength of the strongest link of the other sign. Between the lines of a stretched cell such a link cancels the
   weaker ones, which therefore tie nothing. */
static double Opposition(const Pairing *p, PetscInt i)
{
  double most = 0;

  for (int remote = 0; remote < (p->graph->remote.rows ? 2 : 1); remote++) {
    const MICSparse *A = remote ? &p->graph->remote : &p->graph->local;

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      const PetscInt j = remote * p->n + A->col[k];

      if (j != i) most = PetscMax(most, -MICStrength(A->val[k], p->weight[i], p->weight[j]));
    }
  }
  return most;
}

static inline void Propose(const Pairing *p, MICLink link, bool first)
{
  const PetscInt i = link.vertex;

  p->choice[i] = link.to;
  p->target[i] = link.to == NONE ? NONE : Global(p, link.to);
  if (!first) return;
  const double good = p->crossed ? PetscMax(GOOD_LINK, Opposition(p, i)) : GOOD_LINK;

  p->least[i]     = (float)PetscMin(good - STRENGTH_TIE, (FAIR_SHARE - STRENGTH_TIE) * link.strength);
  p->favourite[i] = link.strength > GOOD_LINK - STRENGTH_TIE ? link.to : NONE;
}

/* A proposal stands for as long as its target is free. The diagonal is never the strongest. */
static void ProposeInChunk(const Pairing *p, PetscInt chunk, bool first)
{
  const uint16_t *open  = p->open + chunk * CHUNK;
  int             count = 0;
  MICLink         link[CHUNK];

  for (int k = 0; k < p->count[chunk]; k++) {
    const PetscInt i = chunk * CHUNK + open[k];

    link[count] = (MICLink){i, NONE, first ? 0 : p->least[i]};
    count += first || !p->weight[p->choice[i]].bits;
  }
  p->findLinks(&p->graph->local, 0, p->weight, count, link);
  if (p->graph->remote.rows) p->findLinks(&p->graph->remote, p->n, p->weight, count, link);
  for (int k = 0; k < count; k++) Propose(p, link[k], first);
}

static inline bool IsPaired(const Pairing *p, PetscInt i)
{
  return p->choice[i] != NONE && p->target[p->choice[i]] == p->first + i;
}

/* Retires the vertices that have paired, or that have no one left to propose to */
static void SettleChunk(const Pairing *p, PetscInt chunk)
{
  uint16_t *open  = p->open + chunk * CHUNK;
  int       count = 0;

  for (int k = 0; k < p->count[chunk]; k++) {
    const PetscInt  i        = chunk * CHUNK + open[k];
    const bool      done     = p->choice[i] == NONE || IsPaired(p, i);
    const MICVertex weight[] = {p->weight[i], {0}};

    p->weight[i] = weight[done];
    open[count]  = open[k];
    count += !done;
  }
  p->count[chunk] = count;
}

static void StartChunk(const Pairing *p, PetscInt chunk, const PetscScalar mass[])
{
  p->count[chunk] = 0;
  for (PetscInt i = chunk * CHUNK; i < PetscMin(p->n, (chunk + 1) * CHUNK); i++) {
    p->weight[i] = PetscRealPart(mass[i]) == 0
                       ? (MICVertex){0}
                       : Weigh(PetscRealPart(mass[i]), MICGlobalIndex(p->graph->rowLayout, p->index, i));
    p->target[i] = p->choice[i] = p->favourite[i] = NONE;
    if (p->weight[i].bits) p->open[chunk * CHUNK + p->count[chunk]++] = (uint16_t)(i % CHUNK);
  }
}

typedef struct {
  const Pairing     *pairing;
  const PetscScalar *mass;
  int                round;
  enum { START, PROPOSE, SETTLE } phase;
} Pass;

static bool RunChunks(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Pass *pass = context;

  for (PetscInt chunk = first; chunk < end; chunk++) {
    if (pass->phase == START) StartChunk(pass->pairing, chunk, pass->mass);
    else if (pass->phase == PROPOSE) ProposeInChunk(pass->pairing, chunk, pass->round == 0);
    else SettleChunk(pass->pairing, chunk);
  }
  return true;
}

static PetscErrorCode RunRounds(const Pairing *p, const PetscScalar mass[], int threads)
{
  const PetscInt chunks = (p->n + CHUNK - 1) / CHUNK;

  PetscFunctionBegin;
  MICDeal(threads, chunks, MIC_EVEN_SHARES, RunChunks, &(Pass){p, mass, 0, START});
  for (int round = 0; round < ROUNDS; round++) {
    PetscCall(MICHaloFetch(p->halo, MPI_DOUBLE, p->weight, p->weight + p->n));
    MICDeal(threads, chunks, MIC_EVEN_SHARES, RunChunks, &(Pass){p, mass, round, PROPOSE});
    PetscCall(MICHaloFetch(p->halo, MPIU_INT, p->target, p->target + p->n));
    MICDeal(threads, chunks, MIC_EVEN_SHARES, RunChunks, &(Pass){p, mass, round, SETTLE});
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns each choice into the vertex whose aggregate this one joins: the lesser of a pair, a paired favourite, or itself
 */
static PetscErrorCode FindLeaders(const Pairing *p, const PetscScalar mass[], PetscInt paired[], PetscInt *leaders)
{
  enum { VERTICES, LEADERS };
  PetscInt own[2] = {0}, all[2];

  PetscFunctionBegin;
  for (PetscInt i = 0; i < p->n; i++) {
    const PetscInt leader[] = {PetscRealPart(mass[i]) == 0 ? NONE : i, p->choice[i]};

    paired[i]    = IsPaired(p, i);
    p->choice[i] = leader[paired[i] & (p->target[i] < p->first + i)];
    own[VERTICES] += p->choice[i] != NONE;
    own[LEADERS] += p->choice[i] == i;
  }
  *leaders = own[LEADERS];
  PetscCallMPI(MPI_Allreduce(own, all, 2, MPIU_INT, MPI_SUM, p->graph->rowLayout->comm));
  if ((double)all[LEADERS] <= MICUnder(CROWDED) * (double)all[VERTICES]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICHaloFetch(p->halo, MPIU_INT, paired, paired + p->n));
  for (PetscInt i = 0; i < p->n; i++) {
    if (paired[i] || p->favourite[i] == NONE || !paired[p->favourite[i]]) continue;
    p->choice[i] = p->favourite[i];
    --*leaders;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the order of the leaders. A vertex that was left over is two steps from its leader. */
static PetscErrorCode Number(const Pairing *p, PetscInt leaders, PetscInt aggregate[])
{
  PetscInt next;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(&leaders, &next, 1, MPIU_INT, MPI_SUM, p->graph->rowLayout->comm));
  next -= leaders;
  for (PetscInt i = 0; i < p->n; i++) {
    aggregate[i] = p->choice[i] == NONE ? NONE : next;
    next += p->choice[i] == i;
  }
  for (int step = 0; step < 2; step++) {
    PetscCall(MICHaloFetch(p->halo, MPIU_INT, aggregate, aggregate + p->n));
    for (PetscInt i = 0; i < p->n; i++)
      if (p->choice[i] != NONE) aggregate[i] = aggregate[p->choice[i]];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICMatchPairs(const MICRows *graph, const PetscScalar mass[], const PetscInt index[], bool crossed,
                             int width, const MICSettings *settings, MICAggregates *aggregates)
{
  const size_t n = (size_t)graph->local.rows, all = n + (size_t)graph->remote.cols;
  PetscInt    *aggregate = MICAllocate(all, sizeof *aggregate), leaders = 0;
  Pairing      p        = {.graph     = graph,
                           .index     = index,
                           .findLinks = MICKernelsGet(settings->isa)->findLinks,
                           .crossed   = crossed,
                           .n         = graph->local.rows,
                           .first     = graph->rowLayout->rstart,
                           .weight    = MICAllocate(all, sizeof *p.weight),
                           .target    = MICAllocate(all, sizeof *p.target),
                           .choice    = MICAllocate(n, sizeof *p.choice),
                           .favourite = MICAllocate(n, sizeof *p.favourite),
                           .least     = MICAllocate(n, sizeof *p.least),
                           .open      = MICAllocate(n, sizeof *p.open),
                           .count     = MICAllocate(n / CHUNK + 1, sizeof *p.count)};
  void *const  arrays[] = {p.weight, p.target, p.choice, p.favourite, p.least, p.open, p.count};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) MICCheckMemory(aggregate && arrays[k]);
  PetscCall(MICHaloCreate(graph->colLayout, graph->remote.cols, graph->ghost, &p.halo));
  PetscCall(RunRounds(&p, mass, MICThreadsFor(settings->threads, (double)graph->local.start[n])));
  PetscCall(FindLeaders(&p, mass, aggregate, &leaders));
  PetscCall(Number(&p, leaders, aggregate));
  PetscCall(PetscSFDestroy(&p.halo));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) MICFree(arrays[k]);
  PetscCall(MICAggregatesCreate(graph->rowLayout, aggregate, leaders, width, aggregates));
  PetscFunctionReturn(PETSC_SUCCESS);
}
