/* The exact solve on the last grid */
#pragma once

#include "dist/operator.h"
#include "method/survey.h"

/* Of the preconditioned operator K, for a small system. Row i has had mass[i] of the finest diagonal summed into it.
 Also gives the least singular value that it inverts. */
PetscErrorCode MICInvert(const MICSystem *, const PetscScalar mass[], MICOperator *, PetscReal *least);
