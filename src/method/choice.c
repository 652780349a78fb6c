/*
  The automatic choices: the smart-tuned solver that section 5.6 of the thesis calls for.

  No polynomial needs fewer products than the Krylov method would alone. Levels win by being cheaper than its
  iterations, most of all on stencils. Type pruned lowers the count of products, for a set-up worth a hundred or so, and
  does so by much only where a few strong entries tie the unknowns together.
  The rules read only the survey and the estimate, never a clock or a tile, so every partition chooses alike.
*/
#include "method/choice.h"

/* Bounds on measured sums are kept off round numbers, which real matrices hit exactly and rounding would then decide */

/* Lanczos steps that find the top of the spectrum to within the inflation */
#define ESTIMATE_STEPS 10
/* An upper bound 10% too high costs 5% more products; 10% too low can cost thirtyfold */
#define INFLATION 1.1
/* The radius of a diagonally dominant matrix, with room for rounding */
#define DOMINANT (1 + 1e-6)
/* Up to this radius Gershgorin's bound is near enough to be a smoother's guard */
#define NEARLY_DOMINANT 1.4999
/* Below this radius Jacobi converges in fewer products than packing a snapshot costs */
#define TRIVIAL_RADIUS 0.4999
/* From this coupling on, short walks find much of what makes a matrix hard */
#define STRONG 0.3999
/* A lower coupling, where constants are not near a null space, leaves Jacobi little to do */
#define FAINT 0.0999
/* A dominant matrix with this mean row sum needs a few hundred products at most */
#define SHIFTED 0.00999
/* A least over most Ritz value above this has converged, and means a few dozen products */
#define EASY 0.03999
/* The rate of convergence that goes with that ratio */
#define EASY_RATE 0.667
/* GMRES weights that leave this residual need a few dozen iterations, which a factor would not repay */
#define SMALL_RESIDUAL 0.1
/* The most that Chebyshev weights may leave of a nonsymmetric matrix's; a real spectrum leaves about 0.1 */
#define WORST_RESIDUAL 0.25
/* The most that a positive polynomial may grow over the negative eigenvalues */
#define MOST_GROWTH 30.0
/* From this mean length of a row on, two steps reach several times the states that a factor keeps */
#define LONG_ROW 12
/* Entries up to which a product in full precision costs little more than a level */
#define FEW_ENTRIES 2e6
/* Below so many rows, the fixed costs of grids outweigh any solve */
#define FEW_ROWS 3000
/* One level takes about 13 / sqrt(least) products. Grids with their set-up take the time of some 200, */
#define HARD 0.005
/* and of more where a product finds the matrix in cache: the bound halves at so many rows */
#define CACHED_ROWS 1e5
/* From this mean row sum of |C| on, as in shells and beams, slow errors are not near the constants */
#define BROAD 3.999

/* The threshold of walks that must repay themselves in one solve: a third less set-up, for up to a tenth more
 * iterations */
#define THRIFTY 0.05

#define MOST_LEVELS             32
#define MOST_GMRES_LEVELS       20 /* the estimate stops earlier where it can */
#define DEFAULT_SMOOTHER_LEVELS 2
#define DEFAULT_NEUMANN_LEVELS  2 /* even, so positive definite */

static void Default(PetscInt *option, PetscReal value)
{
  if (*option == PETSC_DECIDE) *option = (PetscInt)PetscMin(value, (PetscReal)(PETSC_MAX_INT / 2));
}

/* Real parts say little of a nonsymmetric matrix, so there GMRES itself must have been quick */
static PetscBool IsEasy(const MCSpectrum *s)
{
  const bool quick = !s->asked.roots || PetscPowReal(s->residual, 1 / (PetscReal)PetscMax(1, s->steps)) < EASY_RATE;

  return (PetscBool)(s->steps && s->least > EASY * s->most && quick);
}

/* Rounding leaves Ritz values of a semidefinite matrix slightly negative */
static PetscBool IsIndefinite(const MCSpectrum *s)
{
  return (PetscBool)(s->steps && s->least < -1e-4 * s->most && s->most > -1e-4 * s->least);
}

static PetscBool IsTrivial(const MCSurvey *s)
{
  return (PetscBool)(s->hasEntries && (s->radius < TRIVIAL_RADIUS || (s->coupling < FAINT && s->rowSum > 1 - FAINT)));
}

/* Of a diagonally dominant matrix. Where only boundary rows keep it from singularity, the mean row sum
   goes with 1 / edge, and the least eigenvalue with its square. A mean can hide a weak part, hence the floor. */
static PetscReal DominantCondition(const MCSurvey *s)
{
  const PetscReal inverse = 2 / PetscMax(s->rowSum, 1e-8),
                  grid    = PetscMin(PetscMax(inverse, inverse * inverse / 10), s->rows);

  return PetscMin(PetscMax(grid, PetscSqrtReal(s->rows)), (1 + s->radius) / PetscMax(1 - s->radius, 1e-8));
}

static MCQuestion Roots(PetscInt levels, const MCOptions *given)
{
  return (MCQuestion){levels + 1, PETSC_TRUE, (PetscBool)(given->levels == PETSC_DECIDE)};
}

static bool HasPrunedOptions(const MCOptions *o)
{
  return o->fill != PETSC_DECIDE || o->depth != PETSC_DECIDE || o->threshold != PETSC_DECIDE ||
         o->sum != PC_MONTECARLO_SUM_CLOSED;
}

static MCChoice Because(MCChoice c, PCMonteCarloType type, const char reason[])
{
  c.options.type = type;
  c.reason       = reason;
  return c;
}

PetscBool MCIsAutomatic(const MCOptions *o)
{
  return (PetscBool)(o->type == PC_MONTECARLO_AUTO && !HasPrunedOptions(o) &&
                     o->weights == PC_MONTECARLO_WEIGHTS_AUTO && o->levels == PETSC_DECIDE);
}

PetscBool MCNeedsExpansion(const MCSurvey *s, const MCOptions *o)
{
  return (PetscBool)(s->hasEntries && MCIsAutomatic(o) && s->rows >= FEW_ROWS && !IsTrivial(s));
}

PetscBool MCMayUseGrids(const MCSurvey *s, const MCOptions *o)
{
  const bool worthwhile = MCIsAutomatic(o) && o->grids != 1 && s->rows >= FEW_ROWS && !IsTrivial(s) && !s->expands;

  return (PetscBool)(s->hasEntries && (o->type == PC_MONTECARLO_MULTILEVEL || worthwhile));
}

static MCChoice ChooseType(const MCSurvey *s, const MCSpectrum *e, MCChoice c)
{
  const MCOptions *o        = &c.options;
  const bool       dominant = s->radius <= DOMINANT, estimated = s->hermitian && !dominant, grids = MCMayUseGrids(s, o);
  const PetscReal  hard = HARD * s->rows / (s->rows + CACHED_ROWS);

  if (!s->hasEntries) return Because(c, PC_MONTECARLO_UNIFORM, "the matrix gives products but no entries");
  if (HasPrunedOptions(o)) return Because(c, PC_MONTECARLO_PRUNED, "its options are given");
  if (o->weights != PC_MONTECARLO_WEIGHTS_AUTO) return Because(c, PC_MONTECARLO_UNIFORM, "the weights are given");
  if (IsTrivial(s)) return Because(c, PC_MONTECARLO_UNIFORM, "the diagonal alone is nearly the matrix");
  if (s->expands && dominant)
    return Because(c, PC_MONTECARLO_UNIFORM, "the graph is an expander, on which Jacobi is quick");
  if (grids && s->defect < MC_NEARLY_NULL && s->least < hard && (s->breadth < BROAD || s->hasModes))
    return Because(c, PC_MONTECARLO_MULTILEVEL, "the constants nearly solve A x = 0, so walks are long");
  /* The survey's coupling depends on the scaling, unless the diagonal dominates; a Hermitian matrix has a better one */
  if (estimated && !e->steps) return (MCChoice){.question.steps = ESTIMATE_STEPS};
  if (estimated) c.coupling = e->coupling;
  if (dominant ? s->radius < 1 - 2 * EASY || (c.coupling >= STRONG && s->rowSum > SHIFTED) : estimated && IsEasy(e))
    return Because(c, PC_MONTECARLO_UNIFORM, "the spectrum is narrow, so walks would not pay");
  if (estimated && IsIndefinite(e)) return Because(c, PC_MONTECARLO_UNIFORM, "the matrix is indefinite");
  if (grids && s->hasModes && (s->defect >= MC_NEARLY_NULL || s->least < 10 * hard))
    return Because(c, PC_MONTECARLO_MULTILEVEL, "the spectrum is wide, and its slow modes are given");
  if (dominant && !s->hermitian)
    return Because(c, PC_MONTECARLO_UNIFORM, "the series converges, and levels spare GMRES its orthogonalisation");
  if (c.coupling < STRONG) return Because(c, PC_MONTECARLO_UNIFORM, "the coupling is spread over many weak entries");
  if (!s->hermitian && !e->steps) return (MCChoice){.question = Roots(MOST_GMRES_LEVELS, o)};
  if (!s->hermitian) c.rival = e->residual;
  if (c.rival < SMALL_RESIDUAL) return Because(c, PC_MONTECARLO_UNIFORM, "levels alone leave a small residual");
  return Because(c, PC_MONTECARLO_PRUNED, "a few strong entries hold the coupling");
}

/* A solve takes about sqrt(condition) products. Longer polynomials spare iterations, but overshoot in the last one.
   The two balance at a degree that goes with the fourth root, times more where a level is cheaper than an iteration. */
static PetscInt LevelsForCondition(const MCSurvey *s, PetscReal condition)
{
  const PetscReal cheapness = s->radius <= DOMINANT && s->entries > FEW_ENTRIES ? 1.5 : 1;

  return 2 * (PetscInt)PetscMin(MOST_LEVELS / 2.0, 0.4999 + cheapness * PetscPowReal(condition, 0.25));
}

static PetscInt ChooseLevels(const MCSurvey *s, const MCSpectrum *e, const MCOptions *o)
{
  const PCMonteCarloWeights weights = o->weights;

  if (weights == PC_MONTECARLO_WEIGHTS_SMOOTHER) return DEFAULT_SMOOTHER_LEVELS;
  if (weights == PC_MONTECARLO_WEIGHTS_NEUMANN) return DEFAULT_NEUMANN_LEVELS;
  if (!s->hasEntries) return 2; /* its products are no cheaper than the Krylov method's */
  if (weights == PC_MONTECARLO_WEIGHTS_GMRES) return MOST_GMRES_LEVELS;
  if (weights == PC_MONTECARLO_WEIGHTS_AUTO) {
    if (o->type == PC_MONTECARLO_PRUNED)
      return s->hermitian && o->sum == PC_MONTECARLO_SUM_CLOSED ? 0 : MOST_GMRES_LEVELS;
    if (IsTrivial(s) || (s->expands && s->radius <= DOMINANT) || (IsEasy(e) && s->entries <= FEW_ENTRIES)) return 0;
    if (!s->hermitian && s->radius > DOMINANT) return MOST_GMRES_LEVELS;
  }
  if (s->radius <= DOMINANT) return LevelsForCondition(s, DominantCondition(s));
  return LevelsForCondition(s, IsEasy(e) ? e->most / e->least : PetscPowReal(s->rows, 2.0 / 3));
}

PetscBool MCIgnoresOptions(const MCOptions *o, PCMonteCarloType type)
{
  const bool stops  = o->threshold != PETSC_DECIDE || o->depth != PETSC_DECIDE;
  const bool pruned = o->fill != PETSC_DECIDE || o->sum, random = o->walks != PETSC_DECIDE || o->seed || o->sampling;

  if (type == PC_MONTECARLO_RANDOM) return (PetscBool)(pruned || o->levels != PETSC_DECIDE || o->weights);
  if (type == PC_MONTECARLO_MULTILEVEL) return (PetscBool)(random || pruned || stops || o->weights);
  return (PetscBool)(random || (type == PC_MONTECARLO_UNIFORM && (pruned || stops)));
}

MCChoice MCChoose(const MCSurvey *s, const MCSpectrum *e, const MCOptions *given)
{
  MCChoice   c = {.options = *given, .coupling = s->coupling, .rival = HUGE_VAL};
  MCOptions *o = &c.options;

  if (o->type == PC_MONTECARLO_AUTO) c = ChooseType(s, e, c);
  if (c.question.steps) return c;
  const bool random = o->type == PC_MONTECARLO_RANDOM;
  if (o->threshold == PETSC_DECIDE) o->threshold = random ? 1e-3 : MCIsAutomatic(given) ? THRIFTY : 1e-2;
  if (o->type != PC_MONTECARLO_MULTILEVEL) Default(&o->levels, random ? 0 : (PetscReal)ChooseLevels(s, e, o));
  Default(&o->walks, 64 * s->rows + 1);
  /* Both factors together hold at most three times the entries of A; long rows get less, as their cost is cubic */
  const PetscReal length = s->entries / PetscMax(1, s->rows);
  Default(&o->fill, PetscMax(1, PetscMin(96, PetscMin(1.5 * length, 12 + 0.6 * length))));
  Default(&o->depth, random ? 32 : length > LONG_ROW ? 2 : 3);
  /* A scaled matrix has entries of at most radius; type pruned stores A, and factors of the size of D^-1/2 or D^-1 */
  const bool      scaled = o->type == PC_MONTECARLO_UNIFORM || (o->type == PC_MONTECARLO_MULTILEVEL && s->hermitian);
  const PetscReal range  = scaled ? s->radius : PetscMax(s->mostDiagonal * (1 + s->radius), 1 / s->leastDiagonal);
  if (s->hasEntries && range > 1e24) o->precision = PC_MONTECARLO_PRECISION_FULL;
  return c;
}

/* The interval of the Chebyshev weights, from Gershgorin's bound on |C| and the estimate, as far as they exist */
static void SetInterval(const MCSurvey *s, PetscReal radius, const MCSpectrum *e, MCWeighting *w)
{
  const PetscReal degree = (PetscReal)w->levels + 1;

  w->upper = 1 + radius;
  if (e->steps && e->most > 0) w->upper = PetscMin(w->upper, INFLATION * e->most);
  if (w->upper == HUGE_VAL) w->upper = 1; /* the matrix is zero */
  /* Lower eigenvalues are left to the Krylov method: reaching for them would make the polynomial dip towards zero.
     A nonsymmetric matrix needs more room around the interval. */
  w->lower = PetscMax(1 - radius, w->upper * PetscMin(1, (s->hermitian ? 0.8 : 2) / (degree * degree)));
  if (IsEasy(e)) w->lower = PetscMax(w->lower, PetscMin(e->least, w->upper));
}

/* On an indefinite matrix GMRES's polynomial has a zero inside the spectrum, to which a norm of M r is blind. One of
   Chebyshev's of even degree has none, but grows to the left of its interval, so the degree must be low. */
static void KeepPositive(const MCSpectrum *e, const MCOptions *given, MCWeighting *w)
{
  const PetscReal degree = acosh(MOST_GROWTH) / acosh(1 - 2 * e->least / e->most);

  w->weights      = PC_MONTECARLO_WEIGHTS_CHEBYSHEV;
  w->keptPositive = PETSC_TRUE;
  if (given->levels == PETSC_DECIDE)
    w->levels = (PetscInt)PetscMin(PetscMax(degree - 1, 0), (PetscReal)w->levels) / 2 * 2;
}

MCWeightsChoice MCChooseWeights(const MCSurvey *s, const MCSpectrum *e, const MCOptions *given, const MCOptions *chosen,
                                PetscReal trialResidual)
{
  const PetscReal radius = chosen->type == PC_MONTECARLO_UNIFORM ? s->radius : HUGE_VAL;
  /* On a dominant matrix Gershgorin's bound is nearly the estimate, and free; a smoother needs the best there is */
  const bool      bounded = radius <= DOMINANT && chosen->weights != PC_MONTECARLO_WEIGHTS_SMOOTHER;
  MCWeightsChoice c       = {.weighting = {.weights = chosen->weights, .levels = chosen->levels}};
  MCWeighting    *w       = &c.weighting;

  if (w->weights == PC_MONTECARLO_WEIGHTS_AUTO) {
    if (!w->levels && s->hasEntries) w->weights = PC_MONTECARLO_WEIGHTS_NEUMANN;
    else if (s->hermitian && IsIndefinite(e) && given->needs != MC_NEEDS_NOTHING) KeepPositive(e, given, w);
    else if (s->hermitian)
      w->weights = IsIndefinite(e) || e->asked.roots ? PC_MONTECARLO_WEIGHTS_GMRES : PC_MONTECARLO_WEIGHTS_CHEBYSHEV;
    /* Chebyshev weights beat GMRES's on a dominant matrix, if its spectrum is nearly real */
    else
      w->weights =
          bounded && trialResidual < WORST_RESIDUAL ? PC_MONTECARLO_WEIGHTS_CHEBYSHEV : PC_MONTECARLO_WEIGHTS_GMRES;
    c.onTrial =
        (PetscBool)(!s->hermitian && w->weights == PC_MONTECARLO_WEIGHTS_CHEBYSHEV && trialResidual == MC_UNTRIED);
    if (!(trialResidual < WORST_RESIDUAL) && given->levels == PETSC_DECIDE) w->levels = MOST_GMRES_LEVELS;
  }
  if (w->weights == PC_MONTECARLO_WEIGHTS_GMRES) {
    if (!e->asked.roots || e->asked.steps != w->levels + 1) c.question = Roots(w->levels, given);
  } else if (w->weights != PC_MONTECARLO_WEIGHTS_NEUMANN) {
    if (!bounded && !e->steps) c.question.steps = ESTIMATE_STEPS;
    SetInterval(s, radius, e, w);
  }
  return c;
}

/* A level on the finest grid is cheap beside an iteration. Coarser grids are visited more often and have longer rows,
   so they get one. Under transport a level carries the error one cell downstream, which no coarse grid does well, and
   the finest gets more. */
MCWeightsChoice MCChooseSmoother(const MCSurvey *s, const MCSpectrum *e, const MCOptions *given, PetscBool finest)
{
  MCWeightsChoice c = {.weighting = {.weights = PC_MONTECARLO_WEIGHTS_SMOOTHER, .levels = given->levels}};
  MCWeighting    *w = &c.weighting;

  Default(&w->levels, !finest ? 1 : s->hermitian ? 2 : 4);
  if (s->hermitian) {
    if (s->radius > DOMINANT) c.question.steps = ESTIMATE_STEPS;
    SetInterval(s, s->radius, e, w);
  } else {
    w->weights = PC_MONTECARLO_WEIGHTS_GMRES;
    w->levels  = PetscMin(w->levels, MC_MOST_GMRES_LEVELS);
    w->upper   = s->radius < NEARLY_DOMINANT ? 1 + s->radius : 0;
    c.question = (MCQuestion){.steps = w->levels + 1, .roots = PETSC_TRUE};
  }
  return c;
}
