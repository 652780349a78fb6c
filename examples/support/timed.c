/* A timed solve that is judged by its true residual, in the same way for every preconditioner */
#define _DEFAULT_SOURCE
#include <sys/mman.h>
#include <unistd.h>
#include "support.h"
#if defined(__GLIBC__)
#include <malloc.h>
#endif

#define RESTARTS 4

/* The time once all ranks are here */
double Now(void)
{
  MPI_Barrier(PETSC_COMM_WORLD);
  return MPI_Wtime();
}

static double Status(const char key[])
{
  FILE  *file = fopen("/proc/self/status", "r");
  char   line[256];
  double bytes = NAN;

  while (file && fgets(line, sizeof line, file))
    if (!strncmp(line, key, strlen(key))) bytes = 1024 * strtod(line + strlen(key), NULL);
  if (file) (void)fclose(file);
  return bytes;
}

double ResidentBytes(void)
{
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
  FILE *file = fopen("/proc/self/clear_refs", "w");
  if (file) {
    (void)fputs("5", file);
    (void)fclose(file);
  }
  return Status("VmRSS:");
}

double PeakBytes(void)
{
  return Status("VmHWM:");
}

/* OpenBLAS's threads each map a buffer when it loads. One that finds no room tries for ever, and MPI_Init() and exit()
   both wait for it. */
void CheckAddressSpace(void)
{
  const size_t buffer = (size_t)129 << 20;
  void        *room   = mmap(NULL, buffer, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (room != MAP_FAILED && !munmap(room, buffer)) return;
  (void)fputs("The limit on memory leaves no room to start. Raise ulimit -v, or set OPENBLAS_NUM_THREADS=1\n", stderr);
  _exit(EXIT_FAILURE);
}

/* A block's set-up may raise an error or meet a zero pivot on one rank alone, and the others would then wait for it */
static PetscErrorCode SetUp(KSP ksp, bool *failed)
{
  int            error = KSPSetUp(ksp);
  PC             pc;
  PCFailedReason reason;

  PetscFunctionBeginUser;
  if (!error) error = KSPSetUpOnBlocks(ksp);
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetFailedReason(pc, &reason));
  int worst[] = {error, reason == PC_SUBPC_ERROR};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, worst, 2, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  *failed = worst[1];
  PetscFunctionReturn((PetscErrorCode)worst[0]);
}

/* Options under the prefix override the types, a tolerance of 1e-8 and a limit of 10,000 iterations */
PetscErrorCode CreateSolver(Mat A, const char prefix[], KSPType type, PCType pcType, KSP *ksp)
{
  PC        pc;
  PetscBool able, norm, side;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetType(*ksp, type));
  PetscCall(KSPSetTolerances(*ksp, 1e-8, 0, PETSC_DEFAULT, 10000));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, pcType));
  PetscCall(RefuseErrors(PETSC_TRUE));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscCall(RefuseErrors(PETSC_FALSE));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)*ksp, &able, KSPCG, KSPGMRES, KSPBCGS, KSPFCG, KSPBICG,
                                      KSPRICHARDSON, KSPMICCG, KSPMICGMRES, ""));
  PetscCall(PetscOptionsHasName(NULL, prefix, "-ksp_norm_type", &norm));
  PetscCall(PetscOptionsHasName(NULL, prefix, "-ksp_pc_side", &side));
  if (!able || norm || side) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompareAny((PetscObject)*ksp, &side, KSPGMRES, KSPMICGMRES, KSPBCGS, ""));
  PetscCall(KSPSetNormType(*ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetPCSide(*ksp, side ? PC_RIGHT : PC_LEFT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Krylov method's own residual drifts from the true one, so a solve that falls short goes on from the true one */
PetscErrorCode TimeSolve(KSP ksp, Vec b, Vec x, Outcome *out)
{
  Mat       A;
  Vec       r, step;
  PetscReal size, norm, rtol, atol, dtol;
  PetscInt  limit, iterations;
  bool      failed = false;

  PetscFunctionBeginUser;
  *out = (Outcome){0};
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(KSPGetTolerances(ksp, &rtol, &atol, &dtol, &limit));
  PetscCall(MatCreateVecs(A, &step, &r));
  PetscCall(VecNorm(b, NORM_2, &size));
  const PetscReal wanted = PetscMax(rtol * size, atol);
  double          begin  = Now();
  PetscCall(SetUp(ksp, &failed));
  out->setUp = Now() - begin;
  if (failed) {
    out->reason   = KSP_DIVERGED_PC_FAILED;
    out->residual = 1;
    PetscCall(VecZeroEntries(x));
  }
  for (int round = 0; round <= RESTARTS && !failed; round++) {
    begin = Now();
    PetscCall(KSPSolve(ksp, round ? r : b, round ? step : x));
    if (round) PetscCall(VecAXPY(x, 1, step));
    out->solve += Now() - begin;
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    PetscCall(KSPGetConvergedReason(ksp, &out->reason));
    PetscCall(MatResidual(A, b, x, r));
    PetscCall(VecNorm(r, NORM_2, &norm));
    out->iterations += iterations;
    out->residual  = size > 0 ? norm / size : norm;
    out->converged = (PetscBool)(out->reason > 0 && norm <= wanted);
    if (out->converged || out->reason < 0 || out->reason == KSP_CONVERGED_ITS || !(norm < PETSC_MAX_REAL) ||
        out->iterations >= limit)
      break;
    PetscCall(KSPSetTolerances(ksp, wanted / norm / 2, 0, dtol, limit - out->iterations));
  }
  PetscCall(KSPSetTolerances(ksp, rtol, atol, dtol, limit));
  PetscCall(VecDestroy(&r));
  PetscCall(VecDestroy(&step));
  PetscFunctionReturn(PETSC_SUCCESS);
}
