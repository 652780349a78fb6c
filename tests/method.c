/* The preconditioner is the thesis's method: each type against an oracle written from its definition */
#include "preconditioner.h"

#define N 12

/* A small nonsymmetric matrix with a varying diagonal, whose series converges */
static PetscScalar Entry(PetscInt i, PetscInt j)
{
  uint64_t seed = (uint64_t)(i * N + j);

  return i == j ? 3 + (PetscReal)(i % 4) : Draw(&seed, 3) ? 0 : DrawScalar(&seed);
}

static PetscInt Small(PETSC_UNUSED PetscInt rows, PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  PetscInt n = 0;

  for (PetscInt j = 0; j < cols; j++) n += (val[n] = Entry(i, col[n] = j)) != 0;
  return n;
}

/* Algorithms 9 and 11, literally: a task adds its weight to its state, and spawns one for each next state */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void Task(PetscInt s, PetscScalar weight, PetscReal visits, PetscReal threshold, PetscInt depth, PetscScalar x[])
{
  PetscReal total = 0;

  x[s] += weight;
  for (PetscInt t = 0; t < N; t++) total += t == s ? 0 : PetscAbsScalar(Entry(t, s) / Entry(t, t));
  for (PetscInt t = 0; depth && t < N; t++) {
    const PetscScalar c = t == s ? 0 : -Entry(t, s) / Entry(t, t);

    if (c != 0 && visits * PetscAbsScalar(c) / total > threshold)
      Task(t, weight * c, visits * PetscAbsScalar(c) / total, threshold, depth - 1, x);
  }
}

static PetscErrorCode RunTree(Mat A, PetscReal threshold, PetscInt depth, Vec *result)
{
  PetscScalar x[N] = {0}, b[N] = {0};
  Vec         whole;

  PetscFunctionBeginUser;
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, N, b, &whole));
  PetscCall(FillUniform(whole, 1));
  PetscCall(VecDestroy(&whole));
  for (PetscInt s = 0; s < N; s++) Task(s, b[s] / Entry(s, s), 1, threshold, depth, x);
  PetscCall(MatCreateVecs(A, result, NULL));
  for (PetscInt s = 0; s < N; s++) PetscCall(VecSetValue(*result, s, x[s], INSERT_VALUES));
  PetscCall(VecAssemblyBegin(*result));
  PetscCall(VecAssemblyEnd(*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectImage(Mat A, const char options[], Vec *wanted, PetscReal tolerance)
{
  PC  pc;
  Vec got;

  PetscFunctionBeginUser;
  Case("%s", options);
  PetscCall(CreatePC(A, options, &pc));
  PetscCall(ApplyToUniform(pc, 1, &got));
  PetscCall(ExpectClose(got, *wanted, tolerance, "the image"));
  PetscCall(VecDestroy(&got));
  PetscCall(VecDestroy(wanted));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTrees(Mat A)
{
  char options[128];
  Vec  wanted;

  PetscFunctionBeginUser;
  for (int depth = 0; depth <= 5; depth++) {
    PetscCall(RunTree(A, 0, depth, &wanted));
    PetscCall(PetscSNPrintf(options, sizeof options, "type uniform weights neumann precision full levels %d", depth));
    PetscCall(ExpectImage(A, options, &wanted, 1e-12));
    for (int k = 0; k < 3; k++) {
      const double threshold = (double[]){0, 0.003, 0.1}[k];

      PetscCall(RunTree(A, threshold, depth, &wanted));
      PetscCall(PetscSNPrintf(options, sizeof options,
                              "type pruned sum series precision full levels 0 depth %d threshold %g", depth,
                              threshold));
      PetscCall(ExpectImage(A, options, &wanted, 1e-12));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The result of stock PETSc with these options */
static PetscErrorCode SolveStock(Mat A, const char options[], Vec *x)
{
  KSP ksp;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(UseOptions("%s", options));
  PetscCall(MatCreateVecs(A, x, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(KSPCreate(WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, *x));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SWEEPS "-pc_type jacobi -ksp_norm_type none -ksp_convergence_test skip -ksp_type "
#define EXACT  "-ksp_type preonly -pc_type redundant"

/* The outer diagonals have gaps in the last eighth of each tile of 256 rows, over a tile that no entry reaches */
static PetscInt Dashed(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt offset[] = {-544, -1, 0, 1, 544};

  for (int k = 0; k < COUNT(offset); k++) {
    const PetscInt j = i + offset[k];

    col[k] = j < rows && (PetscAbsInt(offset[k]) <= 1 || PetscMin(i, j) % 256 < 224) ? j : -1;
    val[k] = offset[k] ? -1 : 5;
  }
  return COUNT(offset);
}

static PetscErrorCode CheckSweeps(RowMaker *make)
{
  Mat A;
  Vec wanted;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(make, 90000, &A)); /* large enough for a wavefront */
  for (int levels = 0; levels < 20; levels = 2 * levels + 1) {
    char options[128];

    PetscCall(PetscSNPrintf(options, sizeof options, SWEEPS "richardson -ksp_max_it %d", levels + 1));
    PetscCall(SolveStock(A, options, &wanted));
    PetscCall(PetscSNPrintf(options, sizeof options, "weights neumann precision full levels %d", levels));
    PetscCall(ExpectImage(A, options, &wanted, 1e-12));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Polynomial(bool fourthKind, int degree, PetscReal t)
{
  PetscReal before = 1, now = fourthKind ? 2 * t + 1 : t;

  for (int k = 1; k < degree; k++) {
    const PetscReal next = 2 * t * now - before;

    before = now;
    now    = next;
  }
  return now;
}

/* tridiag(-1, 3, -1) has the sines as eigenvectors, and D^-1 A lies in [1/3, 5/3] by Gershgorin's bound */
static PetscInt Tridiagonal(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  for (int k = 0; k < 3; k++) {
    col[k] = i + k - 1 < rows ? i + k - 1 : -1;
    val[k] = k == 1 ? 3 : -1;
  }
  return 3;
}

static PetscErrorCode CheckPolynomials(void)
{
  enum { ROWS = 200, DEGREE = 5 };
  Mat      A;
  Vec      v, y;
  PC       pc;
  PetscInt begin, end;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(Tridiagonal, ROWS, &A));
  PetscCall(MatCreateVecs(A, &v, &y));
  PetscCall(VecGetOwnershipRange(v, &begin, &end));
  for (int smoother = 0; smoother < 2; smoother++) {
    Case("the residual polynomial is Chebyshev's of kind %d", smoother ? 4 : 1);
    PetscCall(CreatePC(
        A, smoother ? "weights smoother precision full levels 4" : "weights chebyshev precision full levels 4", &pc));
    for (int mode = 1; mode <= ROWS; mode += 33) {
      const PetscReal angle = PETSC_PI * mode / (ROWS + 1), t = 1 - 2 * PetscCosReal(angle) / 3;
      const PetscReal left = smoother ? Polynomial(true, DEGREE, 1 - 1.2 * t) / (2 * DEGREE + 1)
                                      : Polynomial(false, DEGREE, 1.5 * (1 - t)) / Polynomial(false, DEGREE, 1.5);

      for (PetscInt i = begin; i < end; i++)
        PetscCall(VecSetValue(v, i, PetscSinReal(angle * (PetscReal)(i + 1)), INSERT_VALUES));
      PetscCall(VecAssemblyBegin(v));
      PetscCall(VecAssemblyEnd(v));
      PetscCall(PCApply(pc, v, y));
      PetscCall(VecScale(v, (1 - left) / (3 * t)));
      PetscCall(ExpectClose(y, v, 1e-10, "the image of an eigenvector"));
    }
    PetscCall(PCDestroy(&pc));
  }
  PetscCall(VecDestroy(&v));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With room for all states or all roots, the closed sum and the GMRES polynomial are the inverse */
static PetscErrorCode CheckInverses(Mat small)
{
  Mat gram;
  Vec wanted;

  PetscFunctionBeginUser;
  PetscCall(CreateGram(WORLD, 40, 1, &gram));
  for (int k = 0; k < 2; k++) {
    PetscCall(SolveStock(k ? gram : small, EXACT, &wanted));
    PetscCall(ExpectImage(k ? gram : small, "type pruned fill 200 depth 12 threshold 0 levels 0 precision full",
                          &wanted, 1e-9));
  }
  PetscCall(SolveStock(small, EXACT, &wanted));
  PetscCall(ExpectImage(small, "type uniform weights gmres levels 11 precision full", &wanted, 1e-4));
  PetscCall(MatDestroy(&gram));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The root mean square over seeds must fall tenfold for a hundred times the walks */
static PetscErrorCode CheckRandom(Mat A, const char sampling[])
{
  PetscReal squares[2] = {0}, norm;
  char      options[128];
  Vec       wanted, got, again;
  PC        pc;

  PetscFunctionBeginUser;
  Case("the error of %s sampling falls as one over the root of the walks, and a seed repeats", sampling);
  PetscCall(RunTree(A, 0, 5, &wanted));
  for (int k = 0; k < 40; k++) {
    PetscCall(PetscSNPrintf(options, sizeof options, "type random threshold 0 depth 5 sampling %s seed %d walks %d",
                            sampling, k, k % 2 ? 40000 : 400));
    PetscCall(CreatePC(A, options, &pc));
    PetscCall(ApplyToUniform(pc, 1, &got));
    PetscCall(ApplyToUniform(pc, 1, &again));
    PetscCall(ExpectSameBits(again, got, "a second application"));
    PetscCall(VecAXPY(got, -1, wanted));
    PetscCall(VecNorm(got, NORM_2, &norm));
    squares[k % 2] += norm * norm;
    PetscCall(VecDestroy(&got));
    PetscCall(VecDestroy(&again));
    PetscCall(PCDestroy(&pc));
  }
  const PetscReal fall = PetscSqrtReal(squares[0] / squares[1]);
  Expect(fall > 7.5 && fall < 13, "it fell %g times", (double)fall);
  PetscCall(VecDestroy(&wanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if defined(PETSC_HAVE_SUITESPARSE)
static PetscErrorCode CheckSolves(void)
{
  static const struct {
    const char *options;
    int         iterations[2]; /* for each maker */
  } methods[]                     = {{"type auto", {15, 13}},         {"type uniform", {15, 13}},
                                     {"type pruned", {21, 8}},        {"type pruned levels 2", {8, 11}},
                                     {"weights neumann", {31, 30}},   {"weights gmres", {9, 9}},
                                     {"weights smoother", {21, 21}},  {"sum series", {7, 7}},
                                     {"sum series levels 3", {7, 7}}, {"type random -ksp_type fgmres", {16, 17}}};
  static RowMaker *const makers[] = {SymmetricStencil, GeneralStencil};
  Mat                    aij, A;
  Vec                    wanted, x, b;
  KSP                    ksp;
  Outcome                outcome;

  PetscFunctionBeginUser;
  for (int general = 0; general < 2; general++) {
    PetscCall(CreateSquare(makers[general], 1100, &aij));
    PetscCall(MatSetOption(aij, MAT_HERMITIAN, (PetscBool)!general));
    PetscCall(SolveStock(aij,
                         general || PetscDefined(USE_COMPLEX) ? EXACT " -redundant_pc_factor_mat_solver_type umfpack"
                                                              : EXACT
                             " -redundant_pc_type cholesky -redundant_pc_factor_mat_solver_type cholmod",
                         &wanted));
    PetscCall(CreateOurs(aij, &A));
    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(FillUniform(b, 1));
    for (int m = 0; m < COUNT(methods); m++) {
      Case("%s solves as %s does", methods[m].options, general ? "UMFPACK" : "CHOLMOD");
      PetscCall(UsePCOptions("-ksp_rtol 1e-11", methods[m].options));
      PetscCall(CreateSolver(A, NULL, general || strstr(methods[m].options, "series") ? KSPGMRES : KSPCG, PCMONTECARLO,
                             &ksp));
      PetscCall(TimeSolve(ksp, b, x, &outcome));
      PetscCall(ExpectClose(x, wanted, 1e-9, "the solution"));
      Expect(outcome.iterations <= Cap(methods[m].iterations[general]), "it took %d iterations",
             (int)outcome.iterations);
      PetscCall(KSPDestroy(&ksp));
    }
    PetscCall(VecDestroy(&wanted));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&aij));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif

PetscErrorCode TestMethod(void)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(Small, N, &A));
  PetscCall(CheckTrees(A));
  PetscCall(CheckInverses(A));
  PetscCall(CheckRandom(A, "optimal"));
  PetscCall(CheckRandom(A, "uniform"));
  PetscCall(MatDestroy(&A));
  PetscCall(CheckSweeps(GeneralStencil));
  PetscCall(CheckSweeps(Dashed));
  PetscCall(CheckPolynomials());
#if defined(PETSC_HAVE_SUITESPARSE)
  PetscCall(CheckSolves());
#else
  Skip("the comparison with direct solvers, as PETSc has no SuiteSparse");
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}
