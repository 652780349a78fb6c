/*
  Least squares by CG on the normal equations, with one pass over the matrix in each iteration.

  It fits a piecewise linear curve to many samples of sin(x). Options: -samples M -knots N, and those of KSP.
*/
#include <petscmic.h>

static PetscErrorCode MatMult_Normal(Mat N, Vec x, Vec y)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(N, &A));
  PetscCall(MatMICCSRMultNormal(A, x, y));
  PetscFunctionReturn(0);
}

/* Stands in for MatCreateNormalHermitian(). A must outlive it. */
static PetscErrorCode CreateNormal(Mat A, Mat *N)
{
  PetscInt n;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, NULL, &n));
  PetscCall(MatCreateShell(PetscObjectComm((PetscObject)A), n, n, PETSC_DETERMINE, PETSC_DETERMINE, A, N));
  PetscCall(MatShellSetOperation(*N, MATOP_MULT, (void (*)(void))MatMult_Normal));
  PetscFunctionReturn(0);
}

/* Row i holds the weights of the two knots around sample i */
static PetscErrorCode CreateSamples(PetscInt samples, PetscInt knots, Mat *A, Vec *b)
{
  PetscInt begin, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, samples, knots, 2, NULL, 2, NULL, A));
  PetscCall(MatSetType(*A, MATMICCSR));
  PetscCall(MatCreateVecs(*A, NULL, b));
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  for (PetscInt i = begin; i < end; i++) {
    const PetscReal   x = ((PetscReal)i + 0.5) / (PetscReal)samples, at = x * (PetscReal)(knots - 1);
    const PetscInt    col[] = {(PetscInt)at, (PetscInt)at + 1};
    const PetscScalar val[] = {(PetscReal)col[1] - at, at - (PetscReal)col[0]};

    PetscCall(MatSetValues(*A, 1, &i, 2, col, val, INSERT_VALUES));
    PetscCall(VecSetValue(*b, i, PetscSinReal(PETSC_PI * x), INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(VecAssemblyBegin(*b));
  PetscCall(VecAssemblyEnd(*b));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt  samples = 1000000, knots = 101;
  PetscReal error;
  Mat       A, N;
  Vec       b, rhs, x;
  KSP       ksp;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscMICInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-samples", &samples, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-knots", &knots, NULL));
  PetscCheck(knots >= 2 && samples >= knots, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "A fit needs two knots or more, and at least as many samples");
  PetscCall(CreateSamples(samples, knots, &A, &b));
  PetscCall(CreateNormal(A, &N));
  PetscCall(MatCreateVecs(N, &x, &rhs));
  PetscCall(MatMultHermitianTranspose(A, b, rhs));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, N, N));
  PetscCall(KSPSetType(ksp, KSPMICCG));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, rhs, x));
  PetscCall(VecScale(x, -1));
  PetscCall(MatMultAdd(A, x, b, b));
  PetscCall(VecNorm(b, NORM_INFINITY, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The fit misses no sample by more than %.2e\n", (double)error));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&N));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&rhs));
  PetscCall(VecDestroy(&x));
  PetscCall(PetscFinalize());
  return 0;
}
