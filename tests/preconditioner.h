/* What the suites of the preconditioner share */
#pragma once

#include "check.h"

/* A preconditioner that is set up, with options given without their common prefix as in "type pruned levels 2" */
PetscErrorCode CreatePC(Mat, const char options[], PC *);
PetscErrorCode UsePCOptions(const char before[], const char options[]);

/* A new vector, the preconditioner's image of that which FillUniform() gives for the seed */
PetscErrorCode ApplyToUniform(PC, uint64_t seed, Vec *);
