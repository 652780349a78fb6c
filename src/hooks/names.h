/* Wraps the parts of PETSc that know a sequential AIJ matrix only by its whole name */
#pragma once

#include "compat.h"

PetscErrorCode MICHookNames(void);
