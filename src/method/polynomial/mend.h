/* A scale for the rows whose diagonal is of no use */
#pragma once

#include "method/survey.h"

/* Replaces the scale of rows whose diagonal is missing or negligible. If it is to be definite, the system becomes
   that of the diagonal's moduli. Only its scale is then of use. Collective. */
PetscErrorCode MICMendDiagonal(MICSystem *, PetscBool definite);
