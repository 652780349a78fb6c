/* The messages of the busiest rank in a set-up, an application and a solve. Counts hold on oversubscribed cores. */
#include <petscdmda.h>
#include "counts.h"
#include "race.h"

#define POLYNOMIAL                                                                                                     \
  "-pc_type montecarlo -pc_montecarlo_type uniform -pc_montecarlo_levels 4 -ksp_max_it 10 -mat_miccsr_halo_depth "

static const struct {
  const char *name, *type, *options;
} candidates[] = {
    {"montecarlo", MATMICCSR, "-pc_type montecarlo"},
    {"depth-1", MATMICCSR, POLYNOMIAL "1"},
    {"depth-4", MATMICCSR, POLYNOMIAL "4"},
#if defined(PETSC_HAVE_HYPRE)
    {"hypre", MATAIJ, "-pc_type hypre " BOOMER_OPTIONS("-")},
#endif
    {"gamg", MATAIJ, "-pc_type gamg"},
};

/* Renumbers the matrix of a cube as a DMDA does, which gives each rank a box in place of a slab */
static PetscErrorCode CutIntoBoxes(Mat *A)
{
  PetscInt points, first, end;
  DM       cube;
  AO       numbering;
  Vec      like;
  IS       rows;
  Mat      cut;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(*A, &points, NULL));
  const PetscInt edge = (PetscInt)round(cbrt((double)points));

  PetscCall(DMDACreate3d(WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, edge, edge,
                         edge, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &cube));
  PetscCall(DMSetUp(cube));
  PetscCall(DMCreateGlobalVector(cube, &like));
  PetscCall(VecGetOwnershipRange(like, &first, &end));
  PetscCall(ISCreateStride(WORLD, end - first, first, 1, &rows));
  PetscCall(ISToGeneral(rows));
  PetscCall(DMDAGetAO(cube, &numbering));
  PetscCall(AOPetscToApplicationIS(numbering, rows));
  PetscCall(MatCreateSubMatrix(*A, rows, rows, MAT_INITIAL_MATRIX, &cut));
  PetscCall(MatDestroy(A));
  *A = cut;
  PetscCall(ISDestroy(&rows));
  PetscCall(VecDestroy(&like));
  PetscCall(DMDestroy(&cube));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Records the largest of each count since the last call, unless there is no phase */
static PetscErrorCode EndPhase(const char candidate[], const char phase[])
{
  static const char *const names[] = {"messages", "bytes", "waits", "collectives", "all-to-alls"};
  double                   most[COUNTS];
  char                     metric[64];

  PetscFunctionBeginUser;
  PetscCallMPI(PMPI_Allreduce(counts, most, COUNTS, MPI_DOUBLE, MPI_MAX, WORLD));
  for (int k = 0; k < COUNTS && phase; k++) {
    PetscCall(PetscSNPrintf(metric, sizeof metric, "%s %s", phase, names[k]));
    PetscCall(Record(candidate, metric, most[k]));
  }
  PetscCall(PetscArrayzero(counts, COUNTS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Count(const char name[], MatType type, Mat aij, Vec b, Vec x)
{
  const double before = ResidentBytes();
  PetscInt     iterations;
  Mat          A;
  KSP          ksp;
  PC           pc;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(aij, type, MAT_INITIAL_MATRIX, &A));
  PetscCall(CreateSolver(A, NULL, KSPCG, PCNONE, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(EndPhase(name, NULL));
  PetscCall(KSPSetUp(ksp));
  PetscCall(EndPhase(name, "set-up"));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(EndPhase(name, "solve"));
  PetscCall(PCApply(pc, b, x));
  PetscCall(EndPhase(name, "application"));
  double peak = PeakBytes() - before;

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_DOUBLE, MPI_MAX, WORLD));
  PetscCall(Record(name, "peak", peak));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(Record(name, "iterations", (double)iterations));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char      list[128] = "montecarlo,depth-1,depth-4,hypre,gamg";
  PetscBool boxes     = PETSC_FALSE, listed;
  Mat       A;
  Vec       x, b;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &A));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-candidates", list, sizeof list, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-boxes", &boxes, NULL));
  if (boxes) PetscCall(CutIntoBoxes(&A));
  PetscCall(Record("matrix", "ranks", PetscGlobalSize));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(x, 1));
  PetscCall(MatMult(A, x, b));
  for (int k = 0; k < COUNT(candidates); k++) {
    PetscCall(PetscStrInList(candidates[k].name, list, ',', &listed));
    if (!listed) continue;
    PetscCall(PushOptions(candidates[k].options));
    PetscCall(Count(candidates[k].name, candidates[k].type, A, b, x));
    PetscCall(PopOptions());
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
