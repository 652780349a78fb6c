/*
  The automatic choices: the smart-tuned solver that section 5.6 of the thesis calls for.

  No polynomial needs fewer products than the Krylov method would alone. Levels win by being cheaper than its
  iterations, most of all on stencils. Type pruned lowers the count of products, for a set-up worth a hundred or so, and
  does so by much only where a few strong entries tie the unknowns together.
  The rules read only the survey and the estimate, never a clock or a tile, so every partition chooses alike.
*/
#include "montecarlo.h"

/* Bounds on measured sums are kept off round numbers, which real matrices hit exactly and rounding would then decide */

/* Lanczos steps that find the top of the spectrum to within the inflation */
#define ESTIMATE_STEPS 10
/* An upper bound 10% too high costs 5% more products; 10% too low can cost thirtyfold */
#define INFLATION 1.1
/* The radius of a diagonally dominant matrix, with room for rounding */
#define DOMINANT (1 + 1e-6)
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
/* GMRES weights that leave this residual need a few dozen iterations, which a factor would not repay */
#define SMALL_RESIDUAL 0.1
/* The most that Chebyshev weights may leave of a nonsymmetric matrix's; a real spectrum leaves about 0.1 */
#define WORST_RESIDUAL 0.25
/* From this mean length of a row on, two steps reach several times the states that a factor keeps */
#define LONG_ROW 12
/* Entries up to which a product in full precision costs little more than a level */
#define IN_CACHE 2e6

#define MOST_LEVELS             32
#define MOST_GMRES_LEVELS       20 /* the estimate stops earlier where it can */
#define DEFAULT_SMOOTHER_LEVELS 2
#define DEFAULT_NEUMANN_LEVELS  2 /* even, so positive definite */

static void Default(PetscInt *option, PetscReal value)
{
  if (*option == PETSC_DECIDE) *option = (PetscInt)PetscMin(value, (PetscReal)(PETSC_MAX_INT / 2));
}

static PetscBool IsEasy(const MCSpectrum *s)
{
  return (PetscBool)(s->steps && s->least > EASY * s->most);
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

static PetscErrorCode Choose(PC_MonteCarlo *mc, PCMonteCarloType type, const char reason[])
{
  mc->chosen.type = type;
  mc->reason      = reason;
  return PETSC_SUCCESS;
}

static PetscErrorCode ChooseType(PC pc)
{
  PC_MonteCarlo   *mc = pc->data;
  const MCSurvey  *s  = &mc->survey;
  const MCOptions *o  = &mc->set;

  if (!s->hasEntries) return Choose(mc, PC_MONTECARLO_UNIFORM, "the matrix gives products but no entries");
  if (o->fill != PETSC_DECIDE || o->depth != PETSC_DECIDE || o->threshold != PETSC_DECIDE ||
      o->sum != PC_MONTECARLO_SUM_CLOSED)
    return Choose(mc, PC_MONTECARLO_PRUNED, "its options are given");
  if (o->weights != PC_MONTECARLO_WEIGHTS_AUTO) return Choose(mc, PC_MONTECARLO_UNIFORM, "the weights are given");
  if (IsTrivial(s)) return Choose(mc, PC_MONTECARLO_UNIFORM, "the diagonal alone is nearly the matrix");
  PetscFunctionBegin;
  /* The survey's coupling depends on the scaling, unless the diagonal dominates; a Hermitian matrix has a better one */
  const PetscBool dominant = (PetscBool)(s->radius <= DOMINANT);
  if (s->hermitian && !dominant) PetscCall(MCEstimate(pc, ESTIMATE_STEPS, PETSC_FALSE));
  if (mc->spectrum.steps) mc->survey.coupling = mc->spectrum.coupling;
  if (dominant ? s->radius < 1 - 2 * EASY || (s->coupling >= STRONG && s->rowSum > SHIFTED) : IsEasy(&mc->spectrum))
    PetscCall(Choose(mc, PC_MONTECARLO_UNIFORM, "the spectrum is narrow, so walks would not pay"));
  else if (IsIndefinite(&mc->spectrum)) PetscCall(Choose(mc, PC_MONTECARLO_UNIFORM, "the matrix is indefinite"));
  else if (dominant && !s->hermitian)
    PetscCall(Choose(mc, PC_MONTECARLO_UNIFORM, "the series converges, and levels spare GMRES its orthogonalisation"));
  else if (s->coupling < STRONG)
    PetscCall(Choose(mc, PC_MONTECARLO_UNIFORM, "the coupling is spread over many weak entries"));
  else {
    if (!s->hermitian) PetscCall(MCEstimate(pc, MOST_GMRES_LEVELS + 1, PETSC_TRUE));
    mc->rival = s->hermitian ? HUGE_VAL : mc->spectrum.residual;
    if (mc->rival < SMALL_RESIDUAL) PetscCall(Choose(mc, PC_MONTECARLO_UNIFORM, "levels alone leave a small residual"));
    else PetscCall(Choose(mc, PC_MONTECARLO_PRUNED, "a few strong entries hold the coupling"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solve takes about sqrt(condition) products. Longer polynomials spare iterations, but overshoot in the last one.
   The two balance at a degree that goes with the fourth root, times more where a level is cheaper than an iteration. */
static PetscInt LevelsForCondition(const MCSurvey *s, PetscReal condition)
{
  const PetscReal cheapness = s->radius <= DOMINANT && s->entries > IN_CACHE ? 1.5 : 1;

  return 2 * (PetscInt)PetscMin(MOST_LEVELS / 2.0, 0.4999 + cheapness * PetscPowReal(condition, 0.25));
}

static PetscInt ChooseLevels(const PC_MonteCarlo *mc)
{
  const MCSurvey           *s       = &mc->survey;
  const MCSpectrum         *e       = &mc->spectrum;
  const PCMonteCarloWeights weights = mc->set.weights;

  if (weights == PC_MONTECARLO_WEIGHTS_SMOOTHER) return DEFAULT_SMOOTHER_LEVELS;
  if (weights == PC_MONTECARLO_WEIGHTS_NEUMANN) return DEFAULT_NEUMANN_LEVELS;
  if (!s->hasEntries) return 2; /* its products are no cheaper than the Krylov method's */
  if (weights == PC_MONTECARLO_WEIGHTS_GMRES) return MOST_GMRES_LEVELS;
  if (weights == PC_MONTECARLO_WEIGHTS_AUTO) {
    if (mc->chosen.type == PC_MONTECARLO_PRUNED)
      return s->hermitian && mc->set.sum == PC_MONTECARLO_SUM_CLOSED ? 0 : MOST_GMRES_LEVELS;
    if (IsTrivial(s) || (IsEasy(e) && s->entries <= IN_CACHE)) return 0;
    if (!s->hermitian && s->radius > DOMINANT) return MOST_GMRES_LEVELS;
  }
  if (s->radius <= DOMINANT) return LevelsForCondition(s, DominantCondition(s));
  return LevelsForCondition(s, IsEasy(e) ? e->most / e->least : PetscPowReal(s->rows, 2.0 / 3));
}

PetscBool MCIgnoresOptions(const PC_MonteCarlo *mc)
{
  const MCOptions *o     = &mc->set;
  const bool       stops = o->threshold != PETSC_DECIDE || o->depth != PETSC_DECIDE;
  const bool pruned = o->fill != PETSC_DECIDE || o->sum, random = o->walks != PETSC_DECIDE || o->seed || o->sampling;

  if (mc->chosen.type == PC_MONTECARLO_RANDOM) return (PetscBool)(pruned || o->levels != PETSC_DECIDE || o->weights);
  return (PetscBool)(random || (mc->chosen.type == PC_MONTECARLO_UNIFORM && (pruned || stops)));
}

PetscErrorCode MCChooseMethod(PC pc)
{
  PC_MonteCarlo  *mc = pc->data;
  const MCSurvey *s  = &mc->survey;
  MCOptions      *o  = &mc->chosen;

  PetscFunctionBegin;
  if (o->type == PC_MONTECARLO_AUTO) PetscCall(ChooseType(pc));
  if (MCFailed(mc)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->hasEntries && o->type != PC_MONTECARLO_UNIFORM)
    MCFail(mc, "type %s needs the entries of the matrix, which type %s does not give. Use -pc_montecarlo_type uniform",
           PCMonteCarloTypes[o->type], ((PetscObject)pc->pmat)->type_name);
  const PetscBool random = (PetscBool)(o->type == PC_MONTECARLO_RANDOM);
  if (MCIgnoresOptions(mc)) PetscCall(PetscInfo(pc, MC_IGNORED));
  if (o->threshold == PETSC_DECIDE) o->threshold = random ? 1e-3 : 1e-2;
  Default(&o->levels, random ? 0 : (PetscReal)ChooseLevels(mc));
  Default(&o->walks, 64 * s->rows + 1);
  /* Both factors together hold at most three times the entries of A; long rows get less, as their cost is cubic */
  const PetscReal length = s->entries / PetscMax(1, s->rows);
  Default(&o->fill, PetscMax(1, PetscMin(96, PetscMin(1.5 * length, 12 + 0.6 * length))));
  Default(&o->depth, random ? 32 : length > LONG_ROW ? 2 : 3);
  /* Type uniform stores entries of at most radius; type pruned stores A, and factors of the size of D^-1/2 or D^-1 */
  const PetscReal range =
      o->type == PC_MONTECARLO_UNIFORM ? s->radius : PetscMax(s->mostDiagonal * (1 + s->radius), 1 / s->leastDiagonal);
  if (o->precision == PC_MONTECARLO_PRECISION_SINGLE && s->hasEntries && range > 1e24) {
    PetscCall(
        PetscInfo(pc, "The values come near the ends of single precision's range; falling back to full precision\n"));
    o->precision = PC_MONTECARLO_PRECISION_FULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The interval of the Chebyshev weights, from Gershgorin's bounds and the estimate, as far as they exist */
static void SetInterval(PC_MonteCarlo *mc)
{
  const PetscReal radius = mc->chosen.type == PC_MONTECARLO_UNIFORM ? mc->survey.radius : HUGE_VAL;
  const PetscReal degree = (PetscReal)mc->chosen.levels + 1;
  MCSpectrum     *e      = &mc->spectrum;

  mc->upper = 1 + radius;
  if (e->steps && e->most > 0) mc->upper = PetscMin(mc->upper, INFLATION * e->most);
  if (mc->upper == HUGE_VAL) mc->upper = 1; /* the matrix is zero */
  /* Lower eigenvalues are left to the Krylov method: reaching for them would make the polynomial dip towards zero.
     A nonsymmetric matrix needs more room around the interval. */
  mc->lower = PetscMax(1 - radius, mc->upper * PetscMin(1, (mc->survey.hermitian ? 0.8 : 2) / (degree * degree)));
  if (IsEasy(e)) mc->lower = PetscMax(mc->lower, PetscMin(e->least, mc->upper));
}

/* Chebyshev weights need no estimate on a dominant matrix, and beat GMRES's if its spectrum is nearly real */
static PetscErrorCode TryChebyshev(PC pc, PetscBool *suits)
{
  PC_MonteCarlo *mc       = pc->data;
  PetscReal      residual = 1;

  PetscFunctionBegin;
  mc->chosen.weights = PC_MONTECARLO_WEIGHTS_CHEBYSHEV;
  SetInterval(mc);
  PetscCall(MCSetLevels(pc));
  PetscCall(MCProbeLevels(pc, &residual));
  *suits = (PetscBool)(residual < WORST_RESIDUAL);
  if (*suits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      PetscInfo(pc, "Chebyshev weights leave a residual of %g; falling back to those of GMRES\n", (double)residual));
  mc->chosen.weights = PC_MONTECARLO_WEIGHTS_GMRES;
  if (mc->set.levels == PETSC_DECIDE) mc->chosen.levels = MOST_GMRES_LEVELS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCChooseWeights(PC pc)
{
  PC_MonteCarlo *mc = pc->data;
  MCSurvey      *s  = &mc->survey;
  MCSpectrum    *e  = &mc->spectrum;
  MCOptions     *o  = &mc->chosen;

  PetscFunctionBegin;
  if (o->weights == PC_MONTECARLO_WEIGHTS_AUTO && !o->levels && s->hasEntries)
    o->weights = PC_MONTECARLO_WEIGHTS_NEUMANN;
  /* On a dominant matrix Gershgorin's bound is nearly the estimate, and free; a smoother needs the best there is */
  const PetscBool bounded = (PetscBool)(o->type == PC_MONTECARLO_UNIFORM && s->radius <= DOMINANT &&
                                        o->weights != PC_MONTECARLO_WEIGHTS_SMOOTHER);
  PetscBool       settled = PETSC_FALSE;
  if (bounded && o->weights == PC_MONTECARLO_WEIGHTS_AUTO && !s->hermitian) PetscCall(TryChebyshev(pc, &settled));
  if (settled) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscBool interval =
      (PetscBool)(o->weights == PC_MONTECARLO_WEIGHTS_AUTO
                      ? s->hermitian
                      : o->weights == PC_MONTECARLO_WEIGHTS_CHEBYSHEV || o->weights == PC_MONTECARLO_WEIGHTS_SMOOTHER);
  if (interval && !bounded && !e->steps) PetscCall(MCEstimate(pc, ESTIMATE_STEPS, PETSC_FALSE));
  if (MCFailed(mc)) PetscFunctionReturn(PETSC_SUCCESS);
  if (s->hermitian && e->steps && e->least < 0 &&
      e->most <= -1e-4 * e->least) { /* negative, with no diagonal to tell */
    s->sign = -s->sign;
    *e      = (MCSpectrum){.steps = e->steps, .least = -e->most, .most = -e->least};
  }
  if (o->weights == PC_MONTECARLO_WEIGHTS_AUTO)
    o->weights = s->hermitian && !IsIndefinite(e) ? PC_MONTECARLO_WEIGHTS_CHEBYSHEV : PC_MONTECARLO_WEIGHTS_GMRES;
  if (o->weights == PC_MONTECARLO_WEIGHTS_GMRES) {
    if (o->levels > MC_MOST_GMRES_LEVELS)
      MCFail(mc, "gmres weights take at most %d levels. Lower -pc_montecarlo_levels", MC_MOST_GMRES_LEVELS);
    if (!e->roots || o->levels != MOST_GMRES_LEVELS) PetscCall(MCEstimate(pc, o->levels + 1, PETSC_TRUE));
  } else if (interval) SetInterval(mc);
  if (!MCFailed(mc)) PetscCall(MCSetLevels(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}
