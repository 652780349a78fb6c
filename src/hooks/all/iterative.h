/* A stand-in for a Krylov method and its preconditioner, at their tolerances and under their monitors and test */
#pragma once

#include "hooks/all/own.h"

/* By the stand-in, or by the KSP's own operation. If it is not done, the PC has been handed back, and the KSP is as it
 * was. */
PetscErrorCode MICIterativeSolve(KSP, PetscErrorCode (*own)(KSP), PetscBool *done);
