/* A method, a base and a coarsening that the library has never heard of, as docs/architecture.md describes them */
#include "method/multigrid/coarsening.h"
#include "method/polynomial/base.h"
#include "method/types.h"
#include "preconditioner.h"

/* The method: M is the inverse of each row's sum of moduli */

typedef struct {
  PetscInt   n;
  PetscReal *inverse;
} RowSums;

static PetscErrorCode SetUpRowSums(void *state, const MICTask *task, PETSC_UNUSED MICOutcome *outcome)
{
  RowSums  *sums = state;
  MICSparse A;

  PetscFunctionBeginUser;
  PetscCall(MICRowsJoin(&task->system->rows, &A));
  sums->n = A.rows;
  PetscCall(PetscCalloc1(A.rows, &sums->inverse));
  for (PetscInt i = 0; i < A.rows; i++) {
    for (PetscInt k = A.start[i]; k < A.start[i + 1]; k++) sums->inverse[i] += PetscAbsScalar(A.val[k]);
    sums->inverse[i] = 1 / sums->inverse[i];
  }
  MICSparseFree(&A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyRowSums(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[],
                                   PetscBool add)
{
  const RowSums *sums = state;

  for (int c = 0; c < count; c++)
    for (PetscInt i = 0; i < sums->n; i++) y[c][i] = (add ? y[c][i] : 0) + sums->inverse[i] * b[c][i];
  return PETSC_SUCCESS;
}

static PetscErrorCode ViewRowSums(PETSC_UNUSED const void *state, PetscViewer viewer)
{
  return PetscViewerASCIIPrintf(viewer, "one sum for each row\n");
}

static PetscReal CostOfRowSums(PETSC_UNUSED const void *state)
{
  return 0;
}

static PetscErrorCode DestroyRowSums(void *state)
{
  return PetscFree(((RowSums *)state)->inverse);
}

static const MICMethod rowSums = {.size           = sizeof(RowSums),
                                  .setUp          = SetUpRowSums,
                                  .apply          = ApplyRowSums,
                                  .applyTranspose = ApplyRowSums,
                                  .view           = ViewRowSums,
                                  .cost           = CostOfRowSums,
                                  .destroy        = DestroyRowSums};

static PetscErrorCode CheckMethod(Mat A)
{
  Mat transposed;
  Vec got, wanted;
  PC  pc;

  PetscFunctionBeginUser;
  Case("a method of the test's own");
  PetscCall(MICTypeRegister(&(MICType){"l1", "l1 Jacobi", &rowSums, NULL, 0}));
  PetscCall(CreatePC(A, "type l1", &pc));
  PetscCall(MatCreateVecs(A, &wanted, NULL));
  for (int values = 0; values < 2; values++) {
    PetscCall(ApplyToUniform(pc, 1, &got));
    PetscCall(FillUniform(wanted, 1));
    PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &transposed));
    PetscReal   *norms;
    PetscScalar *w;
    PetscCall(PetscMalloc1(A->rmap->N, &norms));
    PetscCall(MatGetColumnNorms(transposed, NORM_1, norms));
    PetscCall(VecGetArray(wanted, &w));
    for (PetscInt i = 0; i < A->rmap->n; i++) w[i] /= norms[A->rmap->rstart + i];
    PetscCall(VecRestoreArray(wanted, &w));
    PetscCall(ExpectClose(got, wanted, ROUNDING, values ? "the image for new values" : "the image"));
    PetscCall(PetscFree(norms));
    PetscCall(MatDestroy(&transposed));
    PetscCall(VecDestroy(&got));
    PetscCall(MatShift(A, 1));
  }
  PetscCall(PCSetUp(pc));
  PetscCall(ExpectInView((PetscObject)pc, "method: l1 Jacobi"));
  PetscCall(ExpectInView((PetscObject)pc, "one sum for each row"));
  PetscCall(CheckLinear(pc, A, ROUNDING));
  PetscCall(VecDestroy(&wanted));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The base: a multiple of the identity, applied in one half */

#define STEP 0.0625

static const MICBaseOps richardson;

static PetscErrorCode SetUpRichardson(MICBase *base, const MICTask *task, PETSC_UNUSED MICOutcome *outcome)
{
  PetscFunctionBeginUser;
  PetscCall(MICBaseStart(base, &richardson, task->system));
  base->hermitian         = PETSC_FALSE;
  base->applied[MIC_LEFT] = PETSC_TRUE;
  PetscCall(MICOperatorSet(&task->system->rows, &(MICSource){.settings = base->settings}, &base->matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyRichardson(MICBase *base, PETSC_UNUSED MICHalf half, int count, const MICUpdate u[])
{
  for (int c = 0; c < count; c++)
    for (PetscInt i = 0; i < base->layout->n; i++) MICUpdateRow(&u[c], i, STEP * u[c].x[i]);
  return PETSC_SUCCESS;
}

static const MICBaseOps richardson = {.setUp = SetUpRichardson, .apply = ApplyRichardson};

/* Neumann's series of degree 1 is 2 B - B A B */
static PetscErrorCode CheckBase(Mat A)
{
  Vec got, b, wanted;
  PC  pc;

  PetscFunctionBeginUser;
  Case("a base of the test's own");
  const MICType *polynomial = MICTypeGet(PC_MONTECARLO_UNIFORM);
  PetscCall(MICTypeRegister(&(MICType){"plain", "Richardson", polynomial->method, &richardson, polynomial->reads}));
  PetscCall(CreatePC(A, "type plain weights neumann levels 1 precision full", &pc));
  PetscCall(ApplyToUniform(pc, 1, &got));
  PetscCall(MatCreateVecs(A, &b, &wanted));
  PetscCall(FillUniform(b, 1));
  PetscCall(MatMult(A, b, wanted));
  PetscCall(VecAXPBY(wanted, 2 * STEP, -STEP * STEP, b));
  PetscCall(ExpectClose(got, wanted, ROUNDING, "the image"));
  PetscCall(CheckLinear(pc, A, ROUNDING));
  PetscCall(VecDestroy(&got));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&wanted));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coarsening: three rows in a row */

static PetscErrorCode AggregateTriples(const MICSystem *system, PETSC_UNUSED const MICModes *modes,
                                       MICAggregates *aggregates, PETSC_UNUSED MICRows *sums)
{
  const PetscLayout rows      = system->layout;
  PetscInt         *aggregate = MICAllocate((size_t)rows->n, sizeof *aggregate);

  PetscFunctionBeginUser;
  MICCheckMemory(aggregate);
  for (PetscInt i = 0; i < rows->n; i++) aggregate[i] = (rows->rstart + i) / 3;
  PetscCall(MICAggregatesCreate(rows, aggregate, (rows->rend + 2) / 3 - (rows->rstart + 2) / 3, 1, aggregates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const MICCoarsening triples = {.name = "triples", .aggregate = AggregateTriples};

static PetscInt Line(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  memcpy(col, (PetscInt[]){i - 1, i, i + 1 < rows ? i + 1 : -1}, 3 * sizeof *col);
  memcpy(val, (PetscScalar[]){-1, 2, -1}, 3 * sizeof *val);
  return 3;
}

/* Without grids, CG needs as many iterations on a line as it has points */
static PetscErrorCode CheckCoarsening(void)
{
  Mat A;
  Vec x, b, solution;
  KSP ksp;

  PetscFunctionBeginUser;
  Case("a coarsening of the test's own");
  PetscCall(MICCoarseningRegister(&triples));
  PetscCall(CreateSquare(Line, 2700, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(x, &solution));
  PetscCall(FillUniform(solution, 1));
  PetscCall(MatMult(A, solution, b));
  PetscCall(
      UseOptions("-ksp_type cg -ksp_rtol 1e-12 -ksp_max_it 50 -pc_type montecarlo -pc_montecarlo_type multilevel"));
  PetscCall(KSPCreate(WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(ExpectClose(x, solution, 1e-8, "the solution"));
  PetscCall(ExpectInView((PetscObject)ksp, "coarsened by triples"));
  PetscCall(ExpectInView((PetscObject)ksp, "grid 2: rows 300,"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&solution));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestExtension(void)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(GeneralStencil, 3000, &A));
  PetscCall(CheckMethod(A));
  PetscCall(CheckBase(A));
  PetscCall(MatDestroy(&A));
  PetscCall(CheckCoarsening());
  PetscFunctionReturn(PETSC_SUCCESS);
}
