/* Wraps the constructors of matrices, so that a late change of type loses nothing; mat/body.c says how */
#pragma once

#include "compat.h"

PetscErrorCode MICHookRetype(void);
