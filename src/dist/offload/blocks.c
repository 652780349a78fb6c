#include "dist/offload/blocks.h"

#define BATCH          (MIC_MOST_SUMS / (MIC_MOST_COLUMNS + 1)) /* vectors of Q whose coefficients fit the scratch */
#define ROWS_OF_FACTOR (8 * MIC_MOST_COLUMNS)                   /* at least, for an item at a level of TSQR */

static MICVectors Batch(MICVectors Q, int first)
{
  return (MICVectors){Q.first + (size_t)first * Q.stride, Q.stride, PetscMin(BATCH, Q.count - first)};
}

static PetscErrorCode Bring(MICDevice device, MICVectors V, MICAccess access, MICSpan *first)
{
  PetscFunctionBegin;
  for (int k = V.count - 1; k >= 0; k--)
    PetscCall(MICBring(&device, 1, &(MICUse){V.first + (size_t)k * V.stride, access}, first));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MICLaunch LaunchOf(PetscInt n, int height, MICVectors W)
{
  return (MICLaunch){.rows = n, .stride = (int64_t)W.stride, .height = height, .width = W.count};
}

static double Bytes(MICLaunch launch, int vectors)
{
  return (double)launch.rows * vectors * sizeof(PetscScalar);
}

PetscErrorCode MICDeviceBlockDots(MICDevice device, PetscInt n, MICVectors Q, MICVectors W, PetscScalar c[], int ld)
{
  MICSpan span[3];

  PetscFunctionBegin;
  PetscCall(Bring(device, W, MIC_READ, &span[1]));
  for (int first = 0; first < Q.count; first += BATCH) {
    MICLaunch    launch = LaunchOf(n, Batch(Q, first).count, W);
    const size_t sets   = (size_t)(launch.height + MIC_DOTS_ABREAST - 1) / MIC_DOTS_ABREAST;

    PetscCall(Bring(device, Batch(Q, first), MIC_READ, &span[0]));
    PetscCall(MICExpectSums(device, n, launch.height, W.count, c + first, ld, &launch.groups, &span[2]));
    PetscCall(MICDeviceLaunch(device, MIC_KERNEL_DOTS, sets * (size_t)launch.groups, launch, 3, span,
                              Bytes(launch, launch.height + W.count)));
  }
  PetscCall(MICCollectSums());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceBlockCombine(MICDevice device, PetscInt n, MICVectors Q, const PetscScalar c[], int ld,
                                     PetscReal keep, MICVectors W)
{
  MICSpan     span[] = {{0}, MICDeviceScratch(device, MIC_SCRATCH_SUMS), {0}};
  PetscScalar packed[MIC_MOST_SUMS];

  PetscFunctionBegin;
  for (int first = 0; first < Q.count; first += BATCH) {
    MICLaunch launch = LaunchOf(n, Batch(Q, first).count, W);

    launch.alpha = first ? 1 : keep;
    for (int i = 0; i < W.count; i++)
      PetscCall(PetscArraycpy(packed + i * launch.height, c + (size_t)i * ld + first, launch.height));
    PetscCall(MICDeviceWrite(device, span[1], (size_t)(launch.height * W.count) * sizeof *packed, packed));
    PetscCall(Bring(device, Batch(Q, first), MIC_READ, &span[0]));
    PetscCall(Bring(device, W, launch.alpha == 0 ? MIC_WRITE : MIC_CHANGE, &span[2]));
    PetscCall(MICDeviceLaunch(device, MIC_KERNEL_COMBINE, MICGroupsFor(n), launch, 3, span,
                              Bytes(launch, launch.height + (launch.alpha == 0 ? 1 : 2) * W.count)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One vector's R is its norm. Else the levels take turns at the two stacks. */
PetscErrorCode MICDeviceBlockFactor(MICDevice device, PetscInt n, MICVectors W, PetscScalar R[])
{
  MICLaunch   launch = LaunchOf(n, 0, W);
  MICSpan     span[2];
  PetscScalar last[MIC_MOST_COLUMNS * MIC_MOST_COLUMNS];

  PetscFunctionBegin;
  if (W.count == 1) {
    PetscCall(MICDeviceBlockDots(device, n, W, W, R, 0));
    *R = PetscSqrtScalar(*R);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(Bring(device, W, MIC_READ, &span[1]));
  for (int level = 0; launch.height != 1; level++) {
    span[0]       = span[1];
    span[1]       = MICDeviceScratch(device, level % 2 ? MIC_SCRATCH_SHORT_STACK : MIC_SCRATCH_STACK);
    launch.height = (int32_t)PetscClipInterval(launch.rows / ROWS_OF_FACTOR, 1, MIC_MOST_STACKED);
    PetscCall(MICDeviceLaunch(device, MIC_KERNEL_ABSORB, MICGroupsFor(launch.height), launch, 2, span,
                              Bytes(launch, W.count)));
    launch.rows = launch.stride = (int64_t)launch.height * W.count;
  }
  PetscCall(MICDeviceRead(device, span[1], (size_t)(W.count * W.count) * sizeof *last, last));
  for (int i = 0; i < W.count; i++) PetscCall(PetscArraycpy(R + i * MIC_MOST_COLUMNS, last + i * W.count, W.count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceBlockDivide(MICDevice device, PetscInt n, const PetscScalar R[], MICVectors W)
{
  const MICLaunch launch = LaunchOf(n, 0, W);
  MICSpan         span[] = {MICDeviceScratch(device, MIC_SCRATCH_SUMS), {0}};

  PetscFunctionBegin;
  PetscCall(MICDeviceWrite(device, span[0], (size_t)W.count * MIC_MOST_COLUMNS * sizeof *R, R));
  PetscCall(Bring(device, W, MIC_CHANGE, &span[1]));
  PetscCall(MICDeviceLaunch(device, MIC_KERNEL_DIVIDE, MICGroupsFor(n), launch, 2, span, Bytes(launch, 2 * W.count)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
