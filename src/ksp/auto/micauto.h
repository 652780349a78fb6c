/* KSPMICAUTO */
#pragma once

#include <petscmic.h>

PetscErrorCode KSPCreate_MICAuto(KSP);
