/* Real matrices hit round numbers exactly, and rounding would then decide on which side of a bound they fall */
#pragma once

#define MIC_TIE 2e-4 /* relative */

/* A bound, lowered so that all that ties with it lies above */
static inline double MICUnder(double bound)
{
  return bound * (1 - MIC_TIE);
}
