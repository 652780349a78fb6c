/*
  Type pruned with the series sum: Algorithms 8 and 9 of the thesis, run once for each root instead of for each vector.

  A task visits every next state, and spawns a child while the probability of its path stays above the threshold.
  B(t, s) is the sum over those paths from s to t of the product of C along the path, divided by A(s, s).
*/
#include "method/series.h"
#include "kernels/base/schedule.h"
#include "method/factor.h"
#include "method/transitions.h"

#define MOST_DEPTH 1000

/* The limit on all tasks, which docs/reference.md states: some seconds, plus a term linear in the matrix */
static PetscReal MostTasks(const MCSurvey *s)
{
  return 1e9 + 1e3 * s->entries;
}

/* One thread's running sum, which is clear between roots */
typedef struct {
  const MCTransitions *transitions;
  PetscReal            threshold;
  PetscScalar         *sum;
  bool                *reached;
  PetscInt            *state, states;
} Tree;

/* NOLINTNEXTLINE(misc-no-recursion): the task tree itself, at most MOST_DEPTH deep */
static void Task(Tree *tree, PetscInt s, PetscScalar weight, PetscReal probability, PetscInt depth)
{
  const MCTransitions *t = tree->transitions;

  if (!tree->reached[s]) tree->state[tree->states++] = s;
  tree->reached[s] = true;
  tree->sum[s] += weight;
  for (const MCStep *step = t->step + t->start[s];
       depth && step < t->step + t->start[s + 1] && probability * step->probability > tree->threshold; step++)
    Task(tree, step->target, weight * step->weight, probability * step->probability, depth - 1);
}

static int Ascending(const void *a, const void *b)
{
  return (*(const PetscInt *)a > *(const PetscInt *)b) - (*(const PetscInt *)a < *(const PetscInt *)b);
}

/* Sets start[i + 1] to the length of column i of B or, given col, fills that column */
static bool RunRoots(const MCSystem *system, const MCOptions *o, const MCTransitions *t, PetscInt start[],
                     PetscInt col[], PetscScalar val[])
{
  const size_t n  = (size_t)t->near.csr.rows + 1;
  bool         ok = true;

#pragma omp parallel reduction(&& : ok) num_threads(MICTeam(MICThreadsFor(system->settings.threads, 1e3 * (double)system->layout->n)))
  {
    Tree tree = {t,
                 o->threshold,
                 MICAllocateZeros(n, sizeof *tree.sum),
                 MICAllocateZeros(n, sizeof *tree.reached),
                 MICAllocateZeros(n, sizeof *tree.state),
                 0};

    ok = tree.sum && tree.reached && tree.state;
#pragma omp for schedule(dynamic, 16)
    for (PetscInt i = 0; i < system->layout->n; i++) {
      if (!ok) continue;
      tree.states = 0;
      Task(&tree, t->near.first + i, MCInverseDiagonal(system, i), 1, o->depth);
      if (col) qsort(tree.state, (size_t)tree.states, sizeof *tree.state, Ascending);
      else start[i + 1] = tree.states;
      for (PetscInt k = 0; k < tree.states; k++) {
        const PetscInt s = tree.state[k];

        if (col) {
          col[start[i] + k] = MICNeighbourhoodGlobal(&t->near, s);
          val[start[i] + k] = tree.sum[s];
        }
        tree.sum[s]     = 0;
        tree.reached[s] = false;
      }
    }
    MICFree(tree.sum);
    MICFree(tree.reached);
    MICFree(tree.state);
  }
  return ok;
}

/* The probabilities on a level sum to at most 1, so it has at most 1 / threshold tasks, and at most branches^level */
static PetscErrorCode BoundTasks(const MCSystem *system, const MCOptions *o, const MCTransitions *t, PetscReal *tasks)
{
  PetscReal branches = 0, level = 1;

  PetscFunctionBegin;
  for (PetscInt s = t->near.first; s < t->near.first + system->layout->n; s++)
    branches = PetscMax(branches, (PetscReal)(t->start[s + 1] - t->start[s]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &branches, 1, MPIU_REAL, MPIU_MAX, system->layout->comm));
  *tasks = system->survey.rows;
  for (PetscInt k = 0; k < o->depth; k++) {
    level = PetscMin(level * branches, 1 / PetscMax(o->threshold, 1e-20));
    *tasks += system->survey.rows * level;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sum(const MCSystem *system, const MCOptions *o, const MCTransitions *t, MICSparse *columns,
                          MCFailure *failure)
{
  PetscReal tasks = 0;

  PetscFunctionBegin;
  PetscCall(BoundTasks(system, o, t, &tasks));
  if (tasks > MostTasks(&system->survey))
    MCFail(failure,
           "the task tree could reach %.1e tasks, past the limit of %.1e. Raise -pc_montecarlo_threshold or lower "
           "-pc_montecarlo_depth",
           (double)tasks, (double)MostTasks(&system->survey));
  PetscInt *start = MICAllocateZeros((size_t)system->layout->n + 1, sizeof *start);
  *columns        = (MICSparse){system->layout->n, system->layout->N, start, NULL, NULL};
  MICCheckMemory(start && RunRoots(system, o, t, start, NULL, NULL));
  PetscCall(MCAllocateFactor(system, "Raise -pc_montecarlo_threshold or lower -pc_montecarlo_depth", columns, failure));
  if (!MCFailed(failure))
    MICCheckMemory(RunRoots(system, o, t, start, (PetscInt *)columns->col, (PetscScalar *)columns->val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCSeriesSum(const MCSystem *system, const MCOptions *o, MICSparse *columns, MCFailure *failure)
{
  MCTransitions t;

  PetscFunctionBegin;
  if (o->depth > MOST_DEPTH)
    MCFail(failure, "the series takes a depth of at most %d. Lower -pc_montecarlo_depth", MOST_DEPTH);
  PetscCall(MCTransitionsCreate(system, o->depth, o->threshold, &t));
  PetscCall(Sum(system, o, &t, columns, failure));
  PetscCall(MCTransitionsDestroy(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}
