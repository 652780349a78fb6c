/* What PCMONTECARLO reports of itself */
#pragma once

#include <petscpc.h>

PetscErrorCode PCView_MonteCarlo(PC, PetscViewer);
PetscErrorCode PCMonteCarloInform(PC); /* tells -info of the choice that a set-up has made */
