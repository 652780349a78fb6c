/* Wraps the constructors of all Krylov methods, so that each solve goes to a stand-in if its PC has given way */
#pragma once

#include "compat.h"

PetscErrorCode MICHookSolvers(void);
