/* The parts of a CG iteration, and the network's latency and bandwidth, for the model in model.py */
#include "race.h"

#define ITERATIONS 10
#define MESSAGE    (1 << 16) /* scalars */
#define LONG       (1 << 24) /* scalars of a vector that no cache holds */

static PetscErrorCode Iterate(Runner *r)
{
  return KSPSolve(r->peer, r->x, r->y);
}

static PetscErrorCode Update(Runner *r)
{
  return VecAXPY(r->y, 1e-9, r->x);
}

static PetscErrorCode Exchange(Runner *r)
{
  const int count = r->x ? MESSAGE : 1;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Sendrecv(r->peer, count, MPIU_SCALAR, !PetscGlobalRank, 0, (PetscScalar *)r->peer + MESSAGE, count,
                            MPIU_SCALAR, !PetscGlobalRank, 0, WORLD, MPI_STATUS_IGNORE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const struct {
    const char *name, *method;
    PetscInt    levels; /* of type uniform, or -1 for the cycle */
  } solvers[] = {{"0 levels", KSPCG, 0}, {"4 levels", KSPCG, 4}, {"16 levels", KSPCG, 16},
                 {"fused", KSPMICCG, 0}, {"cycle", KSPCG, -1},   {"fused cycle", KSPMICCG, -1}};
  static PetscScalar buffer[2 * MESSAGE];
  Runner             runner[COUNT(solvers) + 3];
  KSP                ksp[COUNT(solvers)];
  Mat                A, remote;
  Vec                x, y, stream[2];
  PetscInt           halo = 0;
  MatMICCSRInfo      info;
  int                n = 0;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &A));
  PetscCall(TypeFromOptions(&A));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(FillUniform(x, 1));
  for (; n < COUNT(solvers); n++) {
    PC pc;

    PetscCall(CreateSolver(A, NULL, solvers[n].method, PCMONTECARLO, &ksp[n]));
    PetscCall(KSPSetTolerances(ksp[n], 0, 0, PETSC_DEFAULT, ITERATIONS));
    PetscCall(KSPGetPC(ksp[n], &pc));
    PetscCall(PCMonteCarloSetType(pc, solvers[n].levels < 0 ? PC_MONTECARLO_MULTILEVEL : PC_MONTECARLO_UNIFORM));
    if (solvers[n].levels >= 0) PetscCall(PCMonteCarloSetLevels(pc, solvers[n].levels));
    runner[n] = (Runner){solvers[n].name, Iterate, .x = x, .y = y, .peer = ksp[n]};
  }
  for (int k = 0; k < 2; k++) PetscCall(VecCreateMPI(WORLD, PETSC_DECIDE, LONG, &stream[k]));
  PetscCall(FillUniform(stream[0], 1));
  runner[n++] = (Runner){"axpy", Update, .x = stream[0], .y = stream[1]};
  if (PetscGlobalSize == 2) {
    runner[n++] = (Runner){"latency", Exchange, .peer = buffer};
    runner[n++] = (Runner){"message", Exchange, .x = x, .peer = buffer};
    PetscCall(MatMPIAIJGetSeqAIJ(A, NULL, &remote, NULL));
    PetscCall(MatGetSize(remote, NULL, &halo));
  }
  PetscCall(Race(n, runner));
  PetscCall(MatMICCSRGetInfo(A, &info));
  PetscCall(Record("miccsr", "traffic", info.traffic));
  PetscCall(Record("miccsr", "cycles", info.cycles));
  PetscCall(Record("matrix", "halo", (double)halo));
  PetscCall(Record("matrix", "iterations", ITERATIONS));
  PetscCall(Record("axpy", "traffic", 3.0 * LONG * sizeof(PetscScalar)));
  PetscCall(Record("message", "traffic", MESSAGE * sizeof(PetscScalar)));
  for (int k = 0; k < COUNT(solvers); k++) PetscCall(KSPDestroy(&ksp[k]));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&stream[k]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
