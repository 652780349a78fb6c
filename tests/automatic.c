/* micauto is a KSP like any other, whichever way it takes */
#include "flows.h"
#include "systems.h"

#define EDGE 24

static PetscErrorCode CheckWay(System system, PetscInt edge, const char options[], const char words[])
{
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  Case("%s with '%s' takes %s", systemNames[system], options, words);
  PetscCall(CreateSystem(system, edge, &A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(ExpectAnswer(ksp, 1, 1.1e-8, NULL));
  PetscCall(ExpectInView((PetscObject)ksp, words));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscInt  calls;
  bool      exact; /* each norm is that of the residual that the KSP builds */
  PetscReal first;
} Seen;

static PetscErrorCode Monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  Seen     *seen = context;
  PetscReal built;
  Vec       r;

  PetscFunctionBeginUser;
  Expect(iteration == seen->calls, "the monitor gets iteration %d at call %d", (int)iteration, (int)seen->calls);
  seen->calls++;
  if (!iteration) seen->first = norm;
  if (!seen->exact || iteration % 5) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
  PetscCall(VecNorm(r, NORM_2, &built));
  PetscCall(VecDestroy(&r));
  Expect(PetscAbsReal(built - norm) < 0.01 * norm + 1e-11 * seen->first, "the monitor gets %g for %g", (double)norm,
         (double)built);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Across changes of the candidate: one call for each iteration, a history to match, and a tolerance that holds */
static PetscErrorCode CheckReports(System system, const char norm[], bool transposed, bool guess)
{
  const PetscReal   *history;
  char               options[64];
  Seen               seen = {.exact = !strcmp(norm, "unpreconditioned") && !transposed};
  KSPConvergedReason reason;
  PetscInt           iterations, length;
  PetscReal          residual;
  KSP                ksp;
  Mat                A;
  Vec                x, b;

  PetscFunctionBeginUser;
  Case("%s in the %s norm, transposed %d, guess %d", systemNames[system], norm, transposed, guess);
  PetscCall(CreateSystem(system, EDGE, &A));
  PetscCall(PetscSNPrintf(options, sizeof options, "-ksp_norm_type %s", norm));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(KSPSetInitialGuessNonzero(ksp, (PetscBool)guess));
  PetscCall(KSPMonitorSet(ksp, Monitor, &seen, NULL));
  PetscCall(KSPSetResidualHistory(ksp, NULL, PETSC_DECIDE, PETSC_TRUE));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(x, 1));
  PetscCall((transposed ? MatMultTranspose : MatMult)(A, x, b));
  PetscCall(FillUniform(x, 2));
  PetscCall((transposed ? KSPSolveTranspose : KSPSolve)(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(KSPGetResidualHistory(ksp, &history, &length));
  PetscCall(RelativeResidual(A, transposed, b, x, &residual));
  Expect(reason > 0 && residual < (norm[0] == 'u' ? 1.1e-8 : 3e-7), "%s at %g", KSPConvergedReasons[reason],
         (double)residual);
  Expect(seen.calls == iterations + 1 && length == seen.calls && history[0] == seen.first,
         "%d iterations, %d calls, and a history of %d", (int)iterations, (int)seen.calls, (int)length);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a PC of the program's it makes the iterates of PETSc's own method */
static PetscErrorCode CheckGivenPC(System system, PCType type, KSPType theirs)
{
  char      options[128];
  PetscInt  iterations[2];
  PetscBool same;
  KSP       ksp;
  PC        pc;
  Mat       A;

  PetscFunctionBeginUser;
  Case("%s under the given %s goes as %s does", systemNames[system], type, theirs);
  PetscCall(CreateSystem(system, EDGE, &A));
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscSNPrintf(options, sizeof options, "-ksp_norm_type unpreconditioned -pc_type %s -ksp_type %s", type,
                            k ? theirs : KSPMICAUTO));
    PetscCall(CreateAutomatic(A, A, options, &ksp));
    PetscCall(ExpectAnswer(ksp, 1, 1.1e-8, &iterations[k]));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PetscObjectTypeCompare((PetscObject)pc, type, &same));
    Expect(same, "the PC has changed");
    PetscCall(KSPDestroy(&ksp));
  }
  Expect(PetscAbsInt(iterations[0] - iterations[1]) <= 1 + iterations[1] / 20, "%d iterations for %d",
         (int)iterations[0], (int)iterations[1]);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFailedBlock(const char options[])
{
  KSPConvergedReason reason;
  KSP                ksp;
  Mat                A;
  Vec                x, b;

  PetscFunctionBeginUser;
  Case("a zero pivot on the first rank ends the solve on all, with '%s'", options);
  PetscCall(CreateSystem(MESH, EDGE, &A));
  PetscCall(MatSetValue(A, 0, 0, 0, INSERT_VALUES));
  PetscCall(Assemble(A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1)); /* which leaves its norm in PETSc's cache */
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(PetscFPTrapPop());
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  Expect(reason == KSP_DIVERGED_PC_FAILED, "it ends with %s", KSPConvergedReasons[reason]);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StopAtTen(PETSC_UNUSED KSP ksp, PetscInt iteration, PETSC_UNUSED PetscReal norm,
                                KSPConvergedReason *reason, void *verdict)
{
  *reason = iteration < 10 ? KSP_CONVERGED_ITERATING : *(KSPConvergedReason *)verdict;
  return PETSC_SUCCESS;
}

static PetscErrorCode CheckEnd(const char options[], KSPConvergedReason verdict, bool ownTest)
{
  Judgement j;
  KSP       ksp;
  Mat       A;

  PetscFunctionBeginUser;
  Case("'%s' with the program's test %d ends in %s after 10 iterations", options, ownTest,
       KSPConvergedReasons[verdict]);
  PetscCall(CreateSystem(MESH, 3 * EDGE, &A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  if (ownTest) PetscCall(KSPSetConvergenceTest(ksp, StopAtTen, &verdict, NULL));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  Expect(j.reason == verdict && j.iterations == 10 && j.residual < 0.2, "%s after %d, at %g",
         KSPConvergedReasons[j.reason], (int)j.iterations, (double)j.residual);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Hidden(Mat shell, Vec x, Vec y)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &A));
  PetscCall(MatMult(A, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOtherOperators(System system, const char options[], PetscReal residual)
{
  static const MatType types[] = {MATMICCSR, MATBAIJ, MATDENSE};
  PetscInt             n;
  KSP                  ksp;
  Mat                  A, shell, near;

  PetscFunctionBeginUser;
  PetscCall(CreateSystem(system, EDGE / 2, &A));
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateShell(WORLD, n, n, PETSC_DETERMINE, PETSC_DETERMINE, A, &shell));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))MatMult_Hidden));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &near));
  PetscCall(MatShift(near, 1e-3));
  const Mat pairs[][2] = {{shell, A}, {A, near}, {shell, near}, {shell, shell}};

  for (int k = 0; k < COUNT(pairs) - (system == WAVE); k++) {
    Case("%s with '%s', and pair %d of an operator and another matrix", systemNames[system], options, k);
    PetscCall(CreateAutomatic(pairs[k][0], pairs[k][1], options, &ksp));
    PetscCall(ExpectAnswer(ksp, 1, residual, NULL));
    PetscCall(KSPDestroy(&ksp));
  }
  for (int k = 0; k < COUNT(types); k++) {
    Case("%s with '%s' as %s", systemNames[system], options, types[k]);
    PetscCall(MatDestroy(&near));
    PetscCall(MatConvert(A, types[k], MAT_INITIAL_MATRIX, &near));
    PetscCall(CreateAutomatic(near, near, options, &ksp));
    PetscCall(ExpectAnswer(ksp, 1, residual, NULL));
    PetscCall(KSPDestroy(&ksp));
  }
  Mat *matrices[] = {&A, &shell, &near};
  for (int k = 0; k < COUNT(matrices); k++) PetscCall(MatDestroy(matrices[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* b has a part along the null space, which no x meets; x is to have none */
static PetscErrorCode CheckNullSpace(const char options[], PetscInt solves)
{
  MatNullSpace       constants;
  KSPConvergedReason reason;
  PetscReal          residual, size;
  PetscScalar        sum;
  KSP                ksp;
  Mat                A;
  Vec                x, b;

  PetscFunctionBeginUser;
  Case("a declared null space with '%s', in %d solves", options, (int)solves);
  PetscCall(CreateSystem(ADRIFT, EDGE, &A));
  PetscCall(MatNullSpaceCreate(WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(A, constants));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(MatCreateVecs(A, &x, &b));
  for (PetscInt k = 0; k < solves; k++) {
    PetscCall(FillUniform(b, (uint64_t)k));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    PetscCall(MatNullSpaceRemove(constants, b));
    PetscCall(RelativeResidual(A, false, b, x, &residual));
    PetscCall(VecSum(x, &sum));
    PetscCall(VecNorm(x, NORM_1, &size));
    Expect(reason > 0 && residual < 3e-7 && PetscAbsScalar(sum) < ROUNDING * size, "%s at %g, with a sum of %g",
           KSPConvergedReasons[reason], (double)residual, (double)PetscAbsScalar(sum));
  }
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two fields that do not couple, whose values differ by 1e10, and of which the smaller is the harder */
static PetscErrorCode CheckAccurate(const char options[])
{
  const PetscInt n = 30;
  Judgement      j;
  PetscReal      error;
  PetscInt       begin, end;
  KSP            ksp;
  Mat            A;
  Vec            x, b, exact;

  PetscFunctionBeginUser;
  Case("with '%s' each field of the accurate mode is right to its own size", options);
  PetscCall(NetworkBegin(WORLD, 2 * n * n, 1));
  for (PetscInt i = 0; i < 2 * n * n; i++) {
    NetworkAdd(i, i, i % 2 ? 1e-2 : 10);
    if (i / 2 % n) NetworkLink(i, i - 2, 1);
    if (i / 2 >= n) NetworkLink(i, i - 2 * n, 1);
  }
  PetscCall(NetworkEnd(&A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(x, &exact));
  PetscCall(VecGetOwnershipRange(x, &begin, &end));
  for (PetscInt i = begin; i < end; i++)
    PetscCall(VecSetValue(exact, i, (1 + Noise((uint64_t)i)) * (i % 2 ? 1e-10 : 1), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(exact));
  PetscCall(VecAssemblyEnd(exact));
  PetscCall(MatMult(A, exact, b));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(KSPMICAutoSetAccurate(ksp, PETSC_TRUE));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &j.reason));
  PetscCall(VecPointwiseDivide(x, x, exact));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  Expect(j.reason > 0 && error < 1e-10, "%s with an error of %g", KSPConvergedReasons[j.reason], (double)error);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  Vec *vectors[] = {&x, &b, &exact};
  for (int k = 0; k < COUNT(vectors); k++) PetscCall(VecDestroy(vectors[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSameBits(System system)
{
  char options[64];
  KSP  ksp;
  Mat  aij, A;
  Vec  x[2], b;

  PetscFunctionBeginUser;
  Case("%s has the same bits on every run and any threads", systemNames[system]);
  PetscCall(CreateSystem(system, 3 * EDGE, &aij));
  PetscCall(MatCreateVecs(aij, NULL, &b));
  PetscCall(FillUniform(b, 1));
  BeginTeams();
  for (int k = 0; k < 2; k++) {
    PetscCall(UseOptions("-mat_miccsr_threads %d", 1 + k));
    PetscCall(CreateOurs(aij, &A));
    PetscCall(PetscSNPrintf(options, sizeof options, "-mat_miccsr_threads %d", 1 + k));
    PetscCall(CreateAutomatic(A, A, options, &ksp));
    PetscCall(VecDuplicate(b, &x[k]));
    PetscCall(KSPSolve(ksp, b, x[k]));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
  }
  EndTeams(true, "the solve");
  PetscCall(ExpectSameBits(x[1], x[0], "the solution"));
  PetscCall(MatDestroy(&aij));
  Vec *vectors[] = {&x[0], &x[1], &b};
  for (int k = 0; k < COUNT(vectors); k++) PetscCall(VecDestroy(vectors[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The PC that micauto has left unbuilt still serves the program, and another KSP */
static PetscErrorCode CheckHandedBack(void)
{
  PetscInt  iterations;
  PetscReal size;
  KSP       ksp;
  PC        pc;
  Mat       A;
  Vec       x, b;

  PetscFunctionBeginUser;
  Case("a steered PC can be applied, and handed to CG");
  PetscCall(CreateSystem(PLATE, EDGE / 2, &A));
  PetscCall(CreateAutomatic(A, A, "", &ksp));
  PetscCall(ExpectAnswer(ksp, 1, 1.1e-8, NULL));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(PCApply(pc, b, x));
  PetscCall(VecNorm(x, NORM_2, &size));
  Expect(size > 0 && size < 1e10, "its image has the norm %g", (double)size);
  PetscCall(ExpectAnswer(ksp, 2, 1.1e-8, NULL));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(ExpectAnswer(ksp, 3, 1e-6, &iterations));
  Expect(iterations > 2, "CG has had the exact factor");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The test holds at once, and only the true residual tells that Jacobi is getting nowhere */
static PetscErrorCode CheckPenalties(const char options[])
{
  Judgement j;
  KSP       ksp;
  Mat       A;

  PetscFunctionBeginUser;
  Case("a wave behind penalty rows, with '%s'", options);
  PetscCall(CreateSystem(WAVE, EDGE, &A));
  for (PetscInt i = 0; i < EDGE && !PetscGlobalRank; i++) PetscCall(MatSetValue(A, i, i, 1e30, INSERT_VALUES));
  PetscCall(Assemble(A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  Expect(j.reason > 0 && j.error < 1e-5 && j.iterations < 300, "%s after %d iterations, with an error of %g",
         KSPConvergedReasons[j.reason], (int)j.iterations, (double)j.error);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Neither a nest, for which PETSc's default is no PC, nor a poor preconditioning matrix stands in the way */
static PetscErrorCode CheckAwkwardWaves(void)
{
  KSP ksp;
  Mat A, other[2];

  PetscFunctionBeginUser;
  PetscCall(CreateSystem(WAVE, EDGE, &A));
  PetscCall(MatCreateNest(WORLD, 1, NULL, 1, NULL, &A, &other[0]));
  PetscCall(CreateSystem(MESH, EDGE, &other[1]));
  for (int k = 0; k < 2; k++) {
    Case("a wave %s", k ? "that is preconditioned by a mesh's matrix" : "in a nest");
    PetscCall(CreateAutomatic(k ? A : other[k], other[k], "", &ksp));
    PetscCall(ExpectAnswer(ksp, 1, 1.1e-8, NULL));
    PetscCall(ExpectInView((PetscObject)ksp, "by refinement"));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&other[k]));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After a transposed solve come columns, of which the last is zero and has a guess that is not */
static PetscErrorCode CheckColumns(const char options[])
{
  KSPConvergedReason reason;
  PetscReal          error, size;
  PetscInt           n;
  KSP                ksp;
  Mat                A, B, X, R;
  Vec                x, b;

  PetscFunctionBeginUser;
  Case("columns after a transposed solve, with '%s'", options);
  PetscCall(CreateSystem(CONVECTIVE, EDGE, &A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(KSPSolveTranspose(ksp, b, x));
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateDense(WORLD, n, PETSC_DECIDE, PETSC_DETERMINE, 3, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  PetscCall(MatDuplicate(B, MAT_COPY_VALUES, &X));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDenseGetColumnVecWrite(B, 2, &b));
  PetscCall(VecSet(b, 0));
  PetscCall(MatDenseRestoreColumnVecWrite(B, 2, &b));
  PetscCall(KSPSetInitialGuessNonzero(ksp, PETSC_TRUE));
  PetscCall(KSPMatSolve(ksp, B, X));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(MatMatMult(A, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &R));
  PetscCall(MatAXPY(R, -1, B, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(R, NORM_FROBENIUS, &error));
  PetscCall(MatNorm(B, NORM_FROBENIUS, &size));
  Expect(reason > 0 && error < 1e-7 * size, "%s at %g", KSPConvergedReasons[reason], (double)(error / size));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  Mat *matrices[] = {&A, &B, &X, &R};
  for (int k = 0; k < COUNT(matrices); k++) PetscCall(MatDestroy(matrices[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSaddle(void)
{
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  Case("a saddle point needs no option");
  PetscCall(CreateStaggered(WORLD, &(Flow){.edge = 32}, &A));
  PetscCall(CreateAutomatic(A, A, "", &ksp));
  PetscCall(ExpectAnswer(ksp, 1, 1.1e-8, NULL));
  PetscCall(ExpectInView((PetscObject)ksp, "Schur complement, by micgmres"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestAutomatic(void)
{
  static const char *const norms[] = {"unpreconditioned", "preconditioned", "natural"};

  PetscFunctionBeginUser;
  PetscCall(CheckWay(EASY, EDGE, "", "not built: micauto has no need of it"));
  PetscCall(CheckWay(MESH, 8 * EDGE, "", "multigrid, by miccg"));
  PetscCall(CheckWay(NEGATED, 8 * EDGE, "", "multigrid, by miccg"));
  PetscCall(CheckWay(CONVECTIVE, EDGE, "", "by micgmres"));
  PetscCall(CheckWay(WAVE, EDGE, "", "left, because the matrix is indefinite"));
  PetscCall(CheckWay(PLATE, 2 * EDGE, "", "exact "));
  PetscCall(CheckWay(SHUFFLED, EDGE, "", "exact LU"));
  PetscCall(CheckWay(ADRIFT, EDGE, "", "by miccg"));
  PetscCall(CheckWay(PLATE, EDGE / 2, "-pc_montecarlo_type uniform", "the PC is the program's choice"));
  PetscCall(CheckWay(WAVE, 4, "-pc_type jacobi", "the given jacobi, by micgmres"));
  PetscCall(CheckWay(MESH, EDGE, "-pc_type ksp -ksp_ksp_rtol 0.1", "the given ksp, by fgmres"));
  PetscCall(CheckWay(PLATE, 2 * EDGE, "-pc_type jacobi -ksp_micauto_accurate", "exact "));
  PetscCall(CheckSaddle());
  PetscCall(CheckAwkwardWaves());
  for (int accurate = 0; accurate < 2; accurate++) {
    PetscCall(CheckPenalties(accurate ? "-ksp_micauto_accurate" : ""));
    PetscCall(CheckColumns(accurate ? "-ksp_micauto_accurate" : ""));
  }
  for (System s = MESH; s <= SHUFFLED; s++)
    for (int k = 0; k < 4 * COUNT(norms); k++) PetscCall(CheckReports(s, norms[k / 4], k & 1, k & 2));
  PetscCall(CheckGivenPC(MESH, PCJACOBI, KSPCG));
  PetscCall(CheckGivenPC(MESH, PCBJACOBI, KSPCG));
  PetscCall(CheckGivenPC(CONVECTIVE, PCSOR, KSPGMRES));
  PetscCall(CheckFailedBlock("-pc_type bjacobi"));
  PetscCall(CheckFailedBlock("-pc_type asm -pc_asm_overlap 0 -ksp_norm_type unpreconditioned"));
  PetscCall(CheckEnd("", KSP_CONVERGED_ATOL, true));
  PetscCall(CheckEnd("", KSP_DIVERGED_NULL, true));
  PetscCall(CheckEnd("-ksp_max_it 10 -ksp_rtol 1e-14", KSP_DIVERGED_ITS, false));
  PetscCall(CheckEnd("-ksp_max_it 10 -ksp_norm_type none -ksp_convergence_test skip", KSP_CONVERGED_ITS, false));
  PetscCall(CheckOtherOperators(MESH, "", 1.1e-8));
  PetscCall(CheckOtherOperators(WAVE, "", 1.1e-8));
  PetscCall(CheckOtherOperators(CONVECTIVE, "-ksp_micauto_accurate", 1e-13));
  PetscCall(CheckNullSpace("", 20));
  PetscCall(CheckNullSpace("-ksp_norm_type preconditioned", 2));
  PetscCall(CheckNullSpace("-ksp_micauto_accurate", 10));
  PetscCall(CheckAccurate(""));
  PetscCall(CheckAccurate("-ksp_micauto_factor none"));
  PetscCall(CheckSameBits(MESH));
  PetscCall(CheckSameBits(WAVE));
  PetscCall(CheckHandedBack());
  PetscFunctionReturn(PETSC_SUCCESS);
}
