/* What MATMICCSR reports of itself */
#pragma once

#include "compat.h"

PetscErrorCode MatView_MICCSR(Mat, PetscViewer);
