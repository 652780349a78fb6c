/*
  The strength of a link is -a_ij (1/m_i + 1/m_j), with m the mass. In each round a free vertex proposes to its
  strongest free neighbour, and mutual proposals pair. Where that leaves most vertices over, as around the hub of a
  star, each joins the pair that it is most strongly tied to. Rounds read only what the last one left, and ties are
  broken by the vertices' hashed indices, so no partition, order or team changes the result.

  Reference: Notay, An aggregation-based algebraic multigrid method, ETNA 37 (2010), for the strength.
*/
#include "method/multigrid/matching.h"
#include "dist/exchange.h"
#include "dist/parts.h"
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

/* The passes that turn choices into aggregates */
typedef struct {
  const Pairing     *pairing;
  const PetscScalar *mass;
  PetscInt          *paired;                    /* and ghosts */
  PetscInt          *vertices, *leaders, *next; /* of each part; the last is its first aggregate */
  const PetscInt    *from;                      /* and ghosts: the aggregates so far */
  PetscInt          *to;
} Numbering;

/* Turns each choice into the vertex whose aggregate this one joins: the lesser of a pair, or itself */
static void LeadPart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Numbering *n        = context;
  const Pairing   *p        = n->pairing;
  PetscInt         vertices = 0, leaders = 0;

  for (PetscInt i = first; i < end; i++) {
    const PetscInt leader[] = {PetscRealPart(n->mass[i]) == 0 ? NONE : i, p->choice[i]};

    n->paired[i] = IsPaired(p, i);
    p->choice[i] = leader[n->paired[i] & (p->target[i] < p->first + i)];
    vertices += p->choice[i] != NONE;
    leaders += p->choice[i] == i;
  }
  n->vertices[part] = vertices;
  n->leaders[part]  = leaders;
}

static void JoinFavourites(const void *context, int part, PetscInt first, PetscInt end)
{
  const Numbering *n = context;
  const Pairing   *p = n->pairing;

  for (PetscInt i = first; i < end; i++) {
    if (n->paired[i] || p->favourite[i] == NONE || !n->paired[p->favourite[i]]) continue;
    p->choice[i] = p->favourite[i];
    n->leaders[part]--;
  }
}

static void NumberLeaders(const void *context, int part, PetscInt first, PetscInt end)
{
  const Numbering *n      = context;
  const PetscInt  *choice = n->pairing->choice;

  for (PetscInt i = first, next = n->next[part]; i < end; i++) {
    n->to[i] = next;
    next += choice[i] == i;
  }
}

static void FollowChoices(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Numbering *n      = context;
  const PetscInt  *choice = n->pairing->choice;

  for (PetscInt i = first; i < end; i++) n->to[i] = choice[i] == NONE ? NONE : n->from[choice[i]];
}

/* In the order of the leaders, of which it gives this rank's number. The targets are overwritten. */
static PetscErrorCode Number(const Pairing *p, const MICSettings *settings, const PetscScalar mass[],
                             PetscInt aggregate[], PetscInt *share)
{
  enum { CYCLES = 4, VERTICES = 0, LEADERS };
  MPI_Comm  comm = p->graph->rowLayout->comm;
  PetscInt  vertices[MIC_PARTS], leaders[MIC_PARTS], next[MIC_PARTS], end;
  Numbering n     = {p, mass, aggregate, vertices, leaders, next, NULL, aggregate};
  const int parts = MICRunParts(settings, p->n, CYCLES, LeadPart, &n);
  PetscInt  all[] = {MICCountParts(parts, vertices), MICCountParts(parts, leaders)};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, all, 2, MPIU_INT, MPI_SUM, comm));
  if ((double)all[LEADERS] > MICUnder(CROWDED) * (double)all[VERTICES]) {
    PetscCall(MICHaloFetch(p->halo, MPIU_INT, n.paired, n.paired + p->n));
    MICRunParts(settings, p->n, CYCLES, JoinFavourites, &n);
  }
  *share = MICCountParts(parts, leaders);
  PetscCallMPI(MPI_Scan(share, &end, 1, MPIU_INT, MPI_SUM, comm));
  for (int part = 0; part < parts; part++) next[part] = end - *share + MICCountParts(part, leaders);
  MICRunParts(settings, p->n, CYCLES, NumberLeaders, &n);
  for (int step = 0; step < 2; step++) { /* a vertex that was left over is two steps from its leader */
    PetscCall(MICHaloFetch(p->halo, MPIU_INT, n.to, n.to + p->n));
    n.from = n.to;
    n.to   = step ? aggregate : p->target;
    MICRunParts(settings, p->n, CYCLES, FollowChoices, &n);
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
  PetscCall(Number(&p, settings, mass, aggregate, &leaders));
  PetscCall(PetscSFDestroy(&p.halo));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) MICFree(arrays[k]);
  PetscCall(MICAggregatesCreate(graph->rowLayout, aggregate, leaders, width, aggregates));
  PetscFunctionReturn(PETSC_SUCCESS);
}
