/* The scale that serves where no walks can be trusted */
#pragma once

#include "method/survey.h"

/* A row's entries over its diagonal, from which that says nothing of the row's scale */
#define MC_NEGLIGIBLE 99999.0

/* Replaces the scale of rows whose diagonal is missing or negligible. If it is to be definite, the system becomes
   that of the diagonal's moduli. Only its scale is then of use. Collective. */
PetscErrorCode MCMendDiagonal(MCSystem *, PetscBool definite);
