/* The transfers between two grids on a device, as two matrices. All is collective. */
#pragma once

#include "dist/offload/border.h"
#include "dist/offload/matrix.h"
#include "kernels/aggregates/weights.h"
#include "method/multigrid/aggregates.h"

/* It starts as zeros */
typedef struct {
  const MICAggregates *aggregates;
  MPI_Datatype         unit; /* an aggregate's entries of a vector */
  MICDeviceMatrix      down, up;
  MICBorder            shared, others; /* the slots of its own aggregates that other ranks have too, and theirs */
} MICDeviceTransfer;

PetscErrorCode MICDeviceTransferPlace(MICPlacement *, const MICAggregates *, MPI_Datatype unit, const MICWeights *down,
                                      const MICWeights *up, int threads, MICDeviceTransfer *);
PetscErrorCode MICDeviceTransferDestroy(MICDeviceTransfer *);
/* Unless it is placed, and both vectors are too, these only bring them to the host */
PetscErrorCode MICDeviceRestrict(MICDeviceTransfer *, const PetscScalar fine[], PetscScalar coarse[], bool *done);
PetscErrorCode MICDeviceProlong(MICDeviceTransfer *, PetscScalar alpha, PetscScalar coarse[], PetscScalar fine[],
                                bool *done);
