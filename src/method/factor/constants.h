/* What steers the incomplete factors */
#pragma once

#include "method/constants.h"

/* Of the diagonal. A smaller pivot is the rounding of a zero; a larger bound shifts factors that need no shift. */
#define LEAST_PIVOT 1e-8
/* The first shift, and its growth from one try to the next. Each try costs a factorisation, and a shift iterations. */
#define FIRST_SHIFT  0.01
#define SHIFT_GROWTH 4
/* The residual that a stable factor may leave of a hashed vector. Good ones leave about 1 at most; more stalls GMRES.
 */
#define UNSTABLE 3
/* The most that one on trial may leave. Beyond this a polynomial, which fits itself to the spectrum, is the safer. */
#define MOST_LEFT 1
/* Along a flow it is nearly exact, or else there is diffusion or a circle, which others deal with better */
#define MOST_LEFT_ALONG_FLOW 0.1
