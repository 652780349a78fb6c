#include <petsc/private/matimpl.h>
#include "meshes.h"
#include "preconditioner.h"
#include "dist/parts.h"

PetscErrorCode UsePCOptions(const char before[], const char options[])
{
  char text[512] = "", name[64], value[64];

  PetscFunctionBeginUser;
  for (int used; sscanf(options, "%63s %63s%n", name, value, &used) == 2; options += used)
    PetscCall(PetscSNPrintf(text + strlen(text), sizeof text - strlen(text), " %s%s %s",
                            name[0] == '-' ? "" : "-pc_montecarlo_", name, value));
  PetscCall(UseOptions("%s%s", before, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreatePC(Mat A, const char options[], PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(UsePCOptions("-pc_type montecarlo", options));
  PetscCall(PCCreate(PetscObjectComm((PetscObject)A), pc));
  PetscCall(PCSetOperators(*pc, A, A));
  PetscCall(PCSetFromOptions(*pc));
  PetscCall(PCSetUp(*pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ApplyToUniform(PC pc, uint64_t seed, Vec *y)
{
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(PCGetOperators(pc, &A, NULL));
  PetscCall(MatCreateVecs(A, y, &b));
  PetscCall(FillUniform(b, seed));
  PetscCall(PCApply(pc, b, *y));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckLinear(PC pc, Mat A, PetscReal ofColumns)
{
  enum { COLUMNS = 9 };
  const PetscScalar weight = DrawScalar(&(uint64_t){5});
  Vec               u, v, image[2], got, column;
  PetscScalar       dot[2];
  PetscInt          n;
  Mat               B, Y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &u, &v));
  PetscCall(VecDuplicate(u, &got));
  for (int k = 0; k < 2; k++) {
    PetscCall(FillUniform(k ? v : u, (uint64_t)k));
    PetscCall(ApplyToUniform(pc, (uint64_t)k, &image[k]));
  }
  PetscCall(VecGetLocalSize(u, &n));
  PetscCall(MatCreateDense(WORLD, n, PETSC_DECIDE, PETSC_DETERMINE, COLUMNS, NULL, &B));
  PetscCall(Assemble(B));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &Y));
  for (int pass = 0; pass < 2; pass++) {
    for (int j = 0; j < COLUMNS; j++) {
      PetscCall(MatDenseGetColumnVec(pass ? Y : B, j, &column));
      PetscCall(pass ? ExpectClose(column, image[j % 2], ofColumns, "a column of PCMatApply")
                     : FillUniform(column, (uint64_t)j % 2));
      PetscCall(MatDenseRestoreColumnVec(pass ? Y : B, j, &column));
    }
    if (!pass) PetscCall(PCMatApply(pc, B, Y));
  }
  PetscCall(VecAXPY(u, weight, v));
  PetscCall(VecAXPY(image[0], weight, image[1]));
  PetscCall(PCApply(pc, u, got));
  PetscCall(ExpectClose(got, image[0], 1e2 * ROUNDING, "the image of a combination"));
  PetscCall(PCApplyTranspose(pc, u, got));
  PetscCall(VecTDot(image[1], u, &dot[0]));
  PetscCall(VecTDot(v, got, &dot[1]));
  Expect(PetscAbsScalar(dot[0] - dot[1]) <= 1e2 * ROUNDING * PetscAbsScalar(dot[0]), "the transpose is off by %g",
         (double)PetscAbsScalar(dot[1] / dot[0] - 1));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&image[k]));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  PetscCall(VecDestroy(&got));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last of three */
static PetscErrorCode ApplyToColumns(PC pc, Mat A, Vec *last)
{
  PetscInt n;
  Mat      B, Y;
  Vec      column;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateDense(WORLD, n, PETSC_DECIDE, PETSC_DETERMINE, 3, NULL, &B));
  PetscCall(Assemble(B));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &Y));
  PetscCall(MatDenseGetColumnVec(B, 2, &column));
  PetscCall(FillUniform(column, 1));
  PetscCall(MatDenseRestoreColumnVec(B, 2, &column));
  PetscCall(PCMatApply(pc, B, Y));
  PetscCall(MatCreateVecs(A, last, NULL));
  PetscCall(MatGetColumnVector(Y, *last, 2));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second application of a large matrix times a wavefront, so three are compared */
PetscErrorCode CheckThreads(Mat A, const char method[], Vec wanted, int mostThreads)
{
  const bool divisible = A->rmap->N > MIC_CHUNK * PetscGlobalSize;
  char       options[128];
  PC         pc;
  Vec        got, column[2] = {NULL, NULL};

  PetscFunctionBeginUser;
  for (int threads = 1; threads <= mostThreads; threads++) {
    PetscCall(PetscSNPrintf(options, sizeof options, "%s -mat_miccsr_threads %d", method, threads));
    BeginTeams();
    PetscCall(CreatePC(A, options, &pc));
    EndTeams(threads > 1 && divisible, "the set-up");
    for (int k = 0; k < 3; k++) {
      BeginTeams();
      PetscCall(ApplyToUniform(pc, 1, &got));
      EndTeams(threads > 1 && divisible, "an application");
      PetscCall(ExpectSameBits(got, wanted, options));
      PetscCall(VecDestroy(&got));
    }
    PetscCall(ApplyToColumns(pc, A, &column[threads > 1]));
    if (threads > 1) PetscCall(ExpectSameBits(column[1], column[0], "a column of PCMatApply"));
    PetscCall(VecDestroy(&column[1]));
    PetscCall(PCDestroy(&pc));
  }
  PetscCall(VecDestroy(&column[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank builds the preconditioner of the whole matrix alone */
PetscErrorCode CheckRanks(Mat whole, const char options[], Vec got, PetscReal tolerance)
{
  PetscInt     begin, end;
  PetscScalar *all;
  PC           pc;
  Vec          alone, share;

  PetscFunctionBeginUser;
  PetscCall(CreatePC(whole, options, &pc));
  PetscCall(ApplyToUniform(pc, 1, &alone));
  PetscCall(VecGetOwnershipRange(got, &begin, &end));
  PetscCall(VecGetArray(alone, &all));
  PetscCall(VecCreateMPIWithArray(WORLD, 1, end - begin, PETSC_DETERMINE, all + begin, &share));
  PetscCall(ExpectClose(got, share, tolerance, "the image on several ranks"));
  PetscCall(VecDestroy(&share));
  PetscCall(VecRestoreArray(alone, &all));
  PetscCall(VecDestroy(&alone));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A penalty would hide all other rows in the residual, so there the error counts. */
PetscErrorCode ExpectSolve(KSP ksp, int counted, PetscInt *iterations)
{
  Mat     A;
  Vec     wanted, x, b, diagonal;
  Outcome outcome;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &wanted, &b));
  PetscCall(MatCreateVecs(A, &x, &diagonal));
  PetscCall(FillUniform(wanted, 1));
  PetscCall(MatGetDiagonal(A, diagonal));
  if (variant == PENALTY) PetscCall(VecPointwiseDivide(wanted, wanted, diagonal));
  PetscCall(MatMult(A, wanted, b));
  PetscCall(TimeSolve(ksp, b, x, &outcome));
  if (variant == PENALTY) PetscCall(ExpectClose(x, wanted, 1e-6, "the solution"));
  Expect(outcome.converged && outcome.iterations <= Cap(counted), "%s after %d iterations",
         KSPConvergedReasons[outcome.reason], (int)outcome.iterations);
  if (iterations) *iterations = outcome.iterations;
  PetscCall(VecDestroy(&wanted));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateKSP(Mat A, KSPType type, const char options[], KSP *ksp, PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(UsePCOptions("-ksp_max_it 1000", options));
  PetscCall(CreateSolver(A, NULL, type, PCMONTECARLO, ksp));
  PetscCall(KSPGetPC(*ksp, pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}
