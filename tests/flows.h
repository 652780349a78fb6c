/* Saddle points on a staggered square, whose cells each have two velocities and a pressure */
#pragma once

#include "check.h"

typedef struct {
  PetscInt  edge;          /* if it is odd, the first of several ranks has no rows */
  PetscReal orders;        /* of magnitude, over which the coefficient varies */
  PetscReal reynolds;      /* of a vortex, by central differences */
  PetscReal mass;          /* the velocities' own term, beside a viscous one of 1; or alone, if it is porous */
  PetscReal conductance;   /* of the pressure's Laplacian, as in poroelasticity */
  PetscReal storage;       /* the pressure's own term; if it is negative, it has the velocities' sign */
  PetscReal rows, columns; /* factors of the pressure's, unless 0 */
  bool      porous;
  bool      enclosed;   /* so that a constant pressure is a null vector */
  bool      multiplier; /* a last row sets the mean pressure */
  bool      byFields;   /* all velocities come before the pressures */
  bool      zeros;      /* each row stores all unknowns of the cells that it reads */
} Flow;

PetscErrorCode CreateStaggered(MPI_Comm, const Flow *, Mat *);
bool           IsPressure(const Flow *, PetscInt row);
