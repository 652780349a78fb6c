/* What micauto does at an iteration that has not met the test */
#pragma once

#include "ksp/auto/data.h"

PetscErrorCode MICAutoWatch(KSP_MICAuto *); /* may give the run a verdict */
void           MICAutoFail(KSP_MICAuto *, KSPConvergedReason, const char why[]);
double         MICAutoGainAhead(const KSP_MICAuto *, PetscReal norm);
