/* Incomplete factors with no fill: ILU(0), and ICC(0) in the form L D L^H */
#pragma once

#include "kernels/factors/triangle.h"

/* The matrix is sign left A right, with its diagonal times 1 + shift */
typedef struct {
  MICSparse          A;
  const PetscScalar *left, *right; /* right is left if the matrix is Hermitian, and else NULL */
  PetscReal          sign, shift;
  PetscReal          leastPivot; /* in modulus; a Hermitian matrix's must be positive too */
  bool               keepsZeros; /* which are else no part of the pattern */
  int                threads;
} MICIncompleteSource;

typedef struct {
  MICSparse    lower, upper; /* both strict; L has a unit diagonal, and U is over its pivots if it is L^H */
  PetscScalar *inverse;      /* of the pivots */
  bool         hermitian;
  bool         broken;  /* a pivot was too small, and the rest is void */
  uint64_t     pattern; /* a hash of it */
} MICIncomplete;

bool         MICIncompleteCreate(const MICIncompleteSource *, MICIncomplete *); /* false when memory runs out */
MICTriangles MICIncompleteTriangles(const MICIncomplete *);
void         MICIncompleteFree(MICIncomplete *);
