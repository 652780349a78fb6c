/*
  Type random: the conventional solver, Algorithms 5 to 7 of the thesis.

  Each rank holds the whole matrix and runs a share of the walks, and the sums are reduced. A walk's numbers come from
  the seed and its own number, so the walks are the same on any ranks and threads. The first term of the series, h, is
  known, and is added exactly instead of being sampled.
*/
#include "method/random.h"
#include "kernels/base/hash.h"
#include "kernels/base/schedule.h"

#define MOST_STEPS 1e12 /* of an application; docs/reference.md states it */

PetscErrorCode MCRandomCreate(const MCSystem *system, const MCOptions *o, MCRandom *random, MCFailure *failure)
{
  MCTransitions *t       = &random->transitions;
  const bool     uniform = o->sampling == PC_MONTECARLO_SAMPLING_UNIFORM;

  PetscFunctionBegin;
  *random = (MCRandom){.options = *o, .threads = system->settings.threads};
  if ((double)o->walks * (double)o->depth > MOST_STEPS)
    MCFail(failure,
           "walks times depth is past the limit of %.0e steps. Lower -pc_montecarlo_walks or -pc_montecarlo_depth",
           MOST_STEPS);
  PetscCall(PetscLayoutReference(system->layout, &random->layout));
  PetscCall(PetscMalloc1(system->layout->n, &random->inverse));
  for (PetscInt i = 0; i < system->layout->n; i++) random->inverse[i] = MCInverseDiagonal(system, i);
  PetscCall(MCTransitionsCreate(system, MIC_ALL_STEPS, 0, t));
  for (PetscInt s = 0; s < t->near.csr.rows; s++) {
    PetscReal total = 0;

    for (MCStep *step = t->step + t->start[s]; step < t->step + t->start[s + 1]; step++) {
      const PetscReal probability = uniform ? 1 / (PetscReal)(t->start[s + 1] - t->start[s]) : step->probability;

      step->weight /= probability;
      total += probability;
      step->probability = total;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCRandomDestroy(MCRandom *random)
{
  PetscFunctionBegin;
  PetscCall(MCTransitionsDestroy(&random->transitions));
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
static void Walk(const MCRandom *random, PetscInt number, const PetscScalar h[], const PetscReal total[],
                 PetscScalar sum[])
{
  const MCTransitions *t       = &random->transitions;
  const PetscInt       n       = t->near.csr.rows;
  const bool           uniform = random->options.sampling == PC_MONTECARLO_SAMPLING_UNIFORM;
  uint64_t             key     = MICMix(MICMix((uint64_t)random->options.seed + 1) + (uint64_t)number);
  PetscInt             s =
      uniform ? (PetscInt)(MICUniform(key) * (double)n) : Draw(total, sizeof *total, n, MICUniform(key) * total[n - 1]);

  if (h[s] == 0) return;
  PetscScalar     weight = h[s] * (uniform ? (PetscReal)n : total[n - 1] / PetscAbsScalar(h[s]));
  const PetscReal least  = random->options.threshold * PetscAbsScalar(weight);
  for (PetscInt depth = 0;
       depth < random->options.depth && t->start[s] < t->start[s + 1] && PetscAbsScalar(weight) > least; depth++) {
    const MCStep  *step     = t->step + t->start[s];
    const PetscInt branches = t->start[s + 1] - t->start[s];
    const double   u        = MICUniform(++key);

    step += uniform ? (PetscInt)(u * (double)branches) : Draw(&step->probability, sizeof *step, branches, u);
    s = step->target;
    weight *= step->weight;
    sum[s] += weight;
  }
}

PetscErrorCode MCRandomApply(const MCRandom *random, const PetscScalar b[], PetscScalar y[])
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
#pragma omp parallel for schedule(static, 1) num_threads(threads)
  for (int thread = 0; thread < threads; thread++) {
    const PetscInt64 first = (PetscInt64)walks * rank / map->size,
                     mine  = (PetscInt64)walks * (rank + 1) / map->size - first;

    for (PetscInt64 w = mine * thread / threads; w < mine * (thread + 1) / threads; w++)
      Walk(random, (PetscInt)(first + w), h, total, sum + (size_t)n * (size_t)thread);
  }
  for (int thread = 1; thread < threads; thread++)
    for (PetscInt i = 0; i < n; i++) sum[i] += sum[(size_t)n * (size_t)thread + (size_t)i];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, count, MPIU_SCALAR, MPIU_SUM, map->comm));
  for (PetscInt i = 0; i < map->n; i++) y[i] = h[map->rstart + i] + sum[map->rstart + i] / (PetscReal)walks;
  PetscCall(PetscFree3(h, total, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}
