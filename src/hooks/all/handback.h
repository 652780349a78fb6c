/* Gives the work back to the program's preconditioner, and makes good the set-ups that it has missed */
#pragma once

#include "hooks/all/own.h"

#define MIC_REACHED "the program reaches into its preconditioner"

PetscErrorCode MICSetUpOwn(PC);
PetscErrorCode PCSetUpOnBlocks_Deferring(PC);
void           MICRestoreOperations(PC); /* and forgets what was deferred */

/* These are as collective as a set-up. All but the first also end the stand-in, until the PC is reset. */
PetscErrorCode MICWake(PC);
PetscErrorCode MICHandBack(PC, const char objection[]);
PetscErrorCode MICHandBackIfReached(PC); /* on any rank */
PetscErrorCode MICReach(PC);             /* for a call that PETSc does not promise to be collective */
