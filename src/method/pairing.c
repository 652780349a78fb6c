/*
  The strength of a link is -a_ij (1/m_i + 1/m_j), with m the mass. In each round a free state proposes to its strongest
  free neighbour, and mutual proposals pair. Where that leaves most states over, as around the hub of a star, each joins
  the pair that it is most strongly tied to. Rounds read only the state before them, and ties are broken by the states'
  names, so no partition, order or team changes the result.

  Reference: Notay, An aggregation-based algebraic multigrid method, ETNA 37 (2010), for the strength.
*/
#include "method/pairing.h"
#include "dist/exchange.h"
#include "kernels/base/hash.h"
#include "kernels/base/schedule.h"

#define ROUNDS  6
#define JITTER  0.1    /* without it, a smooth coefficient pairs one link in a round */
#define GOOD    0.0999 /* a link this strong is good enough, whatever else the state has */
#define FAIR    0.4999 /* a weaker one must have this share of the state's strongest */
#define CROWDED 0.7499 /* lumps for each state, from which those left over join pairs */
#define CHUNK   2048   /* states that share a list of those still free */
#define AHEAD   16     /* rows that are prefetched */
#define NONE    (-1)

/* 1 / m to six digits, with a hash of the state in the rest: one load brings both */
typedef union {
  double   value;
  uint64_t bits;
} Weight;

/* Arrays over the local states go on over the ghosts where they are marked so */
typedef struct {
  const MICRows  *graph;
  const PetscInt *name;
  PetscSF         halo;
  PetscInt        n, first;
  Weight         *weight;    /* and ghosts: zero once it takes no more proposals */
  PetscInt       *target;    /* and ghosts: the global index of the choice, or NONE */
  PetscInt       *choice;    /* as an index into those arrays */
  PetscInt       *favourite; /* the first choice, if that is good */
  float          *least;     /* strength that it accepts */
  uint16_t       *open;      /* each chunk's list of free states */
  int            *count;     /* and its length */
} Pairing;

static inline PetscInt Global(const Pairing *p, PetscInt j)
{
  return j < p->n ? p->first + j : p->graph->ghost[j - p->n];
}

static inline Weight Weigh(PetscReal mass, PetscInt name)
{
  Weight weight = {.value = 1 / (double)mass};

  weight.bits = ((weight.bits + (1u << 31)) >> 32 << 32) + (uint32_t)MICMix((uint64_t)name + 1);
  return weight;
}

/* The same from both ends, or zero if j is taken */
static inline double Strength(PetscScalar entry, Weight i, Weight j)
{
  const int64_t one = (int64_t)(0x1p32 / JITTER), jitter = (one + (int32_t)(i.bits + j.bits)) & -(int64_t)(j.bits != 0);

  return (double)PetscRealPart(entry) * (i.value + j.value) * ((double)jitter * (-1 / (double)one));
}

/* The column of a row's strongest link, if that beats best. No branch here could be predicted. */
static inline PetscInt Scan(const MICSparse *A, PetscInt i, Weight own, const Weight weight[], double *best)
{
  PetscInt choice = NONE;
  double   most   = *best;

  for (PetscInt k = A->start[i], end = A->start[i + 1]; k < end; k++) {
    const double strength = Strength(A->val[k], own, weight[A->col[k]]);

    const PetscInt column = A->col[k];
    choice                = __builtin_expect_with_probability(strength > most, 1, 0.5) ? column : choice;
    most                  = strength > most ? strength : most;
  }
  *best = most;
  return choice;
}

/* The diagonal is never the strongest */
static inline void Propose(const Pairing *p, PetscInt i, bool first)
{
  const MICSparse *remote = &p->graph->remote;
  double           best   = first ? 0 : p->least[i];
  const PetscInt   own    = Scan(&p->graph->local, i, p->weight[i], p->weight, &best);
  const PetscInt   other  = remote->rows ? Scan(remote, i, p->weight[i], p->weight + p->n, &best) : NONE;
  const PetscInt   choice = other == NONE ? own : p->n + other;

  p->choice[i] = choice;
  p->target[i] = choice == NONE ? NONE : Global(p, choice);
  if (!first) return;
  p->least[i]     = (float)PetscMin(GOOD, FAIR * best);
  p->favourite[i] = best > GOOD ? choice : NONE;
}

/* A proposal stands for as long as its target is free */
static void ProposeInChunk(const Pairing *p, PetscInt chunk, bool first)
{
  const uint16_t *open              = p->open + chunk * CHUNK;
  uint16_t        turnedDown[CHUNK] = {0};
  int             count             = 0;

  for (int k = 0; k < p->count[chunk]; k++) {
    turnedDown[count] = open[k];
    count += first || !p->weight[p->choice[chunk * CHUNK + open[k]]].bits;
  }
  for (int k = 0; k < count; k++) {
    MICSparsePrefetchRow(&p->graph->local, chunk * CHUNK + turnedDown[PetscMin(k + AHEAD, count - 1)]);
    Propose(p, chunk * CHUNK + turnedDown[k], first);
  }
}

static inline bool IsPaired(const Pairing *p, PetscInt i)
{
  return p->choice[i] != NONE && p->target[p->choice[i]] == p->first + i;
}

/* Retires the states that have paired, or that have no one left to propose to */
static void SettleChunk(const Pairing *p, PetscInt chunk)
{
  uint16_t *open  = p->open + chunk * CHUNK;
  int       count = 0;

  for (int k = 0; k < p->count[chunk]; k++) {
    const PetscInt i        = chunk * CHUNK + open[k];
    const bool     done     = p->choice[i] == NONE || IsPaired(p, i);
    const Weight   weight[] = {p->weight[i], {0}};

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
                       ? (Weight){0}
                       : Weigh(PetscRealPart(mass[i]), MICName(p->graph->rowLayout, p->name, i));
    p->target[i] = p->choice[i] = p->favourite[i] = NONE;
    if (p->weight[i].bits) p->open[chunk * CHUNK + p->count[chunk]++] = (uint16_t)(i % CHUNK);
  }
}

static PetscErrorCode RunRounds(const Pairing *p, const PetscScalar mass[], int threads)
{
  const PetscInt chunks = (p->n + CHUNK - 1) / CHUNK;

  PetscFunctionBegin;
#pragma omp parallel for schedule(static) num_threads(threads)
  for (PetscInt chunk = 0; chunk < chunks; chunk++) StartChunk(p, chunk, mass);
  for (int round = 0; round < ROUNDS; round++) {
    PetscCall(MICHaloFetch(p->halo, MPI_DOUBLE, p->weight, p->weight + p->n));
#pragma omp parallel for schedule(static) num_threads(threads)
    for (PetscInt chunk = 0; chunk < chunks; chunk++) ProposeInChunk(p, chunk, round == 0);
    PetscCall(MICHaloFetch(p->halo, MPIU_INT, p->target, p->target + p->n));
#pragma omp parallel for schedule(static) num_threads(threads)
    for (PetscInt chunk = 0; chunk < chunks; chunk++) SettleChunk(p, chunk);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns each choice into the state whose lump this one joins: the lesser of a pair, a paired favourite, or itself */
static PetscErrorCode FindLeaders(const Pairing *p, const PetscScalar mass[], PetscInt paired[], PetscInt *leaders)
{
  enum { STATES, LEADERS };
  PetscInt own[2] = {0}, all[2];

  PetscFunctionBegin;
  for (PetscInt i = 0; i < p->n; i++) {
    const PetscInt leader[] = {PetscRealPart(mass[i]) == 0 ? NONE : i, p->choice[i]};

    paired[i]    = IsPaired(p, i);
    p->choice[i] = leader[paired[i] & (p->target[i] < p->first + i)];
    own[STATES] += p->choice[i] != NONE;
    own[LEADERS] += p->choice[i] == i;
  }
  *leaders = own[LEADERS];
  PetscCallMPI(MPI_Allreduce(own, all, 2, MPIU_INT, MPI_SUM, p->graph->rowLayout->comm));
  if ((double)all[LEADERS] <= CROWDED * (double)all[STATES]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICHaloFetch(p->halo, MPIU_INT, paired, paired + p->n));
  for (PetscInt i = 0; i < p->n; i++) {
    if (paired[i] || p->favourite[i] == NONE || !paired[p->favourite[i]]) continue;
    p->choice[i] = p->favourite[i];
    --*leaders;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the order of the leaders. A state that was left over is two steps from its leader. */
static PetscErrorCode Number(const Pairing *p, PetscInt leaders, PetscInt lump[])
{
  PetscInt next;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(&leaders, &next, 1, MPIU_INT, MPI_SUM, p->graph->rowLayout->comm));
  next -= leaders;
  for (PetscInt i = 0; i < p->n; i++) {
    lump[i] = p->choice[i] == NONE ? NONE : next;
    next += p->choice[i] == i;
  }
  for (int step = 0; step < 2; step++) {
    PetscCall(MICHaloFetch(p->halo, MPIU_INT, lump, lump + p->n));
    for (PetscInt i = 0; i < p->n; i++)
      if (p->choice[i] != NONE) lump[i] = lump[p->choice[i]];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCPair(const MICRows *graph, const PetscScalar mass[], const PetscInt name[], int threads,
                      MICLumps *lumps)
{
  const size_t n = (size_t)graph->local.rows, all = n + (size_t)graph->remote.cols;
  PetscInt    *lump = MICAllocate(all, sizeof *lump), leaders = 0;
  Pairing      p        = {.graph     = graph,
                           .name      = name,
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
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) MICCheckMemory(lump && arrays[k]);
  PetscCall(MICHaloCreate(graph->colLayout, graph->remote.cols, graph->ghost, &p.halo));
  PetscCall(RunRounds(&p, mass, MICThreadsFor(threads, (double)graph->local.start[n])));
  PetscCall(FindLeaders(&p, mass, lump, &leaders));
  PetscCall(Number(&p, leaders, lump));
  PetscCall(PetscSFDestroy(&p.halo));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) MICFree(arrays[k]);
  PetscCall(MICLumpsCreate(graph->rowLayout, lump, leaders, lumps));
  PetscFunctionReturn(PETSC_SUCCESS);
}
