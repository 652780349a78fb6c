/* Where a program has scaled its rows or columns, this takes the scaling off */
#pragma once

#include "method/modes.h"

/* M = right M(left A right) left */
typedef struct {
  PetscScalar *left, *right; /* NULL if A is best as it is */
} MCScaling;

/* If a scaling helps, replaces the system by that of left A right. Only grids care for a symmetric one, or for one of
   the rows, since lumps carry the constant vector. Collective. */
PetscErrorCode MCRescale(MCSystem *, PetscBool forGrids, MCModes *, MCScaling *, MCFailure *);
void           MCScalingFree(MCScaling *);
