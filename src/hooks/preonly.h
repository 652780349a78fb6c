/* Keeps preonly exact where montecarlo has taken the place of a factorisation */
#pragma once

#include "compat.h"

PetscErrorCode MICHookPreonly(void);
