/* The program's preconditioner stays in its place, and is set up only when it turns out to be needed */
#pragma once

#include "hooks/all/data.h"

#define MIC_REACHED "the program reaches into its preconditioner"

/* Runs an operation of the PC as a solver's, for those inside it and for the summary */
PetscErrorCode MICRunWatched(PC, PetscErrorCode (*)(PC));
PetscErrorCode MICSetUpOwn(PC);

/* In place of a set-up. All that would need it from then on hands the work back first. */
PetscErrorCode MICDefer(PC);
/* Makes good what was deferred, and ends the stand-in until the PC is reset. It is as collective as a set-up. */
PetscErrorCode MICHandBack(PC, const char objection[]);
PetscErrorCode MICHandBackFailure(PC, const char cause[]);
PetscErrorCode MICHandBackIfReached(PC); /* on any rank */
PetscErrorCode MICReach(PC);             /* for a call that PETSc does not promise to be collective */

PetscErrorCode MICGetStandIn(PC, Mat A, Mat P, KSP *);
