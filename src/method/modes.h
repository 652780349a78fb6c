/* The vectors that nearly solve A x = 0, which the coarse grids must carry. All is collective. */
#pragma once

#include "dist/lumps.h"
#include "method/survey.h"

#define MC_DENSE_ROWS 100 /* a grid of at most so many is solved exactly */

/* As PCSetCoordinates() gives them: a point for each node, or for each row */
typedef struct {
  PetscInt     dimension, points; /* no dimension if there are none */
  PetscReal   *xyz;
  MatNullSpace null; /* that is declared for the operator, or NULL; not referenced */
} MCCoordinates;

typedef struct {
  PetscInt     size; /* rows of a node */
  int          count;
  PetscBool    given; /* they are more than the constant of each unknown */
  PetscScalar *value; /* count for each row; NULL stands for the constant, on nodes of one row */
} MCModes;

/* From the matrix's near null space, or the coordinates, or its block size, or its pattern. */
PetscErrorCode MCModesCreate(Mat, const MCCoordinates *, const MCSystem *, MCModes *);
/* A declared null space may hold only roughly, as after rounding to single precision. Raises the system's bound for
   null vectors to what the declared ones have. */
PetscErrorCode MCAdmitNullSpace(MatNullSpace, MCSystem *);

/* Makes them orthonormal on each lump, in the product that the mass weighs, and gives the coarse modes that restore
   them. A mode that the others already span on a lump becomes zero there. */
PetscErrorCode MCModesSplit(MCModes *, const MICLumps *, const PetscScalar mass[], int threads, MCModes *coarse);
