/* The types survive PetscFinalize() and a second PetscInitialize(). They come from the options, or else by linking. */
#include "../examples/support/support.h"

int main(int argc, char **argv)
{
  MPI_Init(&argc, &argv);
  for (int life = 0; life < 3; life++) {
    PetscBool loaded;
    Mat       A;
    Vec       x, b;
    KSP       ksp;
    Outcome   outcome;

    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsHasName(NULL, NULL, "-dll_append", &loaded));
    if (!loaded) PetscCall(PetscMICInitializePackage());
    PetscCall(GenerateMatrix("diffusion7", 24, &A));
    PetscCall(TypeFromOptions(&A));
    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(VecSet(b, 1));
    PetscCall(CreateSolver(A, NULL, KSPCG, PCMONTECARLO, &ksp));
    PetscCall(TimeSolve(ksp, b, x, &outcome));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s\n", outcome.converged ? "converged" : "failed"));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&A));
    PetscCall(PetscFinalize());
  }
  return MPI_Finalize();
}
