/* The few entries of a vector on a device that the host needs for its messages. They travel packed, and on the host
   lie where they belong in its copy of the vector, whose other entries may be out of date. */
#pragma once

#include <petscsf.h>
#include "dist/offload/passes.h"

/* It starts as zeros */
typedef struct {
  MICDevice    device;
  PetscInt     count, *list;
  PetscScalar *packed;
  MICSpan      listThere, packedThere;
  bool         reading;
} MICBorder;

/* Of the indices from first to end - 1, those whose mark is not zero, or all. Each brings width entries. */
PetscErrorCode MICBorderPlace(MICPlacement *, PetscInt first, PetscInt end, const PetscInt mark[], int width,
                              MICBorder *);
/* Those of a rank's own n that a halo sends away. Collective. */
PetscErrorCode MICBorderPlaceSent(MICPlacement *, PetscSF, PetscInt n, int width, MICBorder *);
PetscErrorCode MICBorderDestroy(MICBorder *);

/* Kernels that are launched between the two run while the host goes on. They must not change x. */
PetscErrorCode MICBorderReadBegin(MICBorder *, const PetscScalar x[]);
PetscErrorCode MICBorderReadEnd(MICBorder *, const PetscScalar x[]);
void           MICBorderZero(const MICBorder *, PetscScalar onHost[]);
/* The update on these entries alone, where its x is the host's copy of its y. It has no terms. */
PetscErrorCode MICBorderWrite(const MICBorder *, MICUpdate);
