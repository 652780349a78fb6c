/* What the suites of the accelerator share */
#pragma once

#include "check.h"
#include "dist/offload/placement.h"

#define HAS_KERNELS (!PetscDefined(USE_COMPLEX) && PetscDefined(USE_REAL_DOUBLE))

/* That of -device, or else the CPU. Small matrices then go there as large ones do. */
PetscErrorCode OpenDevice(MICDevice *, MatMICCSRDevice *kind);
/* What it has done since those counts */
MICDeviceCounts Since(MICDevice, MICDeviceCounts);
/* Plane's in that variant, or a truss with its coordinates as modes */
PetscErrorCode CreateMesh(int variantOrTruss, PetscInt rows, Mat *aij);

enum { TRUSS = -1 };
