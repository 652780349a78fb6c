/*
  Type pruned with the series sum: Algorithms 8 and 9 of the thesis, run once for each root instead of for each vector.

  A task visits every next state, and spawns a child while the probability of its path stays above the threshold.
  B(t, s) is the sum over those paths from s to t of the product of C along the path, divided by A(s, s).
*/
#include "method/inverse/series.h"
#include "kernels/base/rank.h"
#include "kernels/base/team.h"
#include "method/inverse/storage.h"
#include "method/walks/transitions.h"
#include "method/inverse/constants.h"

/* One thread's running sum, which is clear between roots */
typedef struct {
  const MICTransitions *transitions;
  PetscReal             threshold;
  PetscScalar          *sum;
  bool                 *reached;
  PetscInt             *state, states;
} Tree;

/* NOLINTNEXTLINE(misc-no-recursion): the task tree itself, at most MOST_SERIES_DEPTH deep */
static void Task(Tree *tree, PetscInt s, PetscScalar weight, PetscReal probability, PetscInt depth)
{
  const MICTransitions *t = tree->transitions;

  if (!tree->reached[s]) tree->state[tree->states++] = s;
  tree->reached[s] = true;
  tree->sum[s] += weight;
  for (const MICTransition *step = t->step + t->start[s];
       depth && step < t->step + t->start[s + 1] && probability * step->probability > tree->threshold; step++)
    Task(tree, step->target, weight * step->weight, probability * step->probability, depth - 1);
}

/* Sets start[i + 1] to the length of column i of B or, once there is room for its entries, fills that column */
typedef struct {
  const MICSystem      *system;
  const MICOptions     *options;
  const MICTransitions *transitions;
  const MICSparse      *columns;
} Pass;

static void RunRoot(const Pass *pass, Tree *tree, PetscInt i)
{
  const MICSparse *B = pass->columns;

  tree->states = 0;
  Task(tree, pass->transitions->near.first + i, MICInverseDiagonal(pass->system, i), 1, pass->options->depth);
  if (B->col) qsort(tree->state, (size_t)tree->states, sizeof *tree->state, MICCompareIndices);
  else B->start[i + 1] = tree->states;
  for (PetscInt k = 0; k < tree->states; k++) {
    const PetscInt s = tree->state[k];

    if (B->col) {
      B->col[B->start[i] + k] = MICNeighbourhoodGlobal(&pass->transitions->near, s);
      B->val[B->start[i] + k] = tree->sum[s];
    }
    tree->sum[s]     = 0;
    tree->reached[s] = false;
  }
}

static bool RunRoots(void *context, MICWorker *me)
{
  const Pass  *pass = context;
  const size_t n    = (size_t)pass->transitions->near.csr.rows + 1;
  Tree         tree = {.transitions = pass->transitions,
                       .threshold   = pass->options->threshold,
                       .sum         = MICAllocateZeros(n, sizeof *tree.sum),
                       .reached     = MICAllocateZeros(n, sizeof *tree.reached),
                       .state       = MICAllocateZeros(n, sizeof *tree.state)};
  const bool   ok   = tree.sum && tree.reached && tree.state;

  for (PetscInt first, end; ok && MICTake(me, pass->columns->rows, 16, &first, &end);)
    for (PetscInt i = first; i < end; i++) RunRoot(pass, &tree, i);
  MICFree(tree.sum);
  MICFree(tree.reached);
  MICFree(tree.state);
  return ok;
}

/* The probabilities on a level sum to at most 1, so it has at most 1 / threshold tasks, and at most branches^level */
static PetscErrorCode BoundTasks(const MICSystem *system, const MICOptions *o, const MICTransitions *t,
                                 PetscReal *tasks)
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

static PetscErrorCode Sum(const MICSystem *system, const MICOptions *o, const MICTransitions *t, MICSparse *columns,
                          MICFailure *failure)
{
  const int threads = MICThreadsFor(system->settings.threads, 1e3 * (double)system->layout->n);
  Pass      pass    = {system, o, t, columns};
  PetscReal tasks   = 0;

  PetscFunctionBegin;
  PetscCall(BoundTasks(system, o, t, &tasks));
  if (tasks > MOST_TASKS(system->survey.entries))
    MICFail(failure,
            "the task tree could reach %.1e tasks, past the limit of %.1e. Raise -pc_montecarlo_threshold or lower "
            "-pc_montecarlo_depth",
            (double)tasks, MOST_TASKS(system->survey.entries));
  PetscInt *start = MICAllocateZeros((size_t)system->layout->n + 1, sizeof *start);
  *columns        = (MICSparse){system->layout->n, system->layout->N, start, NULL, NULL};
  MICCheckMemory(start && MICTeamRun(threads, RunRoots, &pass));
  PetscCall(
      MICAllocateInverse(system, "Raise -pc_montecarlo_threshold or lower -pc_montecarlo_depth", columns, failure));
  if (!MICFailed(failure)) MICCheckMemory(MICTeamRun(threads, RunRoots, &pass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSeriesSum(const MICSystem *system, const MICOptions *o, MICSparse *columns, MICFailure *failure)
{
  MICTransitions t;

  PetscFunctionBegin;
  if (o->depth > MOST_SERIES_DEPTH)
    MICFail(failure, "the series takes a depth of at most %d. Lower -pc_montecarlo_depth", MOST_SERIES_DEPTH);
  PetscCall(MICTransitionsCreate(system, o->depth, o->threshold, &t));
  PetscCall(Sum(system, o, &t, columns, failure));
  PetscCall(MICTransitionsDestroy(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}
