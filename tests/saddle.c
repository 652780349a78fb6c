/* The method for saddle points */
#include <petscdmda.h>
#include <petscdmshell.h>
#include <petscdmstag.h>
#include "flows.h"
#include "meshes.h"
#include "preconditioner.h"

#define ZEROS    "by the zeros on the diagonal"
#define SIGNS    "by the signs of the diagonal"
#define LINKS    "by the signs of the links"
#define GIVEN    "by the program's fields"
#define NO_SPLIT "Schur complement was given up, because the rows do not split"

typedef struct {
  const char *name;
  Flow        flow;
  const char *words;
  int         gmres, minres; /* iterations; 0 if the matrix is not Hermitian */
} Problem;

/* clang-format off */
static const Problem problems[] = {
  {"Stokes flow",             {.edge = 40},                                       ZEROS, 24, 41},
  {"with an idle rank",       {.edge = 39},                                       ZEROS, 24, 41},
  {"field by field",          {.edge = 40, .byFields = true},                     ZEROS, 24, 41},
  {"with stored zeros",       {.edge = 40, .zeros = true},                        ZEROS, 24, 41},
  {"negated",                 {.edge = 40, .rows = -1},                           ZEROS, 24, 0},
  {"a viscosity that varies", {.edge = 40, .orders = 3},                          ZEROS, 25, 47},
  {"a short time step",       {.edge = 40, .mass = 0.3},                          ZEROS, 23, 40},
  {"enclosed",                {.edge = 40, .enclosed = true},                     ZEROS, 23, 40},
  {"a mean pressure",         {.edge = 40, .enclosed = true, .multiplier = true}, "column by column", 25, 44},
  {"Oseen flow",              {.edge = 40, .reynolds = 100},                      ZEROS, 65, 0},
  {"Darcy flow",              {.edge = 40, .porous = true, .mass = 1, .orders = 4}, ZEROS, 9, 24},
  {"tight poroelasticity",    {.edge = 40, .conductance = 0.01, .storage = 0.01}, SIGNS, 23, 41},
  {"open poroelasticity",     {.edge = 40, .conductance = 1000},                  SIGNS, 19, 34},
  {"stabilised and negated",  {.edge = 40, .conductance = 0.1, .rows = -1},       LINKS, 24, 0},
  {"the same, field by field", {.edge = 39, .conductance = 0.1, .rows = -1, .byFields = true}, LINKS, 24, 0},
  {"a negligible diagonal",   {.edge = 40, .storage = -1e-10},                    LINKS, 24, 41},
};
/* clang-format on */

static PetscErrorCode CheckProblem(const Problem *p)
{
  Mat A, whole;
  KSP ksp;
  PC  pc;
  Vec image;

  PetscFunctionBeginUser;
  Case("%s", p->name);
  PetscCall(CreateStaggered(WORLD, &p->flow, &A));
  PetscCall(CreateKSP(A, KSPGMRES, "", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, p->gmres, NULL));
  PetscCall(ExpectInView((PetscObject)pc, p->words));
  PetscCall(CheckLinear(pc, A, 1e2 * ROUNDING));
  PetscCall(ApplyToUniform(pc, 1, &image));
  PetscCall(CheckThreads(A, "", image, 2));
  PetscCall(CreateStaggered(PETSC_COMM_SELF, &p->flow, &whole));
  PetscCall(CheckRanks(whole, "", image, 1e-4));
  PetscCall(KSPDestroy(&ksp));
  if (p->minres) {
    Case("%s, under MINRES", p->name);
    PetscCall(CreateKSP(A, KSPMINRES, "", &ksp, &pc));
    PetscCall(ExpectSolve(ksp, p->minres, NULL));
    PetscCall(ExpectInView((PetscObject)pc, "blocks: diagonal"));
    PetscCall(CheckLinear(pc, A, 1e2 * ROUNDING));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(VecDestroy(&image));
  PetscCall(MatDestroy(&whole));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the pressure's rows times r and its columns times c, M must be diag(1, 1/c) M diag(1, 1/r) */
static PetscErrorCode CheckUnits(Flow flow, PetscReal r, PetscReal c)
{
  Vec      b, y[2], side[2];
  PetscInt first, end;

  PetscFunctionBeginUser;
  Case("pressures in other units: %g and %g, with a conductance of %g", (double)r, (double)c, (double)flow.conductance);
  for (int scaled = 0; scaled < 2; scaled++) {
    Mat A;
    PC  pc;

    flow.rows    = scaled ? r : 1;
    flow.columns = scaled ? c : 1;
    PetscCall(CreateStaggered(WORLD, &flow, &A));
    PetscCall(MatCreateVecs(A, &y[scaled], &b));
    PetscCall(MatCreateVecs(A, &side[0], &side[1]));
    PetscCall(MatGetOwnershipRange(A, &first, &end));
    for (int k = 0; k < 2; k++) {
      for (PetscInt i = first; i < end; i++)
        PetscCall(VecSetValue(side[k], i, !IsPressure(&flow, i) ? 1 : k ? flow.columns : flow.rows, INSERT_VALUES));
      PetscCall(VecAssemblyBegin(side[k]));
      PetscCall(VecAssemblyEnd(side[k]));
    }
    PetscCall(FillUniform(b, 1));
    PetscCall(VecPointwiseMult(b, b, side[0]));
    PetscCall(CreatePC(A, "", &pc));
    PetscCall(PCApply(pc, b, y[scaled]));
    PetscCall(VecPointwiseMult(y[scaled], y[scaled], side[1]));
    for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&side[k]));
    PetscCall(VecDestroy(&b));
    PetscCall(PCDestroy(&pc));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(ExpectClose(y[1], y[0], 1e-4, "the image"));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&y[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckGrowth(const char name[], Flow flow, int counted)
{
  PetscInt iterations[2];

  PetscFunctionBeginUser;
  Case("%s on four times the rows", name);
  for (int k = 0; k < 2; k++, flow.edge *= 2) {
    Mat A;
    KSP ksp;
    PC  pc;

    PetscCall(CreateStaggered(WORLD, &flow, &A));
    PetscCall(CreateKSP(A, KSPGMRES, "", &ksp, &pc));
    PetscCall(ExpectSolve(ksp, counted, &iterations[k]));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
  }
  Expect(10 * iterations[1] <= 14 * iterations[0], "%d iterations, after %d", (int)iterations[1], (int)iterations[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFields(Mat A, const Flow *flow, IS field[2])
{
  PetscInt first, end, n = 0, *row;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(PetscMalloc1(end - first + 1, &row));
  for (PetscInt i = first; i < end; i++)
    if (IsPressure(flow, i)) row[n++] = i;
  PetscCall(ISCreateGeneral(WORLD, n, row, PETSC_OWN_POINTER, &field[1]));
  PetscCall(ISComplement(field[1], first, end, &field[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The pressures come first, their block is absent, and one other is a transpose. The velocities bring their modes. */
static PetscErrorCode CheckNest(void)
{
  const Flow   flow = {.edge = 48};
  Mat          A, block[4] = {NULL}, nest;
  IS           field[2];
  Vec          points;
  MatNullSpace modes;
  KSP          ksp;
  PC           pc;

  PetscFunctionBeginUser;
  Case("a nest");
  PetscCall(CreateStaggered(WORLD, &flow, &A));
  PetscCall(CreateFields(A, &flow, field));
  PetscCall(ISSetBlockSize(field[0], 2));
  PetscCall(MatCreateSubMatrix(A, field[0], field[0], MAT_INITIAL_MATRIX, &block[3]));
  PetscCall(MatCreateSubMatrix(A, field[1], field[0], MAT_INITIAL_MATRIX, &block[1]));
  PetscCall(MatCreateTranspose(block[1], &block[2]));
  PetscCall(MatCreateVecs(block[3], &points, NULL));
  PetscCall(FillUniform(points, 3));
  PetscCall(MatNullSpaceCreateRigidBody(points, &modes));
  PetscCall(MatSetNearNullSpace(block[3], modes));
  PetscCall(MatCreateNest(WORLD, 2, NULL, 2, NULL, block, &nest));
  PetscCall(CreateKSP(nest, KSPGMRES, "", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, 35, NULL));
  PetscCall(ExpectInView((PetscObject)pc, GIVEN));
  PetscCall(ExpectInView((PetscObject)pc, "modes: 3 on nodes of 2"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(VecDestroy(&points));
  for (int k = 0; k < 4; k++) PetscCall(MatDestroy(&block[k]));
  for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&field[k]));
  PetscCall(MatDestroy(&nest));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Decompose(DM dm, PetscInt *count, PETSC_UNUSED char ***names, IS **is, PETSC_UNUSED DM **parts)
{
  IS *field;

  PetscFunctionBeginUser;
  PetscCall(DMShellGetContext(dm, (void **)&field));
  *count = 2;
  PetscCall(PetscMalloc1(2, is));
  for (int k = 0; k < 2; k++) PetscCall(ISDuplicate(field[k], &(*is)[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDM(void)
{
  const Flow flow = {.edge = 40, .conductance = 0.1, .rows = -1, .reynolds = 30};
  Mat        A;
  IS         field[2];
  DM         dm;
  KSP        ksp;
  PC         pc;

  PetscFunctionBeginUser;
  Case("the fields of a DM");
  PetscCall(CreateStaggered(WORLD, &flow, &A));
  PetscCall(CreateFields(A, &flow, field));
  PetscCall(DMShellCreate(WORLD, &dm));
  PetscCall(DMShellSetContext(dm, field));
  PetscCall(DMShellSetCreateFieldDecomposition(dm, Decompose));
  PetscCall(MatSetDM(A, dm));
  PetscCall(CreateKSP(A, KSPGMRES, "type saddle", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, 30, NULL));
  PetscCall(ExpectInView((PetscObject)pc, GIVEN));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&field[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One refuses to give its fields, one is not set up, and one has the matrix's size but another partition */
static PetscErrorCode CheckUselessDM(int kind)
{
  Mat A;
  DM  dm;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  Case("a DM of no use, of kind %d", kind);
  PetscCall(CreateStaggered(WORLD, &(Flow){.edge = 39}, &A));
  if (kind == 0)
    PetscCall(DMStagCreate2d(WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, 39, 39, PETSC_DECIDE, PETSC_DECIDE, 0, 1, 1,
                             DMSTAG_STENCIL_BOX, 1, NULL, NULL, &dm));
  else PetscCall(DMDACreate1d(WORLD, DM_BOUNDARY_NONE, 39 * 39, 3, 1, NULL, &dm));
  if (kind != 1) PetscCall(DMSetUp(dm));
  PetscCall(MatSetDM(A, dm));
  PetscCall(CreateKSP(A, KSPGMRES, "", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, 24, NULL));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSymmetricSolver(KSPType type, int counted)
{
  Mat A;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  Case("Stokes flow under %s", type);
  PetscCall(CreateStaggered(WORLD, &(Flow){.edge = 40}, &A));
  PetscCall(CreateKSP(A, type, "", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, counted, NULL));
  PetscCall(ExpectInView((PetscObject)pc, "blocks: diagonal"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A block of type MATIS has entries, but gives no rows. Such a nest is a shell, on which no factor can stand. */
static PetscErrorCode CheckNestWithoutRows(void)
{
  Mat A, block[4] = {NULL}, nest;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  Case("a nest whose blocks give no rows");
  variant = PLAIN;
  PetscCall(CreateSquare(Plane, 20 * 20, &A));
  PetscCall(MatConvert(A, MATIS, MAT_INITIAL_MATRIX, &block[0]));
  block[3] = A;
  PetscCall(MatCreateNest(WORLD, 2, NULL, 2, NULL, block, &nest));
  PetscCall(CreateKSP(nest, KSPCG, "", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, 39, NULL));
  PetscCall(PCMonteCarloSetBase(pc, PC_MONTECARLO_BASE_FACTOR));
  PetscCall(PCSetUp(pc));
  PetscCall(ExpectInView((PetscObject)pc, "base factor needs the entries"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&nest));
  PetscCall(MatDestroy(&block[0]));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { CONSTRAINTS = 5 };

/* A plane, and rows that each hold a weighted mean of it */
static PetscInt Constrained(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt n      = rows - CONSTRAINTS;
  PetscInt       length = i < n ? Plane(n, n, i, col, val) : 0;

  for (PetscInt j = i < n ? n : 0; j < (i < n ? rows : n); j++) {
    col[length]   = j;
    val[length++] = cos(3.0 * (double)(PetscMax(i, j) - n) * (double)PetscMin(i, j) / (double)n);
  }
  return length;
}

static PetscErrorCode CheckConstraints(Variant kind, KSPType type, int counted)
{
  Mat A;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  Case("a few constraints on variant %d, under %s", kind, type);
  variant = kind;
  PetscCall(CreateSquare(Constrained, 60 * 60 + CONSTRAINTS, &A));
  PetscCall(CreateKSP(A, type, "", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, counted, NULL));
  PetscCall(ExpectInView((PetscObject)pc, "made column by column, of 5 rows"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDeclaredNullSpace(void)
{
  const Flow   flow = {.edge = 40, .enclosed = true};
  Mat          A;
  IS           field[2];
  Vec          constant;
  MatNullSpace space;
  KSP          ksp;
  PC           pc;

  PetscFunctionBeginUser;
  Case("a constant pressure that is declared");
  PetscCall(CreateStaggered(WORLD, &flow, &A));
  PetscCall(CreateFields(A, &flow, field));
  PetscCall(MatCreateVecs(A, &constant, NULL));
  PetscCall(VecISSet(constant, field[1], 1));
  PetscCall(VecNormalize(constant, NULL));
  PetscCall(MatNullSpaceCreate(WORLD, PETSC_FALSE, 1, &constant, &space));
  PetscCall(MatSetNullSpace(A, space));
  PetscCall(MatSetNearNullSpace(A, space));
  PetscCall(CreateKSP(A, KSPGMRES, "", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, 23, NULL));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatNullSpaceDestroy(&space));
  PetscCall(VecDestroy(&constant));
  for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&field[k]));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One solver meets new values, another Krylov method, and matrices of other kinds */
static PetscErrorCode CheckSequence(void)
{
  static const Flow flows[] = {{.edge = 40, .orders = 1},
                               {.edge = 40, .orders = 1.01},
                               {.edge = 40, .mass = 1, .porous = true},
                               {.edge = 40, .conductance = 0.1, .rows = -1},
                               {.edge = 40}};
  KSP               ksp     = NULL;
  PC                pc;
  Mat               A;

  PetscFunctionBeginUser;
  for (int k = 0; k < COUNT(flows); k++) {
    Case("step %d of a sequence", k);
    PetscCall(CreateStaggered(WORLD, &flows[k], &A));
    PetscCall(ksp ? KSPSetOperators(ksp, A, A) : CreateKSP(A, KSPGMRES, "", &ksp, &pc));
    PetscCall(ExpectSolve(ksp, 24, NULL));
    PetscCall(CheckLinear(pc, A, 1e2 * ROUNDING));
    if (k == 1) PetscCall(ExpectInView((PetscObject)pc, "aggregates: kept"));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(KSPSetType(ksp, KSPMINRES));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_PRECONDITIONED));
  PetscCall(KSPSetPCSide(ksp, PC_LEFT));
  PetscCall(ExpectSolve(ksp, 41, NULL));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of fixed velocities stay those of the identity */
static PetscErrorCode CheckNegative(void)
{
  Mat          A;
  Vec          diagonal;
  KSP          ksp;
  PC           pc;
  PetscScalar *d;
  PetscInt     n;

  PetscFunctionBeginUser;
  Case("a negative first field beside rows of the identity, under MINRES");
  PetscCall(CreateStaggered(WORLD, &(Flow){.edge = 40}, &A));
  PetscCall(MatScale(A, -1));
  PetscCall(MatCreateVecs(A, &diagonal, NULL));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecGetLocalSize(diagonal, &n));
  PetscCall(VecGetArray(diagonal, &d));
  for (PetscInt i = 0; i < n; i++) d[i] = d[i] == -1 ? 2 : 0;
  PetscCall(VecRestoreArray(diagonal, &d));
  PetscCall(MatDiagonalSet(A, diagonal, ADD_VALUES));
  PetscCall(CreateKSP(A, KSPMINRES, "", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, 41, NULL));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckNoSaddle(Variant kind, const char options[], int counted)
{
  Mat A;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  Case("variant %d is no saddle point, with '%s'", kind, options);
  variant = kind;
  PetscCall(CreateSquare(Plane, 70 * 70, &A));
  PetscCall(CreateKSP(A, KSPGMRES, options, &ksp, &pc));
  PetscCall(ExpectSolve(ksp, counted, NULL));
  PetscCall(ExpectInView((PetscObject)pc, NO_SPLIT));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSaddle(void)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < COUNT(problems); k++) PetscCall(CheckProblem(&problems[k]));
  PetscCall(CheckUnits((Flow){.edge = 40}, -1e9, 1e-5));
  PetscCall(CheckUnits((Flow){.edge = 40, .conductance = 0.1}, -1e-12, 1e-3));
  PetscCall(CheckUnits((Flow){.edge = 40, .conductance = 0.1}, 1e7, 1e7));
  PetscCall(CheckGrowth("Stokes flow", (Flow){.edge = 64}, 28));
  PetscCall(CheckGrowth("Darcy flow", (Flow){.edge = 64, .porous = true, .mass = 1, .orders = 4}, 8));
  PetscCall(CheckNest());
  PetscCall(CheckDM());
  for (int kind = 0; kind < 3; kind++) PetscCall(CheckUselessDM(kind));
  PetscCall(CheckSymmetricSolver(KSPCR, 41));
  PetscCall(CheckSymmetricSolver(KSPPIPECG, 41));
  PetscCall(CheckNestWithoutRows());
  PetscCall(CheckConstraints(PLAIN, KSPGMRES, 6));
  PetscCall(CheckConstraints(FLOATING, KSPGMRES, 6));
  PetscCall(CheckConstraints(PLAIN, KSPMINRES, 22));
  PetscCall(CheckDeclaredNullSpace());
  PetscCall(CheckSequence());
  PetscCall(CheckNegative());
  PetscCall(CheckNoSaddle(PLAIN, "type saddle", 8));
  PetscCall(CheckNoSaddle(UPWIND, "type saddle", 14));
  PetscFunctionReturn(PETSC_SUCCESS);
}
