/* When a solve may be called converged, and what else a caller of our Krylov methods may rely on */
#include "networks.h"

#define EDGE 60

static const char *const ours[] = {"-ksp_type micgmres", "-ksp_type micgmres -ksp_pc_side right", "-ksp_type miccg",
                                   "-ksp_type miccg -ksp_norm_type unpreconditioned"};

static PetscReal Even(PETSC_UNUSED PetscInt edge, PETSC_UNUSED PetscInt i, PETSC_UNUSED PetscInt j)
{
  return 1;
}

static PetscErrorCode CreateSlab(Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(NetworkSquare(EDGE, Even, true));
  PetscCall(NetworkEnd(A));
  PetscCall(MatConvert(*A, MATMICCSR, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sparse, with entries over four orders and a diagonal over twelve, which misleads every preconditioner's norm */
static PetscErrorCode CreateWild(uint64_t seed, Mat *A)
{
  const PetscInt rows = 5 + (PetscInt)Draw(&seed, 25);

  PetscFunctionBeginUser;
  PetscCall(NetworkBegin(PETSC_COMM_SELF, rows, 1));
  for (PetscInt i = 0; i < rows; i++) {
    NetworkAdd(i, i, PetscPowReal(10, Draw(&seed, 4) ? 0 : -(PetscReal)Draw(&seed, 12)));
    for (PetscInt j = 0; j < rows; j++)
      if (j != i && (j == (i + 1) % rows || !Draw(&seed, 6)))
        NetworkAdd(i, j, DrawScalar(&seed) * PetscPowReal(10, -(PetscReal)Draw(&seed, 4)));
  }
  PetscCall(NetworkEnd(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckWild(PetscInt seeds)
{
  static const char *const solvers[] = {"-ksp_type gmres -pc_type jacobi", "-ksp_type micgmres -pc_type jacobi",
                                        "-ksp_type micgmres -pc_type sor", "-ksp_type micgmres", "-ksp_type gmres"};
  int                      wrong = 0, solved[COUNT(solvers)] = {0};
  Judgement                j;
  Mat                      A;
  KSP                      ksp;

  PetscFunctionBeginUser;
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF)); /* SOR may overflow */
  for (PetscInt seed = PetscGlobalRank * seeds; seed < (PetscGlobalRank + 1) * seeds; seed++) {
    PetscCall(CreateWild((uint64_t)seed, &A));
    for (int s = 0; s < COUNT(solvers); s++) {
      Case("seed %d with %s", (int)seed, solvers[s]);
      PetscCall(CreateDefaultSolver(A, solvers[s], &ksp));
      PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
      const bool right = j.scaled < 1e-6 || j.error > 1e5; /* then rounding leaves no less */
      if (s) Expect(j.reason < 0 || right, "it converged at %g", (double)j.scaled);
      else wrong += j.reason > 0 && !right;
      solved[s] += j.reason > 0 && right;
      PetscCall(KSPDestroy(&ksp));
    }
    PetscCall(MatDestroy(&A));
  }
  PetscCall(PetscFPTrapPop());
  Case("the systems mislead gmres, and ours solves no fewer");
  Expect(10 * wrong > seeds, "gmres was misled by only %d", wrong);
  Expect(solved[1] >= solved[0], "ours solved %d, and gmres %d", solved[1], solved[0]);

  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPenalties(const char options[], MatType type)
{
  Judgement j;
  Mat       A;
  KSP       ksp;

  PetscFunctionBeginUser;
  Case("penalty rows do not hide the others from %s on %s", options, type);
  PetscCall(NetworkSquare(EDGE, Even, false));
  for (PetscInt i = 0; i < EDGE; i++) NetworkAdd(i, i, 1e30);
  PetscCall(NetworkEnd(&A));
  PetscCall(MatConvert(A, type, MAT_INPLACE_MATRIX, &A));
  PetscCall(CreateDefaultSolver(A, options, &ksp));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  Expect(j.reason > 0 && j.error < 1e-4, "%s after %d iterations, with an error of %g", KSPConvergedReasons[j.reason],
         (int)j.iterations, (double)j.error);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBeyondRounding(Mat A, const char options[])
{
  Judgement j;
  KSP       ksp;

  PetscFunctionBeginUser;
  Case("%s ends at the best answer that rounding allows", options);
  PetscCall(CreateDefaultSolver(A, options, &ksp));
  PetscCall(KSPSetTolerances(ksp, 1e-18, PETSC_DEFAULT, PETSC_DEFAULT, 500));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  Expect(j.reason > 0 && j.residual < ROUNDING, "%s at %g", KSPConvergedReasons[j.reason], (double)j.residual);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StopOnce(PETSC_UNUSED KSP ksp, PETSC_UNUSED PetscInt iteration, PETSC_UNUSED PetscReal norm,
                               KSPConvergedReason *reason, void *calls)
{
  *reason = ++*(int *)calls == 6 ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
  return PETSC_SUCCESS;
}

static PetscErrorCode CheckOwnTest(Mat A, const char options[])
{
  Judgement j;
  KSP       ksp;
  int       calls = 0;

  PetscFunctionBeginUser;
  Case("a program's test has the last word under %s", options);
  PetscCall(CreateDefaultSolver(A, options, &ksp));
  PetscCall(KSPSetConvergenceTest(ksp, StopOnce, &calls, NULL));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  Expect(j.reason == KSP_CONVERGED_RTOL && j.iterations == 5 && calls == 6, "%s after %d iterations",
         KSPConvergedReasons[j.reason], (int)j.iterations);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each of these solvers would want another preconditioner of an indefinite matrix than the first */
static PetscErrorCode CheckFrozen(const char options[])
{
  Judgement j;
  Mat       A;
  Vec       b, y[2];
  KSP       ksp;
  PC        pc;

  PetscFunctionBeginUser;
  Case("a preconditioner that is reused stays, under %s", options);
  PetscCall(CreateSlab(&A));
  PetscCall(MatShift(A, -0.3));
  PetscCall(CreateDefaultSolver(A, options, &ksp));
  PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 3));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatCreateVecs(A, &y[0], &y[1]));
  PetscCall(VecDuplicate(y[0], &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(PCApply(pc, b, y[0]));
  PetscCall(KSPSetReusePreconditioner(ksp, PETSC_TRUE));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  PetscCall(MatScale(A, 3));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  PetscCall(PCApply(pc, b, y[1]));
  PetscCall(ExpectSameBits(y[1], y[0], "the image"));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&y[k]));
  PetscCall(VecDestroy(&b));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Steihaug's method is the oracle, since PETSc's cg has no radius on 3.18 */
static PetscErrorCode CheckRadius(Mat A, PetscReal radius)
{
  KSPConvergedReason reason;
  PetscReal          objective[2];
  Vec                b, x[2];
  KSP                ksp;

  PetscFunctionBeginUser;
  Case("a trust region of radius %g", (double)radius);
  PetscCall(MatCreateVecs(A, &x[0], &x[1]));
  PetscCall(VecDuplicate(x[0], &b));
  PetscCall(FillUniform(b, 1));
  for (int k = 0; k < 2; k++) {
    PetscCall(CreateDefaultSolver(
        A, k ? "-ksp_type miccg -pc_type jacobi" : "-ksp_type stcg -pc_type jacobi -ksp_cg_dtype unpreconditioned",
        &ksp));
    PetscCall(KSPCGSetRadius(ksp, radius));
    PetscCall(KSPSolve(ksp, b, x[k]));
    PetscCall(KSPCGGetObjFcn(ksp, &objective[k]));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(ExpectClose(x[1], x[0], 1e-6, "the step"));
  Expect(reason == (radius < 1e6 ? KSP_CONVERGED_STEP_LENGTH : KSP_CONVERGED_RTOL), "%s", KSPConvergedReasons[reason]);
  Expect(PetscAbsReal(objective[1] / objective[0] - 1) < 1e-6, "the objective is %g for %g", (double)objective[1],
         (double)objective[0]);
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRefusals(void)
{
  Mat A;
  Vec b, x;
  KSP ksp;

  PetscFunctionBeginUser;
  Case("settings that are not offered are refused by name");
  PetscCall(CreateSlab(&A));
  PetscCall(CreateDefaultSolver(A, "-ksp_type micgmres -pc_type none", &ksp));
  ExpectError(KSPGMRESSetHapTol(ksp, 1e-20), "KSPGMRESSetHapTol()");
  ExpectError(KSPGMRESSetBreakdownTolerance(ksp, 1), "KSPGMRESSetBreakdownTolerance()");
  PetscCall(KSPSetType(ksp, KSPMICCG));
  ExpectError(KSPCGUseSingleReduction(ksp, PETSC_TRUE), "KSPCGUseSingleReduction()");
  Case("miccg refuses a matrix that is not assembled");
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(MatSetValue(A, 0, 0, 1, ADD_VALUES));
  ExpectError(KSPSolve(ksp, b, x), "unassembled");
  PetscCall(VecLockReadPop(b)); /* which the error has left locked */
  PetscCall(Assemble(A));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The program has chosen preonly and one preconditioner, and the options another */
static PetscErrorCode CheckStandIn(PCType replaced, PetscReal shift, const char words[])
{
  const bool exact = strcmp(replaced, PCILU) != 0;
  PetscReal  size, error;
  PetscInt   n;
  Judgement  j;
  Mat        A, B, X, product;
  KSP        ksp;
  PC         pc;

  PetscFunctionBeginUser;
  Case("montecarlo in place of %s under preonly, at a shift of %g", replaced, (double)shift);
  PetscCall(CreateSlab(&A));
  PetscCall(MatShift(A, shift));
  PetscCall(UseOptions("-pc_type montecarlo"));
  PetscCall(KSPCreate(WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, replaced));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateDense(WORLD, n, PETSC_DECIDE, PETSC_DETERMINE, 3, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(KSPMatSolve(ksp, B, X));
  PetscCall(MatMatMult(A, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &product));
  PetscCall(MatAXPY(product, -1, B, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(product, NORM_FROBENIUS, &error));
  PetscCall(MatNorm(X, NORM_FROBENIUS, &size));
  Expect((error < 10 * ROUNDING * size) == exact, "many right-hand sides leave %g", (double)(error / size));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  Expect(j.reason == KSP_CONVERGED_ITS && (j.residual < 10 * ROUNDING) == exact, "one leaves %g", (double)j.residual);
  PetscCall(ExpectInView((PetscObject)ksp, words));
  PetscCall(KSPDestroy(&ksp));
  Mat *matrices[] = {&A, &B, &X, &product};
  for (int k = 0; k < COUNT(matrices); k++) PetscCall(MatDestroy(matrices[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestContracts(void)
{
  PetscInt seeds = 100;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  PetscCall(CheckWild(seeds));
  PetscCall(CreateSlab(&A));
  for (int s = 0; s < COUNT(ours); s++) {
    PetscCall(CheckPenalties(ours[s], MATMICCSR));
    PetscCall(CheckPenalties(ours[s], MATBAIJ));
    PetscCall(CheckBeyondRounding(A, ours[s]));
    PetscCall(CheckOwnTest(A, ours[s]));
  }
  PetscCall(CheckFrozen("-ksp_type gmres -ksp_pc_side right"));
  PetscCall(CheckFrozen("-ksp_type minres"));
  for (int k = 0; k < 3 && !PetscDefined(USE_COMPLEX); k++)
    PetscCall(CheckRadius(A, PetscPowRealInt(1e4, k))); /* stcg is real */
  PetscCall(MatDestroy(&A));
  PetscCall(CheckRefusals());
  PetscCall(CheckStandIn(PCCHOLESKY, 0, ", by miccg"));
  PetscCall(CheckStandIn(PCLU, -2e-3, "solves to rounding"));
  PetscCall(CheckStandIn(PCLU, -1.7, "exact "));
  PetscCall(CheckStandIn(PCILU, 0, "type: montecarlo"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
