/*
  Type pruned with the closed sum. For a root i with the states J that states.c keeps, all walks of any length that stay
  inside J sum to a row of the inverse of S(J, J), which exists without diagonal dominance.

  Hermitian, with i last in J:  S(J, J) g = e_i,  G(i, J) = g^H / sqrt(g_i),  B = |D|^-1/2 G^H G |D|^-1/2
  Otherwise:                    (B A)(i, J) = e_i^T

  These are known as FSAI and ISAI. The scaling is stored in the factor. A failed pivot falls back to J = {i}.
*/
#include "method/inverse/approximate.h"
#include "dist/neighbourhood.h"
#include "kernels/simd/isa.h"
#include "kernels/walks/states.h"
#include "method/inverse/storage.h"
#include "method/inverse/constants.h"

/* One thread's dense system. place[i] is 1 + the position of state i, and 0 between roots. */
typedef struct {
  int32_t        *place, state[MOST_FILL];
  PetscScalar    *S, *g;
  const PetscInt *diagonal; /* where each row's upper part starts */
  PetscReal       sign;
} Dense;

/* Lists the root's rows last, and returns how many states come before them in the numbering */
static int ListStates(const MICWalkProblem *p, const MICStates *s, int32_t r, int32_t state[], int *n)
{
  const int32_t  root   = s->firstRoot + r;
  const int32_t *kept   = s->kept + (size_t)r * (size_t)p->fill;
  int            before = 0;

  *n = 0;
  for (int k = 0; k <= s->count[r]; k++) {
    const int32_t node = k < s->count[r] ? kept[k] : root;

    for (int32_t i = s->start[node]; i < s->start[node + 1]; i++) state[(*n)++] = i;
    if (node < root) before = *n;
  }
  return before;
}

/* Copies A(J, J): for a Hermitian matrix its upper triangle, which Cholesky's method needs no scaling of, and else
   with its rows scaled. Entries outside J land in a spare slot before each row, which saves a branch for each. */
static void Extract(const MICWalkProblem *p, int n, Dense *dense)
{
  const MICSparse *A      = &p->A;
  const int        stride = MICDenseStride(n);

  for (int j = 0; j < n; j++) dense->place[dense->state[j]] = j + 1;
  memset(dense->S, 0, (size_t)(n * stride) * sizeof *dense->S);
  for (int j = 0; j < n; j++) {
    const PetscInt    i = dense->state[j], end = A->start[i + 1], begin = p->lower ? dense->diagonal[i] : A->start[i];
    const PetscScalar scale  = p->lower ? dense->sign : p->left[i];
    PetscScalar      *row    = dense->S + j * stride;
    const PetscScalar spared = row[-1];

    if (end - begin <= 16 * n)
      for (PetscInt k = begin; k < end; k++) row[dense->place[A->col[k]] - 1] = scale * A->val[k];
    else /* a dense row must not cost its length to each of its neighbours */
      for (int c = 0; c < n; c++) {
        const PetscInt k = MICLowerBound(A->col, begin, end, dense->state[c]);

        if (k < end && A->col[k] == dense->state[c]) row[c] = scale * A->val[k];
      }
    row[-1] = spared;
    if (row[j] == 0) row[j] = 1; /* a row of zeros */
  }
  for (int j = 0; j < n; j++) dense->place[dense->state[j]] = 0;
}

static void SolveRoot(const MICWalkProblem *p, const MICStates *s, int32_t r, MICDenseSolver *solve, Dense *dense,
                      const MICSparse *factor)
{
  const int32_t      row = s->start[s->firstRoot + r], size = s->start[s->firstRoot + r + 1] - row;
  const PetscScalar *scale = p->lower ? p->right : p->left;
  int                n;
  const int          before = ListStates(p, s, r, dense->state, &n);

  Extract(p, n, dense);
  const bool solved = solve(n, dense->S, p->lower, size, dense->g);
  for (int own = 0; own < size; own++) {
    const PetscInt i = row + own - p->first;

    for (int c = 0; i >= 0 && i < p->count && c < n; c++) {
      const PetscInt at = factor->start[i] + (c < before ? c : c < n - size ? c + size : c - (n - size) + before);
      const int32_t  j  = dense->state[c];

      factor->col[at] = p->global ? p->global[j] : j;
      factor->val[at] =
          !solved ? scale[j] * (j == row + own) : dense->g[c * MIC_DENSE_ROWS + own] * (p->lower ? 1 : scale[j]);
    }
  }
}

typedef struct {
  const MICWalkProblem *problem;
  const MICStates      *states;
  const PetscInt       *diagonal;
  PetscReal             sign;
  MICDenseSolver       *solve;
  const MICSparse      *factor;
} Solves;

static bool SolveRoots(void *context, MICWorker *me)
{
  enum { SPARE = 8, RUN = 256 }; /* scalars before the first row, which keep it aligned; roots at a time */
  const Solves         *all = context;
  const MICWalkProblem *p   = all->problem;
  PetscScalar          *storage =
      MICAllocate(SPARE + (size_t)MICDenseStride(p->fill) * (size_t)(p->fill + MIC_DENSE_ROWS), sizeof *storage);
  Dense      dense = {.place    = MICAllocateZeros((size_t)p->A.rows + 1, sizeof *dense.place),
                      .S        = storage ? storage + SPARE : NULL,
                      .g        = MICAllocate((size_t)p->fill * MIC_DENSE_ROWS, sizeof *dense.g),
                      .diagonal = all->diagonal,
                      .sign     = all->sign};
  const bool ok    = dense.place && dense.S && dense.g;

  for (PetscInt first, end; ok && MICTake(me, all->states->roots, RUN, &first, &end);)
    for (int32_t r = (int32_t)first; r < end; r++) SolveRoot(p, all->states, r, all->solve, &dense, all->factor);
  MICFree(dense.place);
  MICFree(storage);
  MICFree(dense.g);
  return ok;
}

/* The scales of all rows near this rank's, from their diagonals as the survey makes them */
static void SetScales(const MICSurvey *survey, const MICSparse *A, PetscInt diagonal[], PetscScalar left[],
                      PetscScalar right[])
{
  for (PetscInt i = 0; i < A->rows; i++) {
    const PetscInt    k = diagonal[i] = MICLowerBound(A->col, A->start[i], A->start[i + 1], i);
    const PetscScalar d               = k < A->start[i + 1] && A->col[k] == i && A->val[k] != 0 ? A->val[k] : 1;

    right[i] = 1 / PetscSqrtReal(PetscAbsScalar(d));
    left[i]  = survey->hermitian ? survey->sign * right[i] : 1 / d;
  }
}

/* A dense row would bring the whole matrix within two steps of every rank, so walks end there: the copy keeps only its
   diagonal. It is left zero if there is no such row. */
static PetscErrorCode CutHubs(const MICSystem *system, MICRows *cut)
{
  const PetscInt n = system->layout->n, first = system->layout->rstart;
  const double   hub = PetscMax(LEAST_HUB, HUB * system->survey.entries / PetscMax(1, system->survey.rows));
  int            any = 0;
  MICSparse      A;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) any |= (double)MICRowsCount(&system->rows, i, i + 1) > hub;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, system->layout->comm));
  if (!any) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRowsJoin(&system->rows, &A));
  for (PetscInt i = 0, k = 0, kept = 0; i < n; i++) {
    for (const bool isHub = (double)(A.start[i + 1] - k) > hub; k < A.start[i + 1]; k++) {
      if (isHub && A.col[k] != first + i) continue;
      A.col[kept]   = A.col[k];
      A.val[kept++] = A.val[k];
    }
    A.start[i + 1] = kept;
  }
  PetscCall(MICRowsCreate(system->layout, system->layout, &A, cut));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICApproximateInverse(const MICSystem *system, const MICOptions *o, MICSparse *factor,
                                     MICFailure *failure)
{
  static const char cure[] = "Lower -pc_montecarlo_fill";
  MICNeighbourhood  near;
  MICRows           cut = {0};
  MICStates         s;
  PetscScalar      *left, *right;
  PetscInt         *diagonal;

  PetscFunctionBegin;
  if (o->fill > MOST_FILL || o->depth > MOST_DEPTH)
    MICFail(failure,
            "the closed sum takes a fill of at most %d and a depth of at most %d. Lower -pc_montecarlo_fill or "
            "-pc_montecarlo_depth",
            MOST_FILL, MOST_DEPTH);
  PetscCall(MICCheckInverseSize(system, (double)system->layout->n * (double)PetscMin(o->fill, system->layout->N), cure,
                                failure));
  if (MICFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  /* The dense solves and the walks */
  const double fill = (double)PetscMin(o->fill, system->layout->N), limit = MOST_WORK(system->survey.entries);
  const double work = (double)system->survey.rows * fill * fill * (fill / 8 + (double)o->depth);
  if (work > limit)
    MICFail(
        failure,
        "the closed sum's work of %.1e is past the limit of %.1e. Lower -pc_montecarlo_fill or -pc_montecarlo_depth",
        work, limit);
  PetscCall(CutHubs(system, &cut));
  /* One more step gives the whole rows of the last states, and another those of the rest of their nodes */
  PetscCall(MICNeighbourhoodCreate(cut.rowLayout ? &cut : &system->rows, o->depth + 2, &near));
  PetscCheck(near.csr.rows < INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "Type pruned takes fewer than 2^31 rows on a rank");
  PetscCall(PetscMalloc3(near.csr.rows, &diagonal, near.csr.rows, &left, near.csr.rows, &right));
  SetScales(&system->survey, &near.csr, diagonal, left, right);
  const MICWalkProblem p     = {.A         = near.csr,
                                .left      = left,
                                .right     = system->survey.hermitian ? right : NULL,
                                .global    = near.global,
                                .first     = near.first,
                                .count     = near.count,
                                .lower     = system->survey.hermitian,
                                .fill      = (int)o->fill,
                                .depth     = (int)o->depth,
                                .threads   = MICThreadsFor(system->settings.threads, 2e3 * (double)system->layout->n),
                                .threshold = (float)o->threshold};
  PetscInt            *start = MICAllocateZeros((size_t)system->layout->n + 1, sizeof *start);
  *factor                    = (MICSparse){system->layout->n, system->layout->N, start, NULL, NULL};
  MICCheckMemory(start && MICStatesCreate(&p, &s));
  for (int32_t r = 0; r < s.roots; r++) {
    int32_t state[MOST_FILL];
    int     n;

    ListStates(&p, &s, r, state, &n);
    for (PetscInt i = PetscMax(s.start[s.firstRoot + r], p.first);
         i < PetscMin(s.start[s.firstRoot + r + 1], p.first + p.count); i++)
      start[i - p.first + 1] = n;
  }
  PetscCall(MICAllocateInverse(system, cure, factor, failure));
  Solves solves = {&p, &s, diagonal, system->survey.sign, MICKernelsGet(system->settings.isa)->solveDense, factor};
  if (!MICFailed(failure)) MICCheckMemory(MICTeamRun(p.threads, SolveRoots, &solves));
  MICStatesDestroy(&s);
  PetscCall(PetscFree3(diagonal, left, right));
  PetscCall(MICNeighbourhoodDestroy(&near));
  MICRowsDestroy(&cut);
  PetscFunctionReturn(PETSC_SUCCESS);
}
