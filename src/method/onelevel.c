#include "method/onelevel.h"
#include "dist/permute.h"
#include "dist/transpose.h"
#include "method/closed.h"
#include "method/series.h"

PetscLogEvent MIC_Walks;

/* A Hermitian core may be negative with no diagonal to tell */
static void CorrectSign(MCCore *core, MCSpectrum *e)
{
  if (!core->hermitian || !e->steps || e->asked.roots || e->least >= 0 || e->most > -1e-4 * e->least) return;
  core->sign = -core->sign;
  *e         = (MCSpectrum){.asked = e->asked, .steps = e->steps, .least = -e->most, .most = -e->least};
}

/* Answers the choice's questions until the smoother has its polynomial */
static PetscErrorCode Weigh(MCSmoother *smoother, const MCSurvey *survey, const MCOptions *given, MCSpectrum *e,
                            MCOutcome *outcome, MCFailure *failure)
{
  PetscReal       residual = MC_UNTRIED, gain;
  MCWeightsChoice c;

  PetscFunctionBegin;
  do {
    CorrectSign(&smoother->core, e);
    c = MCChooseWeights(survey, e, given, &outcome->choice.options, residual);
    if (c.question.steps > MC_MOST_GMRES_LEVELS + 1)
      MCFail(failure, "gmres weights take at most %d levels. Lower -pc_montecarlo_levels", MC_MOST_GMRES_LEVELS);
    if (smoother->core.factor) PetscCall(MCMemoClear(&smoother->memo)); /* beside its walks, an estimate is cheap */
    if (c.question.steps) PetscCall(MCEstimate(&smoother->core, c.question, &smoother->memo, e, failure));
    else PetscCall(MCPolynomialSet(&smoother->polynomial, &c.weighting, e));
    if (c.onTrial) PetscCall(MCSmootherProbe(smoother, 0, 1, &residual, &gain));
    if (c.onTrial)
      PetscCall(PetscInfo(NULL,
                          "Chebyshev weights leave a residual of %g; if that is large, those of GMRES take over\n",
                          (double)residual));
  } while ((c.question.steps || c.onTrial) && !MCFailed(failure));
  outcome->weighting = c.weighting;
  outcome->fitted    = e->residual;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUniform(MCSmoother *smoother, MCOrdering *ordering, const MCSystem *system,
                                 const MCOptions *given, MCSpectrum e, MCOutcome *outcome, MCFailure *failure)
{
  MCCore  *core    = &smoother->core;
  MCSystem ordered = {0};

  PetscFunctionBegin;
  if (system->survey.hasEntries && outcome->choice.options.levels) {
    PetscCall(MCReorder(ordering, system, NULL, &ordered));
    PetscCall(MCCoreSetScaled(core, ordered.layout ? &ordered : system));
    PetscCall(MCSystemDestroy(&ordered));
  } else PetscCall(MCCoreSetLive(core, system));
  PetscCall(Weigh(smoother, &system->survey, given, &e, outcome, failure));
  if (MCFailed(failure) || smoother->polynomial.count > 1) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscReal sign = core->sign;
  PetscCall(MCCoreSetDiagonal(core, system));
  core->sign = sign;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The closed sum gives the rows of its factor, and the series the columns */
static PetscErrorCode CreateFactor(const MCSystem *system, const MCOptions *o, MICRows *factor, MCFailure *failure)
{
  const bool series = o->sum == PC_MONTECARLO_SUM_SERIES;
  MICSparse  sum    = {0};

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Walks, 0, 0, 0, 0));
  PetscCall((series ? MCSeriesSum : MCClosedSum)(system, o, &sum, failure));
  PetscCall(PetscLogEventEnd(MIC_Walks, 0, 0, 0, 0));
  if (!MCFailed(failure)) PetscCall(MICRowsCreate(system->layout, system->layout, &sum, factor));
  MICSparseFree(&sum);
  if (MCFailed(failure) || !series) PetscFunctionReturn(PETSC_SUCCESS);
  MICRows columns = *factor;
  PetscCall(MICRowsTranspose(&columns, PETSC_FALSE, factor));
  MICRowsDestroy(&columns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factor that inverts a slow mode within a row's states has a large diagonal there. Only levels on top of it
   feel that, in their rounded residual. */
static PetscErrorCode FindSlowest(const MCSystem *system, const MICRows *factor, PetscReal *slowest)
{
  PetscReal most = 1;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < system->layout->n; i++) {
    const PetscReal gain = PetscAbsScalar(MICSparseEntry(&factor->local, i, i) / system->scale[i]);

    most = PetscMax(most, system->survey.hermitian ? gain * gain : gain);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPIU_REAL, MPIU_MAX, system->layout->comm));
  *slowest = 1 / most;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetPruned(MCSmoother *smoother, MCOrdering *ordering, MCSystem system, const MCOptions *given,
                                MCSpectrum *e, MCOutcome *outcome, MCFailure *failure)
{
  const MCOptions *o = &outcome->choice.options;
  const bool       levels =
      o->levels || (o->weights != PC_MONTECARLO_WEIGHTS_AUTO && o->weights != PC_MONTECARLO_WEIGHTS_NEUMANN);
  MICRows  factor;
  MCSystem ordered;

  PetscFunctionBegin;
  PetscCall(CreateFactor(&system, o, &factor, failure));
  if (MCFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (levels && o->sum == PC_MONTECARLO_SUM_CLOSED) PetscCall(FindSlowest(&system, &factor, &outcome->slowest));
  if (o->sum == PC_MONTECARLO_SUM_SERIES) { /* its B is not symmetric, and has the sign in it */
    system.survey.hermitian = PETSC_FALSE;
    system.survey.sign      = 1;
  }
  outcome->factorEntries = (PetscLogDouble)MICRowsCount(&factor, 0, system.layout->n) * (1 + system.survey.hermitian);
  PetscCall(MCReorder(ordering, &system, NULL, &ordered));
  if (ordered.layout) { /* only now, since the factor is triangular in the program's numbering */
    MICRows plain = factor;

    PetscCall(MICRowsPermute(&plain, ordering->order, system.settings.threads, &factor));
    MICRowsDestroy(&plain);
  }
  PetscCall(MCCoreSetFactored(&smoother->core, ordered.layout ? &ordered : &system, &factor, (PetscBool)levels));
  PetscCall(MCSystemDestroy(&ordered));
  MICRowsDestroy(&factor);
  PetscCall(Weigh(smoother, &system.survey, given, e, outcome, failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCOneLevelSet(MCSmoother *smoother, MCOrdering *ordering, const MCSystem *system, const MCOptions *given,
                             const MCChoice *choice, const MCSpectrum *estimate, MCOutcome *outcome, MCFailure *failure)
{
  MCSpectrum e = {0};

  PetscFunctionBegin;
  *outcome = (MCOutcome){.choice = *choice, .slowest = 1};
  if (choice->options.type == PC_MONTECARLO_UNIFORM)
    PetscCall(SetUniform(smoother, ordering, system, given, *estimate, outcome, failure));
  else PetscCall(SetPruned(smoother, ordering, *system, given, &e, outcome, failure));
  /* Far from dominance, as under strong convection, the small systems of a closed sum can be nearly singular */
  if (e.roots && e.residual > choice->rival) {
    outcome->choice.options.type = PC_MONTECARLO_UNIFORM;
    outcome->slowest             = 1;
    outcome->choice.reason       = "the factor of type pruned left a larger residual";
    PetscCall(SetUniform(smoother, ordering, system, given, (MCSpectrum){0}, outcome, failure));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
