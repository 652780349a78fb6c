/* The transposed solve, from the packed factors as they are */
#pragma once

#include "kernels/factors/factors.h"

void MICFactorsSolveTranspose(MICFactors *, const PetscScalar b[], PetscScalar x[]); /* x may be b */
