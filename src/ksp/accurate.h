/* Solves to rounding, where an approximate preconditioner has taken the place of a factorisation */
#pragma once

#include "compat.h"

/* With the preconditioning matrix of a KSP whose PC is set up, as the factorisation would. That one, of the given type,
   is the last resort. Sets the KSP's reason if all fails. */
PetscErrorCode KSPMICSolveAccurately(KSP, PCType factorisation, Vec b, Vec x);
PetscErrorCode KSPMICViewAccurate(KSP, PetscViewer);
