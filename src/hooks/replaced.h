/* Solves to rounding, where an approximate preconditioner has taken the place of a factorisation */
#pragma once

#include "compat.h"

/* With the KSP's preconditioning matrix, as the factorisation would. That one, of the given type, is the last resort.
   Sets the KSP's reason if all fails. */
PetscErrorCode MICReplacedSolve(KSP, PCType factorisation, Vec b, Vec x);
PetscErrorCode MICReplacedView(KSP, PetscViewer);
PetscErrorCode MICReplacedReset(KSP);
