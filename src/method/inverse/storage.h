/* Room for the factor of type pruned. Both are collective. */
#pragma once

#include "method/survey.h"

/* Fails if the ranks' entries pass the limit that docs/reference.md states, or a rank's pass PetscInt */
PetscErrorCode MICCheckInverseSize(const MICSystem *, double entries, const char cure[], MICFailure *);
/* Takes the length of row i in start[i + 1], and leaves the starts there, with room for the entries */
PetscErrorCode MICAllocateInverse(const MICSystem *, const char cure[], MICSparse *, MICFailure *);
