/* The transpose of rows that are shared among ranks. Collective. */
#pragma once

#include "dist/rows.h"

/* Their columns need not ascend */
PetscErrorCode MICRowsTranspose(const MICRows *, PetscBool conjugate, int threads, MICRows *);
PetscErrorCode MICRowsHermitianPart(const MICRows *, int threads, MICRows *);
