/* Where a program has scaled its rows or columns, this takes the scaling off */
#pragma once

#include "method/modes.h"

/* M = right M(left A right) left */
typedef struct {
  PetscScalar *left, *right; /* NULL if A is best as it is */
} MICScaling;

/* If a scaling helps, replaces the system by that of left A right. Only grids care for a symmetric one, or for one of
   the rows, since aggregates carry the constant vector. Collective. */
PetscErrorCode MICRescale(MICSystem *, PetscBool forGrids, MICModes *, MICScaling *, MICFailure *);
void           MICScalingFree(MICScaling *);
