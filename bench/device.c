/* The product and a later solve on the device of -device, beside the host's, and their share of its copy bandwidth */
#include "race.h"
#include "dist/offload/loan.h"
#include "mat/offload.h"

#define PASSES      10        /* for one wait */
#define COPIED_ROWS (1 << 24) /* which outgrow any cache */

static MICDevice device;

static PetscErrorCode Wait(void)
{
  double any;

  return MICDeviceRead(device, MICDeviceScratch(device, MIC_SCRATCH_SUMS), sizeof any, &any);
}

/* Each runner's peer holds the bytes that its kernels have moved in its last run */
static PetscErrorCode Pass(Runner *r)
{
  const double before = MICDeviceCountsOf(device).traffic;

  PetscFunctionBeginUser;
  for (int k = 0; k < PASSES; k++) PetscCall(r->A ? MatMult(r->A, r->x, r->y) : VecCopy(r->x, r->y));
  PetscCall(Wait());
  *(double *)r->peer = MICDeviceCountsOf(device).traffic - before;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the bytes that a copy moves in a second */
static PetscErrorCode RaceProducts(Mat A, double *bandwidth)
{
  enum { COPY, THERE, HOST, RUNNERS };
  double      bytes[RUNNERS];
  Runner      runner[RUNNERS] = {{.name = "copy"}, {.name = "product", .A = A}, {.name = "host product", .A = A}};
  MICLoan     loan            = {0};
  MICObstacle obstacle;

  PetscFunctionBeginUser;
  PetscCall(VecCreateMPI(WORLD, COPIED_ROWS, PETSC_DETERMINE, &runner[COPY].x));
  PetscCall(VecDuplicate(runner[COPY].x, &runner[COPY].y));
  MICPlacementBegin(&loan.placement, device);
  for (int k = 0; k < RUNNERS; k++) {
    runner[k].run  = Pass;
    runner[k].peer = &bytes[k];
    if (k != COPY) PetscCall(MatCreateVecs(A, &runner[k].x, &runner[k].y));
    PetscCall(FillUniform(runner[k].x, 1));
    if (k != HOST) PetscCall(MICLend(&loan, runner[k].x));
    if (k != HOST) PetscCall(MICLend(&loan, runner[k].y));
  }
  PetscCall(MatMICCSRBeginOnDevice(A, device, &obstacle));
  obstacle = PetscMax(obstacle, loan.placement.obstacle);
  PetscCheck(!obstacle, PETSC_COMM_SELF, PETSC_ERR_SUP, "The product stays on the host, because %s",
             MICObstacles[obstacle]);
  PetscCall(Race(RUNNERS, runner));
  *bandwidth = bytes[COPY] / runner[COPY].seconds;
  PetscCall(Record("copy", "bandwidth", *bandwidth));
  PetscCall(Record("product", "bytes", bytes[THERE] / PASSES));
  PetscCall(Record("product", "share", bytes[THERE] / runner[THERE].seconds / *bandwidth));
  MatMICCSREndOnDevice(A);
  PetscCall(MICLoanEnd(&loan));
  MICPlacementGiveUp(&loan.placement, MIC_NO_OBSTACLE);
  for (int k = 0; k < RUNNERS; k++) {
    PetscCall(VecDestroy(&runner[k].x));
    PetscCall(VecDestroy(&runner[k].y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  KSP     ksp;
  Outcome outcome;
  double  bytes;
} Solver;

static PetscErrorCode Solve(Runner *r)
{
  Solver      *s      = r->peer;
  const double before = MICDeviceCountsOf(device).traffic;

  PetscFunctionBeginUser;
  PetscCall(KSPSolve(s->ksp, r->x, r->y));
  s->bytes = MICDeviceCountsOf(device).traffic - before;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RaceSolves(Mat A[2], double bandwidth)
{
  Solver    solver[2];
  Runner    runner[] = {{.name = "host solve", .run = Solve, .peer = &solver[0]},
                        {.name = "solve", .run = Solve, .peer = &solver[1]}};
  PetscBool cg;

  PetscFunctionBeginUser;
  PetscCall(SuitsCG(A[0], &cg));
  for (int k = 0; k < 2; k++) {
    Solver *s = &solver[k];

    PetscCall(MatCreateVecs(A[k], &runner[k].y, &runner[k].x));
    PetscCall(FillUniform(runner[k].y, 1));
    PetscCall(MatMult(A[k], runner[k].y, runner[k].x));
    PetscCall(CreateSolver(A[k], NULL, cg ? KSPMICCG : KSPMICGMRES, PCMONTECARLO, &s->ksp));
    PetscCall(TimeSolve(s->ksp, runner[k].x, runner[k].y, &s->outcome));
    PetscCheck(s->outcome.converged, WORLD, PETSC_ERR_NOT_CONVERGED, "The %s has not converged", runner[k].name);
    PetscCall(Record(runner[k].name, "first", s->outcome.setUp + s->outcome.solve));
    PetscCall(Record(runner[k].name, "iterations", (double)s->outcome.iterations));
  }
  PetscCall(Race(2, runner));
  PetscCall(
      Record("solve", "share", solver[1].bytes / runner[1].seconds / bandwidth)); /* 0 if it has stayed on the host */
  for (int k = 0; k < 2; k++) {
    PetscCall(KSPDestroy(&solver[k].ksp));
    PetscCall(VecDestroy(&runner[k].x));
    PetscCall(VecDestroy(&runner[k].y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscEnum    kind = (PetscEnum)MAT_MICCSR_DEVICE_GPU;
  Mat          aij, A[2];
  MatNullSpace modes;
  double       bandwidth = 0;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &aij));
  PetscCall(PetscOptionsGetEnum(NULL, NULL, "-device", MatMICCSRDevices, &kind, NULL));
  PetscCall(MICDeviceGet(WORLD, (MatMICCSRDevice)kind, &device));
  PetscCall(PetscPrintf(WORLD, "%s\n", MICDeviceName(device)));
  PetscCall(AttachCoordinates(&aij));
  PetscCall(MatGetNearNullSpace(aij, &modes));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatConvert(aij, MATMICCSR, MAT_INITIAL_MATRIX, &A[k]));
    PetscCall(MatSetNearNullSpace(A[k], modes));
  }
  PetscCall(MatDestroy(&aij));
  PetscCall(MatMICCSRSetDevice(A[1], (MatMICCSRDevice)kind));
  PetscCall(RaceProducts(A[1], &bandwidth));
  PetscCall(RaceSolves(A, bandwidth));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscCall(PetscFinalize());
  return 0;
}
