/* Real matrices hit round numbers exactly, and rounding would then decide on which side of a bound they fall */
#pragma once

#include <petscsys.h>

#define MIC_TIE 2e-4 /* relative; for a bound below 1/2, of that */

/* A bound, lowered so that all that ties with it lies above */
static inline double MICUnder(double bound)
{
  return bound - MIC_TIE * PetscMax(0.5, bound);
}
