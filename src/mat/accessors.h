/* Changing the options of a MICCSR matrix; petscmic.h has the setters and getters */
#pragma once

#include "compat.h"

PetscErrorCode MatSetFromOptions_MICCSR(Mat, MICOptionItems);
