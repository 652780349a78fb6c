/* Reads the incomplete factors that PETSc has computed */
#pragma once

#include "compat.h"
#include "kernels/factors/triangle.h"

typedef struct {
  MICTriangles triangles;
  PetscInt    *begin, *end; /* of the upper rows */
  PetscScalar *diagonal;
  MICSparse    transposed[2];
} MICReading;

/* All but the order of the rows. The layouts are no promise of PETSc's, so the reading may be unsound. */
PetscErrorCode MICReadingCreate(Mat factor, PetscBool transpose, int threads, MICReading *, PetscBool *sound);
void           MICReadingDestroy(MICReading *);
