/* Products with the transpose of a packed matrix, alone or in one pass with a plain product */
#pragma once

#include "kernels/base/update.h"
#include "kernels/formats/packed.h"

/* u = A x, and v = A^T w. With no x there is no u. With no w, that of the second product is the conjugate of u. */
typedef struct {
  const PetscScalar *x, *w;
  PetscScalar       *u, *v;
  bool               adds;    /* u += A x */
  bool               scratch; /* u is room, whose contents nobody reads */
} MICPair;

bool MICPackedApplyPair(MICPacked *, const MICPair *); /* false when memory runs out */
