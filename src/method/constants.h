/* What steers the survey and the choice. Each family of methods has its own such file. */
#pragma once

#include "method/tie.h"

/* The survey */

/* A diagonal so many times the rest of its row leaves a coarse grid nothing to do. Lower drops rows that need one. */
#define SETTLED 5
/* A row so many times its diagonal says nothing of its own scale */
#define NEGLIGIBLE 1e5
/* The most that one row adds to the breadth, so that a few wild rows do not speak for all */
#define WILD_BREADTH 20
/* What rounding leaves of a null vector's energy, over its mass */
#define NULL_ENERGY (100 * PETSC_MACHINE_EPSILON)
/* The most that a declared null vector may have. Above this its inverse does no harm, and slow modes begin. */
#define ROUGHEST_NULL 1e-5
/* The share of stored zeros from which a copy without them pays; and the same where they fill up the blocks of cells,
   or of nodes.  */
#define FEW_ZEROS       0.125
#define ZEROS_IN_CELLS  0.3
#define ZEROS_IN_BLOCKS 0.5
/* The skew of |D|^-1/2 A |D|^-1/2 that counts as rounding; and that in one entry which needs no second look */
#define ROUNDING_SKEW PetscMax(1e-12, 100 * PETSC_MACHINE_EPSILON)
#define PLAIN_SKEW    1e-3
/* The inner solves of a Schur complement blur its symmetry; for a shell that decides no more than the weights */
#define SHELL_SKEW 1e-4
/* From so many entries on, what a first set-up has freed is worth handing back to the system */
#define MANY_ENTRIES 1000000
/* Unknowns of a node that are looked for in a pattern: those of a shell */
#define LARGEST_NODE 6
/* Rows that vote on the size of a node or on a scaling: more cost time, and fewer let a boundary win */
#define VOTERS 256

/* A row is crossed from these sums of |C| and of |C|^2 on. No row with links of one sign has the first, and a line of
   equal links has 1/2 for the second. */
#define CROSSED_BREADTH  1.8
#define CROSSED_COUPLING 0.6
/* A link of this share of the diagonal is no rounding, and runs one way if its mirror image has this share of it */
#define NOTABLE_LINK 0.01
#define FAINT_MIRROR 1e-5

/* Scalings. Each costs a copy of the matrix. */

/* The radius from which a similarity may be what misleads the estimates */
#define WILD_RADIUS 100
/* Of the row or column sums as they are, which a scaling must reach */
#define BETTER_SUMS 0.25
/* The ratio of two fields' diagonals, and of their ties to each other, from which their units differ */
#define UNEVEN_FIELDS   4.0
#define LOPSIDED_FIELDS 1.1

/* Expanders. A mesh that is taken for one loses its grids; an expander that is missed pays for useless ones. */

/* New vertices over those that random edges would find; a honeycomb has 2/3 */
#define TREE_LIKE 0.7
/* Of a search's front in a round; on a mesh it has fallen below that by then */
#define FRONT_GROWTH 1.7
/* Entries of a mean row, at least. A tree has 3, and does coarsen. */
#define CYCLIC 3.8
/* Of a row's largest link: weak links across a mesh do not make it an expander */
#define STRONG_LINK 0.1

/* Drift. Less slack repeats set-ups; more keeps aggregates that no longer fit. */

/* A share of the diagonal below which changes count by their size, not their ratio */
#define FAINT_LINK 0x1p-7
/* Eighths of an octave by which a link may move, which is a factor of about 1.4 */
#define DRIFT_SLACK 4

/* The spectrum */

/* Lanczos steps that find the top of the spectrum to within the weights' inflation */
#define ESTIMATE_STEPS 10
/* The radius of a diagonally dominant matrix, with room for rounding */
#define DOMINANT (1 + 1e-6)
/* A least over most Ritz value above this has converged, and means a few dozen products */
#define EASY 0.04
/* The rate of convergence that goes with that ratio */
#define EASY_RATE 0.667
/* Of the largest Ritz value: rounding leaves those of a semidefinite matrix so far on the wrong side of zero */
#define RITZ_ROUNDING 1e-4
/* Single precision moves each row sum by about this much, which is all there is to a slower mode */
#define DELICATE 3e-8
/* Stored values beyond this come near the ends of single precision's range */
#define SINGLE_RANGE 1e24

/* The choice between one level and multigrid */

/* The defect up to which the constants nearly solve A x = 0. Boundary rows make up that much on a cube of 10^3. */
#define NEARLY_NULL 0.1
/* Below so many rows, the fixed costs of grids outweigh any solve */
#define FEW_ROWS 3000
/* One level takes about this many iterations, over the root of the least eigenvalue */
#define ONE_LEVEL_ITERATIONS 13
/* Grids with their set-up take the time of some 200 of those, so they pay below this eigenvalue, */
#define HARD 0.005
/* and of more where a product finds the matrix in cache: the bound halves at so many rows */
#define CACHED_ROWS 1e5
/* From this mean row sum of |C| on, as in shells and beams, slow errors are not near the constants */
#define BROAD 4

/* As a block of a saddle point, a method gets one application where it would get a Krylov method. So grids pay below
   this eigenvalue, and on any number of rows. */
#define HARD_BLOCK 0.05
/* The share of crossed rows from which a factor may be the better smoother. A trial costs three cycles. */
#define FEW_CROSSED 0.05

/* The choice of a saddle point, and of a factor */

/* The share of opposed links from which the fields are looked for, at the cost of a few products */
#define FEW_OPPOSED 0.1
/* The share of one-way links from which they are not */
#define FEW_ONE_WAY 0.05
/* Saddle points within saddle points, as with a multiplier for the mean pressure */
#define MOST_NESTING 2
/* The share of one-way links that makes a matrix one of transport. The cells of DG elements hold up to 0.7 of them. */
#define TRANSPORT 0.2
/* A step on each rank's factor carries the flow across one boundary between ranks. More steps save iterations,
   and those their sums over all ranks.
 */
#define CROSSINGS 5
/* From this mean row sum of |C| on, the diagonal is a poor base for a nonsymmetric matrix */
#define OUTWEIGHED 2

/* The choice among methods of one level */

/* Below this radius Jacobi converges in fewer products than packing a snapshot costs */
#define TRIVIAL_RADIUS 0.5
/* A lower coupling, where constants are not near a null space, leaves Jacobi little to do */
#define FAINT_COUPLING 0.1
/* From this coupling on, a sparse inverse finds much of what makes a matrix hard */
#define STRONG_COUPLING 0.4
/* A dominant matrix with this mean row sum needs a few hundred products at most */
#define SHIFTED 0.01
/* GMRES weights that leave this residual need a few dozen iterations, which a sparse inverse would not repay */
#define SMALL_RESIDUAL 0.1
/* Entries up to which a product in full precision costs little more than one with a snapshot */
#define FEW_ENTRIES 2e6

/* Defaults of the options */

/* The most that the choice takes; for GMRES weights the estimate stops earlier where it can */
#define MOST_CHOSEN_DEGREE   32
#define DEFAULT_GMRES_DEGREE 20
/* For the weights of a smoother or of Neumann's series, which is positive definite with an even one; and for a shell */
#define DEFAULT_DEGREE 2
/* The threshold of walks that must repay themselves in one solve: a third less set-up, a tenth more iterations */
#define THRIFTY_THRESHOLD 0.05
#define PRUNED_THRESHOLD  1e-2
#define RANDOM_THRESHOLD  1e-3
/* From this mean length of a row on, two steps reach several times the states that a sparse inverse keeps */
#define LONG_ROW 12
