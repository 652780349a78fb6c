/* The preconditioner as a PETSc object: options, accessors, new values, Richardson's loop and refusals */
#include "preconditioner.h"

#define ROUND_TRIP(Name, Type, value)                                                                                  \
  do {                                                                                                                 \
    Type got;                                                                                                          \
    PetscCall(PCMonteCarloSet##Name(pc, value));                                                                       \
    PetscCall(PCMonteCarloGet##Name(pc, &got));                                                                        \
    Expect(got == (value), #Name " is not kept");                                                                      \
  } while (0)

static PetscErrorCode ExpectSameAs(PC pc, Mat A, const char options[])
{
  PC  fresh;
  Vec got, wanted;

  PetscFunctionBeginUser;
  PetscCall(ApplyToUniform(pc, 1, &got));
  PetscCall(CreatePC(A, options, &fresh));
  PetscCall(ApplyToUniform(fresh, 1, &wanted));
  PetscCall(ExpectSameBits(got, wanted, options));
  PetscCall(VecDestroy(&got));
  PetscCall(VecDestroy(&wanted));
  PetscCall(PCDestroy(&fresh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAccessors(Mat A)
{
  PC pc;

  PetscFunctionBeginUser;
  Case("setters act at the next application, as their options do");
  PetscCall(CreatePC(A, "", &pc));
  ROUND_TRIP(Type, PCMonteCarloType, PC_MONTECARLO_PRUNED);
  ROUND_TRIP(Grids, PetscInt, 2);
  ROUND_TRIP(Levels, PetscInt, 3);
  ROUND_TRIP(Weights, PCMonteCarloWeights, PC_MONTECARLO_WEIGHTS_GMRES);
  ROUND_TRIP(Base, PCMonteCarloBase, PC_MONTECARLO_BASE_FACTOR);
  ROUND_TRIP(Precision, PCMonteCarloPrecision, PC_MONTECARLO_PRECISION_FULL);
  ROUND_TRIP(Threshold, PetscReal, 0.125);
  ROUND_TRIP(Depth, PetscInt, 2);
  ROUND_TRIP(Fill, PetscInt, 5);
  PetscCall(ExpectSameAs(pc, A, "type pruned levels 3 weights gmres precision full threshold 0.125 depth 2 fill 5"));
  ROUND_TRIP(Sum, PCMonteCarloSum, PC_MONTECARLO_SUM_SERIES);
  ROUND_TRIP(Type, PCMonteCarloType, PC_MONTECARLO_RANDOM);
  ROUND_TRIP(Walks, PetscInt, 999);
  ROUND_TRIP(Seed, PetscInt, 42);
  ROUND_TRIP(Sampling, PCMonteCarloSampling, PC_MONTECARLO_SAMPLING_UNIFORM);
  PetscCall(PCSetUp(pc));
  PetscCall(ExpectInView((PetscObject)pc, "have no effect"));
  PetscCall(ExpectSameAs(pc, A, "type random threshold 0.125 depth 2 walks 999 seed 42 sampling uniform"));
  ExpectError(PCMonteCarloSetLevels(pc, -7), "negative");
  ExpectError(PCMonteCarloSetFill(pc, 0), "at least 1");
  ExpectError(PCMonteCarloSetThreshold(pc, 2), "between 0 and 1");
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTwo(Mat A)
{
  PC pc[2];

  PetscFunctionBeginUser;
  Case("two preconditioners, both set up before either is applied");
  PetscCall(UseOptions("-a_pc_montecarlo_levels 2 -b_pc_montecarlo_type pruned"));
  for (int k = 0; k < 2; k++) {
    PetscCall(PCCreate(WORLD, &pc[k]));
    PetscCall(PCSetOptionsPrefix(pc[k], k ? "b_" : "a_"));
    PetscCall(PCSetType(pc[k], PCMONTECARLO));
    PetscCall(PCSetFromOptions(pc[k]));
    PetscCall(PCSetOperators(pc[k], A, A));
    PetscCall(PCSetUp(pc[k]));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(ExpectSameAs(pc[k], A, k ? "type pruned" : "levels 2"));
    PetscCall(PCDestroy(&pc[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each Newton step may break constant diagonals, then symmetry, then the pattern */
static PetscErrorCode CheckNewValues(const char method[])
{
  Mat A;
  PC  pc;
  Vec v;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(ConstantStencil, 4000, &A));
  PetscCall(MatCreateVecs(A, &v, NULL));
  PetscCall(FillUniform(v, 3));
  PetscCall(VecShift(v, 1));
  PetscCall(CreatePC(A, method, &pc));
  for (int step = 0; step < 4; step++) {
    Case("%s: after change %d, a new set-up equals a first one", method, step);
    if (step == 0) PetscCall(MatScale(A, 3));
    if (step == 1) PetscCall(MatDiagonalSet(A, v, ADD_VALUES));
    if (step == 2) PetscCall(MatDiagonalScale(A, v, NULL));
    if (step == 3) PetscCall(MatSetValue(A, 5, 3900, -0.5, INSERT_VALUES));
    PetscCall(Assemble(A));
    PetscCall(ExpectSameAs(pc, A, method));
  }
  PetscCall(VecDestroy(&v));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The products of an estimate show in the flops of a set-up */
static PetscErrorCode CheckKeptBounds(const char method[])
{
  static const PetscReal shifts[] = {0, 1e-5, 0.5};
  PetscLogDouble         flops[COUNT(shifts)], before;
  Mat                    A;
  PC                     pc;

  PetscFunctionBeginUser;
  Case("%s keeps its bounds through a small change, and not through a large one", method);
  PetscCall(CreateSquare(Elastic, 3000, &A));
  PetscCall(PetscGetFlops(&before));
  PetscCall(CreatePC(A, method, &pc));
  for (int k = 0; k < COUNT(shifts); k++) {
    if (k) PetscCall(MatShift(A, shifts[k]));
    if (k) PetscCall(PetscGetFlops(&before));
    PetscCall(PCSetUp(pc));
    PetscCall(PetscGetFlops(&flops[k]));
    flops[k] -= before;
  }
  Expect(flops[1] < flops[0] / 2 && flops[2] > flops[0] / 2, "the set-ups take %g, %g and %g flops", flops[0], flops[1],
         flops[2]);
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Wrapped in a composite, the preconditioner is applied by PETSc's own loop */
static PetscErrorCode CheckRichardson(Mat A, const char options[])
{
  KSP                ksp;
  Vec                x[2], b;
  KSPConvergedReason reason[2];
  PetscInt           iterations[2];

  PetscFunctionBeginUser;
  Case("Richardson with %s", options);
  for (int k = 0; k < 2; k++) {
    PetscCall(UseOptions("-ksp_type richardson %s %s",
                         k ? "-pc_type composite -pc_composite_pcs montecarlo" : "-pc_type montecarlo", options));
    PetscCall(MatCreateVecs(A, &x[k], &b));
    PetscCall(FillUniform(b, 1));
    PetscCall(FillUniform(x[k], 2));
    PetscCall(KSPCreate(WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, A, A));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(KSPSolve(ksp, b, x[k]));
    PetscCall(KSPGetConvergedReason(ksp, &reason[k]));
    PetscCall(KSPGetIterationNumber(ksp, &iterations[k]));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&b));
  }
  Expect(reason[0] == reason[1] && iterations[0] == iterations[1], "%s after %d, but PETSc has %s after %d",
         KSPConvergedReasons[reason[0]], (int)iterations[0], KSPConvergedReasons[reason[1]], (int)iterations[1]);
  PetscCall(ExpectClose(x[0], x[1], 1e2 * ROUNDING, "the iterate"));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMessages(Mat A)
{
  Mat wide;
  PC  pc;
  KSP ksp;
  Vec x, b;

  PetscFunctionBeginUser;
  Case("a matrix that is not square");
  PetscCall(CreateShape(WORLD, &(Shape){"", Scattered, 9, 12, false}, &wide));
  ExpectError(CreatePC(wide, "", &pc), "needs a square matrix, not 9 x 12");
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&wide));
  Case("the view says why type random does not fit CG, and what auto chose");
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  for (int k = 0; k < 2; k++) {
    PetscCall(UsePCOptions("-ksp_max_it 2", k ? "type auto" : "type random"));
    PetscCall(CreateSolver(A, NULL, KSPCG, PCMONTECARLO, &ksp));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(ExpectInView((PetscObject)ksp, k ? ", because " : "KSP cg needs a fixed operator"));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRefusals(Mat A)
{
  Mat      empty;
  PC       pc;
  KSP      ksp;
  Vec      x, b;
  PetscInt n;

  PetscFunctionBeginUser;
  Case("a matrix that was never assembled");
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateAIJ(WORLD, n, n, PETSC_DETERMINE, PETSC_DETERMINE, 3, NULL, 3, NULL, &empty));
  ExpectError(CreatePC(empty, "", &pc), "unassembled");
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&empty));
  Case("the symmetric side");
  PetscCall(UseOptions("-ksp_pc_side symmetric"));
  PetscCall(CreateSolver(A, NULL, KSPGMRES, PCMONTECARLO, &ksp));
  PetscCall(MatCreateVecs(A, &x, &b));
  ExpectError(KSPSolve(ksp, b, x), "-ksp_pc_side symmetric");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  Case("a matrix with no rows");
  PetscCall(CreateSquare(Diagonal, 0, &empty));
  PetscCall(CreatePC(empty, "type multilevel", &pc));
  PetscCall(ExpectInView((PetscObject)pc, "grid 0: rows 0"));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&empty));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product of matrices has no diagonal to give, and KSPMatSolve() does not tell the preconditioner of its norm */
static PetscErrorCode CheckOtherCallers(Mat A)
{
  KSPConvergedReason reason;
  Mat                product, B, X;
  KSP                ksp;
  Vec                x, b;
  PetscInt           n;
  Outcome            outcome;

  PetscFunctionBeginUser;
  Case("a multiplicative composite");
  PetscCall(UseOptions("%s", ""));
  PetscCall(MatCreateComposite(WORLD, 2, (Mat[]){A, A}, &product));
  PetscCall(MatCompositeSetType(product, MAT_COMPOSITE_MULTIPLICATIVE));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(CreateSolver(product, NULL, KSPCG, PCMONTECARLO, &ksp));
  PetscCall(TimeSolve(ksp, b, x, &outcome));
  Expect(outcome.converged, "it ended with %s", KSPConvergedReasons[outcome.reason]);
  PetscCall(KSPDestroy(&ksp));
  Case("Richardson on several vectors, with no norm");
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateDense(WORLD, n, PETSC_DECIDE, PETSC_DETERMINE, 3, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(UseOptions("-ksp_norm_type none -ksp_max_it 2"));
  PetscCall(CreateSolver(A, NULL, KSPRICHARDSON, PCMONTECARLO, &ksp));
  PetscCall(KSPMatSolve(ksp, B, X));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  Expect(reason == KSP_CONVERGED_ITS, "it ended with %s", KSPConvergedReasons[reason]);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&product));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A line of 1000 unknowns, and then fixed ones */
static PetscInt LineAndFixed(PETSC_UNUSED PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[],
                             PetscScalar val[])
{
  PetscInt n = 0;

  for (PetscInt j = i - 1; j <= i + 1; j++) {
    col[n] = j;
    val[n] = j == i ? 2 : -1;
    n += j == i || (j >= 0 && PetscMax(i, j) < 1000);
  }
  return n;
}

static PetscErrorCode CheckFixedUnknowns(void)
{
  Mat A;
  PC  pc;

  PetscFunctionBeginUser;
  Case("fixed unknowns do not dilute the coupling");
  PetscCall(CreateSquare(LineAndFixed, 3000, &A));
  PetscCall(CreatePC(A, "type auto", &pc));
  PetscCall(ExpectInView((PetscObject)pc, "coupling: 0.50"));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAgreement(Mat A)
{
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  Case("setters refuse values that differ among the ranks, as PETSc's do in a debug build");
  PetscCall(KSPCreate(WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPMICGMRES));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCMONTECARLO));
  ExpectError(MatMICCSRSetThreads(A, 1 + PetscGlobalRank), "same on all processes");
  ExpectError(PCMonteCarloSetLevels(pc, PetscGlobalRank), "same on all processes");
  ExpectError(KSPMICGMRESSetSteps(ksp, 1 + PetscGlobalRank), "same on all processes");
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestInterface(void)
{
  static const char *const loops[] = {"-ksp_rtol 1e-6", "-ksp_max_it 2", "-ksp_max_it 3 -ksp_norm_type none",
                                      "-ksp_max_it 2 -ksp_norm_type none -ksp_initial_guess_nonzero",
                                      "-ksp_norm_type unpreconditioned -ksp_initial_guess_nonzero"};
  Mat                      aij, A;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(SymmetricStencil, 1500, &aij));
  PetscCall(CreateOurs(aij, &A));
  PetscCall(CheckAccessors(A));
  if (PetscDefined(USE_DEBUG) && PetscGlobalSize > 1) PetscCall(CheckAgreement(A));
  PetscCall(CheckTwo(A));
  PetscCall(CheckNewValues("type uniform"));
  PetscCall(CheckNewValues("sum series"));
  PetscCall(CheckNewValues("type pruned"));
  for (int k = 0; k < COUNT(loops); k++) PetscCall(CheckRichardson(A, loops[k]));
  PetscCall(CheckMessages(A));
  PetscCall(CheckRefusals(A));
  PetscCall(CheckOtherCallers(A));
  PetscCall(CheckFixedUnknowns());
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscCall(CheckKeptBounds("type uniform levels 4"));
  PetscCall(CheckKeptBounds("type multilevel"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
