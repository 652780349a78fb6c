/* The base D^-1, whose halves are |D|^-1/2 for a Hermitian matrix. These are its uses outside the table of types. */
#pragma once

#include "method/polynomial/base.h"

extern const MICBaseOps MICDiagonalBase;

PetscErrorCode MICDiagonalBaseSetAlone(MICBase *, const MICSystem *);  /* no matrix, which is all that Jacobi needs */
PetscErrorCode MICDiagonalBaseSetLive(MICBase *, const MICSystem *);   /* with the program's own products */
PetscErrorCode MICDiagonalBaseSetFolded(MICBase *, const MICSystem *); /* K alone, for vectors that are scaled */
