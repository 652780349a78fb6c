/* Where -petscmic_all stands in for a solver, and what the program then sees */
#include "kept.h"

/* A solve, a transposed one, and one with new values */
static PetscErrorCode CheckRule(System system, const char options[], bool taken, PetscReal tolerance)
{
  Twins t;

  PetscFunctionBeginUser;
  if (!HAS_LU && (strstr(options, "type lu") || strstr(options, "cholesky"))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BeginTwins(&t, system, options));
  PetscCall(SolveBoth(&t, false, tolerance));
  if (strstr(options, "-pc_type lu") || strstr(options, "jacobi")) PetscCall(SolveBoth(&t, true, tolerance));
  PetscCall(MatScale(t.A, 3));
  PetscCall(SolveBoth(&t, false, tolerance));
  PetscCall(ExpectStandIn(t.ksp[OURS], taken));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SPLIT "-pc_type fieldsplit -pc_fieldsplit_block_size 2 "

static PetscErrorCode CheckRules(void)
{
  static const struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of reading */
    System      system;
    const char *options;
    bool        taken;
    PetscReal   tolerance; /* 0 for the same bits */
  } rules[] = {
      {MESH, LU, true, 1e-11},
      {CONVECTIVE, LU, true, 1e-11},
      {WAVE, "-ksp_type preonly -pc_type cholesky", true, 1e-9},
      {PLATE, "-ksp_type preonly -pc_type cholesky", true, 1e-8},
      {CONVECTIVE, NO_FACTOR "-ksp_type gmres -ksp_rtol 1e-2 -pc_type lu", true, 1e-11},
      {MESH, NO_FACTOR "-ksp_type richardson -ksp_initial_guess_nonzero -pc_type lu", true, 1e-11},
      {MESH, "", true, 1e-6},
      {MESH, "-ksp_type cg -pc_type jacobi -ksp_norm_type natural", true, 1e-6},
      {MESH, "-ksp_type cg -pc_type gamg -ksp_initial_guess_nonzero", true, 1e-6},
      {CONVECTIVE, "-ksp_type bcgs -pc_type sor", true, 1e-6},
      {CONVECTIVE, "-ksp_pc_side right -pc_type asm", true, 1e-6},
      {CONVECTIVE, "-ksp_type preonly -pc_type cholesky", false, 1e-11},
      {MESH, LU "-ksp_petscmic_keep", false, 1e-11},
      {MESH, "-ksp_type preonly -pc_type bjacobi", false, 0},
      {MESH, "-ksp_max_it 5", false, 0},
      {MESH, "-ksp_max_it 60 -ksp_rtol 0 -ksp_type cg -pc_type sor", false, 0},
      {MESH, "-ksp_max_it 60 -ksp_norm_type none -ksp_type richardson -pc_type sor", false, 0},
      {MESH, "-ksp_max_it 60 -ksp_type richardson -pc_type sor", false, 0},
      {MESH, "-ksp_type lsqr -pc_type none -ksp_max_it 60", false, 0},
      {MESH, "-ksp_type cg -pc_type none", false, 0},
      {MESH, "-ksp_knoll -pc_type gamg", false, 1e-8},
      {EASY, SPLIT "-fieldsplit_ksp_type gmres", false, 0},
      {EASY, SPLIT "-ksp_type fgmres", false, 0},
      {EASY, SPLIT "-ksp_type fgmres -fieldsplit_ksp_type gmres", true, 1e-7},
      {EASY, SPLIT "-fieldsplit_pc_type lu", true, 1e-11},
      {EASY, "-pc_type gamg -ksp_max_it 40", false, 1e-8},
  };

  PetscFunctionBeginUser;
  for (int k = 0; k < COUNT(rules); k++)
    PetscCall(CheckRule(rules[k].system, rules[k].options, rules[k].taken, rules[k].tolerance));
  if (!PetscDefined(USE_COMPLEX)) PetscCall(CheckRule(MESH, "-ksp_type stcg -ksp_cg_radius 1 -pc_type sor", false, 0));
  if (PetscDefined(HAVE_HYPRE)) PetscCall(CheckRule(MESH, "-ksp_type cg -pc_type hypre", true, 1e-6));
  if (PetscDefined(HAVE_SUPERLU_DIST))
    PetscCall(CheckRule(MESH, LU "-pc_factor_mat_solver_type superlu_dist", true, 1e-11));
  if (PetscDefined(HAVE_MUMPS))
    PetscCall(CheckRule(MESH, LU "-pc_factor_mat_solver_type mumps -mat_mumps_icntl_24 1", false, 1e-11));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factor that is reused solves with the old values. Then come several columns, a reset, and another type. */
static PetscErrorCode CheckLife(void)
{
  MatSolverType package[TWINS];
  PetscReal     gap;
  PetscBool     used;
  Twins         t;
  Mat           B, X[TWINS];

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, CONVECTIVE, LU "-mat_mumps_icntl_14 30"));
  PetscCall(KSPSetUp(t.ksp[OURS]));
  PetscCall(PetscOptionsUsed(NULL, "mat_mumps_icntl_14", &used));
  Expect(used, "the package's option would be reported as unused");
  PetscCall(SolveBoth(&t, false, 1e-11));
  PetscCall(MatShift(t.A, 1));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetReusePreconditioner(t.ksp[k], PETSC_TRUE));
  PetscCall(SolveBoth(&t, false, 1e-11));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetReusePreconditioner(t.ksp[k], PETSC_FALSE));
  for (int solve = 0; solve < 12; solve++) {
    PetscCall(FillUniform(t.b, 10 + (uint64_t)solve));
    PetscCall(SolveBoth(&t, solve == 10, 1e-11));
  }
  PetscCall(MatCreateDense(WORLD, PETSC_DECIDE, PETSC_DECIDE, (PetscInt)EDGE * EDGE, 3, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  for (int k = 0; k < TWINS; k++) {
    PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X[k]));
    PetscCall(KSPMatSolve(t.ksp[k], B, X[k]));
    PetscCall(PCFactorGetMatSolverType(t.pc[k], &package[k]));
  }
  Expect(!strcmp(package[OURS], package[OWN]), "the package is %s", package[OURS]);
  PetscCall(MatAXPY(X[OURS], -1, X[OWN], SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(X[OURS], NORM_FROBENIUS, &gap));
  Expect(gap < 1e-11, "the columns are off by %g", (double)gap);
  PetscCall(ExpectStandIn(t.ksp[OURS], true));
  for (int k = 0; k < TWINS; k++) {
    PetscCall(MatDestroy(&X[k]));
    PetscCall(KSPReset(t.ksp[k]));
    PetscCall(KSPSetOperators(t.ksp[k], t.A, t.A));
  }
  PetscCall(SolveBoth(&t, false, 1e-11));
  PetscCall(ExpectStandIn(t.ksp[OURS], true));
  for (int k = 0; k < TWINS; k++) PetscCall(PCSetType(t.pc[k], PCJACOBI));
  PetscCall(SolveBoth(&t, false, 0));
  PetscCall(MatDestroy(&B));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever the ranks, since a parallel type on one has its own ways */
static PetscErrorCode CheckType(MatType type, System system, const char options[])
{
  Twins t;
  Mat   A;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, system, options));
  Case("%s of type %s with '%s'", systemNames[system], type, options);
  PetscCall(MatSetOption(t.A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatCreate(WORLD, &A));
  PetscCall(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, (PetscInt)EDGE * EDGE, (PetscInt)EDGE * EDGE));
  PetscCall(MatSetType(A, type));
  PetscCall(MatSetUp(A));
  PetscCall(Assemble(A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatCopy(t.A, A, DIFFERENT_NONZERO_PATTERN));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetOperators(t.ksp[k], A, A));
  PetscCall(SolveBoth(&t, false, 1e-5));
  PetscCall(ExpectStandIn(t.ksp[OURS], true));
  PetscCall(MatDestroy(&A));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckHistoryOnOneRank(const char options[])
{
  Twins t;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, MESH, options));
  if (!PetscGlobalRank) PetscCall(KSPSetResidualHistory(t.ksp[OURS], NULL, 100, PETSC_TRUE));
  PetscCall(SolveBoth(&t, false, 1e-6));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckResidualAfterwards(const char options[])
{
  PetscReal wanted, built, size;
  Twins     t;
  Vec       r;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, MESH, options));
  PetscCall(SolveBoth(&t, false, 1e-2));
  PetscCall(RelativeResidual(t.A, false, t.b, t.x[OURS], &wanted));
  PetscCall(KSPBuildResidual(t.ksp[OURS], NULL, t.x[OWN], &r));
  PetscCall(VecNorm(r, NORM_2, &built));
  PetscCall(VecNorm(t.b, NORM_2, &size));
  Expect(PetscAbsReal(built / size - wanted) < 1e-12, "the residual is %g for %g", (double)(built / size),
         (double)wanted);
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The program frees the communicator that it has made its matrix and vectors on */
static PetscErrorCode CheckFreedCommunicator(System system)
{
  PetscInt n;
  MPI_Comm comm;
  Twins    t;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, system, "-pc_type jacobi"));
  PetscCall(VecGetLocalSize(t.b, &n));
  PetscCallMPI(MPI_Comm_dup(WORLD, &comm));
  PetscCall(MatCreateAIJ(comm, n, n, PETSC_DECIDE, PETSC_DECIDE, 9, NULL, 9, NULL, &A));
  PetscCall(VecDestroy(&t.x[OURS]));
  PetscCall(VecCreateMPI(comm, n, PETSC_DECIDE, &t.x[OURS]));
  PetscCallMPI(MPI_Comm_free(&comm));
  PetscCall(Assemble(A));
  PetscCall(MatCopy(t.A, A, DIFFERENT_NONZERO_PATTERN));
  PetscCall(KSPSetOperators(t.ksp[OURS], A, A));
  PetscCall(SolveBoth(&t, false, 1e-6));
  PetscCall(ExpectStandIn(t.ksp[OURS], true));
  PetscCall(MatDestroy(&A));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  KSP       ksp;
  PetscInt  calls;
  PetscReal worst, goal;
} Watcher;

/* The norm that it is told must be that of the iterate that it can build */
static PetscErrorCode Monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  Watcher  *w = context;
  PetscReal built;
  Vec       r;

  PetscFunctionBeginUser;
  Expect(ksp == w->ksp && iteration == w->calls, "call %d is for iteration %d", (int)w->calls, (int)iteration);
  w->calls++;
  PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
  PetscCall(VecNorm(r, NORM_2, &built));
  w->worst = PetscMax(w->worst, PetscAbsReal(built - norm));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(KSP ksp, PETSC_UNUSED PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                           void *context)
{
  const Watcher *w = context;

  Expect(ksp == w->ksp, "the test gets another KSP");
  *reason = norm < w->goal ? KSP_CONVERGED_ATOL : KSP_CONVERGED_ITERATING;
  return PETSC_SUCCESS;
}

static PetscErrorCode CheckCallbacks(System system)
{
  PetscReal residual, size;
  PetscInt  iterations;
  Twins     t;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, system, "-ksp_pc_side right -ksp_rtol 0.1 -ksp_initial_guess_nonzero"));
  Watcher w = {.ksp = t.ksp[OURS], .goal = 1e-7};

  PetscCall(KSPMonitorSet(w.ksp, Monitor, &w, NULL));
  PetscCall(KSPSetConvergenceTest(w.ksp, Test, &w, NULL));
  PetscCall(KSPSolve(w.ksp, t.b, t.x[OURS]));
  PetscCall(KSPGetIterationNumber(w.ksp, &iterations));
  PetscCall(RelativeResidual(t.A, false, t.b, t.x[OURS], &residual));
  PetscCall(VecNorm(t.b, NORM_2, &size));
  Expect(residual * size < 1.01 * w.goal, "the test has asked for less than %g", (double)(residual * size));
  Expect(w.calls == iterations + 1 && w.worst < 1e-10, "%d calls, off by %g", (int)w.calls, (double)w.worst);
  PetscCall(ExpectStandIn(w.ksp, true));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Doubling(PETSC_UNUSED Mat A, Vec x, Vec y)
{
  return VecAXPBY(y, 2, 0, x);
}

/* Ours, with all that is made from it, but by AIJ's name; unless the program has given it a product of its own */
static PetscErrorCode CheckMatrices(void)
{
  PetscBool plain;
  Mat       A[4], own;

  PetscFunctionBeginUser;
  Case("an AIJ matrix becomes ours");
  PetscCall(CreateSystem(CONVECTIVE, EDGE, &A[0]));
  PetscCall(MatDuplicate(A[0], MAT_COPY_VALUES, &A[1]));
  PetscCall(MatPtAP(A[0], A[1], MAT_INITIAL_MATRIX, PETSC_DEFAULT, &A[2]));
  PetscCall(MatTranspose(A[0], MAT_INITIAL_MATRIX, &A[3]));
  for (int k = 0; k < COUNT(A); k++) {
    PetscCall(PetscObjectTypeCompareAny((PetscObject)A[k], &plain, MATSEQAIJ, MATMPIAIJ, ""));
    Expect(plain && IsOurs(A[k]), "matrix %d is not ours, or has our name", k);
    PetscCall(MatDestroy(&A[k]));
  }
  PetscCall(MatCreateAIJ(WORLD, EDGE, EDGE, PETSC_DECIDE, PETSC_DECIDE, 1, NULL, 0, NULL, &own));
  PetscCall(MatSetOperation(own, MATOP_MULT, (void (*)(void))MatMult_Doubling));
  PetscCall(Assemble(own));
  Expect(!IsOurs(own), "the program's own product is lost");
  PetscCall(MatDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestStandIns(void)
{
  PetscFunctionBeginUser;
  PetscCall(TurnLineOn());
  PetscCall(CheckMatrices());
  PetscCall(CheckRules());
  PetscCall(CheckType(MATMPIAIJ, MESH, "-pc_type bjacobi"));
  PetscCall(CheckType(MATMPIAIJ, PLATE, "-ksp_type cg -ksp_rtol 1e-12 -pc_type jacobi"));
  PetscCall(CheckType(MATBAIJ, MESH, ""));
  if (HAS_LU) PetscCall(CheckType(MATSBAIJ, MESH, "-ksp_type preonly -pc_type cholesky"));
  PetscCall(CheckResidualAfterwards("-ksp_type cg -ksp_rtol 1e-5 -pc_type jacobi"));
  PetscCall(CheckResidualAfterwards("-ksp_rtol 1e-5 -ksp_pc_side right"));
  PetscCall(CheckHistoryOnOneRank(""));
  if (PETSC_VERSION_LT(3, 19, 0)) {
    PetscCall(CheckFreedCommunicator(MESH));
    PetscCall(CheckFreedCommunicator(CONVECTIVE));
  } else Skip("a freed communicator, which this PETSc's own GMRES does not survive");
  PetscCall(CheckCallbacks(MESH));
  PetscCall(CheckCallbacks(CONVECTIVE));
  if (!HAS_LU) Skip("factorisations on several ranks, which need MUMPS");
  if (!HAS_LU) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckResidualAfterwards(NO_FACTOR "-pc_type lu"));
  PetscCall(CheckHistoryOnOneRank(NO_FACTOR "-pc_type lu"));
  PetscCall(CheckLife());
  PetscFunctionReturn(PETSC_SUCCESS);
}
