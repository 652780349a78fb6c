/* PCMONTECARLO as a PETSc type */
#pragma once

#include <petscpc.h>

PetscErrorCode PCCreate_MonteCarlo(PC);
