#include "dist/offload/matrix.h"
#include "dist/rows.h"

/* One item walks a row, at about this part of the pace of a whole device. A shorter row is over within a few launches.
 */
#define SLOWER_ALONE 1024.0
#define HARMLESS_ROW 2048.0

static bool HasLongRow(const MICSparse *A)
{
  const double most = PetscMax(HARMLESS_ROW, (double)A->start[A->rows] / SLOWER_ALONE);

  for (PetscInt i = 0; i < A->rows; i++)
    if ((double)(A->start[i + 1] - A->start[i]) > most) return true;
  return false;
}

PetscErrorCode MICDeviceMatrixPlace(MICPlacement *placement, const MICSparse *A, MICDeviceFormat format, int threads,
                                    MICDeviceMatrix *matrix)
{
  PetscFunctionBegin;
  *matrix = (MICDeviceMatrix){0};
  if (HasLongRow(A)) MICPlacementRefuse(placement, MIC_LONG_ROWS);
  if (placement->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  MICCheckMemory(MICDeviceFormatFill(A, threads, &format));
  PetscCall(MICPlacePattern(placement, format.index, format.indexBytes, &matrix->index));
  PetscCall(MICPlaceValues(placement, format.value, format.valueBytes, &matrix->value));
  MICDeviceFormatFree(&format);
  *matrix = (MICDeviceMatrix){MICStampOf(placement), A->rows, A->cols, format, matrix->index, matrix->value};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceMatrixApply(const MICDeviceMatrix *A, const MICUpdate *u,
                                    const MICSpan operand[MIC_UPDATE_OPERANDS])
{
  const double vectors                       = (double)A->cols + (double)A->rows * MICVectorsOfUpdate(u);
  MICLaunch    launch                        = MICLaunchOfUpdate(A->rows, u);
  MICSpan      span[2 + MIC_UPDATE_OPERANDS] = {A->index, A->value};

  launch.height = A->format.height;
  launch.width  = A->format.width;
  launch.narrow = A->format.narrow;
  memcpy(span + 2, operand, MIC_UPDATE_OPERANDS * sizeof *span);
  return MICDeviceLaunch(MICStampedDevice(A->stamp), MIC_KERNEL_MULTIPLY, MICGroupsFor(A->rows), launch,
                         2 + MIC_UPDATE_OPERANDS, span,
                         (double)(A->format.indexBytes + A->format.valueBytes) + vectors * sizeof(PetscScalar));
}
