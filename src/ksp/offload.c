#include "ksp/offload.h"
#include "dist/offload/passes.h"
#include "mat/offload.h"
#include "method/apply.h"
#include "pc/setup.h"

/* An iteration's launches, waits and transfers cost about as much as so many launches for each product */
#define LAUNCHES_TO_PAY 10

/* What can be told without building anything */
static PetscErrorCode FindObstacle(KSP ksp, Mat A, PetscBool ourProduct, bool ourPC, MICObstacle *obstacle)
{
  PetscMPIInt ranks;
  MatInfo     info = {0};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)ksp), &ranks));
  if (ourProduct) PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  if (PetscDefined(USE_COMPLEX) || !PetscDefined(USE_REAL_DOUBLE)) *obstacle = MIC_NO_KERNEL_FOR_SCALARS;
  else if (ksp->transpose_solve) *obstacle = MIC_NO_KERNEL_FOR_TRANSPOSE;
  else if (!ourProduct) *obstacle = MIC_NO_KERNEL_FOR_MATRIX;
  else if (info.nz_used < LAUNCHES_TO_PAY * MICEntriesPerLaunch * ranks) *obstacle = MIC_TOO_SMALL;
  else if (A->nullsp && ksp->pc_side == PC_LEFT) *obstacle = MIC_NO_KERNEL_FOR_NULL_SPACE;
  else if (!ourPC || MICPCRescales(ksp->pc)) *obstacle = MIC_NO_KERNEL_FOR_PC;
  else *obstacle = MIC_NO_OBSTACLE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LendVectors(KSP ksp, Vec diagonal, MICWork *basis, MICOffload *o)
{
  MICPlacement *placement = &o->loan.placement;

  PetscFunctionBegin;
  MICPlacementBegin(placement, o->device);
  if (basis) PetscCall(MICWorkPlace(basis, ksp->work[0]->map->n, basis->vectors, placement));
  for (PetscInt k = 0; k < ksp->nwork; k++) PetscCall(MICLend(&o->loan, ksp->work[k]));
  PetscCall(MICLend(&o->loan, ksp->vec_rhs));
  PetscCall(MICLend(&o->loan, ksp->vec_sol));
  if (diagonal) PetscCall(MICLend(&o->loan, diagonal));
  PetscCall(MICPlacementAgree(placement, PetscObjectComm((PetscObject)ksp)));
  o->obstacle = placement->obstacle;
  if (o->obstacle) PetscCall(MICLoanEnd(&o->loan));
  else if (ksp->guess_zero) PetscCall(MICVecZeroOnDevice(ksp->vec_sol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The preconditioner goes first, as the likeliest to have no kernel. It keeps the reason until its next set-up. */
static PetscErrorCode PlaceOperators(MICPreconditioner *M, MICOffload *o)
{
  PetscFunctionBegin;
  if (M) PetscCall(MICPreconditionerPlace(M, o->device));
  if (M) o->obstacle = M->placement.obstacle;
  if (!o->obstacle) PetscCall(MatMICCSRBeginOnDevice(o->A, o->device, &o->obstacle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICBeginOffload(KSP ksp, MatMICCSRDevice kind, PetscBool ourProduct, Vec diagonal, MICWork *basis,
                                  MICOffload *o)
{
  MICPreconditioner *M = NULL;

  PetscFunctionBegin;
  o->device = NULL;
  if (!kind) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICDeviceGet(PetscObjectComm((PetscObject)ksp), kind, &o->device));
  PetscCall(PCGetOperators(ksp->pc, &o->A, NULL));
  if (!diagonal) PetscCall(PCMonteCarloGetPreconditioner(ksp->pc, &M));
  PetscCall(FindObstacle(ksp, o->A, ourProduct, diagonal || M, &o->obstacle));
  if (!o->obstacle) {
    PetscCall(PlaceOperators(M, o));
    if (!o->obstacle) {
      PetscCall(LendVectors(ksp, diagonal, basis, o));
      if (o->obstacle) PetscCall(MatMICCSREndOnDevice(o->A, o->obstacle));
    }
    if (o->obstacle && M) MICPlacementGiveUp(&M->placement, o->obstacle);
  }
  if (o->obstacle) PetscCall(PetscInfo(ksp, "The solve stays on the host, because %s\n", MICObstacles[o->obstacle]));
  o->running = !o->obstacle;
  o->up      = -MICDeviceCountsOf(o->device).up;
  o->down    = -MICDeviceCountsOf(o->device).down;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICEndOffload(KSP ksp, MICOffload *o)
{
  const PetscScalar *x;

  PetscFunctionBegin;
  if (!o->running) PetscFunctionReturn(PETSC_SUCCESS);
  o->running = false;
  MICForgetSums();
  PetscCall(VecGetArrayRead(ksp->vec_sol, &x)); /* which brings it down */
  PetscCall(VecRestoreArrayRead(ksp->vec_sol, &x));
  PetscCall(MICLoanEnd(&o->loan));
  PetscCall(MatMICCSREndOnDevice(o->A, MIC_NO_OBSTACLE));
  o->up += MICDeviceCountsOf(o->device).up;
  o->down += MICDeviceCountsOf(o->device).down;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOffloadView(const MICOffload *o, const char what[], PetscViewer viewer)
{
  char story[160] = "is running there";

  PetscFunctionBegin;
  if (!o->device) PetscFunctionReturn(PETSC_SUCCESS);
  if (o->obstacle)
    PetscCall(PetscSNPrintf(story, sizeof story, "stayed on the host, because %s", MICObstacles[o->obstacle]));
  else if (!o->running)
    PetscCall(PetscSNPrintf(story, sizeof story, "ran there, and the first rank sent it %.0f bytes and got %.0f", o->up,
                            o->down));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  device: %s; the last %s %s\n", MICDeviceName(o->device), what, story));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICOffloadFree(MICOffload *o)
{
  MICPlacementGiveUp(&o->loan.placement, MIC_NO_OBSTACLE);
  o->device = NULL;
}
