/* Symmetry up to rounding, which is all that most assembled matrices have. PETSc's flags are often unset or wrong. */
#pragma once

#include "dist/rows.h"

/* With S = |D|^-1/2 A |D|^-1/2, compares u^H S v with (v^H S u)^* for two vectors hashed from the global indices */
PetscErrorCode MCProbeSymmetry(Mat A, const PetscScalar diagonal[], PetscReal tolerance, PetscBool *);
/* If S is Hermitian to rounding, replaces A's rows by those of (A + A^H) / 2, which is exactly so */
PetscErrorCode MCSymmetrize(Mat A, const PetscScalar diagonal[], MICRows *, PetscBool *hermitian);
