/* Whole solves on the accelerator: their answers, what they move, and why they may stay on the host */
#include <petsc/private/vecimpl.h>
#include "devices.h"
#include "meshes.h"
#include "systems.h"

#define RAN_THERE  "ran there"
#define PLAIN_NORM " -ksp_norm_type unpreconditioned"
#define GRIDS      " -pc_montecarlo_type multilevel -pc_montecarlo_base diagonal"
#define ITERATING  "-ksp_type micauto -ksp_micauto_factor none"

static MICDevice       device;
static MatMICCSRDevice kind;

typedef struct {
  Mat A;
  KSP ksp;
  Vec b, x;
} Solver;

/* Takes over the matrix */
static PetscErrorCode SolverCreate(Mat aij, const char options[], bool there, Solver *s)
{
  MatNullSpace modes;

  PetscFunctionBeginUser;
  PetscCall(UseOptions("-ksp_rtol 1e-8 -pc_type montecarlo %s", options));
  PetscCall(CreateOurs(aij, &s->A));
  PetscCall(MatGetNearNullSpace(aij, &modes));
  PetscCall(MatSetNearNullSpace(s->A, modes));
  PetscCall(MatDestroy(&aij));
  PetscCall(MatMICCSRSetDevice(s->A, there ? kind : MAT_MICCSR_DEVICE_NONE));
  PetscCall(MatCreateVecs(s->A, &s->x, &s->b));
  PetscCall(FillUniform(s->x, 1));
  PetscCall(MatMult(s->A, s->x, s->b));
  PetscCall(FillUniform(s->x, 2));
  PetscCall(KSPCreate(WORLD, &s->ksp));
  PetscCall(KSPSetOperators(s->ksp, s->A, s->A));
  PetscCall(KSPSetFromOptions(s->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolverOnMesh(int mesh, PetscInt rows, const char options[], bool there, Solver *s)
{
  Mat aij;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh(mesh, rows, &aij));
  PetscCall(SolverCreate(aij, options, there, s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolverDestroy(Solver *s)
{
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&s->ksp));
  PetscCall(VecDestroy(&s->b));
  PetscCall(VecDestroy(&s->x));
  PetscCall(MatDestroy(&s->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(const Solver *s, const char inView[])
{
  PetscReal residual;

  PetscFunctionBeginUser;
  PetscCall(KSPSolve(s->ksp, s->b, s->x));
  PetscCall(RelativeResidual(s->A, false, s->b, s->x, &residual));
  Expect(s->ksp->reason > 0 && residual < 1e-6, "the reason is %d, and the residual %g", (int)s->ksp->reason,
         (double)residual);
  PetscCall(ExpectInView((PetscObject)s->ksp, inView));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAnswer(int mesh, PetscInt rows, const char options[])
{
  Solver s[3];
  Mat    aij;

  PetscFunctionBeginUser;
  Case("mesh %d with '%s'", mesh, options);
  PetscCall(CreateMesh(mesh, rows, &aij)); /* once, since the bits of PETSc's modes depend on their addresses */
  for (int k = 0; k < 3; k++) {
    if (k < 2) PetscCall(PetscObjectReference((PetscObject)aij));
    PetscCall(SolverCreate(aij, options, k, &s[k]));
    PetscCall(Solve(&s[k], k ? RAN_THERE : "KSP Object"));
  }
  const PetscInt host = s[0].ksp->its, there = s[1].ksp->its;

  Expect(PetscAbsInt(there - host) <= 2, "%" PetscInt_FMT " iterations for the host's %" PetscInt_FMT, there, host);
  PetscCall(ExpectSameBits(s[2].x, s[1].x, "a second run"));
  for (int k = 0; k < 3; k++) PetscCall(SolverDestroy(&s[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountSolve(const Solver *s, PetscInt iterations, MICDeviceCounts *counts)
{
  const MICDeviceCounts before = MICDeviceCountsOf(device);

  PetscFunctionBeginUser;
  PetscCall(KSPSetTolerances(s->ksp, iterations ? 1e-30 : 1e-8, PETSC_DEFAULT, PETSC_DEFAULT,
                             iterations ? iterations : 1000));
  PetscCall(KSPSolve(s->ksp, s->b, s->x));
  *counts = Since(device, before);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a slab of five points, a product sends a line to each neighbour, and gets the sums of as many rows back */
static PetscErrorCode CheckBytesOfIteration(const char options[], int products, int sums)
{
  enum { EDGE = 60, FEW = 3, MORE = 4 };
  const double    lines = (PetscGlobalRank > 0) + (PetscGlobalRank < PetscGlobalSize - 1);
  const double    halo  = products * lines * EDGE * sizeof(double);
  Solver          s;
  MICDeviceCounts few, more;

  PetscFunctionBeginUser;
  Case("the bytes of an iteration with '%s'", options);
  PetscCall(SolverOnMesh(PLAIN, EDGE * EDGE, options, true, &s));
  for (int again = 0; again < 2; again++) PetscCall(CountSolve(&s, FEW, &few));
  PetscCall(CountSolve(&s, FEW + MORE, &more));
  const double up = (more.up - few.up) / MORE, down = (more.down - few.down) / MORE;
  const double waits = (double)(more.waits - few.waits) / MORE;

  Expect(up == halo && down == halo + (double)sums * sizeof(double), "%.1f go up and %.1f down, with a halo of %.0f",
         up, down, halo);
  Expect(waits == 2 + (lines > 0 ? products : 0), "the host waits %g times", waits);
  Expect(!more.allocations, "a later solve has allocated %ld times", more.allocations);
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Beside b and x, all that a whole solve moves is less than one vector. The first look at the true residual ends it. */
static PetscErrorCode CheckBytesOfSolve(int mesh, const char options[], int vectorsUp)
{
  enum { EDGE = 200 };
  const double    whole = (double)EDGE * EDGE * sizeof(double);
  Solver          s;
  MICDeviceCounts counts;

  PetscFunctionBeginUser;
  Case("the bytes of a solve with '%s'", options);
  PetscCall(SolverOnMesh(mesh, EDGE * EDGE, options, true, &s));
  for (int again = 0; again < 2; again++) {
    PetscCall(FillUniform(s.b, 3 + (uint64_t)again));
    PetscCall(CountSolve(&s, strstr(options, "jacobi") ? 70 : 0, &counts));
  }
  Expect(s.ksp->its > 4, "it has taken %" PetscInt_FMT " iterations", s.ksp->its);
  Expect((int)(counts.up / whole) == vectorsUp && (int)(counts.down / whole) == 1, "%.2f vectors went up and %.2f down",
         counts.up / whole, counts.down / whole);
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Penalty rows meet the test at once, so nearly all iterations are on scaled rows. Only a restart looks at x. */
static PetscErrorCode CheckBytesOfScaledRows(void)
{
  enum { EDGE = 60 };
  Solver          s;
  MICDeviceCounts counts;

  PetscFunctionBeginUser;
  Case("the bytes of GMRES on scaled rows");
  PetscCall(SolverOnMesh(
      PENALTY, EDGE * EDGE,
      "-ksp_type micgmres -pc_montecarlo_type uniform -pc_montecarlo_levels 2 -ksp_gmres_restart 100" PLAIN_NORM, true,
      &s));
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(CountSolve(&s, 0, &counts));
  const double vectors = (counts.up + counts.down) / (EDGE * EDGE * sizeof(double));

  Expect(vectors < (double)s.ksp->its / 3, "%.1f vectors moved in %" PetscInt_FMT " iterations", vectors, s.ksp->its);
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second change leaves the matrix's state as it was in some versions of PETSc */
static PetscErrorCode CheckNewValues(int mesh, PetscInt rows, const char options[])
{
  Solver          s;
  MICDeviceCounts counts[2];

  PetscFunctionBeginUser;
  Case("new values with '%s'", options);
  PetscCall(SolverOnMesh(mesh, rows, options, true, &s));
  PetscCall(MatSetOption(s.A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(MatStoreValues(s.A));
  for (int k = 0; k < 2; k++) {
    PetscCall(CountSolve(&s, 0, &counts[k]));
    PetscCall(MatScale(s.A, 2));
  }
  Expect(!counts[1].allocations, "%ld buffers are new", counts[1].allocations);
  Expect(counts[1].up < counts[0].up - 2.0 * (double)s.x->map->n, "%.0f bytes went up, after %.0f at first",
         counts[1].up, counts[0].up);
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(MatRetrieveValues(s.A));
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareResidual(KSP ksp, PetscInt iteration, PetscReal norm, PETSC_UNUSED void *context)
{
  PetscReal own;
  Vec       r;

  PetscFunctionBeginUser;
  PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
  PetscCall(VecNorm(r, NORM_2, &own));
  Expect(PetscAbsReal(own - norm) < 1e-3 * norm, "iteration %" PetscInt_FMT " has %g, and reports %g", iteration,
         (double)own, (double)norm);
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fail(PETSC_UNUSED KSP ksp, PetscInt iteration, PETSC_UNUSED PetscReal norm,
                           PETSC_UNUSED void *context)
{
  PetscCheck(iteration < 2, WORLD, PETSC_ERR_USER, "the monitor has had enough");
  return PETSC_SUCCESS;
}

/* KSPSolve() would leave its own state behind after an error, so that one is the method's alone */
static PetscErrorCode CheckMonitors(const char options[])
{
  Solver s;

  PetscFunctionBeginUser;
  Case("monitors with '%s'", options);
  PetscCall(SolverOnMesh(PLAIN, 60 * 60, options, true, &s));
  PetscCall(KSPMonitorSet(s.ksp, CompareResidual, NULL, NULL));
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(KSPMonitorCancel(s.ksp));
  PetscCall(KSPMonitorSet(s.ksp, Fail, NULL, NULL));
  PetscCall(VecSet(s.x, 0));
  ExpectError(s.ksp->ops->solve(s.ksp), "has had enough");
  PetscCall(KSPMonitorCancel(s.ksp));
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for each half of the iterate, as a monitor of one field might */
static PetscErrorCode SolveForHalves(KSP ksp, PetscInt iteration, PETSC_UNUSED PetscReal norm, void *context)
{
  const Solver *inner = context;
  PetscInt      first, rows;
  PetscReal     residual;
  IS            half;
  Vec           part;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(ksp->vec_sol, &first, NULL));
  PetscCall(VecGetLocalSize(inner->x, &rows));
  for (int k = 0; k < 2 && iteration == 2; k++) {
    PetscCall(ISCreateStride(WORLD, rows, first + k * rows, 1, &half));
    PetscCall(VecGetSubVector(ksp->vec_sol, half, &part));
    PetscCall(KSPSolve(inner->ksp, part, inner->x));
    PetscCall(RelativeResidual(inner->A, false, part, inner->x, &residual));
    Expect(residual < 1e-6, "half %d has a residual of %g", k, (double)residual);
    PetscCall(VecRestoreSubVector(ksp->vec_sol, half, &part));
    PetscCall(ISDestroy(&half));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPartsOfVectors(void)
{
  Solver outer, inner;

  PetscFunctionBeginUser;
  Case("a solve for a part of a vector that is on the device");
  PetscCall(SolverOnMesh(PLAIN, 60 * 60,
                         "-ksp_type miccg -ksp_norm_type none -ksp_convergence_test skip -ksp_max_it 20" GRIDS, true,
                         &inner));
  PetscCall(SolverOnMesh(PLAIN, 120 * 120, "-ksp_type miccg", true, &outer));
  PetscCall(KSPMonitorSet(outer.ksp, SolveForHalves, &inner, NULL));
  PetscCall(Solve(&outer, RAN_THERE));
  PetscCall(ExpectInView((PetscObject)inner.ksp, "part of another"));
  PetscCall(Solve(&inner, RAN_THERE));
  PetscCall(SolverDestroy(&outer));
  PetscCall(SolverDestroy(&inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The obstacle of one operator must not stick to the preconditioner, and no device means no memory there */
static PetscErrorCode CheckComingAndGoing(void)
{
  const MICDeviceCounts before = MICDeviceCountsOf(device);
  Solver                s, other;

  PetscFunctionBeginUser;
  Case("a solver that leaves the device, and comes back");
  PetscCall(SolverOnMesh(BORDERED, 90 * 90, "", true, &other));
  PetscCall(SolverOnMesh(PLAIN, 90 * 90, "-ksp_type miccg -ksp_max_it 50", true, &s));
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(KSPSetOperators(s.ksp, other.A, s.A));
  PetscCall(KSPSolve(s.ksp, s.b, s.x));
  PetscCall(ExpectInView((PetscObject)s.ksp, "a row is so long"));
  PetscCall(KSPSetOperators(s.ksp, s.A, s.A));
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(MatMICCSRSetDevice(s.A, MAT_MICCSR_DEVICE_NONE));
  PetscCall(Solve(&s, "applied on the host"));
  Expect(Since(device, before).memory == 0, "the device still holds %.0f bytes", Since(device, before).memory);
  PetscCall(SolverDestroy(&s));
  PetscCall(SolverDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckStays(int mesh, PetscInt rows, const char options[], const char why[])
{
  Solver       s;
  MatNullSpace constants;

  PetscFunctionBeginUser;
  Case("a solve that stays because %s", why);
  PetscCall(SolverOnMesh(mesh, rows, options, true, &s));
  if (mesh == FLOATING) {
    PetscCall(MatNullSpaceCreate(WORLD, PETSC_TRUE, 0, NULL, &constants));
    PetscCall(MatSetNullSpace(s.A, constants));
    PetscCall(MatNullSpaceDestroy(&constants));
  }
  const MICDeviceCounts before = MICDeviceCountsOf(device);

  PetscCall(Solve(&s, why));
  const MICDeviceCounts first = MICDeviceCountsOf(device);

  PetscCall(Solve(&s, why));
  Expect(!Since(device, first).allocations, "the second solve has tried again");
  Expect(!Since(device, before).launches && Since(device, before).memory == 0, "the device was used, or holds memory");
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank has room for less and less, so that the vectors, the matrix and the grids each fail to fit */
static PetscErrorCode CheckShortMemory(void)
{
  const double share = MICDeviceShare, idle = MICDeviceCountsOf(device).memory;
  double       needed;
  Solver       s;

  PetscFunctionBeginUser;
  PetscCall(SolverOnMesh(ROUGH, 60 * 60, "-ksp_type miccg -pc_montecarlo_base diagonal", true, &s));
  PetscCall(Solve(&s, RAN_THERE));
  needed = MICDeviceCountsOf(device).memory - idle;
  PetscCall(SolverDestroy(&s));
  for (int tenths = 9; tenths > 0; tenths -= 2) {
    if (PetscGlobalRank == PetscGlobalSize - 1) MICDeviceShare = (idle + needed * tenths / 10) / MICDeviceRoom(device);
    PetscCall(CheckStays(ROUGH, 60 * 60, "-ksp_type miccg -pc_montecarlo_base diagonal", "does not fit"));
  }
  MICDeviceShare = share;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTransposed(void)
{
  Solver    s;
  PetscReal residual;

  PetscFunctionBeginUser;
  Case("a transposed solve between two others");
  PetscCall(SolverOnMesh(UPWIND, 60 * 60, "-ksp_type micgmres -pc_montecarlo_base diagonal", true, &s));
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(KSPSolveTranspose(s.ksp, s.b, s.x));
  PetscCall(RelativeResidual(s.A, true, s.b, s.x, &residual));
  Expect(residual < 1e-6, "its residual is %g", (double)residual);
  PetscCall(ExpectInView((PetscObject)s.ksp, "a transposed solve has no kernels"));
  PetscCall(Solve(&s, RAN_THERE));
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckColumns(const char options[])
{
  enum { COLUMNS = 3 };
  Solver    s;
  Mat       B, X;
  Vec       b, x;
  PetscReal residual;

  PetscFunctionBeginUser;
  Case("several right-hand sides with '%s'", options);
  PetscCall(SolverOnMesh(PLAIN, 60 * 60, options, true, &s));
  PetscCall(MatCreateDense(WORLD, s.x->map->n, PETSC_DECIDE, PETSC_DETERMINE, COLUMNS, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(KSPMatSolve(s.ksp, B, X));
  PetscCall(ExpectInView((PetscObject)s.ksp, RAN_THERE));
  for (PetscInt j = 0; j < COLUMNS; j++) {
    PetscCall(MatDenseGetColumnVecRead(B, j, &b));
    PetscCall(MatDenseGetColumnVecRead(X, j, &x));
    PetscCall(RelativeResidual(s.A, false, b, x, &residual));
    Expect(residual < 1e-6, "column %d has a residual of %g", (int)j, (double)residual);
    PetscCall(MatDenseRestoreColumnVecRead(X, j, &x));
    PetscCall(MatDenseRestoreColumnVecRead(B, j, &b));
  }
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever it turns to, the best iterate must come back from the device */
static PetscErrorCode CheckAutomatic(System system)
{
  Mat    aij;
  Solver s;

  PetscFunctionBeginUser;
  Case("micauto on %s", systemNames[system]);
  PetscCall(CreateSystem(system, 60, &aij));
  PetscCall(SolverCreate(aij, "-ksp_type micauto -ksp_norm_type unpreconditioned", true, &s));
  for (int again = 0; again < 2; again++) PetscCall(Solve(&s, "the last candidate"));
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDeviceSolves(void)
{
  static const struct {
    int         mesh;
    PetscInt    rows;
    const char *options;
  } answers[] = {{PLAIN, 90 * 90, "-ksp_type miccg"},
                 {ROUGH, 60 * 60, "-ksp_type miccg -ksp_initial_guess_nonzero" GRIDS},
                 {TRUSS, 75 * 60, "-ksp_type miccg" GRIDS PLAIN_NORM},
                 {PLAIN, 50 * 50, "-ksp_type miccg -pc_type jacobi -ksp_norm_type natural"},
                 {PLAIN, 50 * 50, "-ksp_type miccg -pc_type none"},
                 {PLAIN, 50 * 50, "-ksp_type miccg -pc_montecarlo_type pruned"},
                 {UPWIND, 60 * 60, "-ksp_type micgmres -ksp_gmres_restart 10 -ksp_initial_guess_nonzero" GRIDS},
                 {UPWIND, 60 * 60, "-ksp_type micgmres -ksp_micgmres_steps 8" GRIDS PLAIN_NORM},
                 {PLAIN, 45 * 45, "-ksp_type micgmres -pc_type jacobi -ksp_gmres_restart 130"},
                 {PLAIN, 45 * 45, "-ksp_type micgmres -pc_type jacobi -ksp_gmres_restart 130" PLAIN_NORM},
                 {PENALTY, 60 * 60, "-ksp_type micgmres" GRIDS PLAIN_NORM},
                 {PLAIN, 200 * 200, ITERATING}};

  PetscFunctionBeginUser;
  PetscCall(OpenDevice(&device, &kind));
  if (!HAS_KERNELS) PetscFunctionReturn(CheckStays(PLAIN, 60 * 60, "-ksp_type miccg", "for real scalars"));
  for (int a = 0; a < COUNT(answers); a++) PetscCall(CheckAnswer(answers[a].mesh, answers[a].rows, answers[a].options));
  PetscCall(CheckBytesOfIteration("-ksp_type miccg -pc_type jacobi", 1, 4));
  PetscCall(CheckBytesOfIteration("-ksp_type miccg -pc_montecarlo_type uniform -pc_montecarlo_levels 4", 5, 6));
  if (PetscGlobalSize == 1) {
    PetscCall(CheckBytesOfSolve(PLAIN, "-ksp_type miccg" PLAIN_NORM, 1));
    PetscCall(CheckBytesOfSolve(PLAIN, ITERATING PLAIN_NORM, 1));
    PetscCall(CheckBytesOfSolve(PLAIN, "-ksp_type micgmres -ksp_gmres_restart 4" PLAIN_NORM, 1));
    PetscCall(CheckBytesOfScaledRows());
    PetscCall(CheckBytesOfSolve(UPWIND, "-ksp_type micgmres -pc_type jacobi", 2)); /* with the diagonal */
    PetscCall(CheckBytesOfSolve(UPWIND, "-ksp_type micgmres -pc_type jacobi" PLAIN_NORM, 2));
  }
  PetscCall(CheckNewValues(ROUGH, 60 * 60, "-ksp_type miccg" GRIDS));
  PetscCall(CheckNewValues(TRUSS, 75 * 60, "-ksp_type micgmres" GRIDS));
  PetscCall(CheckMonitors("-ksp_type miccg" PLAIN_NORM));
  PetscCall(CheckMonitors("-ksp_type micgmres" PLAIN_NORM));
  PetscCall(CheckStays(PLAIN, 20 * 20, "-ksp_type miccg", "too small to gain"));
  PetscCall(
      CheckStays(PLAIN, 60 * 60, "-ksp_type miccg -pc_montecarlo_base factor", "an incomplete factor has no kernel"));
  PetscCall(CheckStays(PLAIN, 60 * 60, "-ksp_type miccg -pc_type sor", "diagonal preconditioners have kernels"));
  PetscCall(CheckStays(PLAIN, 60 * 60, "-ksp_type cg", "no solve by miccg"));
  PetscCall(CheckStays(FLOATING, 60 * 60, "-ksp_type miccg", "null space has no kernel"));
  PetscCall(CheckStays(BORDERED, 90 * 90, "-ksp_type miccg -pc_type jacobi", "a row is so long"));
  PetscCall(CheckShortMemory());
  PetscCall(CheckPartsOfVectors());
  PetscCall(CheckComingAndGoing());
  PetscCall(CheckTransposed());
  PetscCall(CheckColumns("-ksp_type miccg"));
  PetscCall(CheckColumns(ITERATING GRIDS));
  for (System system = EASY; system < SYSTEMS; system++) PetscCall(CheckAutomatic(system));
  PetscFunctionReturn(PETSC_SUCCESS);
}
