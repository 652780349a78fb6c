/* Room for the factor of type pruned. Both are collective. */
#pragma once

#include "method/survey.h"

/* Fails if the ranks' entries pass the limit that docs/reference.md states, or a rank's pass PetscInt */
PetscErrorCode MCCheckEntries(const MCSystem *, double entries, const char cure[], MCFailure *);
/* Takes the length of row i in start[i + 1], and leaves the starts there, with room for the entries */
PetscErrorCode MCAllocateFactor(const MCSystem *, const char cure[], MICSparse *, MCFailure *);
