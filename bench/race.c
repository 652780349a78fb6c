#include "race.h"

#define LEAST_SAMPLE 2e-3 /* seconds; a shorter run is repeated within its sample */
#define LEAST_ROUNDS 3
#define MOST_ROUNDS  25
#define ENOUGH       0.25 /* seconds for each runner */

static double Agreed(double time)
{
  MPI_Bcast(&time, 1, MPI_DOUBLE, 0, WORLD);
  return time;
}

PetscErrorCode Race(int count, Runner runner[])
{
  double begin = 0;

  PetscFunctionBeginUser;
  for (int round = -1; round < MOST_ROUNDS && (round < LEAST_ROUNDS || Agreed(Now() - begin) < ENOUGH * count);
       round++) {
    if (!round) begin = Now(); /* the round before warms up */
    for (Runner *r = runner; r < runner + count; r++) {
      const int repeats = round < 0 ? 1 : 1 + (int)PetscMin(1e4, LEAST_SAMPLE / r->seconds);

      if (repeats > 1) PetscCall(r->run(r)); /* brings a small matrix back into cache */
      const double start = Now();
      for (int k = 0; k < repeats; k++) PetscCall(r->run(r));
      const double time = Agreed(Now() - start) / repeats;
      r->seconds        = round <= 0 ? time : PetscMin(r->seconds, time);
    }
  }
  for (int k = 0; k < count; k++) PetscCall(Record(runner[k].name, "seconds", runner[k].seconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Record(const char candidate[], const char metric[], double value)
{
  return PetscPrintf(WORLD, "%s\t%s\t%.6e\n", candidate, metric, value);
}

PetscErrorCode Begin(int *argc, char ***argv, Mat *A)
{
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(argc, argv, NULL, NULL));
  PetscCall(PetscMICInitializePackage());
  PetscCall(MatrixFromOptions(64, A));
  PetscCall(MatGetSize(*A, &rows, NULL));
  PetscCall(Record("matrix", "rows", (double)rows));
  PetscCall(Record("matrix", "bytes", CSRBytes(*A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

double CSRBytes(Mat A)
{
  MatInfo  info;
  PetscInt rows;

  if (MatGetInfo(A, MAT_GLOBAL_SUM, &info) || MatGetSize(A, &rows, NULL)) return NAN;
  return info.nz_used * (sizeof(PetscScalar) + sizeof(PetscInt)) + (double)rows * sizeof(PetscInt);
}

static PetscOptions pushed;

PetscErrorCode PushOptions(const char options[])
{
  char *given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetAll(NULL, &given));
  PetscCall(PetscOptionsCreate(&pushed));
  PetscCall(PetscOptionsInsertString(pushed, options));
  PetscCall(PetscOptionsInsertString(pushed, given));
  PetscCall(PetscOptionsPush(pushed));
  PetscCall(PetscFree(given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PopOptions(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&pushed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
