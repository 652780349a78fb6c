#include "dist/offload/passes.h"

#define ROWS_OF_ITEM 4 /* at least, in a sum: its tree costs as much as a few */

/* The sums whose parts lie in a device's scratch */
static struct {
  MICDevice    device;
  int          count, groups;
  PetscScalar *to[MIC_MOST_SUMS];
} expected;

void MICForgetSums(void)
{
  expected.count = 0;
}

PetscErrorCode MICCollectSums(void)
{
  const int count = expected.count;

  PetscFunctionBegin;
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  const MICSpan span[] = {MICDeviceScratch(expected.device, MIC_SCRATCH_PARTS),
                          MICDeviceScratch(expected.device, MIC_SCRATCH_SUMS)};
  double        sum[MIC_MOST_SUMS];

  MICForgetSums();
  PetscCall(MICDeviceLaunch(expected.device, MIC_KERNEL_TOTAL, (size_t)count, (MICLaunch){.groups = expected.groups}, 2,
                            span, 0));
  PetscCall(MICDeviceRead(expected.device, span[1], (size_t)count * sizeof *sum, sum));
  for (int k = 0; k < count; k++) *expected.to[k] = sum[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICExpectSums(MICDevice device, PetscInt n, int count, int columns, PetscScalar to[], int ld,
                             int *groups, MICSpan *parts)
{
  PetscFunctionBegin;
  *groups = (int)PetscMin(MIC_MOST_GROUPS, MICGroupsFor(n / ROWS_OF_ITEM + 1));
  if (device != expected.device || *groups != expected.groups || expected.count + count * columns > MIC_MOST_SUMS)
    PetscCall(MICCollectSums());
  expected.device = device;
  expected.groups = *groups;
  *parts          = MICDeviceScratch(device, MIC_SCRATCH_PARTS);
  parts->at       = (int64_t)expected.count * *groups;
  for (int c = 0; c < columns; c++)
    for (int k = 0; k < count; k++) expected.to[expected.count++] = &to[k + (size_t)ld * c];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ListOperands(const MICUpdate *u, MICUse operand[MIC_UPDATE_OPERANDS])
{
  operand[MIC_X] = (MICUse){u->x, MIC_READ};
  for (int k = 0; k < MIC_TERMS; k++)
    operand[MIC_TERM + k] = (MICUse){!k || operand[MIC_TERM + k - 1].vector ? u->term[k] : NULL, MIC_READ};
  operand[MIC_SCALE] = (MICUse){u->scale, MIC_READ};
  operand[MIC_ADD]   = (MICUse){u->add, MIC_READ};
  operand[MIC_Y]     = (MICUse){u->y, MIC_WRITE};
}

PetscErrorCode MICBringUpdate(MICDevice *device, const MICUpdate *u, MICSpan span[MIC_UPDATE_OPERANDS])
{
  MICUse operand[MIC_UPDATE_OPERANDS];

  ListOperands(u, operand);
  return MICBring(device, MIC_UPDATE_OPERANDS, operand, span);
}

MICLaunch MICLaunchOfUpdate(PetscInt rows, const MICUpdate *u)
{
  MICLaunch launch = {.rows = rows, .alpha = PetscRealPart(u->alpha)};

  for (int k = 0; k < MIC_TERMS; k++) launch.beta[k] = PetscRealPart(u->beta[k]);
  return launch;
}

int MICVectorsOfUpdate(const MICUpdate *u)
{
  MICUse operand[MIC_UPDATE_OPERANDS];
  int    count = 1;

  ListOperands(u, operand);
  for (int k = MIC_TERM; k < MIC_Y; k++) count += operand[k].vector && operand[k].vector != u->x;
  return count;
}

static double Bytes(PetscInt n, double vectors)
{
  return vectors * (double)n * sizeof(PetscScalar);
}

PetscErrorCode MICDeviceUpdate(MICDevice *device, PetscInt n, const MICUpdate *u)
{
  MICSpan span[MIC_UPDATE_OPERANDS];

  PetscFunctionBegin;
  PetscCall(MICBringUpdate(device, u, span));
  if (!*device || !n) PetscFunctionReturn(PETSC_SUCCESS);
  if (u->alpha == 1 && !u->term[0] && !u->scale && !u->add && u->x != u->y)
    PetscFunctionReturn(MICDeviceCopy(*device, span[MIC_X], span[MIC_Y], (size_t)n * sizeof *u->x));
  PetscCall(MICDeviceLaunch(*device, MIC_KERNEL_UPDATE, MICGroupsFor(n), MICLaunchOfUpdate(n, u), MIC_UPDATE_OPERANDS,
                            span, Bytes(n, 1 + MICVectorsOfUpdate(u))));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceQuotient(MICDevice *device, PetscInt n, const PetscScalar x[], const PetscScalar divisor[],
                                 PetscScalar y[])
{
  MICSpan span[3];

  PetscFunctionBegin;
  PetscCall(MICBring(device, 3, (MICUse[]){{x, MIC_READ}, {divisor, MIC_READ}, {y, MIC_WRITE}}, span));
  if (!*device) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      MICDeviceLaunch(*device, MIC_KERNEL_QUOTIENT, MICGroupsFor(n), (MICLaunch){.rows = n}, 3, span, Bytes(n, 3)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceGather(MICDevice *device, PetscInt n, MICSpan list, const PetscScalar x[], PetscScalar y[])
{
  MICSpan span[3] = {list};

  PetscFunctionBegin;
  PetscCall(MICBring(device, 2, (MICUse[]){{x, MIC_READ}, {y, MIC_WRITE}}, span + 1));
  if (!*device) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      MICDeviceLaunch(*device, MIC_KERNEL_GATHER, MICGroupsFor(n), (MICLaunch){.rows = n}, 3, span, Bytes(n, 2.5)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceStep(MICDevice *device, PetscInt n, const MICStep *step, PetscScalar sum[MIC_STEP_SUMS])
{
  enum { OPERANDS = 5 };
  const MICAccess ofW                = (MICAccess)((step->p ? MIC_READ : 0) | (step->diagonal ? MIC_WRITE : 0));
  const MICUse    operand[OPERANDS]  = {{step->p, MIC_READ},
                                        {step->diagonal, MIC_READ},
                                        {step->p ? step->x : NULL, MIC_CHANGE},
                                        {step->r, step->p ? MIC_CHANGE : MIC_READ},
                                        {ofW ? step->w : NULL, ofW}};
  MICLaunch       launch             = {.rows = n, .alpha = PetscRealPart(step->alpha)};
  MICSpan         span[OPERANDS + 1] = {{0}};

  PetscFunctionBegin;
  PetscCall(MICBring(device, OPERANDS, operand, span));
  if (!*device) PetscFunctionReturn(MICCollectSums()); /* which must not come after the host's */
  PetscCall(MICExpectSums(*device, n, MIC_STEP_SUMS, 1, sum, 0, &launch.groups, &span[OPERANDS]));
  PetscCall(MICDeviceLaunch(*device, MIC_KERNEL_STEP, (size_t)launch.groups, launch, OPERANDS + 1, span,
                            Bytes(n, (step->p ? 6 : 1) + (step->diagonal ? 2 : 0))));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceDot(MICDevice *device, PetscInt n, const PetscScalar v[], const PetscScalar w[],
                            PetscScalar *dot)
{
  MICLaunch launch = {.rows = n, .height = 1, .width = 1};
  MICSpan   span[3];

  PetscFunctionBegin;
  PetscCall(MICBring(device, 2, (MICUse[]){{v, MIC_READ}, {w, MIC_READ}}, span));
  if (!*device) PetscFunctionReturn(MICCollectSums());
  PetscCall(MICExpectSums(*device, n, 1, 1, dot, 0, &launch.groups, &span[2]));
  PetscCall(
      MICDeviceLaunch(*device, MIC_KERNEL_DOTS, (size_t)launch.groups, launch, 3, span, Bytes(n, v == w ? 1 : 2)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
