/* Products of sparse matrices */
#pragma once

#include "compat.h"

PetscErrorCode MatProductSymbolic_MICCSR(Mat);
