/* Lumps for a matrix on a regular grid */
#pragma once

#include "dist/lumps.h"
#include "method/survey.h"

/* Leaves the lumps zero if it finds no grid, or if boxes would cut across the strong links. Collective. */
PetscErrorCode MCLumpByBoxes(const MCSystem *, MICLumps *);
