/* The triangular factors of a matrix, read in place */
#pragma once

#include "kernels/base/sparse.h"

/* Row i has the entries sign scale[i] val[k], for k from begin[i] to end[i] - 1. Its columns ascend, and lack i. */
typedef struct {
  PetscInt           rows;
  const PetscInt    *begin, *end, *col;
  const PetscScalar *val, *scale; /* NULL stands for no scale */
  PetscReal          sign;
} MICTriangle;

/* A solve: y = b(source) + lower y, then z = diagonal .* y + upper z, and x(target) = z */
typedef struct {
  MICTriangle        lower, upper;
  const PetscScalar *diagonal;
  const PetscInt    *source, *target; /* both NULL for the natural order */
  bool               mirrored;        /* the two patterns are known to be each other's transpose */
} MICTriangles;

/* The result points into the storage, which the caller frees. Returns false when memory runs out. */
bool MICTriangleTranspose(const MICTriangle *, int threads, MICSparse *storage, MICTriangle *);

static inline PetscInt MICTriangleLength(const MICTriangle *T, PetscInt i)
{
  return T->end[i] - T->begin[i];
}

static inline PetscScalar MICTriangleScale(const MICTriangle *T, PetscInt i)
{
  return T->scale ? T->sign * T->scale[i] : T->sign;
}
