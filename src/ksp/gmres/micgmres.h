/* KSPMICGMRES */
#pragma once

#include <petscmic.h>

#define MIC_DEFAULT_RESTART 30

PetscErrorCode KSPCreate_MICGMRES(KSP);
PetscErrorCode KSPMICGMRESCheckRestart(KSP, PetscInt);
