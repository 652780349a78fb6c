/* -mat_miccsr_tune measure: OSKI's empirical search, over the formats */
#pragma once

#include "compat.h"

/* Replaces the request to measure by its result, and makes sure of the device that is asked for. Collective, like the
   product that calls it. */
PetscErrorCode MatMICCSRMeasure(Mat);
