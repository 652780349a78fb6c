/* Type multilevel: its cycle against PETSc's own pieces, and its promises and iterations on what programs assemble */
#include "meshes.h"
#include "preconditioner.h"

#define EDGE 81

typedef enum { AS_IS, NEGATED, SCALED_ROWS, SCALED_COLUMNS, SCALED_BOTH, IDLE_RANK, TRANSPOSED } Twist;

typedef struct {
  const char *name;
  Variant     variant;
  Twist       twist;
  KSPType     ksp;
  int         iterations;
  const char *view; /* words of it */
} Problem;

#define EXACT "solved exactly"

static const Problem problems[] = {
    {"a stencil", PLAIN, AS_IS, KSPCG, 8, "grid 1: rows 1681, entries 8241"},
    {"a negative stencil", PLAIN, NEGATED, KSPCG, 8, EXACT},
    {"rough coefficients", ROUGH, AS_IS, KSPCG, 62, EXACT},
    {"negative rough coefficients", ROUGH, NEGATED, KSPCG, 62, EXACT},
    {"a rank with no rows", ROUGH, IDLE_RANK, KSPCG, 62, EXACT},
    {"anisotropy", ALONG_Y, AS_IS, KSPCG, 21, EXACT},
    {"a singular matrix", FLOATING, AS_IS, KSPCG, 8, EXACT},
    {"loose pieces", PIECES, AS_IS, KSPCG, 10, "grid 2"},
    {"fixed rows", FIXED_ROWS, AS_IS, KSPGMRES, 8, EXACT},
    {"fixed rows and columns", FIXED_BOTH, AS_IS, KSPCG, 8, EXACT},
    {"penalties", PENALTY, AS_IS, KSPCG, 8, EXACT},
    {"a dense row and column", BORDERED, AS_IS, KSPCG, 7, EXACT},
    {"stars", STARS, AS_IS, KSPCG, 21, EXACT},
    {"transport", UPWIND, AS_IS, KSPGMRES, 17, EXACT},
    {"mild transport", STIRRED, AS_IS, KSPGMRES, 8, EXACT},
    {"negative mild transport", STIRRED, NEGATED, KSPGMRES, 8, EXACT},
    {"singular transport", SPREAD, AS_IS, KSPGMRES, 7, EXACT},
    {"singular transport of a density", SPREAD, TRANSPOSED, KSPGMRES, 7, EXACT},
    {"phases", PHASES, AS_IS, KSPCG, 8, EXACT},
    {"scaled rows", PLAIN, SCALED_ROWS, KSPGMRES, 7, "scaling of its diagonal taken off"},
    {"scaled columns", PLAIN, SCALED_COLUMNS, KSPGMRES, 7, "scaling of its diagonal taken off"},
    {"scaled rows and columns", PLAIN, SCALED_BOTH, KSPCG, 9, "scaling of its diagonal taken off"},
    {"a slightly indefinite matrix", SHIFTED_DOWN, AS_IS, KSPMINRES, 39, EXACT},
    {"positive links", OPPOSED, AS_IS, KSPCG, 83, "grids: 1,"},
};

static PetscErrorCode Create(MPI_Comm comm, Variant kind, PetscInt edge, Twist twist, Mat *A)
{
  Vec scale;

  PetscFunctionBeginUser;
  variant = kind;
  PetscCall(CreateShape(comm, &(Shape){"", Plane, edge * edge, edge * edge, twist == IDLE_RANK}, A));
  if (twist == NEGATED) PetscCall(MatScale(*A, -1));
  if (twist == TRANSPOSED) PetscCall(MatTranspose(*A, MAT_INPLACE_MATRIX, A));
  if (twist < SCALED_ROWS || twist > SCALED_BOTH) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(*A, &scale, NULL));
  PetscCall(FillUniform(scale, 3));
  PetscCall(VecScale(scale, 5));
  PetscCall(VecExp(scale));
  PetscCall(MatDiagonalScale(*A, twist == SCALED_COLUMNS ? NULL : scale, twist == SCALED_ROWS ? NULL : scale));
  PetscCall(VecDestroy(&scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The whole is the same matrix on this rank alone */
static PetscErrorCode CheckPromises(Mat A, Mat whole)
{
  static const char *const options[] = {"type multilevel -mat_miccsr_threads 1", "type multilevel precision full"};
  PC                       pc;
  Vec                      image;

  PetscFunctionBeginUser;
  for (int full = 0; full < 2; full++) {
    PetscCall(CreatePC(A, options[full], &pc));
    PetscCall(ApplyToUniform(pc, 1, &image));
    PetscCall(full ? CheckLinear(pc, A, 1e2 * ROUNDING)
                   : CheckThreads(A, options[full], image, PetscGlobalSize > 1 ? 2 : 3));
    if (PetscGlobalSize > 1) PetscCall(CheckRanks(whole, options[full], image, full ? 1e-10 : 1e-5));
    PetscCall(VecDestroy(&image));
    PetscCall(PCDestroy(&pc));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckProblem(const Problem *p)
{
  Mat A, whole;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  Case("%s", p->name);
  PetscCall(Create(WORLD, p->variant, EDGE, p->twist, &A));
  PetscCall(Create(PETSC_COMM_SELF, p->variant, EDGE, p->twist, &whole));
  PetscCall(CreateKSP(A, p->ksp, "type multilevel", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, p->iterations, NULL));
  PetscCall(ExpectInView((PetscObject)pc, p->view));
  PetscCall(CheckPromises(A, whole));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Boxes of 2 x 2 on a square of 20 x 20 */
static PetscInt Boxes(PETSC_UNUSED PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[],
                      PetscScalar val[])
{
  col[0] = i / 40 * 10 + i % 20 / 2;
  val[0] = 1;
  return 1;
}

/* Smooth, add 1.7 P (P^T A P)^-1 P^T times the residual, and smooth again */
static PetscErrorCode CheckTwoGrids(void)
{
  Mat A, P, coarse;
  PC  pc, smoother;
  KSP exact;
  Vec b, x, r, step, got, coarseResidual, correction;

  PetscFunctionBeginUser;
  Case("two grids are the textbook's cycle");
  PetscCall(Create(WORLD, PLAIN, 20, AS_IS, &A));
  PetscCall(CreateShape(WORLD, &(Shape){"", Boxes, 400, 100, false}, &P));
  PetscCall(MatPtAP(A, P, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &coarse));
  PetscCall(CreatePC(A, "type multilevel precision full", &pc));
  PetscCall(CreatePC(A, "weights smoother levels 2 precision full", &smoother));
  PetscCall(UseOptions("%s", ""));
  PetscCall(CreateSolver(coarse, NULL, KSPPREONLY, PCREDUNDANT, &exact));
  PetscCall(MatCreateVecs(coarse, &correction, &coarseResidual));
  PetscCall(MatCreateVecs(A, &step, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(FillUniform(b, 1));
  PetscCall(ApplyToUniform(smoother, 1, &x));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(MatMultTranspose(P, r, coarseResidual));
  PetscCall(KSPSolve(exact, coarseResidual, correction));
  PetscCall(VecScale(correction, 1.7));
  PetscCall(MatMultAdd(P, correction, x, x));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(PCApply(smoother, r, step));
  PetscCall(VecAXPY(x, 1, step));
  PetscCall(ApplyToUniform(pc, 1, &got));
  PetscCall(ExpectClose(got, x, 1e-10, "the image"));
  Vec *vectors[] = {&b, &x, &r, &step, &got, &coarseResidual, &correction};
  for (int k = 0; k < COUNT(vectors); k++) PetscCall(VecDestroy(vectors[k]));
  PetscCall(KSPDestroy(&exact));
  PetscCall(PCDestroy(&smoother));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&coarse));
  PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { PATTERN, BLOCK_SIZE, NEAR_NULL_SPACE, NODE_POINTS, ROW_POINTS, STRAY_POINTS, HINTS } Hint;

static PetscErrorCode CreateTruss(MPI_Comm comm, Hint hint, Mat *A, Vec *points)
{
  const PetscInt even = (25 * 72 + PetscGlobalSize - 1) / PetscGlobalSize * PetscGlobalSize;
  const PetscInt rows = 3 * (hint == PATTERN ? 25 * 71 : even); /* the first leaves nodes across ranks */
  MatNullSpace   modes;
  PetscInt       begin, end;
  PetscScalar   *xyz;

  PetscFunctionBeginUser;
  PetscCall(CreateShape(comm, &(Shape){"", Truss, rows, rows, false}, A));
  if (hint == BLOCK_SIZE || hint == NEAR_NULL_SPACE) PetscCall(MatSetBlockSize(*A, 3));
  PetscCall(MatCreateVecs(*A, points, NULL));
  PetscCall(VecGetOwnershipRange(*points, &begin, &end));
  PetscCall(VecGetArray(*points, &xyz));
  for (PetscInt i = begin; i < end; i++) xyz[i - begin] = TrussCoordinate(i / 3, i % 3) - 1000;
  PetscCall(VecRestoreArray(*points, &xyz));
  if (hint != NEAR_NULL_SPACE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatNullSpaceCreateRigidBody(*points, &modes));
  PetscCall(MatSetNearNullSpace(*A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetPoints(PC pc, Mat A, Hint hint)
{
  const PetscInt each = hint == ROW_POINTS ? 1 : 3;
  PetscInt       begin, end;
  PetscReal     *xyz;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  const PetscInt points = (end - begin) / each - (hint == STRAY_POINTS);
  PetscCall(PetscMalloc1(3 * points, &xyz));
  for (PetscInt k = 0; k < 3 * points; k++) xyz[k] = TrussCoordinate((begin + k / 3 * each) / 3, k % 3);
  PetscCall(PCSetCoordinates(pc, 3, points, xyz));
  PetscCall(PetscFree(xyz));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckModes(Hint hint)
{
  const bool rigid = hint >= NEAR_NULL_SPACE && hint <= ROW_POINTS;
  Mat        A, whole;
  Vec        points[2];
  KSP        ksp;
  PC         pc;

  PetscFunctionBeginUser;
  Case("a truss, with hint %d", hint);
  variant = PLAIN;
  PetscCall(CreateTruss(WORLD, hint, &A, &points[0]));
  PetscCall(CreateTruss(PETSC_COMM_SELF, hint, &whole, &points[1]));
  PetscCall(CreateKSP(A, KSPCG, "type multilevel", &ksp, &pc));
  if (hint >= NODE_POINTS) PetscCall(SetPoints(pc, A, hint));
  PetscCall(ExpectSolve(ksp, rigid ? 16 : 87, NULL));
  PetscCall(ExpectInView((PetscObject)pc, rigid ? "modes: 6 on nodes of 3" : "modes: 3 on nodes of 3"));
  if (hint < NODE_POINTS) PetscCall(CheckPromises(A, whole));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&points[k]));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One solver meets these in turn */
static PetscErrorCode CheckChanges(void)
{
  static const Problem steps[] = {{"the first matrix", ALONG_X, AS_IS, KSPCG, 25, "aggregates: new"},
                                  {"new values", ALONG_X, NEGATED, KSPCG, 24, "aggregates: kept"},
                                  {"a turned anisotropy", ALONG_Y, AS_IS, KSPCG, 24, "aggregates: new"},
                                  {"no anisotropy", PLAIN, AS_IS, KSPCG, 8, "aggregates: new"},
                                  {"another boundary", FLOATING, AS_IS, KSPCG, 8, "aggregates: kept"},
                                  {"another pattern", BORDERED, AS_IS, KSPCG, 8, "aggregates: new"},
                                  {"a matrix for one level", OPPOSED, AS_IS, KSPCG, 100, "type: uniform"},
                                  {"grids again", ROUGH, AS_IS, KSPCG, 97, "method: multigrid, because"}};
  KSP                  ksp     = NULL;
  PC                   pc      = NULL;
  Mat                  A;

  PetscFunctionBeginUser;
  for (const Problem *p = steps; p < steps + COUNT(steps); p++) {
    Case("auto meets %s", p->name);
    PetscCall(Create(WORLD, p->variant, 200, p->twist, &A));
    if (p->twist == NEGATED) PetscCall(MatShift(A, -1e-3));
    PetscCall(ksp ? KSPSetOperators(ksp, A, A) : CreateKSP(A, p->ksp, "", &ksp, &pc));
    PetscCall(ExpectSolve(ksp, p->iterations, NULL));
    PetscCall(ExpectInView((PetscObject)pc, p->view));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The aggregates below the last grid belong to the first matrix, and must not serve the second */
static PetscErrorCode CheckMoreGrids(void)
{
  Mat A;
  KSP ksp = NULL;
  PC  pc  = NULL;

  PetscFunctionBeginUser;
  Case("another matrix on two grids, and then on all");
  for (int step = 0; step < 3; step++) {
    PetscCall(Create(WORLD, step ? ALONG_Y : PLAIN, EDGE, AS_IS, &A));
    PetscCall(step ? KSPSetOperators(ksp, A, A) : CreateKSP(A, KSPCG, "type multilevel", &ksp, &pc));
    PetscCall(PCMonteCarloSetGrids(pc, step == 1 ? 2 : PETSC_DECIDE));
    PetscCall(step == 1 ? KSPSetUp(ksp) : ExpectSolve(ksp, step ? 21 : 8, NULL));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckView(Variant kind, const char options[], const char words[])
{
  Mat A;
  PC  pc;

  PetscFunctionBeginUser;
  Case("variant %d with '%s'", kind, options);
  PetscCall(Create(WORLD, kind, 200, AS_IS, &A));
  PetscCall(CreatePC(A, options, &pc));
  PetscCall(ExpectInView((PetscObject)pc, words));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckGrowth(Variant kind, KSPType type, int counted)
{
  PetscInt iterations[2];
  Mat      A;
  KSP      ksp;
  PC       pc;

  PetscFunctionBeginUser;
  Case("variant %d under %s, with ten times the rows", kind, type);
  for (int k = 0; k < 2; k++) {
    PetscCall(Create(WORLD, kind, k ? 253 : 80, AS_IS, &A));
    PetscCall(CreateKSP(A, type, "type multilevel", &ksp, &pc));
    PetscCall(ExpectSolve(ksp, counted, &iterations[k]));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
  }
  Expect(10 * iterations[1] <= 14 * iterations[0], "%d iterations grew to %d", (int)iterations[0], (int)iterations[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestMultilevel(void)
{
  PetscFunctionBeginUser;
  PetscCall(CheckTwoGrids());
  for (int p = 0; p < COUNT(problems); p++) PetscCall(CheckProblem(&problems[p]));
  for (Hint hint = PATTERN; hint < HINTS; hint++) PetscCall(CheckModes(hint));
  PetscCall(CheckChanges());
  PetscCall(CheckMoreGrids());
  PetscCall(CheckView(PLAIN, "grids 3", "grids: 3,"));
  PetscCall(CheckView(PLAIN, "grids 1", "type: uniform"));
  PetscCall(CheckView(PLAIN, "type multilevel levels 4", "ranks 1, degree 4"));
  PetscCall(CheckView(CENTRAL, "", "given up, because"));
  PetscCall(CheckGrowth(PLAIN, KSPCG, 8));
  PetscCall(CheckGrowth(ALONG_X, KSPCG, 24));
  PetscCall(CheckGrowth(STIRRED, KSPGMRES, 8));
  PetscCall(CheckGrowth(PLAIN, KSPRICHARDSON, 11));
  PetscFunctionReturn(PETSC_SUCCESS);
}
