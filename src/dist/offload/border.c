#include "dist/offload/border.h"
#include "dist/exchange.h"

PetscErrorCode MICBorderPlace(MICPlacement *placement, PetscInt first, PetscInt end, const PetscInt mark[], int width,
                              MICBorder *border)
{
  PetscInt most = 0;

  PetscFunctionBegin;
  PetscCall(MICBorderDestroy(border));
  for (PetscInt i = first; i < end; i++) most += !mark || mark[i] ? width : 0;
  PetscCall(PetscMalloc2(most, &border->list, most, &border->packed));
  for (PetscInt i = first; i < end; i++)
    for (int c = 0; c < width && (!mark || mark[i]); c++) border->list[border->count++] = i * width + c;
  border->device = placement->device;
  if (!most) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICPlaceList(placement, most, border->list, &border->listThere));
  PetscCall(MICPlaceValues(placement, NULL, (size_t)most * sizeof *border->packed, &border->packedThere));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBorderPlaceSent(MICPlacement *placement, PetscSF halo, PetscInt n, int width, MICBorder *border)
{
  const PetscInt *readers = NULL;

  PetscFunctionBegin;
  if (halo) PetscCall(MICHaloCountReaders(halo, &readers));
  PetscCall(MICBorderPlace(placement, 0, halo ? n : 0, readers, width, border));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBorderDestroy(MICBorder *border)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(border->list, border->packed));
  *border = (MICBorder){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t Bytes(const MICBorder *border)
{
  return (size_t)border->count * sizeof *border->packed;
}

PetscErrorCode MICBorderReadBegin(MICBorder *border, const PetscScalar x[])
{
  MICDevice device = border->device;
  MICSpan   span[] = {border->listThere, {0}, border->packedThere};

  PetscFunctionBegin;
  border->reading = border->count && !MICIsCurrentOnHost(x);
  if (!border->reading) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICBring(&device, 1, &(MICUse){x, MIC_READ}, &span[1]));
  PetscCall(MICDeviceLaunch(device, MIC_KERNEL_GATHER, MICGroupsFor(border->count), (MICLaunch){.rows = border->count},
                            3, span, 2.5 * (double)Bytes(border)));
  PetscCall(MICDeviceReadBegin(device, border->packedThere, Bytes(border), border->packed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBorderReadEnd(MICBorder *border, const PetscScalar x[])
{
  PetscScalar *onHost = (PetscScalar *)x; /* which is out of date, so no reader's */

  PetscFunctionBegin;
  if (!border->reading) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICDeviceReadEnd(border->device));
  for (PetscInt k = 0; k < border->count; k++) onHost[border->list[k]] = border->packed[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICBorderZero(const MICBorder *border, PetscScalar onHost[])
{
  for (PetscInt k = 0; k < border->count; k++) onHost[border->list[k]] = 0;
}

PetscErrorCode MICBorderWrite(const MICBorder *border, MICUpdate u)
{
  MICDevice device                        = border->device;
  MICSpan   span[1 + MIC_UPDATE_OPERANDS] = {border->listThere};

  PetscFunctionBegin;
  if (!border->count) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = 0; k < border->count; k++) border->packed[k] = u.y[border->list[k]];
  PetscCall(MICDeviceWrite(device, border->packedThere, Bytes(border), border->packed));
  u.x = u.y; /* whose other entries stay */
  PetscCall(MICBringUpdate(&device, &u, span + 1));
  span[1 + MIC_X] = border->packedThere;
  PetscCall(MICDeviceLaunch(device, MIC_KERNEL_SCATTER, MICGroupsFor(border->count),
                            MICLaunchOfUpdate(border->count, &u), 1 + MIC_UPDATE_OPERANDS, span,
                            3.5 * (double)Bytes(border)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
