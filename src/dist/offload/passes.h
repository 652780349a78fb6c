/* Passes over vectors on a device. Those that take one do nothing but bring their vectors to the host, and set it to
   NULL, unless all are on it. */
#pragma once

#include "dist/offload/placement.h"
#include "kernels/base/update.h"

enum { MIC_X, MIC_TERM, MIC_SCALE = MIC_TERM + MIC_TERMS, MIC_ADD, MIC_Y, MIC_UPDATE_OPERANDS };

PetscErrorCode MICBringUpdate(MICDevice *, const MICUpdate *, MICSpan[MIC_UPDATE_OPERANDS]);
MICLaunch      MICLaunchOfUpdate(PetscInt rows, const MICUpdate *);
int            MICVectorsOfUpdate(const MICUpdate *); /* that it reads or writes, beside x, each counted once */

PetscErrorCode MICDeviceUpdate(MICDevice *, PetscInt n, const MICUpdate *);
PetscErrorCode MICDeviceQuotient(MICDevice *, PetscInt n, const PetscScalar x[], const PetscScalar divisor[],
                                 PetscScalar y[]);
PetscErrorCode MICDeviceGather(MICDevice *, PetscInt n, MICSpan list, const PetscScalar x[], PetscScalar y[]);

/* Sums arrive in their places only when they are collected, all in one wait and in the order of their passes */
PetscErrorCode MICDeviceStep(MICDevice *, PetscInt n, const MICStep *, PetscScalar sum[MIC_STEP_SUMS]);
PetscErrorCode MICDeviceDot(MICDevice *, PetscInt n, const PetscScalar v[], const PetscScalar w[], PetscScalar *dot);
/* Makes room for the parts of so many sums over n rows. Sum k of a column is to arrive at to[k + ld column]. */
PetscErrorCode MICExpectSums(MICDevice, PetscInt n, int count, int columns, PetscScalar to[], int ld, int *groups,
                             MICSpan *parts);
PetscErrorCode MICCollectSums(void);
void           MICForgetSums(void); /* whose places may be gone */

static inline size_t MICGroupsFor(PetscInt64 items)
{
  return (size_t)((items + MIC_GROUP - 1) / MIC_GROUP);
}
