/* What steers multigrid */
#pragma once

#include "method/constants.h"

/* The hierarchy */

/* A grid of at most so many rows is solved exactly: a larger one saves a grid, and costs its cube to invert */
#define COARSEST_ROWS 100
/* Of the rows: a grid that keeps more is not worth making */
#define STALLED 0.7
/* A grid is useless if it keeps so many of the links, and its aggregates have this energy over their mass, which
   smoothing deals with. The boxes of a mesh have 1/2. */
#define DENSE_GRID 0.6
#define ROUGH_GRID 0.6
/* Aggregates of a rank, times their modes squared; with fewer, an exchange costs more than a product */
#define LEAST_SHARE 4000
/* The largest share over the mean, from which moving aggregates pays */
#define UNEVEN_SHARES 1.25
/* What is left of a mode that the earlier ones span */
#define DEPENDENT (1e6 * PETSC_MACHINE_EPSILON)

/* Convection on the coarse grids */

/* The factor by which sums over aggregates overstate diffusion, which is about their width */
#define OVERSTATED 2.2
/* A link's skew part is raised up to this share of its even part. With more, the coarse smoothers fail. */
#define MOST_SKEW 0.3
/* Of the diagonal: sums of a row and a column below this are both zero */
#define ZERO_SUM 1e-6

/* The cycle */

/* A step on the finest grid is cheap beside an iteration. Coarser grids are visited more often and have longer rows.
   Under transport a step carries the error one cell downstream, which no coarse grid does well. */
#define FINE_DEGREE      2
#define TRANSPORT_DEGREE 4
#define COARSE_DEGREE    1
/* The skew share of the links, from which a matrix counts as one of transport there */
#define SLIGHT_SKEW 0.03
/* Crossed rows double the top of the spectrum, and so halve what a step does. From this share on, a Hermitian
   matrix has its degrees multiplied. */
#define MOSTLY_CROSSED  0.3
#define CROSSED_DEGREES 2
/* A factor or a sparse inverse does in one application what its polynomial would be for */
#define APPLIED_DEGREE 0
/* Of the entries: a grid that keeps fewer is cheap enough for two visits */
#define TWICE 0.4
/* The grids that may span ranks and are visited twice. Each doubles the exchanges below it; each larger grid, which is
   visited once, adds a third to the iterations. */
#define DOUBLINGS 4
/* Of the coarse correction. A first-order term has its energy right, and would overshoot with the larger one. */
#define HERMITIAN_WEIGHT 1.7
#define GENERAL_WEIGHT   1.45
/* The centre of two visits, over that weight. At 1/2 the largest eigenvalue would get no correction. */
#define CENTRE 0.6
/* Trial cycles: the first damps the rough error, and the second shows what grows, or what no grid sees */
#define PROBES 2

/* The finest smoother's base */

/* A Hermitian matrix's trial ends once so little of the error is left, which most matrices reach in one cycle */
#define LITTLE_LEFT 0.16
/* The last cycle's contraction, from which a solve takes some 40 iterations, and a factor is worth trying */
#define SLOW_CYCLE 0.5

/* Boxes */

/* Boxes whose halves are weighed; fewer would miss a rough patch */
#define JUDGED_BOXES 512
/* The strength of each cut through a cube whose links are all alike */
#define EVEN_CUT (1 / 3.0)
/* The most for the mean square of that over a box's weakest cut. An anisotropy of 5 to 1 comes near it. */
#define UNEVEN_CUTS 5.1

/* Pairs */

/* More passes make a cycle cheaper, and the iterations more */
#define PASSES      3
#define MOST_PASSES 6
/* Of the rows, short of which the passes go on */
#define SHRINKAGE 5
/* A pass that leaves this share of the vertices has found little to pair */
#define IDLE_PASS 0.9
/* Of proposals in a pass; each costs two exchanges, and pairs ever fewer */
#define ROUNDS 6
/* A link this strong is good enough, whatever else the vertex has; a weaker one must have this share of its best */
#define GOOD_LINK  0.1
#define FAIR_SHARE 0.5
/* Strengths are summed in any order, and stencils hit both bounds exactly. So much below counts as reaching them. */
#define STRENGTH_TIE 1e-4
/* Aggregates for each vertex, from which those left over join pairs */
#define CROWDED 0.75
