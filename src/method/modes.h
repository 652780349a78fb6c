/* The vectors that nearly solve A x = 0, which the coarse grids must carry. All is collective. */
#pragma once

#include "kernels/aggregates/weights.h"
#include "method/survey.h"

typedef struct {
  PetscInt     size; /* rows of a node */
  int          count;
  PetscBool    given; /* they are more than the constant of each unknown */
  PetscScalar *value; /* count for each row; NULL stands for the constant, on nodes of one row */
} MICModes;

/* All that the program says of a system. Nothing here is referenced. */
typedef struct {
  Mat          mat;
  DM           dm;                /* or NULL */
  MatNullSpace null;              /* that is declared for the operator, or NULL */
  PetscInt     dimension, points; /* as PCSetCoordinates() gives them, for each node or each row; or zeros */
  PetscReal   *xyz;
  PetscInt     node;  /* above 1, it stands for the matrix's block size */
  MICModes     modes; /* if there are any, they stand for its near null space */
} MICHints;

PetscErrorCode MICRowsPerPoint(const MICHints *, PetscLayout, PetscInt *); /* 0 if the points do not match the rows */
PetscErrorCode MICModesRead(MatNullSpace, PetscInt rows, MICModes *);      /* none if it is only the constant */
/* From the matrix's near null space, or the coordinates, or its block size, or its pattern. */
PetscErrorCode MICModesCreate(const MICHints *, const MICSystem *, MICModes *);
/* A declared null space may hold only roughly, as after rounding to single precision. Raises the system's bound for
   null vectors to what the declared ones have. */
PetscErrorCode MICAdmitNullSpace(MatNullSpace, MICSystem *);
