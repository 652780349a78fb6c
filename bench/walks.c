/* The thesis's Table 5.4: the time to one error, set-up included, for random walks and for tasks */
#include "race.h"

#define ERROR 0.02

/* The time and the relative error of x = M b */
static PetscErrorCode Try(Mat A, PCMonteCarloType type, PetscInt effort, Vec b, Vec exact, double *seconds,
                          PetscReal *error)
{
  PC        pc;
  Vec       x;
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &x));
  PetscCall(PCCreate(WORLD, &pc));
  PetscCall(PCSetType(pc, PCMONTECARLO));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCMonteCarloSetType(pc, type));
  PetscCall(PCMonteCarloSetWeights(pc, PC_MONTECARLO_WEIGHTS_NEUMANN));
  PetscCall(PCMonteCarloSetThreshold(pc, ERROR / 4)); /* longer walks would only waste the baseline's time */
  PetscCall(type == PC_MONTECARLO_RANDOM ? PCMonteCarloSetWalks(pc, effort) : PCMonteCarloSetLevels(pc, effort));
  *seconds = -Now();
  PetscCall(PCApply(pc, b, x));
  *seconds += Now();
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(VecNorm(x, NORM_2, error));
  PetscCall(VecNorm(exact, NORM_2, &size));
  *error /= size;
  PetscCall(PCDestroy(&pc));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Mat       A;
  Vec       b, exact, diagonal;
  PetscReal shift = 0, error = 1;
  PetscInt  rows;
  double    seconds = 0;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &A));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-strengthen", &shift, NULL)); /* the diagonal, by this share */
  PetscCall(MatGetSize(A, &rows, NULL));
  PetscCall(MatCreateVecs(A, &exact, &b));
  PetscCall(VecDuplicate(b, &diagonal));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecScale(diagonal, shift));
  PetscCall(MatDiagonalSet(A, diagonal, ADD_VALUES));
  PetscCall(FillUniform(exact, 1));
  PetscCall(MatMult(A, exact, b));
  for (int random = 0; random < 2; random++) {
    const char *name   = random ? "random" : "tasks";
    double      effort = random ? (double)rows : 0, best = HUGE_VAL;

    /* The error of random walks falls as the root of their number, which tells how many to try next */
    for (int met = 0; met < 3 && effort < (random ? 1e9 : 1000);) {
      PetscCall(
          Try(A, random ? PC_MONTECARLO_RANDOM : PC_MONTECARLO_UNIFORM, (PetscInt)effort, b, exact, &seconds, &error));
      if (error <= ERROR) best = PetscMin(best, seconds);
      else effort = random ? 1.05 * effort * (error / ERROR) * (error / ERROR) : effort + 1;
      met += error <= ERROR;
    }
    PetscCall(Record(name, "seconds", best));
    PetscCall(Record(name, "effort", effort));
    PetscCall(Record(name, "error", error));
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
