/* The order of a set-up: survey the matrix, choose a method, and build it */
#include "method/method.h"

/* Answers the choice's questions with the matrix's own products */
static PetscErrorCode Choose(const MCSystem *system, const MCOptions *given, MCChoice *choice, MCSpectrum *spectrum,
                             MCFailure *failure)
{
  MCCore live = {0};

  PetscFunctionBegin;
  *spectrum = (MCSpectrum){0};
  *choice   = MCChoose(&system->survey, spectrum, given);
  if (!choice->question.steps) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MCCoreSetLive(&live, system));
  PetscCall(MCEstimate(&live, choice->question, spectrum, failure));
  PetscCall(MCCoreDestroy(&live));
  *choice = MCChoose(&system->survey, spectrum, given);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(MCMethod *method, MCSystem system, const MCOptions *given)
{
  MCFailure       *failure = &method->failure;
  MCChoice         choice;
  const MCOptions *o = &choice.options;
  MCSpectrum       spectrum;

  PetscFunctionBegin;
  PetscCall(Choose(&system, given, &choice, &spectrum, failure));
  if (MCFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!system.survey.hasEntries && o->type != PC_MONTECARLO_UNIFORM)
    MCFail(failure,
           "type %s needs the entries of the matrix, which type %s does not give. Use -pc_montecarlo_type uniform",
           PCMonteCarloTypes[o->type], ((PetscObject)system.mat)->type_name);
  if (o->precision != given->precision)
    PetscCall(
        PetscInfo(NULL, "The values come near the ends of single precision's range; falling back to full precision\n"));
  system.settings.single = o->precision == PC_MONTECARLO_PRECISION_SINGLE;
  method->outcome.choice = choice;
  if (o->type == PC_MONTECARLO_RANDOM) {
    PetscCall(MCSmootherDestroy(&method->smoother));
    PetscCall(MCRandomCreate(&system, o, &method->random, failure));
  } else {
    PetscCall(MCOneLevelSet(&method->smoother, &system, given, &choice, &spectrum, &method->outcome, failure));
    method->survey.hermitian = method->smoother.core.hermitian;
    method->survey.sign      = method->smoother.core.sign;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCMethodSet(MCMethod *method, Mat A, const MCOptions *given, const MICSettings *settings)
{
  MCSystem system;

  PetscFunctionBegin;
  PetscCall(MCSmootherDestroy(&method->transpose));
  PetscCall(MCRandomDestroy(&method->random));
  method->failure = (MCFailure){{0}};
  method->outcome = (MCOutcome){.choice.options = *given};
  PetscCall(MCSystemCreate(A, settings, &system, &method->failure));
  method->survey = system.survey;
  if (!MCFailed(&method->failure)) PetscCall(Build(method, system, given));
  PetscCall(MCSystemDestroy(&system));
  if (MCFailed(&method->failure)) PetscCall(MCSmootherDestroy(&method->smoother));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCMethodDestroy(MCMethod *method)
{
  PetscFunctionBegin;
  PetscCall(MCSmootherDestroy(&method->smoother));
  PetscCall(MCSmootherDestroy(&method->transpose));
  PetscCall(MCRandomDestroy(&method->random));
  PetscCall(PetscMemzero(method, sizeof *method));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCMethodApply(MCMethod *method, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add)
{
  PetscFunctionBegin;
  if (MCMethodType(method) != PC_MONTECARLO_RANDOM) PetscCall(MCSmootherApply(&method->smoother, count, b, y, add));
  else
    for (int c = 0; c < count; c++) PetscCall(MCRandomApply(&method->random, b[c], y[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a Hermitian M, M^T b = conj(M conj(b)) */
static PetscErrorCode ApplyConjugate(MCMethod *method, const PetscScalar b[], PetscScalar y[])
{
  const PetscInt n = method->smoother.core.layout->n;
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
  if (!method->survey.hermitian) {
    if (!method->transpose.core.layout) PetscCall(MCSmootherSetTranspose(&method->transpose, &method->smoother));
    PetscCall(MCSmootherApply(&method->transpose, 1, &b, &y, PETSC_FALSE));
  } else if (PetscDefined(USE_COMPLEX)) PetscCall(ApplyConjugate(method, b, y));
  else PetscCall(MCMethodApply(method, 1, &b, &y, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
