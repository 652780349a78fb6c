/* What Cholesky's factorisation of a square pattern would take. Both functions fail when memory runs out. */
#pragma once

#include "kernels/base/sparse.h"

typedef struct {
  double entries, flops; /* the sums of the factor's column counts, and of their squares */
} MICFill;

/* For a good order, to within a factor of a few on a mesh, and in the time of a few products */
bool MICFillForecast(const MICSparse *, MICFill *);
/* Exactly, for the pattern of A + A^T in the order that takes row old[k] as its k-th */
bool MICFillCount(const MICSparse *, bool symmetric, const PetscInt old[], MICFill *);
