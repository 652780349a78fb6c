/* The small matrices of Arnoldi's process, which are stored by columns */
#pragma once

#include "compat.h"

/* Of the leading n by n part, whose last column has extra added unless that is NULL */
PetscErrorCode MICHessenbergEigenvalues(PetscInt n, const PetscScalar H[], PetscInt ld, const PetscScalar extra[],
                                        PetscReal real[], PetscReal imaginary[]);
/* The extreme singular values of the same part */
PetscErrorCode MICHessenbergExtremes(PetscInt n, const PetscScalar H[], PetscInt ld, PetscReal *most, PetscReal *least);
