/* Whole rows, to and from their owners. Both are collective, and a rank talks only to those that it has rows for. */
#pragma once

#include "dist/rows.h"

/* Sends row r to the owner of target[r], where the targets ascend. Row i of the result holds all that was sent to this
   rank's index i, in the order of the senders. */
PetscErrorCode MICSendRows(PetscLayout, const PetscInt target[], const MICSparse *, MICSparse *received);
/* Copies of other ranks' rows, whose indices ascend, with their global columns */
PetscErrorCode MICFetchRows(const MICRows *, PetscInt count, const PetscInt wanted[], MICSparse *fetched);
