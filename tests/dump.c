/* dump -o OUT -f FILE... writes the matrices, as MICCSR, to one PETSc binary file.
   dump -o OUT -rhs FILE -n LENGTH reads a vector and writes it again. */
#include "../examples/support/support.h"

int main(int argc, char **argv)
{
  char        input[PETSC_MAX_PATH_LEN], output[PETSC_MAX_PATH_LEN];
  PetscInt    n = 0;
  PetscBool   vector;
  PetscViewer viewer;
  Mat         A;
  Vec         v;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscMICInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-o", output, sizeof output, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-rhs", input, sizeof input, &vector));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  if (vector) {
    PetscCall(VecCreateMPI(PETSC_COMM_WORLD, PETSC_DECIDE, n, &v));
    PetscCall(ReadVector(input, v));
    PetscCall(WriteVector(output, v));
    PetscCall(VecDestroy(&v));
  } else {
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, output, FILE_MODE_WRITE, &viewer));
    for (int k = 4; k < argc; k++) {
      PetscCall(ReadMatrix(argv[k], &A));
      PetscCall(TypeFromOptions(&A));
      PetscCall(MatView(A, viewer));
      PetscCall(MatDestroy(&A));
    }
    PetscCall(PetscViewerDestroy(&viewer));
  }
  PetscCall(PetscFinalize());
  return 0;
}
