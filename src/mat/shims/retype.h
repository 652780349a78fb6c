/* Wraps AIJ's two constructors, so that a late change of type loses nothing; mat/body.c says how */
#pragma once

#include "compat.h"

PetscErrorCode MICShimRetype(void);
