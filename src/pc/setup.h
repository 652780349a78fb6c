/* When PCMONTECARLO is built: at its set-up, or else when micauto says so. That steers one whose method is left open.
 */
#pragma once

#include <petscpc.h>
#include "method/setup.h"

PetscErrorCode PCSetUp_MonteCarlo(PC); /* of one that is steered, it only notes that a build is owed */
PetscErrorCode PCMonteCarloBuildAsGiven(PC);
PetscErrorCode PCMonteCarloSettle(PC); /* makes good what is owed, for anyone but micauto that applies it */

/* Both take a PC of any type */
PetscBool PCMonteCarloSteer(PC); /* says whether it is steered from now on */
void      PCMonteCarloRelease(PC);

const MICOptions *PCMonteCarloOptions(PC);
/* With these options in place of its own. A failure is silent, and shows in the result. */
PetscErrorCode PCMonteCarloBuild(PC, const MICOptions *, const char reason[]);
PetscErrorCode PCMonteCarloDrop(PC); /* frees what was built, until it is next applied */
/* NULL if something else has since been built, or new options or coordinates call for that */
const MICPreconditioner *PCMonteCarloBuilt(PC);

/* As its next application would have it, of a PC of any type; NULL unless that is ours. Collective. */
PetscErrorCode PCMonteCarloGetPreconditioner(PC, MICPreconditioner **);
