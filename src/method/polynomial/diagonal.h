/* The base D^-1, whose halves are |D|^-1/2 for a Hermitian matrix */
#pragma once

#include "method/polynomial/base.h"

extern const MICBaseOps MICDiagonalBase;

PetscErrorCode MICDiagonalBaseSetLive(MICBase *, const MICSystem *); /* with the program's own products */
