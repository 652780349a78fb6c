/* Symmetry up to rounding, which is all that most assembled matrices have. PETSc's flags are often unset or wrong. */
#pragma once

#include "dist/rows.h"
#include "kernels/base/settings.h"

/* With S = |D|^-1/2 A |D|^-1/2, compares u^H S v with (v^H S u)^* for two vectors hashed from the global indices */
PetscErrorCode MICProbeSkew(Mat A, const PetscScalar diagonal[], PetscReal *relative);
/* Whether S is Hermitian to rounding */
PetscErrorCode MICIsHermitianToRounding(const MICSettings *, const PetscScalar diagonal[], const MICRows *,
                                        PetscBool *);
