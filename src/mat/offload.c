#include "mat/offload.h"
#include "dist/offload/loan.h"
#include "mat/copy.h"

PetscErrorCode MatMICCSRFindDevice(Mat A)
{
  Mat_MICCSR           *mic  = MatMICCSRData(A);
  const MatMICCSRDevice kind = mic->options.device;

  PetscFunctionBegin;
  if (kind && kind != mic->onDevice.found)
    PetscCall(MICDeviceGet(PetscObjectComm((PetscObject)A), kind, &(MICDevice){NULL}));
  mic->onDevice.found = kind;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The host's copies know best when the matrix has changed, and the check of the result needs them anyway */
static PetscErrorCode HasChanged(Mat A, MICCopyOnDevice *copy, int *changed)
{
  Mat blocks[2] = {A, A};

  PetscFunctionBegin;
  *changed = false;
  if (MatIsParallelAIJ(A)) PetscCall(MatMICCSRGetBlocks(A, blocks));
  for (int b = 0; b < 2; b++) {
    PetscCall(MatMICCSRPack(blocks[b], PETSC_FALSE, &(MICPacked *){NULL}));
    const Mat_MICCSR *mic      = MatMICCSRData(blocks[b]);
    const PetscInt64  packings = mic->analyses + mic->refreshes;

    *changed |= mic->borrowed || copy->block[b] != ((PetscObject)blocks[b])->id || copy->packings[b] != packings;
    copy->block[b]    = ((PetscObject)blocks[b])->id;
    copy->packings[b] = packings;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, changed, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Place(Mat A, MICDevice device, MICCopyOnDevice *copy)
{
  MICSource how = {0};
  MICRows   rows;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetSettings(A, &how.settings));
  PetscCall(MICMatGetRows(A, &rows));
  MICPlacementBegin(&copy->placement, device);
  PetscCall(MICOperatorSet(&rows, &how, &copy->product));
  PetscCall(MICOperatorPlace(copy->product, &copy->placement));
  PetscCall(MICPlacementAgree(&copy->placement, PetscObjectComm((PetscObject)A)));
  if (copy->placement.obstacle) PetscCall(MICOperatorDestroy(&copy->product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRBeginOnDevice(Mat A, MICDevice device, MICObstacle *obstacle)
{
  MICCopyOnDevice *copy = &MatMICCSRData(A)->onDevice;
  int              changed;

  PetscFunctionBegin;
  PetscCall(HasChanged(A, copy, &changed));
  if (changed || (copy->placement.device != device && !copy->placement.obstacle)) PetscCall(Place(A, device, copy));
  *obstacle = copy->placement.obstacle;
  copy->solves += !*obstacle;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MatMICCSREndOnDevice(Mat A)
{
  MatMICCSRData(A)->onDevice.solves--;
}

PetscErrorCode MatMICCSRLeaveDevice(Mat A)
{
  Mat_MICCSR *mic = MatMICCSRData(A);

  PetscFunctionBegin;
  if (!mic || mic->onDevice.solves || !mic->onDevice.placement.device) PetscFunctionReturn(PETSC_SUCCESS);
  MICPlacementGiveUp(&mic->onDevice.placement, MIC_NO_OBSTACLE);
  PetscCall(MICOperatorDestroy(&mic->onDevice.product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRMultiplyOnDevice(Mat A, Vec x, Vec y, PetscBool *done)
{
  const Mat_MICCSR *mic = MICIsLent(x) && MICIsLent(y) ? MatMICCSRData(A) : NULL;
  MICUpdate         u   = {.alpha = 1};

  PetscFunctionBegin;
  *done = (PetscBool)(mic && mic->onDevice.solves > 0);
  if (!*done) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICVecGetArrayRead(x, &u.x));
  PetscCall(MICVecGetArrayWrite(y, &u.y));
  PetscCall(MICOperatorApply(mic->onDevice.product, 1, &u));
  PetscCall(VecRestoreArrayWrite(y, &u.y));
  PetscCall(VecRestoreArrayRead(x, &u.x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
