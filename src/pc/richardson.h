/* x += M (b - A x) with the live operator in full precision, as multigrid's smoother */
#pragma once

#include <petscpc.h>

PetscErrorCode PCApplyRichardson_MonteCarlo(PC, Vec, Vec, Vec, PetscReal, PetscReal, PetscReal, PetscInt, PetscBool,
                                            PetscInt *, PCRichardsonConvergedReason *);
