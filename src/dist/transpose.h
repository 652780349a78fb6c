/* The transpose of rows that are shared among ranks. Collective. */
#pragma once

#include "dist/rows.h"

PetscErrorCode MICRowsTranspose(const MICRows *, PetscBool conjugate, MICRows *); /* their columns need not ascend */
PetscErrorCode MICRowsHermitianPart(const MICRows *, int threads, MICRows *);
