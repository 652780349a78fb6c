/* Wraps the parts of PETSc that know AIJ only by its whole name */
#pragma once

#include "compat.h"

PetscErrorCode MICShimNames(void);
