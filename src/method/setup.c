/* A set-up has three parts: survey the matrix, choose candidates, and build the first that proves good */
#include "method/setup.h"
#include "method/constants.h"
#include "method/expansion.h"
#include "method/polynomial/diagonal.h"

/* Finds the modes, and takes off the units and the stored zeros, as far as the choice can use that */
static PetscErrorCode Survey(MICPreconditioner *M, Mat A, const MICCoordinates *coordinates, const MICTask *task)
{
  const MICOptions *given   = task->given;
  MICSystem        *system  = task->system;
  MICSurvey        *s       = &system->survey;
  PetscBool         expands = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(MICSystemCreate(A, &M->settings, system, &M->failure));
  if (MICFailed(&M->failure) || !s->hasEntries) PetscFunctionReturn(PETSC_SUCCESS);
  if (s->lastZero >= 0 && MICIsAutomatic(given)) PetscFunctionReturn(PETSC_SUCCESS);
  if (s->lastZero >= 0)
    MICFail(&M->failure,
            "the diagonal is zero or missing in row %" PetscInt_FMT ", and walks divide by it. Leave the method to "
            "auto, or use -pc_type fieldsplit for a saddle point",
            s->lastZero);
  if (MICNeedsExpansion(s, given)) PetscCall(MICIsExpander(system, &expands));
  s->expands = expands;

  const PetscBool grids     = MICMayUseGrids(s, given);
  const bool      mayBeSkew = M->needs != MIC_NEEDS_DEFINITE || s->hermitian;
  PetscCall(MICModesCreate(A, coordinates, system, task->modes));
  if (grids) PetscCall(MICAdmitNullSpace(coordinates->null, system));
  if ((MICIsAutomatic(given) || grids) && mayBeSkew)
    PetscCall(MICRescale(system, grids, task->modes, &M->scaling, &M->failure));
  s->expands  = expands;
  s->hasModes = task->modes->given;
  if (!MICFailed(&M->failure)) PetscCall(MICSystemDropZeros(system, task->modes->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the list reach the candidate whose turn it is. An estimate that the choice asks for uses the matrix itself. */
static PetscErrorCode Choose(MICPreconditioner *M, const MICTask *task, MICSpectrum *spectrum)
{
  MICBase live = {0};

  PetscFunctionBegin;
  M->choice = MICChoose(&task->system->survey, spectrum, task->given);
  if (M->chosen < M->choice.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICDiagonalBaseSetLive(&live, task->system));
  PetscCall(MICEstimate(&live, M->choice.question, &M->memo, spectrum, &M->failure));
  PetscCall(MICBaseDestroy(&live));
  M->choice = MICChoose(&task->system->survey, spectrum, task->given);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyMethod(MICPreconditioner *M)
{
  PetscFunctionBegin;
  if (M->method) PetscCall(M->method->destroy(M->state));
  PetscCall(PetscFree(M->state));
  M->method = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(MICPreconditioner *M, const MICType *type, MICTask task)
{
  const MICSurvey  *s = &task.system->survey;
  const MICOptions *o = &MICPreconditionerCandidate(M)->options;

  PetscFunctionBegin;
  if (!s->hasEntries && o->type != PC_MONTECARLO_UNIFORM)
    MICFail(&M->failure,
            "type %s needs the entries of the matrix, which type %s does not give. Use -pc_montecarlo_type uniform",
            type->option, ((PetscObject)task.system->mat)->type_name);
  if (o->precision != task.given->precision)
    PetscCall(
        PetscInfo(NULL, "The values come near the ends of single precision's range; falling back to full precision\n"));
  task.system->settings.single = o->precision == PC_MONTECARLO_PRECISION_SINGLE;
  task.candidate               = MICPreconditionerCandidate(M);
  task.base                    = type->base;
  M->outcome = (MICOutcome){.hermitian = s->hermitian, .sign = s->sign, .columns = MIC_COLUMNS, .slowest = 1};
  if (M->method == type->method && M->method->refresh)
    PetscFunctionReturn(M->method->refresh(M->state, &task, &M->outcome));
  PetscCall(DestroyMethod(M));
  PetscCall(PetscCalloc(type->method->size, &M->state));
  M->method = type->method;
  PetscCall(M->method->setUp(M->state, &task, &M->outcome));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Builds the candidate whose turn it is, unless it has been declined for a matrix much like this */
static PetscErrorCode Try(MICPreconditioner *M, const MICTask *task, MICRefusal *refusal)
{
  const MICType *type = MICTypeGet(MICPreconditionerCandidate(M)->options.type);
  PetscBool      due  = PETSC_TRUE;

  PetscFunctionBegin;
  *refusal = M->setback;
  if (type == M->setback.type) PetscCall(MICHasDrifted(&M->imprint, task->system, &due));
  if (!due) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Build(M, type, *task));
  *refusal = (MICRefusal){type, M->outcome.declined};
  if (MICFailed(&M->failure) || !refusal->why || !M->outcome.lasting) PetscFunctionReturn(PETSC_SUCCESS);
  M->setback = *refusal;
  PetscCall(MICImprintSet(&M->imprint, task->system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only what auto has built is judged: a program that names a method gets it */
static PetscErrorCode Distrust(MICPreconditioner *M, const MICOptions *given, const char **why)
{
  PetscFunctionBegin;
  *why = NULL;
  if (MICIsAutomatic(given) && M->method->distrust) PetscCall(M->method->distrust(M->state, given->needs, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseAndBuild(MICPreconditioner *M, const MICTask *task)
{
  MICSpectrum spectrum = {0};
  MICRefusal  refusal;

  PetscFunctionBegin;
  while (PETSC_TRUE) {
    PetscCall(Choose(M, task, &spectrum));
    if (!MICFailed(&M->failure)) PetscCall(Try(M, task, &refusal));
    if (MICFailed(&M->failure)) break;
    if (refusal.why) M->chosen++;
    else {
      PetscCall(Distrust(M, task->given, &refusal.why));
      if (!refusal.why) break;
      M->chosen = M->choice.count - 1; /* the rest would be as steep */
    }
    M->refusal[M->refusals++] = refusal;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Set(MICPreconditioner *M, Mat A, const MICCoordinates *coordinates, const MICOptions *given)
{
  MICSystem     system;
  MICModes      modes = {0};
  const MICTask task  = {
       .system = &system, .modes = &modes, .ordering = &M->ordering, .given = given, .failure = &M->failure};

  PetscFunctionBegin;
  MICScalingFree(&M->scaling);
  M->failure = (MICFailure){{0}};
  M->chosen = M->refusals = 0;
  PetscCall(Survey(M, A, coordinates, &task));
  M->survey = system.survey;
  if (!MICFailed(&M->failure)) PetscCall(ChooseAndBuild(M, &task));
  MICFree(modes.value);
  PetscCall(MICSystemDestroy(&system));
  if (!M->refusals || M->refusal->type != M->setback.type) MICImprintFree(&M->imprint);
  if (!MICFailed(&M->failure)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DestroyMethod(M));
  M->outcome = (MICOutcome){.columns = MIC_COLUMNS};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the finished method shows how slow a mode it inverts. A sequence of matrices starts from the last verdict. */
PetscErrorCode MICPreconditionerSet(MICPreconditioner *M, Mat A, const MICCoordinates *coordinates,
                                    const MICOptions *given, const MICSettings *settings)
{
  MICOptions full = *given;

  PetscFunctionBegin;
  full.precision = PC_MONTECARLO_PRECISION_FULL;
  PetscCall(PetscLayoutReference(A->rmap, &M->layout));
  M->settings = *settings;
  M->needs    = given->needs;
  PetscCall(Set(M, A, coordinates, M->delicate ? &full : given));
  M->delicate = (PetscBool)(!MICFailed(&M->failure) && M->outcome.slowest < DELICATE);
  if (M->delicate && MICPreconditionerCandidate(M)->options.precision != full.precision)
    PetscCall(Set(M, A, coordinates, &full));
  if (M->needs == MIC_NEEDS_DEFINITE) M->outcome.restrained = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fewer needs than before may allow a better method, and more may rule this one out */
PetscErrorCode MICPreconditionerMeets(MICPreconditioner *M, const MICOptions *given, PetscBool *meets)
{
  const char *why = NULL;

  PetscFunctionBegin;
  *meets = (PetscBool)(given->needs == M->needs || MICFailed(&M->failure));
  if (*meets) PetscFunctionReturn(PETSC_SUCCESS);
  if (given->needs < M->needs) *meets = (PetscBool)!M->outcome.restrained;
  else {
    if (MICIsAutomatic(given)) why = MICDistrustMatrix(&M->survey, given->needs);
    if (!why) PetscCall(Distrust(M, given, &why));
    *meets = (PetscBool)!why;
  }
  if (*meets) M->needs = given->needs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICPreconditionerDestroy(MICPreconditioner *M)
{
  PetscFunctionBegin;
  PetscCall(DestroyMethod(M));
  PetscCall(PetscLayoutDestroy(&M->layout));
  MICScalingFree(&M->scaling);
  MICOrderDestroy(M->ordering.order);
  PetscCall(MICMemoClear(&M->memo));
  MICImprintFree(&M->imprint);
  MICWorkFree(&M->scaled);
  MICWorkFree(&M->permuted);
  PetscCall(PetscMemzero(M, sizeof *M));
  PetscFunctionReturn(PETSC_SUCCESS);
}
