/* What micauto carries from one solve to the next */
#include "systems.h"

/* New values either creep, so that the old preconditioner serves, or jump, so that it does not */
static PetscErrorCode CheckNewValues(System system, PetscInt edge, bool jump, const char options[])
{
  const PetscInt steps = 8;
  PetscInt       first, setUps, iterations, candidates, later;
  KSP            ksp;
  Mat            A;
  Vec            scale;

  PetscFunctionBeginUser;
  Case("%s with values that %s, and '%s'", systemNames[system], jump ? "jump" : "creep", options);
  PetscCall(CreateSystem(system, edge, &A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(MatCreateVecs(A, &scale, NULL));
  PetscCall(ExpectAnswer(ksp, 0, 1.1e-8, &first));
  PetscCall(SumInView(ksp, "set-ups: ", &setUps));
  PetscCall(SumInView(ksp, "candidate ", &candidates));
  for (PetscInt k = 1; k <= steps; k++) {
    PetscCall(FillUniform(scale, 100 + (uint64_t)k));
    PetscCall(VecShift(scale, -0.5));
    PetscCall(VecScale(scale, jump ? 0.8 : 1e-9));
    PetscCall(VecShift(scale, 1));
    PetscCall(MatDiagonalScale(A, scale, scale));
    PetscCall(ExpectAnswer(ksp, (uint64_t)k, 1.1e-8, &iterations));
    Expect(jump || iterations <= first, "step %d takes %d iterations, and the first took %d", (int)k, (int)iterations,
           (int)first);
  }
  PetscCall(SumInView(ksp, "set-ups: ", &later));
  Expect(jump ? later - setUps >= steps / 2 : later - setUps < steps / 2, "%d more set-ups", (int)(later - setUps));
  PetscCall(SumInView(ksp, "candidate ", &later));
  Expect(system == MESH || later == candidates, "it has not started with what worked");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One KSP gets each system in turn, of one size and often of one pattern */
static PetscErrorCode CheckAnyOrder(uint64_t seed, const char options[])
{
  uint64_t state = seed;
  KSP      ksp   = NULL;
  Mat      A     = NULL, next;

  PetscFunctionBeginUser;
  for (int k = 0; k < 8; k++) {
    const System system = (System)Draw(&state, SHUFFLED + 1);

    Case("step %d of order %d is %s, with '%s'", k, (int)seed, systemNames[system], options);
    PetscCall(CreateSystem(system, 16, &next));
    if (A && Draw(&state, 3)) {
      PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
      PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
      PetscCall(MatCopy(next, A, DIFFERENT_NONZERO_PATTERN));
      PetscCall(MatDestroy(&next));
    } else {
      PetscCall(MatDestroy(&A));
      A = next;
    }
    PetscCall(ksp ? KSPSetOperators(ksp, A, A) : CreateAutomatic(A, A, options, &ksp));
    for (uint64_t solves = 1 + Draw(&state, 3); solves; solves--) PetscCall(ExpectAnswer(ksp, solves, 3e-7, NULL));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RelativeToFirst(PETSC_UNUSED KSP ksp, PetscInt iteration, PetscReal norm,
                                      KSPConvergedReason *reason, void *first)
{
  if (!iteration) *(PetscReal *)first = norm;
  *reason = norm <= 1e-8 * *(PetscReal *)first ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
  return PETSC_SUCCESS;
}

/* The solution moves smoothly in the span of three vectors */
static PetscErrorCode CheckProjection(bool ownTest)
{
  PetscInt  first = 0, iterations = 0;
  PetscReal residual, reference, size;
  KSP       ksp;
  Mat       A;
  Vec       x, b, part;

  PetscFunctionBeginUser;
  Case("earlier solutions give a guess, and the tolerance stays relative to b; the program's test %d", ownTest);
  PetscCall(GenerateMatrix("diffusion7", 20, &A));
  PetscCall(CreateAutomatic(A, A, "-ksp_micauto_factor none", &ksp));
  if (ownTest) PetscCall(KSPSetConvergenceTest(ksp, RelativeToFirst, &reference, NULL));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &part));
  for (int step = 0; step < 6; step++) {
    PetscCall(VecSet(b, 0));
    for (int k = 0; k < 3; k++) {
      PetscCall(FillUniform(part, (uint64_t)k));
      PetscCall(VecAXPY(b, PetscCosReal((PetscReal)(0.2 * k * step)), part));
    }
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(KSPGetIterationNumber(ksp, step ? &iterations : &first));
    PetscCall(RelativeResidual(A, false, b, x, &residual));
    PetscCall(VecNorm(b, NORM_2, &size));
    Expect(residual < 1.1e-8, "step %d leaves %g", step, (double)residual);
    Expect(!ownTest || PetscAbsReal(reference - size) < ROUNDING * size, "the first norm is not b's");
  }
  Expect(iterations <= first / 4, "the last step takes %d iterations, and the first %d", (int)iterations, (int)first);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  Vec *vectors[] = {&x, &b, &part};
  for (int k = 0; k < COUNT(vectors); k++) PetscCall(VecDestroy(vectors[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One solve of a flat mesh does not repay a factor, but many do; sooner if they are announced */
static PetscErrorCode CheckManySolves(const char options[])
{
  PetscInt  iterations, n;
  PetscReal error, size;
  KSP       ksp;
  Mat       A, B, X, R;

  PetscFunctionBeginUser;
  Case("many solves with '%s' end on a factor", options);
  PetscCall(CreateSystem(MESH, 60, &A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(ExpectAnswer(ksp, 0, 1.1e-8, NULL));
  PetscCall(SumInView(ksp, "refinement\n      set-ups: ", &n));
  Expect(!n, "one solve has bought it");
  for (uint64_t k = 1; k < 20; k++) PetscCall(ExpectAnswer(ksp, k, 1.1e-8, &iterations));
  PetscCall(SumInView(ksp, "refinement\n      set-ups: ", &n));
  Expect(iterations == 1 && n == 1, "the last takes %d iterations, after %d factorisations", (int)iterations, (int)n);
  PetscCall(KSPDestroy(&ksp));

  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateDense(WORLD, n, PETSC_DECIDE, PETSC_DETERMINE, 40, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(KSPMatSolve(ksp, B, X));
  PetscCall(MatMatMult(A, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &R));
  PetscCall(MatAXPY(R, -1, B, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(R, NORM_FROBENIUS, &error));
  PetscCall(MatNorm(B, NORM_FROBENIUS, &size));
  PetscCall(SumInView(ksp, ", iterations: ", &iterations));
  Expect(error < 1.1e-8 * size && iterations < 60, "%d iterations in all leave %g", (int)iterations,
         (double)(error / size));
  PetscCall(KSPDestroy(&ksp));
  Mat *matrices[] = {&A, &B, &X, &R};
  for (int k = 0; k < COUNT(matrices); k++) PetscCall(MatDestroy(matrices[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Told to reuse it, the PC stays the operator that it was */
static PetscErrorCode CheckReuse(void)
{
  KSP ksp;
  PC  pc;
  Mat A;
  Vec b, image[2];

  PetscFunctionBeginUser;
  Case("a preconditioner that is to be reused does not change");
  PetscCall(CreateSystem(MESH, 150, &A));
  PetscCall(CreateAutomatic(A, A, "-ksp_reuse_preconditioner", &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatCreateVecs(A, NULL, &b));
  PetscCall(FillUniform(b, 1));
  for (int k = 0; k < 2; k++) {
    PetscCall(ExpectAnswer(ksp, 1, 1.1e-8, NULL));
    PetscCall(VecDuplicate(b, &image[k]));
    PetscCall(PCApply(pc, b, image[k]));
    PetscCall(MatShift(A, 1));
  }
  PetscCall(ExpectSameBits(image[1], image[0], "its image"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  Vec *vectors[] = {&b, &image[0], &image[1]};
  for (int k = 0; k < COUNT(vectors); k++) PetscCall(VecDestroy(vectors[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSequences(void)
{
  static const char *const modes[] = {"", "-ksp_norm_type preconditioned", "-ksp_micauto_accurate"};
  PetscInt                 seeds   = 9;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  for (int jump = 0; jump < 2; jump++) {
    PetscCall(CheckNewValues(MESH, 120, jump, "-ksp_micauto_factor none"));
    PetscCall(CheckNewValues(WAVE, 40, jump, ""));
    PetscCall(CheckNewValues(PLATE, 40, jump, "-ksp_micauto_accurate"));
  }
  for (PetscInt seed = 1; seed <= seeds; seed++) PetscCall(CheckAnyOrder((uint64_t)seed, modes[seed % 3]));
  PetscCall(CheckProjection(false));
  PetscCall(CheckProjection(true));
  PetscCall(CheckManySolves(""));
  PetscCall(CheckReuse());
  PetscFunctionReturn(PETSC_SUCCESS);
}
