/* Conversions to and from MATMICCSR */
#pragma once

#include "compat.h"

PetscErrorCode MatConvert_AIJ_MICCSR(Mat, MatType, MatReuse, Mat *);
PetscErrorCode MatMICCSRComposeConverters(Mat, PetscBool add);
