/*
  What one owner keeps on a device. A vector there has no name but the address of its host copy, so the methods pass
  the same pointers in either place. A pass runs on the device if all its vectors are there, and else on the host.
  Either way it first brings over those that the other side has changed. So any mixture is right, if not fast.
*/
#pragma once

#include "dist/offload/device.h"

/* Why a solve stays on the host. Ranks that differ agree on the last. */
typedef enum {
  MIC_NO_OBSTACLE,
  MIC_NO_ROOM,
  MIC_LONG_ROWS,
  MIC_FOREIGN_VECTORS,
  MIC_NO_KERNEL_FOR_FACTOR,
  MIC_NO_KERNEL_FOR_METHOD,
  MIC_NO_KERNEL_FOR_PC,
  MIC_NO_KERNEL_FOR_NULL_SPACE,
  MIC_NO_KERNEL_FOR_TRANSPOSE,
  MIC_NO_KERNEL_FOR_MATRIX,
  MIC_NO_KERNEL_FOR_SCALARS,
  MIC_TOO_SMALL
} MICObstacle;

extern const char *const MICObstacles[];

/* The entries on each rank from which a product takes a core longer than a launch takes. Tests lower it. */
extern double MICEntriesPerLaunch;

/* It starts as zeros, and must not move. Each round asks for its arrays in the same order as the last, and so gets the
   same buffers. */
typedef struct MICPlacement {
  MICDevice            device;   /* NULL between rounds */
  MICObstacle          obstacle; /* once there is one, nothing more is placed */
  long                 round;
  int                  used, slots;
  struct MICSlot      *slot;
  struct MICPlacement *next;
} MICPlacement;

void           MICPlacementBegin(MICPlacement *, MICDevice); /* a round */
PetscErrorCode MICPlacementAgree(MICPlacement *, MPI_Comm); /* once all is placed. Collective; an obstacle frees all. */
void MICPlacementWithdraw(MICPlacement *); /* ends the round, and loses what only the device has; the buffers stay */
void MICPlacementGiveUp(MICPlacement *, MICObstacle); /* frees them too, and keeps only that reason */

static inline void MICPlacementRefuse(MICPlacement *placement, MICObstacle obstacle)
{
  placement->obstacle = PetscMax(placement->obstacle, obstacle);
}

/* For what holds spans, which stand only for their round */
typedef struct {
  const MICPlacement *placement;
  long                round;
} MICStamp;

static inline MICStamp MICStampOf(const MICPlacement *placement)
{
  return (MICStamp){placement, placement->round};
}

static inline MICDevice MICStampedDevice(MICStamp stamp)
{
  return stamp.placement && stamp.placement->round == stamp.round ? stamp.placement->device : NULL;
}

/* Data that only kernels read, or room alone if they are NULL. A pattern is not sent if it is there already. */
PetscErrorCode MICPlaceValues(MICPlacement *, const void *, size_t bytes, MICSpan *);
PetscErrorCode MICPlacePattern(MICPlacement *, const void *, size_t bytes, MICSpan *);
PetscErrorCode MICPlaceList(MICPlacement *, PetscInt count, const PetscInt[], MICSpan *);
/* Vectors of n entries, which go over when a kernel first reads them. They must not be freed during the round. */
PetscErrorCode MICPlaceVectors(MICPlacement *, const PetscScalar first[], PetscInt n, size_t stride, size_t vectors);

typedef enum { MIC_READ = 1, MIC_WRITE = 2, MIC_CHANGE = MIC_READ | MIC_WRITE } MICAccess;

typedef struct {
  const PetscScalar *vector; /* or NULL */
  MICAccess          access;
} MICUse;

MICDevice MICDeviceOf(const PetscScalar vector[]);                   /* that it is placed on, or NULL */
bool      MICOverlapsPlaced(const PetscScalar vector[], PetscInt n); /* without being that very vector */
bool      MICIsCurrentOnHost(const PetscScalar vector[]);
/* Comes before each pass. If all operands are on the device that it is given, they are brought there and get their
   spans. Else that becomes NULL, and they are brought to the host. */
PetscErrorCode MICBring(MICDevice *, int count, const MICUse[], MICSpan[]);
PetscErrorCode MICBringToHost(const PetscScalar vector[], MICAccess);
