/* Makes AIJ matrices ours when they are assembled. They keep AIJ's name, so that no program can tell. */
#pragma once

#include "compat.h"

PetscErrorCode MICHookMatrices(void);
PetscErrorCode MICAdoptMatrix(Mat); /* if it is plain AIJ, large enough, and as PETSc has made it */
