#include "method/multigrid/offload.h"
#include "dist/exchange.h"
#include "kernels/base/transpose.h"
#include "kernels/formats/tile.h"

/* With a row for each fine one, and a column for each slot and mode */
static PetscErrorCode CreateRows(const MICAggregates *aggregates, const MICWeights *W, MICSparse *P)
{
  const PetscInt n     = aggregates->members.cols;
  PetscInt      *start = MICAllocateZeros((size_t)n + 1, sizeof *start);

  PetscFunctionBegin;
  MICCheckMemory(start);
  for (PetscInt i = 0; i < n; i++) start[i + 1] = start[i] + (aggregates->slot[i] < 0 ? 0 : W->width);
  *P = (MICSparse){n, aggregates->members.rows * W->width, start, NULL, NULL};
  MICCheckMemory(MICSparseAllocateEntries(P));
  for (PetscInt i = 0; i < n; i++)
    for (PetscInt c = 0; c < start[i + 1] - start[i]; c++) {
      P->col[start[i] + c] = W->column[i] + c;
      P->val[start[i] + c] = MICValueGet(W->value, c * W->stride + i, W->narrow);
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The modes make blocks, of one row on the way up and of one column on the way down */
static PetscErrorCode PlaceMatrices(MICPlacement *placement, const MICWeights *down, const MICWeights *up, int threads,
                                    MICDeviceTransfer *T)
{
  const MICDeviceFormat wide = {.height = 1, .width = up->width, .narrow = up->narrow};
  const MICDeviceFormat tall = {.height = MIC_GROUP % up->width ? 1 : up->width, .width = 1, .narrow = up->narrow};
  MICSparse             P, R;

  PetscFunctionBegin;
  PetscCall(CreateRows(T->aggregates, up, &P));
  PetscCall(MICDeviceMatrixPlace(placement, &P, wide, threads, &T->up));
  if (down->value != up->value) {
    MICSparseFree(&P);
    PetscCall(CreateRows(T->aggregates, down, &P));
  }
  MICCheckMemory(MICSparseTranspose(&P, threads, &R));
  MICSparseFree(&P);
  PetscCall(MICDeviceMatrixPlace(placement, &R, tall, threads, &T->down));
  MICSparseFree(&R);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceTransferPlace(MICPlacement *placement, const MICAggregates *aggregates, MPI_Datatype unit,
                                      const MICWeights *down, const MICWeights *up, int threads, MICDeviceTransfer *T)
{
  const PetscInt own = aggregates->layout->n;

  PetscFunctionBegin;
  T->aggregates = aggregates;
  T->unit       = unit;
  PetscCall(MICBorderPlaceSent(placement, aggregates->halo, own, up->width, &T->shared));
  PetscCall(MICBorderPlace(placement, own, aggregates->members.rows, NULL, up->width, &T->others));
  if (!placement->obstacle) PetscCall(PlaceMatrices(placement, down, up, threads, T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceTransferDestroy(MICDeviceTransfer *T)
{
  PetscFunctionBegin;
  PetscCall(MICBorderDestroy(&T->shared));
  PetscCall(MICBorderDestroy(&T->others));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscScalar *Others(const MICDeviceTransfer *T, PetscScalar coarse[])
{
  return coarse + T->aggregates->layout->n * T->up.format.width;
}

PetscErrorCode MICDeviceRestrict(MICDeviceTransfer *T, const PetscScalar fine[], PetscScalar coarse[], bool *done)
{
  const MICUpdate u      = {.x = fine, .y = coarse, .alpha = 1};
  MICDevice       device = MICStampedDevice(T->down.stamp);
  MICSpan         span[MIC_UPDATE_OPERANDS];

  PetscFunctionBegin;
  PetscCall(MICBringUpdate(&device, &u, span));
  *done = device;
  if (!device) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICDeviceMatrixApply(&T->down, &u, span));
  PetscCall(MICBorderReadBegin(&T->others, coarse));
  PetscCall(MICBorderReadEnd(&T->others, coarse));
  MICBorderZero(&T->shared, coarse);
  PetscCall(MICHaloReduce(T->aggregates->halo, T->unit, MPIU_SUM, Others(T, coarse), coarse));
  PetscCall(MICBorderWrite(&T->shared, (MICUpdate){.y = coarse, .alpha = 1, .add = coarse}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceProlong(MICDeviceTransfer *T, PetscScalar alpha, PetscScalar coarse[], PetscScalar fine[],
                                bool *done)
{
  const MICUpdate u      = {.x = coarse, .y = fine, .alpha = alpha, .add = fine};
  MICDevice       device = MICStampedDevice(T->up.stamp);
  MICSpan         span[MIC_UPDATE_OPERANDS];

  PetscFunctionBegin;
  PetscCall(MICBringUpdate(&device, &u, span));
  *done = device;
  if (!device) PetscFunctionReturn(MICBringToHost(coarse, MIC_CHANGE));
  PetscCall(MICBorderReadBegin(&T->shared, coarse));
  PetscCall(MICBorderReadEnd(&T->shared, coarse));
  PetscCall(MICHaloFetch(T->aggregates->halo, T->unit, coarse, Others(T, coarse)));
  PetscCall(MICBorderWrite(&T->others, (MICUpdate){.y = coarse, .alpha = 1}));
  PetscCall(MICDeviceMatrixApply(&T->up, &u, span));
  PetscFunctionReturn(PETSC_SUCCESS);
}
