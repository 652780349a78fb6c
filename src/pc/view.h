/* What PCMONTECARLO reports of itself */
#pragma once

#include <petscpc.h>

PetscErrorCode PCView_MonteCarlo(PC, PetscViewer);
