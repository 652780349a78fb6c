/* Passes over blocks of vectors that were placed together */
#pragma once

#include "dist/offload/passes.h"

typedef struct {
  const PetscScalar *first;
  size_t             stride;
  int                count;
} MICVectors;

/* Each sums over this rank alone. Column i of C starts at c[i ld]; R has columns of MIC_MOST_COLUMNS. */
PetscErrorCode MICDeviceBlockDots(MICDevice, PetscInt n, MICVectors Q, MICVectors W, PetscScalar c[],
                                  int ld); /* C = Q^T W */
/* W = keep W + Q C */
PetscErrorCode MICDeviceBlockCombine(MICDevice, PetscInt n, MICVectors Q, const PetscScalar c[], int ld, PetscReal keep,
                                     MICVectors W);
PetscErrorCode MICDeviceBlockFactor(MICDevice, PetscInt n, MICVectors W, PetscScalar R[]); /* of its QR factorisation */
/* W = W R^-1. Each column of R comes over minus its diagonal, whose own place holds its inverse. */
PetscErrorCode MICDeviceBlockDivide(MICDevice, PetscInt n, const PetscScalar R[], MICVectors W);
