/* The four smallest eigenvalues by LOBPCG, with our types against jacobi, icc and multigrid on aij */
#include <slepceps.h>
#include "race.h"

static double deadline;

/* A peer that is far behind another is stopped. This runs on one rank. */
static PetscErrorCode StopsInTime(EPS eps, PetscInt iteration, PetscInt most, PetscInt found, PetscInt wanted,
                                  EPSConvergedReason *reason, void *context)
{
  return EPSStoppingBasic(eps, iteration, MPI_Wtime() > deadline ? iteration : most, found, wanted, reason, context);
}

static PetscErrorCode Find(Mat aij, PCType type, double *seconds, PetscInt *iterations)
{
  Mat      A;
  EPS      eps;
  ST       st;
  KSP      ksp;
  PC       pc;
  PetscInt found;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(aij, strcmp(type, PCMONTECARLO) ? MATAIJ : MATMICCSR, MAT_INITIAL_MATRIX, &A));
  PetscCall(EPSCreate(WORLD, &eps));
  PetscCall(EPSSetOperators(eps, A, NULL));
  PetscCall(EPSSetProblemType(eps, EPS_HEP));
  PetscCall(EPSSetType(eps, EPSLOBPCG));
  PetscCall(EPSSetWhichEigenpairs(eps, EPS_SMALLEST_REAL));
  PetscCall(EPSSetDimensions(eps, 4, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(EPSSetTolerances(eps, 1e-8, 10000));
  PetscCall(EPSSetStoppingTestFunction(eps, StopsInTime, NULL, NULL));
  PetscCall(EPSGetST(eps, &st));
  PetscCall(STSetType(st, STPRECOND));
  PetscCall(STGetKSP(st, &ksp));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(EPSSetFromOptions(eps));
  const double begin = Now();
  PetscCall(EPSSolve(eps));
  const double time = Now() - begin;
  PetscCall(EPSGetConverged(eps, &found));
  PetscCall(EPSGetIterationNumber(eps, iterations));
  if (found >= 4) *seconds = PetscMin(*seconds, time);
  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const PCType types[] = {
    PCMONTECARLO,
#if defined(PETSC_HAVE_HYPRE)
    PCHYPRE,
#endif
#if defined(PETSC_HAVE_ML)
    PCML,
#endif
    PCGAMG,
    PCICC,
    PCJACOBI
  };
  double   seconds[COUNT(types)], best = HUGE_VAL;
  PetscInt iterations[COUNT(types)] = {0};
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &A));
  PetscCall(SlepcInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsInsertString(NULL, BOOMER_OPTIONS("-st_")));
  for (int k = 0; k < COUNT(types); k++) seconds[k] = HUGE_VAL;
  for (int round = 0; round < 2; round++)
    for (int k = 0; k < COUNT(types); k++) {
      if (round && k && seconds[k] > 1.5 * best) continue;
      deadline = MPI_Wtime() + 5 * best;
      PetscCall(Find(A, types[k], &seconds[k], &iterations[k]));
      if (k) best = PetscMin(best, seconds[k]);
    }
  for (int k = 0; k < COUNT(types); k++) {
    PetscCall(Record(types[k], "seconds", seconds[k]));
    PetscCall(Record(types[k], "iterations", (double)iterations[k]));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(SlepcFinalize());
  PetscCall(PetscFinalize());
  return 0;
}
