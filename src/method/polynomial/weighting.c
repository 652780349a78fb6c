#include "method/polynomial/weighting.h"
#include "method/polynomial/constants.h"

#define CHEBYSHEV PC_MONTECARLO_WEIGHTS_CHEBYSHEV
#define GMRES     PC_MONTECARLO_WEIGHTS_GMRES
#define NEUMANN   PC_MONTECARLO_WEIGHTS_NEUMANN
#define SMOOTHER  PC_MONTECARLO_WEIGHTS_SMOOTHER

/* The interval of the Chebyshev weights, from Gershgorin's bound on |C| and the estimate, as far as they exist */
static void SetInterval(const MICSurvey *s, PetscReal radius, const MICSpectrum *e, MICWeighting *w)
{
  const PetscReal steps = (PetscReal)w->degree + 1;

  w->upper = 1 + radius;
  if (e->steps && e->most > 0) w->upper = PetscMin(w->upper, INFLATION * e->most);
  if (w->upper == HUGE_VAL) w->upper = 1; /* the matrix is zero */
  /* Lower eigenvalues are left to the Krylov method: reaching for them would make the polynomial dip towards zero.
     A nonsymmetric matrix needs more room around the interval. */
  w->lower = PetscMax(1 - radius, w->upper * PetscMin(1, (s->hermitian ? 0.8 : 2) / (steps * steps)));
  if (MICSpectrumIsEasy(e)) w->lower = PetscMax(w->lower, PetscMin(e->least, w->upper));
}

/* On an indefinite matrix GMRES's polynomial has a zero inside the spectrum, to which a norm of M r is blind. One of
   Chebyshev's of even degree has none, but grows to the left of its interval, so the degree must be low. */
static void KeepPositive(const MICSpectrum *e, const MICOptions *given, MICWeighting *w)
{
  const PetscReal steps = acosh(NEGATIVE_GROWTH) / acosh(1 - 2 * e->least / e->most);

  w->weights      = CHEBYSHEV;
  w->keptPositive = PETSC_TRUE;
  if (given->degree == PETSC_DECIDE)
    w->degree = (PetscInt)PetscMin(PetscMax(steps - 1, 0), (PetscReal)w->degree) / 2 * 2;
}

MICWeightsChoice MICChooseWeights(const MICSurvey *s, const MICSpectrum *e, const MICOptions *given,
                                  const MICOptions *chosen, PetscReal trialResidual)
{
  const PetscReal radius =
      chosen->type == PC_MONTECARLO_UNIFORM && chosen->base != PC_MONTECARLO_BASE_FACTOR ? s->radius : HUGE_VAL;
  /* On a dominant matrix Gershgorin's bound is nearly the estimate, and free; a smoother needs the best there is */
  const bool       bounded    = radius <= DOMINANT && chosen->weights != SMOOTHER;
  const bool       indefinite = MICSpectrumIsIndefinite(e), nearlyReal = trialResidual < WORST_RESIDUAL;
  MICWeightsChoice c = {.weighting = {.weights = chosen->weights, .degree = chosen->degree}};
  MICWeighting    *w = &c.weighting;

  if (w->weights == PC_MONTECARLO_WEIGHTS_AUTO) {
    if (!w->degree && s->hasEntries) w->weights = NEUMANN;
    else if (s->hermitian && indefinite && given->needs != MIC_NEEDS_NOTHING) KeepPositive(e, given, w);
    else if (s->hermitian) w->weights = indefinite || e->asked.roots ? GMRES : CHEBYSHEV;
    else w->weights = bounded && nearlyReal ? CHEBYSHEV : GMRES; /* where they work, Chebyshev's are the better */
    c.onTrial = (PetscBool)(!s->hermitian && w->weights == CHEBYSHEV && trialResidual == MIC_UNTRIED);
    if (!nearlyReal && given->degree == PETSC_DECIDE) w->degree = DEFAULT_GMRES_DEGREE;
  }
  if (w->weights == GMRES) {
    if (!e->asked.roots || e->asked.steps != w->degree + 1) c.question = MICAskForRoots(w->degree, given);
  } else if (w->weights != NEUMANN) {
    if (!bounded && !e->steps) c.question.steps = ESTIMATE_STEPS;
    SetInterval(s, radius, e, w);
  }
  return c;
}

MICWeightsChoice MICChooseSmoother(const MICSurvey *s, const MICSpectrum *e, PetscInt degree)
{
  MICWeightsChoice c = {.weighting = {.weights = SMOOTHER, .degree = degree}};
  MICWeighting    *w = &c.weighting;

  if (s->hermitian) {
    if (s->radius > DOMINANT) c.question.steps = ESTIMATE_STEPS;
    SetInterval(s, s->radius, e, w);
  } else {
    w->weights = GMRES;
    w->degree  = PetscMin(degree, MIC_MOST_GMRES_DEGREE);
    w->upper   = s->radius < MICUnder(NEARLY_DOMINANT) ? 1 + s->radius : 0;
    c.question = (MICQuestion){.steps = w->degree + 1, .roots = PETSC_TRUE};
  }
  return c;
}
