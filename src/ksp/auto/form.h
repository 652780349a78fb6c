/* Which Krylov method suits the operator and the candidate */
#pragma once

#include "ksp/auto/data.h"

PetscErrorCode MICAutoOperatorIsHermitian(KSP_MICAuto *, PetscBool *);
PetscErrorCode MICAutoChooseMethod(KSP_MICAuto *, MICAutoMethod *);
