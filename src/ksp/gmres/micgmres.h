/* KSPMICGMRES */
#pragma once

#include <petscmic.h>

PetscErrorCode KSPCreate_MICGMRES(KSP);
