/* A stand-in for lu or cholesky, which solves to rounding */
#pragma once

#include "hooks/all/own.h"

/* At each set-up, before and after it is deferred */
PetscErrorCode MICDirectTakeSnapshot(PC, const char **objection);
void           MICDirectTakeOver(PC);

/* A Krylov method would apply it twice, to learn that once is enough. Says whether it has spared it that. */
PetscErrorCode MICDirectSolve(KSP, PetscBool *done);
