/*
  Type random: the conventional solver, Algorithms 5 to 7 of the thesis.

  Each rank holds the whole matrix and runs a share of the walks, and the sums are reduced. A walk's numbers come from
  the seed and its own number, so the walks are the same on any ranks and threads. The first term of the series, h, is
  known, and is added exactly instead of being sampled.
*/

#include "kernels/base/hash.h"
#include "kernels/base/team.h"
#include "method/method.h"
#include "method/walks/transitions.h"

#define MOST_STEPS 1e12 /* of an application; docs/reference.md states it */

typedef struct {
  PetscLayout    layout;
  MICOptions     options;
  int            threads;
  PetscReal      entries;     /* of the matrix */
  PetscScalar   *inverse;     /* D^-1 */
  MICTransitions transitions; /* with running totals as their probabilities, and C / P as their weights */
} Random;

static PetscErrorCode SetUp(void *state, const MICTask *task, PETSC_UNUSED MICOutcome *outcome)
{
  const MICSystem  *system  = task->system;
  const MICOptions *o       = &task->candidate->options;
  Random           *random  = state;
  MICTransitions   *t       = &random->transitions;
  const bool        uniform = o->sampling == PC_MONTECARLO_SAMPLING_UNIFORM;

  PetscFunctionBegin;
  *random = (Random){.options = *o, .threads = system->settings.threads, .entries = system->survey.entries};
  if ((double)o->walks * (double)o->depth > MOST_STEPS)
    MICFail(task->failure,
            "walks times depth is past the limit of %.0e steps. Lower -pc_montecarlo_walks or -pc_montecarlo_depth",
            MOST_STEPS);
  PetscCall(MICSystemSymmetrize(task->system));
  PetscCall(PetscLayoutReference(system->layout, &random->layout));
  PetscCall(PetscMalloc1(system->layout->n, &random->inverse));
  for (PetscInt i = 0; i < system->layout->n; i++) random->inverse[i] = MICInverseDiagonal(system, i);
  PetscCall(MICTransitionsCreate(system, MIC_ALL_STEPS, 0, t));
  for (PetscInt s = 0; s < t->near.csr.rows; s++) {
    PetscReal total = 0;

    for (MICTransition *step = t->step + t->start[s]; step < t->step + t->start[s + 1]; step++) {
      const PetscReal probability = uniform ? 1 / (PetscReal)(t->start[s + 1] - t->start[s]) : step->probability;

      step->weight /= probability;
      total += probability;
      step->probability = total;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *state)
{
  Random *random = state;

  PetscFunctionBegin;
  PetscCall(MICTransitionsDestroy(&random->transitions));
  PetscCall(PetscFree(random->inverse));
  PetscCall(PetscLayoutDestroy(&random->layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first of n running totals, stride bytes apart, that is above u; the search has no branch to mispredict */
static inline PetscInt Draw(const PetscReal *total, size_t stride, PetscInt n, PetscReal u)
{
  PetscInt first = 0;

  for (; n > 1; n -= n / 2)
    first += *(const PetscReal *)((const char *)total + stride * (size_t)(first + n / 2 - 1)) <= u ? n / 2 : 0;
  return first;
}

/* Adds one walk to sum. total has the running totals of |h|. */
static void Walk(const Random *random, PetscInt number, const PetscScalar h[], const PetscReal total[],
                 PetscScalar sum[])
{
  const MICTransitions *t       = &random->transitions;
  const PetscInt        n       = t->near.csr.rows;
  const bool            uniform = random->options.sampling == PC_MONTECARLO_SAMPLING_UNIFORM;
  uint64_t              key     = MICMix(MICMix((uint64_t)random->options.seed + 1) + (uint64_t)number);
  PetscInt              s =
      uniform ? (PetscInt)(MICUniform(key) * (double)n) : Draw(total, sizeof *total, n, MICUniform(key) * total[n - 1]);

  if (h[s] == 0) return;
  PetscScalar     weight = h[s] * (uniform ? (PetscReal)n : total[n - 1] / PetscAbsScalar(h[s]));
  const PetscReal least  = random->options.threshold * PetscAbsScalar(weight);
  for (PetscInt depth = 0;
       depth < random->options.depth && t->start[s] < t->start[s + 1] && PetscAbsScalar(weight) > least; depth++) {
    const MICTransition *step     = t->step + t->start[s];
    const PetscInt       branches = t->start[s + 1] - t->start[s];
    const double         u        = MICUniform(++key);

    step += uniform ? (PetscInt)(u * (double)branches) : Draw(&step->probability, sizeof *step, branches, u);
    s = step->target;
    weight *= step->weight;
    sum[s] += weight;
  }
}

/* This rank's walks, in shares that each have a sum of their own */
typedef struct {
  const Random      *random;
  PetscInt64         first, walks;
  int                shares;
  const PetscScalar *h;
  const PetscReal   *total;
  PetscScalar       *sum;
} Walks;

static bool RunShares(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Walks *all = context;

  for (PetscInt share = first; share < end; share++)
    for (PetscInt64 w = all->walks * share / all->shares; w < all->walks * (share + 1) / all->shares; w++)
      Walk(all->random, (PetscInt)(all->first + w), all->h, all->total,
           all->sum + (size_t)all->random->layout->N * share);
  return true;
}

static PetscErrorCode Sample(const Random *random, const PetscScalar b[], PetscScalar y[])
{
  const PetscLayout map = random->layout;
  const PetscInt    n = map->N, walks = random->options.walks;
  const int         threads = MICThreadsFor(random->threads, 100.0 * (double)walks / map->size);
  PetscScalar      *h, *sum;
  PetscReal        *total;
  PetscMPIInt       rank, count;

  PetscFunctionBegin;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(map->comm, &rank));
  PetscCall(PetscMPIIntCast(n, &count));
  PetscCall(PetscCalloc3(n, &h, n, &total, (size_t)n * (size_t)threads, &sum));
  for (PetscInt i = 0; i < map->n; i++) h[map->rstart + i] = random->inverse[i] * b[i];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, h, count, MPIU_SCALAR, MPIU_SUM, map->comm));
  for (PetscInt i = 0; i < n; i++) total[i] = (i ? total[i - 1] : 0) + PetscAbsScalar(h[i]);
  const PetscInt64 first = (PetscInt64)walks * rank / map->size, end = (PetscInt64)walks * (rank + 1) / map->size;
  MICDeal(threads, threads, MIC_EVEN_SHARES, RunShares, &(Walks){random, first, end - first, threads, h, total, sum});
  for (int thread = 1; thread < threads; thread++)
    for (PetscInt i = 0; i < n; i++) sum[i] += sum[(size_t)n * (size_t)thread + (size_t)i];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, count, MPIU_SCALAR, MPIU_SUM, map->comm));
  for (PetscInt i = 0; i < map->n; i++) y[i] = h[map->rstart + i] + sum[map->rstart + i] / (PetscReal)walks;
  PetscCall(PetscFree3(h, total, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is not linear, so nothing asks it to add */
static PetscErrorCode Apply(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[],
                            PETSC_UNUSED PetscBool add)
{
  PetscFunctionBegin;
  for (int c = 0; c < count; c++) PetscCall(Sample(state, b[c], y[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View(const void *state, PetscViewer viewer)
{
  const Random     *random = state;
  const MICOptions *o      = &random->options;

  return PetscViewerASCIIPrintf(viewer,
                                "threshold: %g, depth: %" PetscInt_FMT ", walks: %" PetscInt_FMT
                                ", seed: %" PetscInt_FMT ", sampling: %s, threads: %d\n",
                                (double)o->threshold, o->depth, o->walks, o->seed, PCMonteCarloSamplings[o->sampling],
                                random->threads);
}

/* If no walk ends early */
static PetscReal Cost(const void *state)
{
  const Random *random = state;

  return (PetscReal)random->options.walks * (PetscReal)random->options.depth / PetscMax(1, random->entries);
}

const MICMethod MICRandomMethod = {
    .size = sizeof(Random), .setUp = SetUp, .apply = Apply, .view = View, .cost = Cost, .destroy = Destroy};
