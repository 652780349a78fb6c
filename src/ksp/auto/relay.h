/* The inner KSP's monitor and test, which hand each norm to the program's, and then to the watch */
#pragma once

#include "ksp/auto/data.h"

/* Their context is micauto's data */
PetscErrorCode MICAutoRelayMonitor(KSP inner, PetscInt iteration, PetscReal norm, void *context);
PetscErrorCode MICAutoRelayTest(KSP inner, PetscInt iteration, PetscReal norm, KSPConvergedReason *, void *context);

PetscErrorCode MICAutoReportZeroGuess(KSP_MICAuto *);
MICStopping   *MICAutoInnerStopping(KSP_MICAuto *);
