/* The vectors that nearly solve A x = 0, which the coarse grids must carry. All is collective. */
#pragma once

#include "method/survey.h"

/* As PCSetCoordinates() gives them: a point for each node, or for each row */
typedef struct {
  PetscInt     dimension, points; /* no dimension if there are none */
  PetscReal   *xyz;
  MatNullSpace null; /* that is declared for the operator, or NULL; not referenced */
} MICCoordinates;

typedef struct {
  PetscInt     size; /* rows of a node */
  int          count;
  PetscBool    given; /* they are more than the constant of each unknown */
  PetscScalar *value; /* count for each row; NULL stands for the constant, on nodes of one row */
} MICModes;

/* From the matrix's near null space, or the coordinates, or its block size, or its pattern. */
PetscErrorCode MICModesCreate(Mat, const MICCoordinates *, const MICSystem *, MICModes *);
/* A declared null space may hold only roughly, as after rounding to single precision. Raises the system's bound for
   null vectors to what the declared ones have. */
PetscErrorCode MICAdmitNullSpace(MatNullSpace, MICSystem *);
