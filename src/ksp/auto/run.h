/* One run of an inner Krylov method, which the program sees as iterations of micauto */
#pragma once

#include "ksp/auto/data.h"

/* With the candidate that is built. It ends with a verdict. */
PetscErrorCode MICAutoDoRun(KSP_MICAuto *);
/* Notes the norm of b under the last run, before its preconditioner goes */
PetscErrorCode MICAutoKeepGauge(KSP_MICAuto *);
