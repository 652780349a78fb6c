/* The loader takes any library. This refuses a PETSc or an MPI other than ours was built for. */
#pragma once

#include "compat.h"

PetscErrorCode MICCheckHost(void);
