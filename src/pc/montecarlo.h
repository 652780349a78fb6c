/* PCMONTECARLO as a PETSc type */
#pragma once

#include <petscpc.h>

PetscErrorCode PCCreate_MonteCarlo(PC);
PetscBool      PCMonteCarloIsDiagonal(PC ofAnyType); /* it is ours, and has become Jacobi */
