/* What steers the polynomials */
#pragma once

#include "method/constants.h"

/* The weights */

/* An upper bound 10% too high costs 5% more products; 10% too low can cost thirtyfold */
#define INFLATION 1.1
/* Up to this radius Gershgorin's bound is near enough to be a smoother's guard */
#define NEARLY_DOMINANT 1.5
/* The most that Chebyshev weights may leave of a nonsymmetric matrix's residual; a real spectrum leaves about 0.1 */
#define WORST_RESIDUAL 0.25
/* The most that a positive polynomial may grow over the negative eigenvalues */
#define NEGATIVE_GROWTH 30.0

/* GMRES's polynomial */

/* The residual at which one of no given degree stops growing */
#define ENOUGH_RESIDUAL 0.01
/* A root is repeated until the product of the other factors there, times the rounding of each repeat, is this small */
#define ROOT_GROWTH 1e4
#define MOST_COPIES 8
/* That of single precision, whichever is in use, so that the roots do not depend on it */
#define ROOT_ROUNDING 1e-7
/* Of the residual, which a guarded polynomial may leave at the top of the spectrum */
#define MOST_AT_TOP 0.5

/* Trust in that polynomial. Where it is withheld the solver gets Jacobi, which is slower and safe. */

/* The most that it may make of a hashed vector. One of degree m that is small on the spectrum makes at most about
   m^2; with more, one direction would swamp the norm of M r. */
#define MOST_GAIN 1e3
/* It may leave so many times more of it than of the vector that it was fitted to, or of ENOUGH_RESIDUAL */
#define OVERFITTED 10
/* With more repeated roots than this, it is checked for the rounding that it puts in its residual */
#define FEW_COPIES    2
#define MOST_ROUNDING (1e6 * PETSC_MACHINE_EPSILON)

/* The estimate of the spectrum */

/* The most that an entry of the first product may move while an estimate is kept: a tenth of the room in its bounds */
#define ESTIMATE_DRIFT 0.003
/* Of the largest entry of H: a shorter new vector is the rounding of the stored values */
#define CLOSED_SPACE 1e-5
