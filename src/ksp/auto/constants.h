/* What steers micauto. Prices are in products with the matrix. */
#pragma once

/* Renting and buying */

/* The iterations that are taken to lie ahead are at most so many times those of the run: on a plateau, which may end in
   a plunge, and where the norm falls steadily or GMRES has restarted. More buys sooner, and loses more when it is
   wrong. */
#define TRUST        4
#define STEADY_TRUST 10
#define STEADY       0.6 /* the most that the last half of the run has then left */
/* A rate is taken to fall off as much again as it has, but by no more than this. Under a better preconditioner than
   Jacobi it often quickens at first, so there that holds only from so many iterations on. */
#define MOST_SLOWING 2
#define SETTLED_RATE 32
/* Solves to come on a matrix, for each that it has had. More suits long sequences, and less those that end soon. */
#define FORESIGHT 2
/* The same in place of a factorisation, where to buy late is to lose against the program as it was written */
#define EXACT_FORESIGHT 6
/* Solves that a set-up may be expected to serve while the values change */
#define SHELF_LIFE 3
/* The share of the work ahead that a change must promise to get by with, since estimates are rough */
#define MARGIN 0.9
/* Iterations before the first verdict on a candidate, and on one that is known from other values */
#define FIRST_LOOK       6
#define FIRST_LOOK_STALE 3
/* Times its usual work for a solve, up to which a candidate's record counts for more than its present rate */
#define GOOD_NAME 1.5
/* A forecast of the fill can be far too high, as for circuits. So the fill is counted anyway, once all work so far is
   so many times the count's. */
#define COUNT_ANYWAY 12
/* A limit on iterations from this on is a safeguard, and no budget. This share of it is left for the last resort. */
#define SAFEGUARD  1000
#define LAST_SHARE 0.1

/* The start, by a glance */

/* From this coupling on, a few strong links hold most of the matrix, and a factor gains most. A plain grid has 1/4 or
 * less. */
#define TIGHT 0.3
/* The crowding from which a few long rows make PETSc's factorisation dear */
#define CROWDED 3
/* The share of rows that sum to zero, in a matrix that looks like a mesh's */
#define MOSTLY 0.5

/* Prices of set-ups; for new values a share of that */
#define JACOBI_PRICE       15
#define PLAIN_FACTOR_PRICE 30
#define INCOMPLETE_PRICE   75
#define ONE_LEVEL_PRICE    120
#define GRIDS_PRICE        130
#define REFRESH_SHARE      0.6
/* The work that a method is expected to need, as a share of Jacobi's. GMRES gains more from fewer iterations, but
   without symmetry no kind is likelier to win than the one that the survey has chosen. */
#define INCOMPLETE_SHARE 0.55
#define ONE_LEVEL_SHARE  0.6
#define GRIDS_SHARE      0.2
#define GMRES_SHARE      0.3

/* Work of an iteration beside its product, for each row; and of a preconditioner that is not ours, in products */
#define CG_VECTORS    3
#define GMRES_VECTORS 20
#define PC_VECTORS    8
#define FOREIGN_PC    2
/* Iterations that the factor of another matrix than the operator is expected to need, and that of older values */
#define INEXACT_ITERATIONS 8
#define STALE_ITERATIONS   5

/* GMRES gets a vector for so much work of an iteration in each row, up to so many */
#define RESTART_WORK    3
#define LONGEST_RESTART 100

/* Verdicts */

/* GMRES has stagnated if so many restarts have left this share of the residual */
#define STAGNANT_RESTARTS 2
#define STAGNANT          0.99
/* From so many iterations on, one that has stopped gaining is searched for a null vector */
#define FIRST_SEARCH 16
/* The matrix is singular to working precision where rounding leaves this share of b as the residual, or where a step of
   refinement is that share of the solution */
#define SWAMPED 0.01
#define DRIFT   0.1
/* What a probe allows for rounding. Finite differences and inner solves leave more. */
#define PROBE_ROUNDING (1e5 * PETSC_MACHINE_EPSILON)

/* Earlier solutions that a projection keeps. Each takes two vectors. */
#define KEPT_SOLUTIONS 8
/* Projections in a row that may fail to pay, before a pause */
#define TRIES 3
