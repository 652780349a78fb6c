/* The other ranks' rows of a square matrix, by the steps that it takes to reach them from this rank's. Collective. */
#pragma once

#include <petsc/private/hashmapi.h>
#include "dist/rows.h"

typedef struct {
  PetscInt  first, count; /* its places among the rows of all the rings */
  MICSparse rows;         /* with global columns; the last ring has none yet */
} MICRing;

typedef struct {
  PetscInt   rings, count;
  MICRing   *ring;
  PetscInt  *global; /* the index in each place; it ascends within a ring */
  PetscHMapI place;  /* of each of those */
} MICRings;

/* With a first ring of these indices, which ascend */
PetscErrorCode MICRingsCreate(PetscInt count, const PetscInt global[], MICRings *);
/* Fetches the rows of the last ring, and makes a new one of the columns that they bring */
PetscErrorCode MICRingsExtend(const MICRows *, MICRings *);
PetscErrorCode MICRingsDestroy(MICRings *);
