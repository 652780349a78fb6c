/* Products with the moduli of a matrix's entries, which bound the rounding of the product itself */
#pragma once

#include "dist/rows.h"
#include "kernels/base/settings.h"

/* y = |A| |x|, or with the transpose; or the same for a vector of ones. Collective. */
PetscErrorCode MICRowsMultiplyModuli(const MICRows *, const MICSettings *, PetscBool transpose, PetscBool ones,
                                     const PetscScalar x[], PetscScalar y[]);
