/* The program's preconditioner stays in its place, and is set up only when it turns out to be needed */
#pragma once

#include "hooks/all/data.h"

#define MIC_REACHED "the program reaches into its preconditioner"

/* Runs an operation of the PC as a solver's, for those inside it and for the summary */
PetscErrorCode MICRunWatched(PC, PetscErrorCode (*)(PC));
PetscErrorCode MICSetUpOwn(PC);

/* In place of a set-up. All that would need it from then on hands the work back first. */
PetscErrorCode MICDefer(PC);
/* Makes good what was deferred, and is as collective as a set-up. The others also end the stand-in, until a reset. */
PetscErrorCode MICWake(PC);
PetscErrorCode MICHandBack(PC, const char objection[]);
PetscErrorCode MICHandBackIfReached(PC); /* on any rank */
PetscErrorCode MICReach(PC);             /* for a call that PETSc does not promise to be collective */

PetscErrorCode MICGetStandIn(PC, Mat A, Mat P, KSP *);
void           MICNoteFailure(PC, const char cause[]); /* of the stand-in, as an objection that outlives it */
