/* Lumps for a matrix on a regular grid */
#pragma once

#include "dist/lumps.h"
#include "method/survey.h"

/* It does if it finds a grid, and boxes would not cut across the strong links. Both are collective. */
PetscErrorCode MCSuitsBoxes(const MCSystem *, PetscBool *);
PetscErrorCode MCLumpByBoxes(const MCSystem *, MICLumps *);
