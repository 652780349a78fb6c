/* The order of a set-up: survey the matrix, choose a method, and build it */
#include "method/method.h"
#include "method/diagonal.h"
#include "method/expansion.h"

/* The most that trusted levels make of a hashed vector. A polynomial of degree m that is small on the spectrum makes at
   most about m^2; with more, one direction would swamp the norm of M r. */
#define MOST_GAIN 999.0
/* They may leave so many times more of it than of the vector that they were fitted to, or of 1% */
#define OVERFITTED 9.99
/* With more repeated roots than this, a polynomial is checked for the rounding that it puts in its residual */
#define FEW_COPIES    2
#define MOST_ROUNDING (1e6 * PETSC_MACHINE_EPSILON)
/* Rounding the stored values moves each row sum by about this much, which is all there is to a slower mode */
#define DELICATE 3e-8

/* Answers the choice's questions with the matrix's own products. The spectrum holds any answer that is known. */
static PetscErrorCode Choose(MCMethod *method, const MCSystem *system, const MCOptions *given, MCChoice *choice,
                             MCSpectrum *spectrum)
{
  MCCore live = {0};

  PetscFunctionBegin;
  *choice = MCChoose(&system->survey, spectrum, given);
  if (!choice->question.steps) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MCCoreSetLive(&live, system));
  PetscCall(MCEstimate(&live, choice->question, &method->memo, spectrum, &method->failure));
  PetscCall(MCCoreDestroy(&live));
  *choice = MCChoose(&system->survey, spectrum, given);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetPrecision(const MCOptions *given, const MCChoice *choice, MCSystem *system)
{
  PetscFunctionBegin;
  if (choice->options.precision != given->precision)
    PetscCall(
        PetscInfo(NULL, "The values come near the ends of single precision's range; falling back to full precision\n"));
  system->settings.single = choice->options.precision == PC_MONTECARLO_PRECISION_SINGLE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Why auto should give up grids that it has built, or NULL. A Hermitian cycle contracts by construction. */
static PetscErrorCode Doubt(MCHierarchy *H, const char **why)
{
  PetscReal factor = 0;

  PetscFunctionBegin;
  if (!H->hermitian && H->grids > 1) PetscCall(MCCycleProbe(H, &factor));
  if (H->indefinite) *why = "a coarse diagonal vanished or changed its sign";
  else if (H->grids == 1) *why = "the matrix does not coarsen";
  else *why = factor < 1 ? NULL : "the cycle does not contract";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Builds grids if the choice falls on them */
static PetscErrorCode TryGrids(MCMethod *method, MCSystem *system, MCModes *modes, const MCOptions *given,
                               MCSpectrum *spectrum)
{
  MCChoice  *choice  = &method->outcome.choice;
  MCSetback *setback = &method->setback;
  MCSystem   ordered;

  PetscFunctionBegin;
  system->survey.hasModes = modes->given;
  setback->why            = NULL;
  MCImprintFree(&setback->imprint);
  PetscCall(Choose(method, system, given, choice, spectrum));
  if (MCFailed(&method->failure) || choice->options.type != PC_MONTECARLO_MULTILEVEL)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MCSmootherDestroy(&method->smoother));
  PetscCall(SetPrecision(given, choice, system));
  PetscCall(MCReorder(&method->ordering, system, modes, &ordered));
  PetscCall(MCHierarchySet(&method->hierarchy, ordered.layout ? &ordered : system, modes, given, &method->failure));
  PetscCall(MCSystemDestroy(&ordered));
  if (method->ordering.order && !method->hierarchy.keptLumps) MICReleaseFreePages();
  if (MCFailed(&method->failure)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MCCycleSecure(&method->hierarchy));
  if (given->type == PC_MONTECARLO_AUTO) PetscCall(Doubt(&method->hierarchy, &setback->why));
  if (setback->why) PetscCall(MCImprintSet(&setback->imprint, system));
  else method->outcome.slowest = method->hierarchy.slowest;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildOneLevel(MCMethod *method, MCSystem *system, MCOptions given, MCSpectrum *spectrum)
{
  MCFailure *failure = &method->failure;
  MCChoice   choice;

  PetscFunctionBegin;
  given.grids = 1;
  PetscCall(MCHierarchyDestroy(&method->hierarchy));
  PetscCall(Choose(method, system, &given, &choice, spectrum));
  if (MCFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!system->survey.hasEntries && choice.options.type != PC_MONTECARLO_UNIFORM)
    MCFail(failure,
           "type %s needs the entries of the matrix, which type %s does not give. Use -pc_montecarlo_type uniform",
           PCMonteCarloTypes[choice.options.type], ((PetscObject)system->mat)->type_name);
  PetscCall(SetPrecision(&given, &choice, system));
  PetscCall(MCSystemSymmetrize(system));
  method->outcome.choice = choice;
  if (choice.options.type == PC_MONTECARLO_RANDOM) {
    PetscCall(MCSmootherDestroy(&method->smoother));
    PetscCall(MCRandomCreate(system, &choice.options, &method->random, failure));
  } else {
    PetscCall(MCOneLevelSet(&method->smoother, &method->ordering, system, &given, &choice, spectrum, &method->outcome,
                            failure));
    method->survey.hermitian = method->smoother.core.hermitian;
    method->survey.sign      = method->smoother.core.sign;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Jacobi, with a sound scale for each row */
static PetscErrorCode BuildDiagonal(MCMethod *method, MCSystem *system, const char reason[])
{
  MCOutcome *outcome = &method->outcome;

  PetscFunctionBegin;
  PetscCall(MCHierarchyDestroy(&method->hierarchy));
  PetscCall(MCMendDiagonal(system, (PetscBool)(method->needs == MC_NEEDS_DEFINITE)));
  outcome->choice.options.type = PC_MONTECARLO_UNIFORM;
  outcome->choice.reason       = reason;
  outcome->weighting           = (MCWeighting){.weights = PC_MONTECARLO_WEIGHTS_NEUMANN};
  outcome->slowest             = 1;
  method->survey               = system->survey;
  PetscCall(MCCoreSetDiagonal(&method->smoother.core, system));
  PetscCall(MCPolynomialSet(&method->smoother.polynomial, &outcome->weighting, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Why the Krylov method cannot trust what auto would build for this matrix, or NULL */
static const char *DistrustMatrix(const MCSurvey *s, MCNeeds needs)
{
  if (needs == MC_NEEDS_NOTHING || s->hermitian) return NULL;
  if (needs == MC_NEEDS_DEFINITE) return "the solver needs a definite operator, and the matrix is not definite";
  return s->hasEntries && s->radius > MC_NEGLIGIBLE ? "the diagonal of some rows is negligible" : NULL;
}

/* The same for what has been built. Only GMRES's polynomial is fitted to a vector, with no bound on its values. */
static PetscErrorCode DistrustLevels(MCMethod *method, MCNeeds needs, const char **why)
{
  const MCWeighting *w           = &method->outcome.weighting;
  const PetscInt     levels      = method->smoother.polynomial.count - 1;
  const bool         steep       = levels > w->levels + FEW_COPIES;
  PetscReal          residual[2] = {0}, gain = 0;

  PetscFunctionBegin;
  *why = NULL;
  if (w->weights != PC_MONTECARLO_WEIGHTS_GMRES || levels < 1) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < (steep ? 2 : needs != MC_NEEDS_NOTHING); k++)
    PetscCall(MCSmootherProbe(&method->smoother, 1, k ? 3 : 1, &residual[k], &gain));
  const bool fair = gain < MOST_GAIN && residual[0] < OVERFITTED * PetscMax(0.01, method->outcome.fitted);
  if (steep && !(PetscAbsReal(residual[1] - residual[0]) < MOST_ROUNDING))
    *why = "levels would magnify rounding errors";
  else if (needs != MC_NEEDS_NOTHING && (method->survey.hermitian || !fair))
    *why = "levels would distort the norm that the solver stops on";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes off the units and the stored zeros, and finds the modes. The matrix is the program's own. */
static PetscErrorCode Prepare(MCMethod *method, Mat A, const MCCoordinates *coordinates, const MCOptions *given,
                              MCSystem *system, MCModes *modes)
{
  const bool symmetric = method->needs != MC_NEEDS_DEFINITE || system->survey.hermitian;
  PetscBool  expands   = PETSC_FALSE;

  PetscFunctionBegin;
  if (MCNeedsExpansion(&system->survey, given)) PetscCall(MCIsExpander(system, &expands));
  system->survey.expands = expands;
  const PetscBool grids  = MCMayUseGrids(&system->survey, given);
  PetscCall(MCModesCreate(A, coordinates, system, modes));
  if (grids) PetscCall(MCAdmitNullSpace(coordinates->null, system));
  if ((MCIsAutomatic(given) || grids) && symmetric)
    PetscCall(MCRescale(system, grids, modes, &method->scaling, &method->failure));
  system->survey.expands = expands;
  if (!MCFailed(&method->failure)) PetscCall(MCSystemDropZeros(system, modes->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(MCMethod *method, Mat A, const MCCoordinates *coordinates, MCSystem *system,
                            const MCOptions *given)
{
  const PetscBool automatic = MCIsAutomatic(given);
  MCFailure      *failure   = &method->failure;
  MCSpectrum      spectrum  = {0};
  MCModes         modes     = {0};
  PetscBool       due       = PETSC_TRUE;

  PetscFunctionBegin;
  if (system->survey.hasEntries) PetscCall(Prepare(method, A, coordinates, given, system, &modes));
  method->survey    = system->survey;
  const char *why   = automatic ? DistrustMatrix(&system->survey, method->needs) : NULL;
  const bool  grids = !MCFailed(failure) && !why && MCMayUseGrids(&system->survey, given);
  if (grids && method->setback.why) PetscCall(MCHasDrifted(&method->setback.imprint, system, &due));
  if (!grids) method->setback.why = NULL;
  if (grids && due) PetscCall(TryGrids(method, system, &modes, given, &spectrum));
  MICFree(modes.value);
  if (MCFailed(failure) || (grids && !method->setback.why && MCMethodType(method) == PC_MONTECARLO_MULTILEVEL))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!why) PetscCall(BuildOneLevel(method, system, *given, &spectrum));
  if (!why && automatic && !MCFailed(failure)) PetscCall(DistrustLevels(method, method->needs, &why));
  if (why) PetscCall(BuildDiagonal(method, system, why));
  method->restrained = (PetscBool)(why || method->restrained || method->outcome.weighting.keptPositive);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildWithoutDiagonal(MCMethod *method, MCSystem *system, const MCOptions *given)
{
  PetscFunctionBegin;
  if (!MCIsAutomatic(given))
    MCFail(&method->failure,
           "the diagonal is zero or missing in row %" PetscInt_FMT
           ", and walks divide by it. Leave the method to auto, or use "
           "-pc_type fieldsplit for a saddle point",
           system->survey.lastZero);
  PetscCall(BuildDiagonal(
      method, system,
      "some rows have no diagonal, which walks divide by; -pc_type fieldsplit suits a saddle point better"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Set(MCMethod *method, Mat A, const MCCoordinates *coordinates, const MCOptions *given,
                          const MICSettings *settings)
{
  MCFailure *failure = &method->failure;
  MCSystem   system;

  PetscFunctionBegin;
  PetscCall(MCSmootherDestroy(&method->transpose));
  PetscCall(MCHierarchyDestroy(&method->transposedHierarchy));
  PetscCall(MCRandomDestroy(&method->random));
  PetscCall(PetscLayoutReference(A->rmap, &method->layout));
  MCScalingFree(&method->scaling);
  *failure           = (MCFailure){{0}};
  method->outcome    = (MCOutcome){.choice.options = *given, .slowest = 1};
  method->restrained = (PetscBool)(given->needs == MC_NEEDS_DEFINITE);
  method->settings   = *settings;
  method->needs      = given->needs;
  PetscCall(MCSystemCreate(A, settings, &system, failure));
  if (system.survey.lastZero >= 0) method->setback.why = NULL;
  method->survey = system.survey;
  if (!MCFailed(failure))
    PetscCall(system.survey.lastZero < 0 ? Build(method, A, coordinates, &system, given)
                                         : BuildWithoutDiagonal(method, &system, given));
  PetscCall(MCSystemDestroy(&system));
  if (!MCFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MCSmootherDestroy(&method->smoother));
  PetscCall(MCHierarchyDestroy(&method->hierarchy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the finished method shows how slow a mode it inverts. A sequence of matrices starts from the last verdict. */
PetscErrorCode MCMethodSet(MCMethod *method, Mat A, const MCCoordinates *coordinates, const MCOptions *given,
                           const MICSettings *settings)
{
  MCOptions full = *given;

  PetscFunctionBegin;
  full.precision = PC_MONTECARLO_PRECISION_FULL;
  PetscCall(Set(method, A, coordinates, method->delicate ? &full : given, settings));
  method->delicate = (PetscBool)(method->outcome.slowest < DELICATE && !MCFailed(&method->failure));
  if (method->delicate && method->outcome.choice.options.precision != full.precision)
    PetscCall(Set(method, A, coordinates, &full, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fewer needs than before may allow a better method */
PetscErrorCode MCMethodMeets(MCMethod *method, const MCOptions *given, PetscBool *meets)
{
  const MCNeeds needs = given->needs;
  const char   *why   = NULL;

  PetscFunctionBegin;
  *meets = (PetscBool)(needs == method->needs || MCFailed(&method->failure));
  if (*meets) PetscFunctionReturn(PETSC_SUCCESS);
  if (needs < method->needs) {
    *meets = (PetscBool)!method->restrained;
    if (*meets) method->needs = needs;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (MCIsAutomatic(given)) why = DistrustMatrix(&method->survey, needs);
  if (MCIsAutomatic(given) && !why) PetscCall(DistrustLevels(method, needs, &why));
  *meets = (PetscBool)!why;
  if (*meets) method->needs = needs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCMethodDestroy(MCMethod *method)
{
  PetscFunctionBegin;
  PetscCall(MCSmootherDestroy(&method->smoother));
  PetscCall(MCSmootherDestroy(&method->transpose));
  PetscCall(MCHierarchyDestroy(&method->transposedHierarchy));
  PetscCall(MCRandomDestroy(&method->random));
  PetscCall(MCHierarchyDestroy(&method->hierarchy));
  PetscCall(PetscLayoutDestroy(&method->layout));
  MCScalingFree(&method->scaling);
  MICOrderDestroy(method->ordering.order);
  MICWorkFree(&method->work);
  MICWorkFree(&method->ends);
  MCImprintFree(&method->setback.imprint);
  PetscCall(MCMemoClear(&method->memo));
  PetscCall(PetscMemzero(method, sizeof *method));
  PetscFunctionReturn(PETSC_SUCCESS);
}
