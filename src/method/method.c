/* The order of a set-up: survey the matrix, choose a method, and build it */
#include "method/method.h"

/* Answers the choice's questions with the matrix's own products. The spectrum holds any answer that is known. */
static PetscErrorCode Choose(const MCSystem *system, const MCSurvey *survey, const MCOptions *given, MCChoice *choice,
                             MCSpectrum *spectrum, MCFailure *failure)
{
  MCCore live = {0};

  PetscFunctionBegin;
  *choice = MCChoose(survey, spectrum, given);
  if (!choice->question.steps) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MCCoreSetLive(&live, system));
  PetscCall(MCEstimate(&live, choice->question, spectrum, failure));
  PetscCall(MCCoreDestroy(&live));
  *choice = MCChoose(survey, spectrum, given);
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

/* Builds grids if the choice falls on them, with what is known of the modes and the scaling */
static PetscErrorCode TryGrids(MCMethod *method, Mat A, const MCCoordinates *coordinates, MCSystem *system,
                               const MCOptions *given, MCSpectrum *spectrum)
{
  MCChoice  *choice   = &method->outcome.choice;
  MCRescaled rescaled = {0};
  MCModes    modes;

  PetscFunctionBegin;
  PetscCall(MCModesCreate(A, coordinates, system, &modes));
  if (!modes.given) PetscCall(MCRescaledCreate(system, &rescaled));
  MCSystem *lumped        = rescaled.left ? &rescaled.system : system;
  lumped->survey.hasModes = modes.given;
  PetscCall(Choose(system, &lumped->survey, given, choice, spectrum, &method->failure));
  if (!MCFailed(&method->failure) && choice->options.type == PC_MONTECARLO_MULTILEVEL) {
    PetscCall(MCSmootherDestroy(&method->smoother));
    PetscCall(SetPrecision(given, choice, lumped));
    PetscCall(MCHierarchySet(&method->hierarchy, lumped, &rescaled, &modes, given, &method->failure));
  }
  if (!MCFailed(&method->failure) && choice->options.type == PC_MONTECARLO_MULTILEVEL) {
    PetscCall(MCCycleSecure(&method->hierarchy));
    if (given->type == PC_MONTECARLO_AUTO) PetscCall(Doubt(&method->hierarchy, &method->whyNoGrids));
  }
  PetscCall(MCRescaledDestroy(&rescaled));
  MICFree(modes.value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildOneLevel(MCMethod *method, MCSystem *system, MCOptions given, MCSpectrum *spectrum)
{
  MCFailure *failure = &method->failure;
  MCChoice   choice;

  PetscFunctionBegin;
  given.grids = 1;
  PetscCall(MCHierarchyDestroy(&method->hierarchy));
  PetscCall(Choose(system, &system->survey, &given, &choice, spectrum, failure));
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
    PetscCall(MCOneLevelSet(&method->smoother, system, &given, &choice, spectrum, &method->outcome, failure));
    method->survey.hermitian = method->smoother.core.hermitian;
    method->survey.sign      = method->smoother.core.sign;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCMethodSet(MCMethod *method, Mat A, const MCCoordinates *coordinates, const MCOptions *given,
                           const MICSettings *settings)
{
  MCFailure *failure  = &method->failure;
  MCSpectrum spectrum = {0};
  MCSystem   system;

  PetscFunctionBegin;
  PetscCall(MCSmootherDestroy(&method->transpose));
  PetscCall(MCHierarchyDestroy(&method->transposedHierarchy));
  PetscCall(MCRandomDestroy(&method->random));
  *failure        = (MCFailure){{0}};
  method->outcome = (MCOutcome){.choice.options = *given};
  PetscCall(MCSystemCreate(A, settings, &system, failure));
  if (system.survey.pattern != method->survey.pattern || given->type != PC_MONTECARLO_AUTO) method->whyNoGrids = NULL;
  method->survey = system.survey;
  if (!MCFailed(failure) && !method->whyNoGrids && MCMayUseGrids(&system.survey, given))
    PetscCall(TryGrids(method, A, coordinates, &system, given, &spectrum));
  if (!MCFailed(failure) &&
      (method->whyNoGrids || !system.survey.hasEntries || MCMethodType(method) != PC_MONTECARLO_MULTILEVEL))
    PetscCall(BuildOneLevel(method, &system, *given, &spectrum));
  PetscCall(MCSystemDestroy(&system));
  if (!MCFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MCSmootherDestroy(&method->smoother));
  PetscCall(MCHierarchyDestroy(&method->hierarchy));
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
  PetscCall(PetscMemzero(method, sizeof *method));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Diagonals gain nothing from a panel of vectors, and one vector at a time can run as a wavefront */
int MCMethodColumns(const MCMethod *method)
{
  const MCCore *core   = method->hierarchy.grids ? &method->hierarchy.grid->smoother.core : &method->smoother.core;
  MICReport     report = {0};

  if (core->hollow) MCCoreAddReport(core, &report);
  const PetscInt *tiles = report.info.tiles;
  return tiles[MAT_MICCSR_FORMAT_DIAGONALS] > tiles[MAT_MICCSR_FORMAT_SLICES] + tiles[MAT_MICCSR_FORMAT_BLOCKS]
             ? 1
             : MIC_COLUMNS;
}

PetscErrorCode MCMethodApply(MCMethod *method, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add)
{
  PetscFunctionBegin;
  if (method->hierarchy.grids) PetscCall(MCCycleApply(&method->hierarchy, count, b, y, add));
  else if (MCMethodType(method) != PC_MONTECARLO_RANDOM)
    PetscCall(MCSmootherApply(&method->smoother, count, b, y, add));
  else
    for (int c = 0; c < count; c++) PetscCall(MCRandomApply(&method->random, b[c], y[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a Hermitian M, M^T b = conj(M conj(b)) */
static PetscErrorCode ApplyConjugate(MCMethod *method, const PetscScalar b[], PetscScalar y[])
{
  const PetscInt n = (method->hierarchy.grids ? method->hierarchy.grid->layout : method->smoother.core.layout)->n;
  PetscScalar   *conjugate;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &conjugate));
  for (PetscInt i = 0; i < n; i++) conjugate[i] = PetscConj(b[i]);
  PetscCall(MCMethodApply(method, 1, (const PetscScalar *[]){conjugate}, &y, PETSC_FALSE));
  for (PetscInt i = 0; i < n; i++) y[i] = PetscConj(y[i]);
  PetscCall(PetscFree(conjugate));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCMethodApplyTranspose(MCMethod *method, const PetscScalar b[], PetscScalar y[])
{
  PetscFunctionBegin;
  if (!method->survey.hermitian && method->hierarchy.grids) {
    if (!method->transposedHierarchy.grids)
      PetscCall(MCHierarchySetTranspose(&method->transposedHierarchy, &method->hierarchy));
    PetscCall(MCCycleApply(&method->transposedHierarchy, 1, &b, &y, PETSC_FALSE));
  } else if (!method->survey.hermitian) {
    if (!method->transpose.core.layout) PetscCall(MCSmootherSetTranspose(&method->transpose, &method->smoother));
    PetscCall(MCSmootherApply(&method->transpose, 1, &b, &y, PETSC_FALSE));
  } else if (PetscDefined(USE_COMPLEX)) PetscCall(ApplyConjugate(method, b, y));
  else PetscCall(MCMethodApply(method, 1, &b, &y, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
