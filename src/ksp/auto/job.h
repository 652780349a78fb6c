/* Goes from candidate to candidate until a job is done, or nothing is left to try */
#pragma once

#include "ksp/auto/data.h"

/* Builds the candidate in use if need be, or the next that can be built. This and the next set the KSP's reason if
   nothing is left. */
PetscErrorCode MICAutoMakeReady(KSP_MICAuto *);
PetscErrorCode MICAutoGiveUp(KSP_MICAuto *, KSPConvergedReason, const char why[]); /* the candidate in use */
PetscErrorCode MICAutoDoJob(KSP_MICAuto *, MICAutoJob *);                          /* sets the KSP's reason */
PetscErrorCode MICAutoDiverge(KSP_MICAuto *, KSPConvergedReason, const char why[]);
PetscErrorCode MICAutoReachLimit(KSP_MICAuto *);
