/* Lumps carry the constant vector. Where a program has scaled its rows or columns, this takes the scaling off. */
#pragma once

#include "method/survey.h"

typedef struct {
  MCSystem     system;       /* of left A right, whose diagonal is 1 or -1 */
  PetscScalar *left, *right; /* NULL if A is best as it is */
} MCRescaled;

/* Collective */
PetscErrorCode MCRescaledCreate(const MCSystem *, MCRescaled *);
PetscErrorCode MCRescaledDestroy(MCRescaled *);
