/* -petscmic_all and -petscmic_summary */
#pragma once

#include "compat.h"

PetscErrorCode MICHookAll(void); /* as far as the options ask for what an earlier call has not done */
PetscErrorCode MICFinalizeAll(void);
