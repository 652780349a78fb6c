/* The eigensolver, installed as petscmic-eigen: SLEPc's own methods over our two types */
#include <slepceps.h>
#include "support/support.h"

static const char help[] = "Finds eigenvalues with miccsr and montecarlo.\n"
                           "  eigen [MATRIX | -n EDGE] [-method NAME] [-balance] [SLEPc options]\n"
                           "  lobpcg, gd, jd   the smallest, preconditioned\n"
                           "  sinvert          those nearest -eps_target, with preconditioned inner solves\n"
                           "  power, arnoldi   the largest, by products alone\n\n";

typedef enum { LOBPCG, GD, JD, SINVERT, POWER, ARNOLDI } Method;
static const char *const methods[] = {"lobpcg", "gd", "jd", "sinvert", "power", "arnoldi"};
static const EPSType     solvers[] = {EPSLOBPCG, EPSGD, EPSJD, EPSKRYLOVSCHUR, EPSPOWER, EPSARNOLDI};

/* An eigenvalue of zero meets no relative test, so errors are relative to at least this share of a usual row's norm */
#define FLOOR    1e-5
#define FEW_ROWS 8 /* below which the iterative methods have no room for their bases */

static PetscErrorCode Converged(PETSC_UNUSED EPS eps, PetscScalar real, PetscScalar imaginary, PetscReal residual,
                                PetscReal *error, void *norm)
{
  *error = residual / PetscMax(SlepcAbsEigenvalue(real, imaginary), FLOOR * *(PetscReal *)norm + 1 / PETSC_MAX_REAL);
  return PETSC_SUCCESS;
}

static PetscErrorCode Precondition(EPS eps, Method method)
{
  ST  st;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(EPSGetST(eps, &st));
  PetscCall(STSetType(st, method == SINVERT ? STSINVERT : STPRECOND));
  PetscCall(STGetKSP(st, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCMONTECARLO));
  if (method != LOBPCG) PetscCall(EPSSetTarget(eps, 0));
  PetscCall(EPSSetWhichEigenpairs(eps, method == LOBPCG ? EPS_SMALLEST_REAL : EPS_TARGET_MAGNITUDE));
  if (method == LOBPCG || method == GD) PetscCall(KSPSetType(ksp, KSPPREONLY));
  if (method != SINVERT) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPSetType(ksp, KSPMICAUTO));
  PetscCall(KSPSetTolerances(ksp, 1e-11, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the same eigenvalues as the method would find */
static PetscErrorCode SolveDensely(EPS eps)
{
  ST st;

  PetscFunctionBeginUser;
  PetscCall(EPSSetType(eps, EPSLAPACK));
  PetscCall(EPSGetST(eps, &st));
  PetscCall(STSetType(st, STSHIFT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The errors are computed from A itself, so they do not rest on any inner solve */
static PetscErrorCode Report(EPS eps, PetscReal norm, PetscReal factor, double seconds, PetscBool *found)
{
  PetscInt  wanted, converged, iterations;
  PetscReal tolerance;

  PetscFunctionBeginUser;
  PetscCall(EPSGetDimensions(eps, &wanted, NULL, NULL));
  PetscCall(EPSGetConverged(eps, &converged));
  PetscCall(EPSGetIterationNumber(eps, &iterations));
  PetscCall(EPSGetTolerances(eps, &tolerance, NULL));
  *found = (PetscBool)(converged >= wanted);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%20s %20s %15s\n", "eigenvalue", "imaginary part", "relative error"));
  for (PetscInt k = 0; k < PetscMin(converged, wanted); k++) {
    PetscScalar real, imaginary;
    PetscReal   error;

    PetscCall(EPSGetEigenvalue(eps, k, &real, &imaginary));
    PetscCall(EPSComputeError(eps, k, EPS_ERROR_ABSOLUTE, &error));
    PetscCall(Converged(eps, real, imaginary, error, &error, &norm));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%20.12e %20.12e %15.2e\n", (double)(PetscRealPart(real) / factor),
                          (double)((PetscImaginaryPart(real) + PetscRealPart(imaginary)) / factor), (double)error));
    if (!(error <= 1e4 * tolerance)) *found = PETSC_FALSE;
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s after %" PetscInt_FMT " iterations and %.4f s\n",
                        *found ? "Converged" : "Did not converge", iterations, seconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool   definite, known, hermitian, found = PETSC_FALSE;
  PetscInt    rows, cols;
  Mat         A;
  EPS         eps;
  PetscReal   norm;
  PetscScalar target;

  PetscFunctionBeginUser;
  CheckAddressSpace();
  PetscCall(SlepcInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscMICInitializePackage());
  PetscCall(MatrixFromOptions(24, &A));
  PetscCall(MatGetSize(A, &rows, &cols));
  if (rows != cols || !rows)
    Refuse("Eigenvalues need a square matrix with rows, not %" PetscInt_FMT " x %" PetscInt_FMT, rows, cols);
  PetscCall(UsualRowNorm(A, &norm));
  if (PetscIsNanReal(norm)) Refuse("The matrix holds a NaN or an Inf");
  const PetscReal factor = SafeFactor(norm);
  PetscCall(MatScale(A, factor));
  norm *= factor;
  PetscCall(SuitsCG(A, &definite));
  PetscCall(MatIsHermitianKnown(A, &known, &hermitian));
  PetscInt method = known && hermitian && rows >= 64 ? LOBPCG : definite ? SINVERT : ARNOLDI;
  PetscCall(RefuseErrors(PETSC_TRUE));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-method", methods, PETSC_STATIC_ARRAY_LENGTH(methods), &method, NULL));
  if (method == LOBPCG && !(known && hermitian))
    Refuse("-method lobpcg needs a Hermitian matrix. Use gd, jd or sinvert");
  /* Beside a penalty, rounding leaves nothing of the small eigenvalues */
  if (method < POWER) PetscCall(EliminatePenalties(&A));
  PetscCall(MatSetOption(A, MAT_HERMITIAN, (PetscBool)(known && hermitian)));
  PetscCall(MatGetSize(A, &rows, NULL));
  PetscCall(TypeFromOptions(&A));

  PetscCall(EPSCreate(PETSC_COMM_WORLD, &eps));
  PetscCall(EPSSetOperators(eps, A, NULL));
  PetscCall(EPSSetProblemType(eps, known && hermitian ? EPS_HEP : EPS_NHEP));
  PetscCall(EPSSetType(eps, solvers[method]));
  PetscCall(EPSSetDimensions(eps, method == POWER ? 1 : PetscMin(4, rows), PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(EPSSetTolerances(eps, 1e-8, method == POWER ? 100000 : 10000));
  if (method < POWER) PetscCall(Precondition(eps, (Method)method));
  if (method < SINVERT) PetscCall(EPSSetConvergenceTestFunction(eps, Converged, &norm, NULL));
  if (rows < FEW_ROWS) PetscCall(SolveDensely(eps));
  PetscCall(EPSSetFromOptions(eps));
  PetscCall(RefuseErrors(PETSC_FALSE));
  PetscCall(EPSGetTarget(eps, &target));
  if (target != 0) PetscCall(EPSSetTarget(eps, target * factor));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Finding eigenvalues of %" PetscInt_FMT " rows by %s, ranks: %d\n", rows,
                        rows < FEW_ROWS ? "lapack" : methods[method], PetscGlobalSize));
  const double begin = Now();

  if (method == SINVERT) PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode code = EPSSolve(eps);
  if (method == SINVERT) PetscCall(PetscPopErrorHandler());
  if (code == PETSC_ERR_NOT_CONVERGED)
    Refuse("An inner solve failed. If the matrix is singular, give an -eps_target that is not an eigenvalue");
  PetscCall(code);
  PetscCall(Report(eps, norm, factor, Now() - begin, &found));

  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&A));
  PetscCall(SlepcFinalize());
  return found ? EXIT_SUCCESS : 2;
}
