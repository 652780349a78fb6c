/* KSPMICCG */
#pragma once

#include <petscmic.h>

PetscErrorCode KSPCreate_MICCG(KSP);
