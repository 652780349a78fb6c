/* -mat_miccsr_verify: the packed copy's product against one straight from AIJ's arrays */
#pragma once

#include "mat/subclass.h"

PetscErrorCode MICVerify(const MICCopy *, PetscBool transpose, const PetscScalar x[]);
