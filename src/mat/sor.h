/* MatSOR() for a sequential MICCSR matrix. AIJ's parallel SOR calls this on the diagonal block. */
#pragma once

#include "compat.h"

PetscErrorCode MatSOR_SeqMICCSR(Mat, Vec, PetscReal, MatSORType, PetscReal, PetscInt, PetscInt, Vec);
