/* A whole solve of micauto, and one of several right-hand sides */
#pragma once

#include <petscksp.h>

PetscErrorCode KSPSolve_MICAuto(KSP);
PetscErrorCode KSPMatSolve_MICAuto(KSP, Mat B, Mat X);
