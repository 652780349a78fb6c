/* The time and peak memory of packing, and of set-ups of types pruned and multilevel, for a matrix and for ten times
 * its rows */
#include "race.h"

static PetscErrorCode Pack(Runner *r)
{
  PetscFunctionBeginUser;
  PetscCall(MatConvert(r->A, MATMICCSR, MAT_INPLACE_MATRIX, &r->A));
  PetscCall(MatMult(r->A, r->x, r->y));
  PetscCall(MatConvert(r->A, MATAIJ, MAT_INPLACE_MATRIX, &r->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(Runner *r)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(PCCreate(WORLD, &pc));
  PetscCall(PCSetType(pc, PCMONTECARLO));
  PetscCall(PCMonteCarloSetType(pc, strstr(r->name, "pruned") ? PC_MONTECARLO_PRUNED : PC_MONTECARLO_MULTILEVEL));
  PetscCall(PCSetOperators(pc, r->A, r->A));
  PetscCall(PCSetUp(pc));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Runner   runner[] = {{.name = "pack"},        {.name = "pack x 10"},  {.name = "pruned"},
                       {.name = "pruned x 10"}, {.name = "multilevel"}, {.name = "multilevel x 10"}};
  Mat      A[2];
  Vec      x[2], y[2];
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &A[0]));
  PetscCall(MatGetSize(A[0], &rows, NULL));
  PetscCall(GenerateMatrix("diffusion7", (PetscInt)ceil(cbrt(10.0 * (double)rows)), &A[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreateVecs(A[k], &x[k], &y[k]));
    PetscCall(VecSet(x[k], 1));
    PetscCall(VecSet(y[k], 1));
  }
  for (int k = 0; k < COUNT(runner); k++) {
    runner[k]           = (Runner){runner[k].name, k < 2 ? Pack : SetUp, A[k % 2], .x = x[k % 2], .y = y[k % 2]};
    const double before = ResidentBytes();
    PetscCall(runner[k].run(&runner[k]));
    PetscCall(Record(runner[k].name, "peak", PeakBytes() - before));
  }
  PetscCall(Race(COUNT(runner), runner));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&x[k]));
    PetscCall(VecDestroy(&y[k]));
    PetscCall(MatDestroy(&A[k]));
  }
  PetscCall(PetscFinalize());
  return 0;
}
