/* The accelerator of this rank, and the commands that it takes */
#pragma once

#include <petscmic.h>
#include "compat.h"
#include "device/backend.h"

extern PetscLogEvent     MIC_ToDevice, MIC_ToHost;
extern const char *const MatMICCSRDevices[];

/* Of the memory that falls to a rank, the part that is taken. Tests lower it. */
extern double MICDeviceShare;

/* Since a device was opened */
typedef struct {
  double up, down; /* bytes between the host and the device */
  double traffic;  /* bytes that its kernels have read and written */
  double memory;   /* bytes that it holds now */
  long   allocations, launches, waits;
} MICDeviceCounts;

typedef struct MICDevice_ *MICDevice;

/* Opens it at the first need. Collective, and an error on all ranks if one has no device of that kind. */
PetscErrorCode  MICDeviceGet(MPI_Comm, MatMICCSRDevice kind, MICDevice *);
const char     *MICDeviceName(MICDevice);
double          MICDeviceRoom(MICDevice); /* the bytes of its memory that fall to this rank */
MICDeviceCounts MICDeviceCountsOf(MICDevice);
void            MICDevicesClose(void);

void *MICDeviceAllocate(MICDevice, size_t bytes); /* NULL if it does not fit */
void  MICDeviceFree(MICDevice, void *buffer, size_t bytes);

PetscErrorCode MICDeviceZero(MICDevice, MICSpan, size_t bytes);
PetscErrorCode MICDeviceCopy(MICDevice, MICSpan from, MICSpan to, size_t bytes);
PetscErrorCode MICDeviceWrite(MICDevice, MICSpan, size_t bytes, const void *from);
PetscErrorCode MICDeviceRead(MICDevice, MICSpan, size_t bytes, void *to);
/* Commands between these two do not delay the data, and run while the host works on them */
PetscErrorCode MICDeviceReadBegin(MICDevice, MICSpan, size_t bytes, void *to);
PetscErrorCode MICDeviceReadEnd(MICDevice);
/* The kernel moves so many bytes */
PetscErrorCode MICDeviceLaunch(MICDevice, MICKernelName, size_t groups, MICLaunch, int spans, const MICSpan[],
                               double bytes);

/* Room for what kernels hand to each other. It serves one pass at a time. */
typedef enum {
  MIC_SCRATCH_PARTS,
  MIC_SCRATCH_SUMS,
  MIC_SCRATCH_STACK,
  MIC_SCRATCH_SHORT_STACK,
  MIC_SCRATCHES
} MICScratch;

#define MIC_MOST_SUMS    1024              /* that wait for the host at one time */
#define MIC_MOST_STACKED (256 * MIC_GROUP) /* factors, at the first level of a TSQR */

MICSpan MICDeviceScratch(MICDevice, MICScratch);
