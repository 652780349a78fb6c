#include "devices.h"
#include "meshes.h"

PetscErrorCode OpenDevice(MICDevice *device, MatMICCSRDevice *kind)
{
  PetscEnum asked = (PetscEnum)MAT_MICCSR_DEVICE_CPU;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetEnum(NULL, NULL, "-device", MatMICCSRDevices, &asked, NULL));
  *kind = (MatMICCSRDevice)asked;
  PetscCall(MICDeviceGet(WORLD, *kind, device));
  MICEntriesPerLaunch = 300;
  PetscFunctionReturn(PETSC_SUCCESS);
}

MICDeviceCounts Since(MICDevice device, MICDeviceCounts before)
{
  const MICDeviceCounts now = MICDeviceCountsOf(device);

  return (MICDeviceCounts){now.up - before.up,
                           now.down - before.down,
                           now.traffic - before.traffic,
                           now.memory - before.memory,
                           now.allocations - before.allocations,
                           now.launches - before.launches,
                           now.waits - before.waits};
}

PetscErrorCode CreateMesh(int variantOrTruss, PetscInt rows, Mat *aij)
{
  MatNullSpace modes;
  Vec          points;
  PetscScalar *xyz;
  PetscInt     first, end;

  PetscFunctionBeginUser;
  variant = variantOrTruss == TRUSS ? PLAIN : (Variant)variantOrTruss;
  PetscCall(CreateSquare(variantOrTruss == TRUSS ? Truss : Plane, rows, aij));
  if (variantOrTruss != TRUSS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SplitByNodes(3, aij));
  PetscCall(MatCreateVecs(*aij, &points, NULL));
  PetscCall(VecGetOwnershipRange(points, &first, &end));
  PetscCall(VecGetArrayWrite(points, &xyz));
  for (PetscInt i = first; i < end; i++) xyz[i - first] = TrussCoordinate(i / 3, i % 3);
  PetscCall(VecRestoreArrayWrite(points, &xyz));
  PetscCall(MatNullSpaceCreateRigidBody(points, &modes));
  PetscCall(MatSetNearNullSpace(*aij, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(VecDestroy(&points));
  PetscFunctionReturn(PETSC_SUCCESS);
}
