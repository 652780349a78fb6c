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
  MatInfo     info     = {0};
  int         lendable = MICIsLendable(ksp->vec_rhs) && MICIsLendable(ksp->vec_sol);

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)ksp), &ranks));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &lendable, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)ksp)));
  if (ourProduct) PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  if (PetscDefined(USE_COMPLEX) || !PetscDefined(USE_REAL_DOUBLE)) *obstacle = MIC_NO_KERNEL_FOR_SCALARS;
  else if (ksp->transpose_solve) *obstacle = MIC_NO_KERNEL_FOR_TRANSPOSE;
  else if (!ourProduct) *obstacle = MIC_NO_KERNEL_FOR_MATRIX;
  else if (info.nz_used < LAUNCHES_TO_PAY * MICEntriesPerLaunch * ranks) *obstacle = MIC_TOO_SMALL;
  else if (A->nullsp && ksp->pc_side == PC_LEFT) *obstacle = MIC_NO_KERNEL_FOR_NULL_SPACE;
  else if (!ourPC || MICPCRescales(ksp->pc)) *obstacle = MIC_NO_KERNEL_FOR_PC;
  else *obstacle = lendable ? MIC_NO_OBSTACLE : MIC_FOREIGN_VECTORS;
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

static PetscErrorCode Leave(MICPreconditioner *M, MICOffload *o)
{
  if (M && M->placement.device) MICPlacementGiveUp(&M->placement, MIC_NO_OBSTACLE);
  MICPlacementGiveUp(&o->loan.placement, MIC_NO_OBSTACLE);
  return MatMICCSRLeaveDevice(o->A);
}

static MICAttempt AttemptOf(const MICPreconditioner *M, const MICOffload *o)
{
  return (MICAttempt){((PetscObject)o->A)->id, ((PetscObject)o->A)->state, M ? M->placement.round : -1, o->obstacle};
}

/* The preconditioner goes first, as the likeliest to have no kernel */
static PetscErrorCode Place(KSP ksp, MICPreconditioner *M, Vec diagonal, MICWork *basis, MICOffload *o)
{
  const MICAttempt now = AttemptOf(M, o), last = o->failed;
  int again = last.obstacle && now.matrix == last.matrix && now.state == last.state && now.round == last.round;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &again, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)ksp)));
  if (again) o->obstacle = last.obstacle;
  if (again) PetscFunctionReturn(PETSC_SUCCESS);
  if (M) PetscCall(MICPreconditionerPlace(M, o->device));
  if (M) o->obstacle = M->placement.obstacle;
  if (!o->obstacle) PetscCall(MatMICCSRBeginOnDevice(o->A, o->device, &o->obstacle));
  if (!o->obstacle) {
    PetscCall(LendVectors(ksp, diagonal, basis, o));
    if (o->obstacle) MatMICCSREndOnDevice(o->A);
  }
  if (o->obstacle == MIC_NO_ROOM) PetscCall(Leave(M, o));
  else if (o->obstacle && M && M->placement.device) MICPlacementGiveUp(&M->placement, MIC_NO_OBSTACLE);
  o->failed = AttemptOf(M, o);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICBeginOffload(KSP ksp, MatMICCSRDevice kind, PetscBool ourProduct, Vec diagonal, MICWork *basis,
                                  MICOffload *o)
{
  MICPreconditioner *M = NULL;

  PetscFunctionBegin;
  if (!kind && !o->device) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCGetOperators(ksp->pc, &o->A, NULL));
  if (!diagonal) PetscCall(PCMonteCarloGetPreconditioner(ksp->pc, &M));
  o->device = NULL;
  if (!kind) PetscFunctionReturn(Leave(M, o));
  PetscCall(MICDeviceGet(PetscObjectComm((PetscObject)ksp), kind, &o->device));
  PetscCall(FindObstacle(ksp, o->A, ourProduct, diagonal || M, &o->obstacle));
  if (!o->obstacle) PetscCall(Place(ksp, M, diagonal, basis, o));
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
  MatMICCSREndOnDevice(o->A);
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
  *o = (MICOffload){0};
}
