/* The method of types uniform and pruned: a polynomial on a base, M = sign right p(K) left */
#include "dist/info.h"
#include "method/polynomial/constants.h"
#include "method/polynomial/diagonal.h"
#include "method/polynomial/mend.h"
#include "method/polynomial/smoother.h"
#include "method/polynomial/weighting.h"

typedef struct {
  MICSmoother           smoother, transpose; /* the second is made at the first need */
  MICWeighting          weighting;
  PetscReal             fitted; /* the residual that gmres weights leave of the vector that they were fitted to */
  PCMonteCarloPrecision precision;
} Polynomial;

/* A Hermitian operator may be negative with no diagonal to tell */
static void CorrectSign(MICBase *base, MICSpectrum *e)
{
  if (!base->hermitian || !e->steps || e->asked.roots || e->least >= 0 || e->most > -RITZ_ROUNDING * e->least) return;
  base->sign = -base->sign;
  *e         = (MICSpectrum){.asked = e->asked, .steps = e->steps, .least = -e->most, .most = -e->least};
}

/* Answers the questions of the choice of weights until the smoother has its polynomial */
static PetscErrorCode Weigh(Polynomial *p, const MICTask *task, MICSpectrum *e)
{
  MICSmoother     *smoother = &p->smoother;
  MICBase         *base     = &smoother->base;
  MICSurvey        survey   = task->system->survey;
  PetscReal        residual = MIC_UNTRIED, gain;
  MICWeightsChoice c;

  PetscFunctionBegin;
  survey.hermitian = base->hermitian;
  do {
    CorrectSign(base, e);
    c = MICChooseWeights(&survey, e, task->given, &task->candidate->options, residual);
    if (c.question.steps > MIC_MOST_GMRES_DEGREE + 1)
      MICFail(task->failure, "gmres weights take a degree of at most %d. Lower -pc_montecarlo_levels",
              MIC_MOST_GMRES_DEGREE);
    if (base->applied[MIC_LEFT])
      PetscCall(MICMemoClear(&smoother->memo)); /* beside such a base, an estimate is cheap */
    if (c.question.steps) PetscCall(MICEstimate(base, c.question, &smoother->memo, e, task->failure));
    else PetscCall(MICPolynomialSet(&smoother->polynomial, &c.weighting, e));
    if (!c.onTrial) continue;
    PetscCall(MICSmootherProbe(smoother, 0, 1, &residual, &gain));
    PetscCall(PetscInfo(NULL, "Chebyshev weights leave a residual of %g; if that is large, those of GMRES take over\n",
                        (double)residual));
  } while ((c.question.steps || c.onTrial) && !MICFailed(task->failure));
  p->weighting = c.weighting;
  p->fitted    = e->residual;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetOnBase(Polynomial *p, const MICTask *task, MICOutcome *outcome)
{
  const MICCandidate *candidate = task->candidate;
  MICBase            *base      = &p->smoother.base;
  MICSpectrum         e         = {0};

  PetscFunctionBegin;
  if (candidate->spectrum) e = *candidate->spectrum;
  PetscCall(MICSystemSymmetrize(task->system));
  PetscCall(task->base->setUp(base, task, outcome));
  if (outcome->declined) PetscFunctionReturn(PETSC_SUCCESS);
  if (!MICFailed(task->failure)) PetscCall(Weigh(p, task, &e));
  if (MICFailed(task->failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (base->ops->makeWhole) base->ops->makeWhole(base);
  if (p->smoother.polynomial.count == 1) PetscCall(MICBaseDropMatrix(base));
  if (candidate->rival > 0 && e.roots && e.residual > candidate->rival)
    outcome->declined = "it left a larger residual than a polynomial alone";
  outcome->restrained = p->weighting.keptPositive;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a sound scale for each row */
static PetscErrorCode SetJacobi(Polynomial *p, const MICTask *task, MICOutcome *outcome)
{
  PetscFunctionBegin;
  p->weighting = (MICWeighting){.weights = PC_MONTECARLO_WEIGHTS_NEUMANN};
  PetscCall(MICMendDiagonal(task->system, (PetscBool)(task->given->needs == MIC_NEEDS_DEFINITE)));
  PetscCall(MICDiagonalBaseSetLive(&p->smoother.base, task->system));
  PetscCall(MICBaseDropMatrix(&p->smoother.base));
  PetscCall(MICPolynomialSet(&p->smoother.polynomial, &p->weighting, NULL));
  outcome->restrained = (PetscBool)(task->system->survey.lastZero < 0); /* else no solver would get more */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The packed patterns and the estimate serve again where they fit */
static PetscErrorCode SetUp(void *state, const MICTask *task, MICOutcome *outcome)
{
  Polynomial    *p    = state;
  const MICBase *base = &p->smoother.base;

  PetscFunctionBegin;
  PetscCall(MICSmootherDestroy(&p->transpose));
  p->precision = task->candidate->options.precision;
  PetscCall(task->candidate->jacobi ? SetJacobi(p, task, outcome) : SetOnBase(p, task, outcome));
  outcome->hermitian = base->hermitian;
  outcome->sign      = base->sign;
  outcome->reordered = (PetscBool)(base->index != NULL);
  outcome->diagonal  = (PetscBool)(p->smoother.polynomial.count == 1 && !base->applied[MIC_LEFT]);
  outcome->columns   = MICSmootherColumns(&p->smoother);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[], PetscBool add)
{
  return MICSmootherApply(&((Polynomial *)state)->smoother, count, b, y, add);
}

static PetscErrorCode ApplyTranspose(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[],
                                     PetscBool add)
{
  Polynomial *p = state;

  PetscFunctionBegin;
  if (!p->transpose.base.ops) PetscCall(MICSmootherSetTranspose(&p->transpose, &p->smoother));
  PetscCall(MICSmootherApply(&p->transpose, count, b, y, add));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only GMRES's polynomial is fitted to a vector, with no bound on its values */
static PetscErrorCode Distrust(void *state, MICNeeds needs, const char **why)
{
  Polynomial    *p      = state;
  const PetscInt degree = p->smoother.polynomial.count - 1;
  const bool     steep = degree > p->weighting.degree + FEW_COPIES, watched = needs != MIC_NEEDS_NOTHING;
  PetscReal      residual, again, gain;

  PetscFunctionBegin;
  if (p->weighting.weights != PC_MONTECARLO_WEIGHTS_GMRES || degree < 1 || !(steep || watched))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICSmootherProbe(&p->smoother, 1, 1, &residual, &gain));
  if (steep) PetscCall(MICSmootherProbe(&p->smoother, 1, 3, &again, &gain));

  const bool fair =
      gain < MICUnder(MOST_GAIN) && residual < MICUnder(OVERFITTED) * PetscMax(ENOUGH_RESIDUAL, p->fitted);
  if (steep && !(PetscAbsReal(again - residual) < MOST_ROUNDING)) *why = "it would magnify rounding errors";
  else if (watched && (p->smoother.base.hermitian || !fair))
    *why = "it would distort the norm that the solver stops on";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Place(void *state, MICPlacement *placement)
{
  return MICSmootherPlace(&((Polynomial *)state)->smoother, PETSC_FALSE, placement);
}

static PetscErrorCode View(const void *state, PetscViewer viewer)
{
  const Polynomial   *p        = state;
  const MICBase      *base     = &p->smoother.base;
  const MICWeighting *w        = &p->weighting;
  const bool          smoother = w->weights == PC_MONTECARLO_WEIGHTS_SMOOTHER;
  MatMICCSRInfo       info     = {0};
  int                 depth    = MICOperatorDepth(base->matrix);

  PetscFunctionBegin;
  if (base->ops->view) PetscCall(base->ops->view(base, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "degree: %" PetscInt_FMT ", weights: %s, precision: %s\n",
                                   p->smoother.polynomial.count - 1, PCMonteCarloWeightings[w->weights],
                                   PCMonteCarloPrecisions[p->precision]));
  if (smoother || w->weights == PC_MONTECARLO_WEIGHTS_CHEBYSHEV)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "interval: [%g, %g]\n", smoother ? 0.0 : (double)w->lower, (double)w->upper));
  if (!base->matrix && !base->ops->addInfo) PetscFunctionReturn(PETSC_SUCCESS);
  MICBaseAddInfo(base, &info);
  MICBaseAddInfo(&p->transpose.base, &info);
  PetscCall(MICInfoView(base->layout->comm, &info, viewer));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &depth, 1, MPI_INT, MPI_MAX, base->layout->comm));
  PetscCall(MICOperatorViewHalo(base->matrix, viewer));
  if (depth) PetscCall(PetscViewerASCIIPrintf(viewer, "wavefront: up to %d products for one pass\n", depth));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Cost(const void *state)
{
  const MICSmoother *smoother = &((const Polynomial *)state)->smoother;

  return (PetscReal)smoother->polynomial.count * (1 + smoother->base.cost) - 1;
}

static PetscErrorCode Destroy(void *state)
{
  Polynomial *p = state;

  PetscFunctionBegin;
  PetscCall(MICSmootherDestroy(&p->transpose));
  PetscCall(MICSmootherDestroy(&p->smoother));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICMethod MICPolynomialMethod = {.size           = sizeof(Polynomial),
                                       .setUp          = SetUp,
                                       .refresh        = SetUp,
                                       .apply          = Apply,
                                       .applyTranspose = ApplyTranspose,
                                       .distrust       = Distrust,
                                       .place          = Place,
                                       .view           = View,
                                       .cost           = Cost,
                                       .destroy        = Destroy};
