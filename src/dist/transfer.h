/* Restriction to lumps, and prolongation from them. They read the lumps' own lists, so there is nothing to pack. */
#pragma once

#include "dist/lumps.h"
#include "kernels/base/settings.h"

typedef struct {
  const MICLumps *lumps; /* which must outlive it; NULL if it is not set */
  MICSettings     settings;
  MICWeights      down, up;
  MPI_Datatype    unit; /* a lump's entries of a vector */
} MICTransfer;

/* With P as in kernels/lumps/sums.h, the restriction is coarse P^H fine^-1. The prolongation is its adjoint if that is
   asked for, and else P. A zero in the fine scale stays one. Collective, as are the last two. */
PetscErrorCode MICTransferCreate(const MICLumps *, const MICSettings *, int width, const PetscScalar modes[],
                                 const PetscScalar fine[], const PetscScalar coarse[], PetscBool adjoint,
                                 MICTransfer *);
PetscErrorCode MICTransferDestroy(MICTransfer *);
double         MICTransferBytes(const MICTransfer *);
/* A coarse vector needs room for all the slots. Transposed, each takes the other's weights. The second adds. */
PetscErrorCode MICTransferRestrict(const MICTransfer *, PetscBool transposed, const PetscScalar fine[],
                                   PetscScalar coarse[]);
PetscErrorCode MICTransferProlong(const MICTransfer *, PetscBool transposed, PetscScalar alpha, PetscScalar coarse[],
                                  PetscScalar fine[]);
