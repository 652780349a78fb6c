/*
  The automatic choices: the smart-tuned solver that section 5.6 of the thesis calls for.

  No polynomial needs fewer products than the Krylov method would alone. Levels win by being cheaper than its
  iterations, most of all on stencils. Type pruned lowers the count of products, for a set-up worth some tens of them.
  The rules read only the survey and the estimate, never a clock or a tile, so every partition chooses alike.
*/
#include "montecarlo.h"

#define ESTIMATE_STEPS 10   /* find the top of the spectrum to within the inflation */
#define INFLATION      1.1  /* an upper bound 10% too high costs 5% more products; 10% too low can cost thirtyfold */
#define DOMINANT       (1 + 1e-6) /* the radius of a diagonally dominant matrix, with room for rounding */
#define TRIVIAL_RADIUS 0.5  /* below it Jacobi converges in fewer products than packing a snapshot costs */
#define STENCIL        0.75 /* the regularity from which most tiles are diagonals, and levels are cheapest */
#define EASY           0.03 /* a least over most Ritz value above this has converged, and means a few dozen products */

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
  if (o->fill != PETSC_DECIDE || o->depth != PETSC_DECIDE || o->threshold != PETSC_DECIDE || o->sum != PC_MONTECARLO_SUM_CLOSED)
    return Choose(mc, PC_MONTECARLO_PRUNED, "its options are given");
  if (o->weights != PC_MONTECARLO_WEIGHTS_AUTO) return Choose(mc, PC_MONTECARLO_UNIFORM, "the weights are given");
  if (s->radius < TRIVIAL_RADIUS) return Choose(mc, PC_MONTECARLO_UNIFORM, "the diagonal alone is nearly the matrix");
  if (s->radius <= DOMINANT && s->regularity >= STENCIL) return Choose(mc, PC_MONTECARLO_UNIFORM, "levels of a diagonally dominant stencil are cheap");
  PetscFunctionBegin;
  PetscCall(MCEstimate(pc, ESTIMATE_STEPS, PETSC_FALSE));
  if (IsEasy(&mc->spectrum)) PetscCall(Choose(mc, PC_MONTECARLO_UNIFORM, "the spectrum is narrow, so a set-up would not pay"));
  else if (s->hermitian && IsIndefinite(&mc->spectrum)) PetscCall(Choose(mc, PC_MONTECARLO_UNIFORM, "the matrix is indefinite"));
  else PetscCall(Choose(mc, PC_MONTECARLO_PRUNED, "the spectrum is wide, and levels are not cheap"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solve takes about sqrt(condition) products. Longer polynomials spare iterations, but overshoot in the last one;
   the two balance at a degree that goes with the fourth root. */
static PetscInt LevelsForCondition(PetscReal condition)
{
  const PetscReal most = 24;

  return 2 * (PetscInt)PetscMin(most / 2, 0.5 + 2 * PetscPowReal(condition, 0.25));
}

static PetscInt ChooseLevels(const PC_MonteCarlo *mc)
{
  const MCSurvey   *s = &mc->survey;
  const MCSpectrum *e = &mc->spectrum;

  if (mc->set.weights == PC_MONTECARLO_WEIGHTS_SMOOTHER) return DEFAULT_SMOOTHER_LEVELS;
  if (mc->chosen.type == PC_MONTECARLO_PRUNED && mc->set.weights == PC_MONTECARLO_WEIGHTS_AUTO) return s->hermitian ? 0 : 7;
  if (mc->set.weights == PC_MONTECARLO_WEIGHTS_NEUMANN) return DEFAULT_NEUMANN_LEVELS;
  if (s->radius < TRIVIAL_RADIUS && mc->set.weights == PC_MONTECARLO_WEIGHTS_AUTO) return 0;
  if (!s->hasEntries) return 2; /* its products are no cheaper than the Krylov method's */
  if (IsEasy(e)) return LevelsForCondition(e->most / e->least);
  if (s->radius <= DOMINANT) return LevelsForCondition((1 + s->radius) / PetscMax(PetscMax(1 - s->radius, s->rayleigh), 1e-8));
  return 10;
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
    MCFail(mc, "type %s needs the entries of the matrix, which type %s does not give. Use -pc_montecarlo_type uniform", PCMonteCarloTypes[o->type], ((PetscObject)pc->pmat)->type_name);
  const PetscBool random = (PetscBool)(o->type == PC_MONTECARLO_RANDOM);
  if (o->threshold == PETSC_DECIDE) o->threshold = random ? 1e-3 : 1e-2;
  Default(&o->levels, random ? 0 : (PetscReal)ChooseLevels(mc));
  Default(&o->depth, random ? 32 : 3);
  Default(&o->walks, 64 * s->rows + 1);
  /* Both factors together then hold at most three times the entries of A */
  Default(&o->fill, PetscMax(1, PetscMin(128, 1.5 * s->entries / PetscMax(1, s->rows))));
  /* Type uniform stores entries of at most radius; type pruned stores A, and factors of the size of D^-1/2 or D^-1 */
  const PetscReal range = o->type == PC_MONTECARLO_UNIFORM ? s->radius : PetscMax(s->mostDiagonal * (1 + s->radius), 1 / s->leastDiagonal);
  if (o->precision == PC_MONTECARLO_PRECISION_SINGLE && s->hasEntries && range > 1e24) {
    PetscCall(PetscInfo(pc, "The values come near the ends of single precision's range; falling back to full precision\n"));
    o->precision = PC_MONTECARLO_PRECISION_FULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The interval of the Chebyshev weights, from Gershgorin's bounds where they hold and the estimate where there is one */
static void SetInterval(PC_MonteCarlo *mc)
{
  const PetscReal radius = mc->chosen.type == PC_MONTECARLO_UNIFORM ? mc->survey.radius : HUGE_VAL;
  const PetscReal degree = (PetscReal)mc->chosen.levels + 1;
  MCSpectrum     *e      = &mc->spectrum;

  mc->upper = 1 + radius;
  if (e->steps && e->most > 0) mc->upper = PetscMin(mc->upper, INFLATION * e->most);
  if (mc->upper == HUGE_VAL) mc->upper = 1; /* the matrix is zero */
  /* Lower eigenvalues are left to the Krylov method: reaching for them would make the polynomial dip towards zero */
  mc->lower = PetscMax(1 - radius, mc->upper * PetscMin(1, 2 / (degree * degree)));
  if (IsEasy(e)) mc->lower = PetscMax(mc->lower, PetscMin(e->least, mc->upper));
}

PetscErrorCode MCChooseWeights(PC pc)
{
  PC_MonteCarlo *mc = pc->data;
  MCSurvey      *s  = &mc->survey;
  MCSpectrum    *e  = &mc->spectrum;
  MCOptions     *o  = &mc->chosen;

  PetscFunctionBegin;
  if (o->weights == PC_MONTECARLO_WEIGHTS_AUTO && !o->levels && s->hasEntries) o->weights = PC_MONTECARLO_WEIGHTS_NEUMANN;
  /* On a dominant matrix Gershgorin's bound is nearly the estimate, and free; a smoother needs the best there is */
  const PetscBool bounded = (PetscBool)(o->type == PC_MONTECARLO_UNIFORM && s->radius <= DOMINANT && o->weights != PC_MONTECARLO_WEIGHTS_SMOOTHER);
  const PetscBool interval = (PetscBool)(o->weights == PC_MONTECARLO_WEIGHTS_AUTO ? s->hermitian : o->weights == PC_MONTECARLO_WEIGHTS_CHEBYSHEV || o->weights == PC_MONTECARLO_WEIGHTS_SMOOTHER);
  if (interval && !bounded && !e->steps) PetscCall(MCEstimate(pc, ESTIMATE_STEPS, PETSC_FALSE));
  if (MCFailed(mc)) PetscFunctionReturn(PETSC_SUCCESS);
  if (s->hermitian && e->steps && e->least < 0 && e->most <= -1e-4 * e->least) { /* negative, with no diagonal to tell */
    s->sign = -s->sign;
    *e      = (MCSpectrum){.steps = e->steps, .least = -e->most, .most = -e->least};
  }
  if (o->weights == PC_MONTECARLO_WEIGHTS_AUTO) o->weights = s->hermitian && !IsIndefinite(e) ? PC_MONTECARLO_WEIGHTS_CHEBYSHEV : PC_MONTECARLO_WEIGHTS_GMRES;
  if (o->weights == PC_MONTECARLO_WEIGHTS_GMRES) {
    if (o->levels > MC_MOST_GMRES_LEVELS) MCFail(mc, "gmres weights take at most %d levels. Lower -pc_montecarlo_levels", MC_MOST_GMRES_LEVELS);
    PetscCall(MCEstimate(pc, o->levels + 1, PETSC_TRUE));
  } else if (interval) SetInterval(mc);
  PetscFunctionReturn(PETSC_SUCCESS);
}
