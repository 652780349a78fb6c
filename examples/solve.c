/* The linear solver, installed as petscmic-solve */
#include "compare/compare.h"

static const char help[] =
    "Solves A x = b with miccsr, micauto and montecarlo, to a true relative residual of 1e-8.\n"
    "  solve [MATRIX | -n EDGE] [-rhs FILE] [-coordinates FILE] [-o FILE] [-compare] [-plot FILE.svg] [-balance]\n"
    "        [PETSc options]\n\n";

static PetscErrorCode Compare(KSP ours, Mat aij, PetscBool symmetric, Vec b, Run runs[], int *count)
{
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(UsualRowNorm(aij, &size));
  if (PetscIsNanReal(size))
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The matrix holds a NaN or an Inf, so no other solver is tried\n"));
  else {
    PetscCall(RunRivals(ours, aij, symmetric, b, runs, count));
    PetscCall(Advise(runs, *count));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char         rhs[PETSC_MAX_PATH_LEN], output[PETSC_MAX_PATH_LEN], plot[PETSC_MAX_PATH_LEN];
  PetscBool    compare = PETSC_FALSE, symmetric;
  Mat          A, aij = NULL;
  Vec          x, b, fixed;
  PetscReal    factor;
  KSP          ksp;
  KSPType      method;
  PetscInt     rows, cols;
  MatInfo      info;
  MatNullSpace modes;
  static Run   runs[MOST_RUNS]; /* ours comes first */
  int          count = 1;

  PetscFunctionBeginUser;
  CheckAddressSpace();
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscMICInitializePackage());
  PetscCall(GetFileOption("-rhs", rhs));
  PetscCall(GetFileOption("-o", output));
  if (output[0]) PetscCall(CheckWritable(output));
  PetscCall(GetFileOption("-plot", plot));
  if (plot[0]) PetscCall(CheckWritable(plot));
  if (plot[0] && !strcmp(plot, output)) Refuse("-o and -plot name the same file");
  PetscCall(MatrixFromOptions(64, &A));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-compare", &compare, NULL));
  PetscCall(MatGetSize(A, &rows, &cols));
  if (rows != cols) Refuse("A solve needs a square matrix, not %" PetscInt_FMT " x %" PetscInt_FMT, rows, cols);
  PetscCall(AttachCoordinates(&A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(x, 1));
  PetscCall(rhs[0] ? ReadVector(rhs, b) : MatMult(A, x, b));
  PetscCall(VecZeroEntries(x));
  PetscCall(VecDuplicate(x, &fixed));
  PetscCall(LiftPenalties(A, b, fixed, &factor));
  PetscCall(SuitsCG(A, &symmetric));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  PetscCall(MatGetNearNullSpace(A, &modes));
  if (compare) PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &aij));
  if (compare) PetscCall(MatSetNearNullSpace(aij, modes));
  PetscCall(TypeFromOptions(&A));
  PetscCall(CreateSolver(A, NULL, KSPMICAUTO, PCMONTECARLO, &ksp));
  PetscCall(KSPGetType(ksp, &method));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Solving %" PetscInt_FMT " rows with %.0f nonzeros by %s, ranks: %d\n", rows,
                        info.nz_used, method, PetscGlobalSize));
  PetscCall(RunSolve(ksp, b, x, HUGE_VAL, runs));
  PetscCall(VecAYPX(x, 1 / factor, fixed));
  PetscCall(PrintHeading());
  PetscCall(PrintRun(runs));
  if (output[0])
    PetscCall(runs->outcome.converged
                  ? WriteVector(output, x)
                  : PetscPrintf(PETSC_COMM_WORLD, "There is no solution, so %s is left as it was\n", output));
  if (compare) PetscCall(Compare(ksp, aij, symmetric, b, runs, &count));
  if (plot[0]) PetscCall(Plot(plot, runs, count));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&fixed));
  PetscCall(PetscFinalize());
  return runs->outcome.converged ? EXIT_SUCCESS : 2;
}
