/* What steers the method for saddle points */
#pragma once

#include "method/constants.h"

/* The pressure's mass matrix over the viscosity is about the diagonal of C D^-1 B^T over this. A factor of 2 in it
   costs a few iterations. */
#define VISCOUS_WEIGHT 0.35
/* Of the skew links times the wave number, in the least eigenvalue. More helps fast flows, and costs at Reynolds
 * numbers near 100. */
#define CONVECTIVE_WEIGHT 3
/* Steps towards the least eigenvalue of D^-1 A. Each costs an iteration, and a factor of 3 in the result hardly
 * matters. */
#define INVERSE_STEPS 3
/* Up to so many constraints, the Schur complement is worth one application of A's preconditioner for each */
#define FEW_CONSTRAINTS 24
/* The most of the rows that the second field may have, where no zeros mark it. Two equal halves are no constraint. */
#define MOST_CONSTRAINED 0.45
/* The most of the links between two fields that may vote against them, and of the rows that they may miss */
#define MOST_DISSENT 0.05
/* After so many rows the search for them ends, if it misses those two bounds by this factor */
#define FIRST_ROWS  4000
#define FIRST_SLACK 3
/* Pieces of a mesh in which the fields are traced; each takes rounds of messages */
#define MOST_PIECES 16
/* Stored zeros over entries, up to which they only fill up the blocks of nodes, and tell the first field's node size */
#define ZEROS_OF_NODES 0.5
/* A link of less weight may be the rounding of a zero, so the sides do not spread along it */
#define FAINT_VOTE 1e-20f
