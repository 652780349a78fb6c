/* A program that knows nothing of petscmic, and solves a square's five-point system many times. Prints its seconds. */
#include "compat.h"

static PetscErrorCode CreateMatrix(PetscInt edge, Mat *A)
{
  PetscInt begin, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, edge * edge, edge * edge, 5, NULL, 4, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  for (PetscInt i = begin; i < end; i++) {
    const PetscInt    x = i % edge, y = i / edge;
    const PetscInt    column[] = {y ? i - edge : -1, x ? i - 1 : -1, i, x + 1 < edge ? i + 1 : -1,
                               y + 1 < edge ? i + edge : -1};
    const PetscScalar value[]  = {-1, -1, 4, -1, -1};

    PetscCall(MatSetValues(*A, 1, &i, 5, column, value, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(Mat A, PetscBool direct, KSP *ksp)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPGetPC(*ksp, &pc));
  if (direct) PetscCall(KSPSetType(*ksp, KSPPREONLY));
  if (direct) PetscCall(PCSetType(pc, PCLU));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt    edge = 5, solves = 10000;
  PetscBool   direct = PETSC_FALSE, anew = PETSC_FALSE;
  PetscRandom random;
  Mat         A;
  KSP         ksp;
  Vec         x, b;
  double      seconds = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-edge", &edge, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-solves", &solves, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-direct", &direct, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-anew", &anew, NULL)); /* a matrix and a solver for each solve */
  PetscCall(PetscRandomCreate(PETSC_COMM_WORLD, &random));
  PetscCall(CreateMatrix(edge, &A));
  PetscCall(CreateSolver(A, direct, &ksp));
  PetscCall(MatCreateVecs(A, &x, &b));
  for (PetscInt k = 0; k < solves; k++) {
    PetscCall(VecSetRandom(b, random));
    seconds -= MPI_Wtime();
    if (anew) {
      PetscCall(KSPDestroy(&ksp));
      PetscCall(MatDestroy(&A));
      PetscCall(CreateMatrix(edge, &A));
      PetscCall(CreateSolver(A, direct, &ksp));
    }
    PetscCall(KSPSolve(ksp, b, x));
    seconds += MPI_Wtime();
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "seconds %.5g\n", seconds));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(PetscRandomDestroy(&random));
  PetscCall(PetscFinalize());
  return 0;
}
