/* Arnoldi's process a block at a time, and the least-squares problem of GMRES. All is collective. */
#pragma once

#include "ksp/gmres/newton.h"

typedef struct {
  MICBasis     basis;          /* has ld + 1 vectors */
  int          ld;             /* 1 + the most columns */
  int          columns, taken; /* of H; and those that the least-squares problem has taken in */
  PetscScalar *H, *U;          /* A Q = Q H, and H after its rotations */
  PetscScalar *cosine, *sine, *rhs;
  PetscScalar *G, *again; /* a block's coordinates, and their correction */
  PetscReal   *error;     /* of each column of H, over the norm of A, in roundings */
  PetscReal    skew;      /* the largest product of two vectors of Q that has been seen */
} MICArnoldi;

PetscErrorCode MICArnoldiCreate(PetscLayout, int columns, MICArnoldi *);
PetscErrorCode MICArnoldiDestroy(MICArnoldi *);
/* Once vector 0 is written */
PetscErrorCode MICArnoldiStart(MICArnoldi *, PetscReal *norm);
/* Once so many vectors follow the last of Q, as the polynomials make them. Adds a column to H for each that is accurate
   enough, and at least one. */
PetscErrorCode MICArnoldiExtend(MICArnoldi *, const MICNewton *, int count);
/* Takes in the next column, and returns the residual's norm; or a negative number if the problem has become singular */
PetscReal MICArnoldiTake(MICArnoldi *);
/* The solution for the columns taken in, in a spare vector of the basis. Not collective. */
PetscErrorCode MICArnoldiSolve(MICArnoldi *, const PetscScalar **);
