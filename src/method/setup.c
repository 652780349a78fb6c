/* A set-up has three parts: survey the matrix, choose candidates, and build the first that proves good */
#include "method/setup.h"
#include "method/constants.h"
#include "method/expansion.h"
#include "method/mirrors.h"
#include "method/polynomial/diagonal.h"

/* All that the matrix shows as it is */
static PetscErrorCode Survey(MICPreconditioner *M, const MICTask *task)
{
  const MICSurvey *s = &task->system->survey;

  PetscFunctionBegin;
  PetscCall(MICSystemCreate(task->hints->mat, &M->settings, task->system, &M->failure));
  if (!MICFailed(&M->failure) && MICNeedsMirrors(s)) PetscCall(MICSampleMirrors(task->system));
  M->survey = *s;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the modes, and takes off the units and the stored zeros, as far as the choice can use that. A saddle point
   leaves this to its blocks. */
static PetscErrorCode Prepare(MICPreconditioner *M, const MICTask *task)
{
  const MICOptions *given   = task->given;
  MICSystem        *system  = task->system;
  MICSurvey        *s       = &system->survey;
  PetscBool         expands = PETSC_FALSE;

  PetscFunctionBegin;
  if (!s->hasEntries || (s->lastZero >= 0 && MICIsAutomatic(given))) PetscFunctionReturn(PETSC_SUCCESS);
  if (s->lastZero >= 0)
    MICFail(&M->failure,
            "the diagonal is zero or missing in row %" PetscInt_FMT
            ", and walks divide by it. Leave the method to auto",
            s->lastZero);
  if (MICNeedsExpansion(s, given)) PetscCall(MICIsExpander(system, &expands));
  s->expands                = expands;
  const PetscBool grids     = MICMayUseGrids(s, given);
  const bool      mayBeSkew = M->needs != MIC_NEEDS_DEFINITE || s->hermitian;

  PetscCall(MICModesCreate(task->hints, system, task->modes));
  if (grids) PetscCall(MICAdmitNullSpace(task->hints->null, system));
  if ((MICIsAutomatic(given) || grids) && mayBeSkew)
    PetscCall(MICRescale(system, grids, task->modes, &M->scaling, &M->failure));
  s->expands  = expands;
  s->hasModes = task->modes->given;
  if (task->modes->value) s->crossed = 0; /* links between fields have any sign, and the modes deal with them */
  s->mirrors = M->survey.mirrors;
  if (!MICFailed(&M->failure)) PetscCall(MICSystemDropZeros(system, task->modes->size));
  M->survey = *s;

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
  void             *state;

  PetscFunctionBegin;
  if (!s->hasEntries && task.given->base > PC_MONTECARLO_BASE_DIAGONAL)
    MICFail(&M->failure, "base %s needs the entries of the matrix, which type %s does not give. Leave the base to auto",
            PCMonteCarloBases[task.given->base], ((PetscObject)task.system->mat)->type_name);
  if (!s->hasEntries && o->type != PC_MONTECARLO_UNIFORM)
    MICFail(&M->failure,
            "type %s needs the entries of the matrix, which type %s does not give. Use -pc_montecarlo_type uniform",
            type->option, ((PetscObject)task.system->mat)->type_name);
  if (o->precision != task.given->precision)
    PetscCall(
        PetscInfo(NULL, "The values come near the ends of single precision's range; falling back to full precision\n"));
  task.system->settings.single = o->precision == PC_MONTECARLO_PRECISION_SINGLE;
  task.candidate               = MICPreconditionerCandidate(M);
  task.base                    = MICBaseFor(o);
  M->outcome = (MICOutcome){.hermitian = s->hermitian, .sign = s->sign, .columns = MIC_COLUMNS, .slowest = 1};
  if (M->method == type->method && M->method->refresh) {
    PetscCall(M->method->refresh(M->state, &task, &M->outcome));
    if (M->outcome.declined) PetscCall(DestroyMethod(M));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  /* The last set-up's method stays until this one is taken, since it may be the next candidate's */
  PetscCall(PetscCalloc(type->method->size, &state));
  PetscCall(type->method->setUp(state, &task, &M->outcome));
  if (M->outcome.declined) {
    PetscCall(type->method->destroy(state));
    PetscCall(PetscFree(state));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DestroyMethod(M));
  M->method = type->method;
  M->state  = state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Builds the candidate whose turn it is, unless it has been declined for a matrix much like this */
static PetscErrorCode Try(MICPreconditioner *M, const MICTask *task, MICRefusal *refusal)
{
  const MICCandidate *candidate = MICPreconditionerCandidate(M);
  PetscBool           due       = PETSC_TRUE;

  PetscFunctionBegin;
  *refusal = M->setback;
  if (MICCandidateName(candidate) == M->setback.name && !MICNamesType(task->given))
    PetscCall(MICHasDrifted(&M->imprint, task->system, &due));
  if (!due) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Build(M, MICTypeGet(candidate->options.type), *task));
  *refusal = (MICRefusal){MICCandidateName(candidate), M->outcome.declined};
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
  const int unprepared = MICSuspectSaddle(&M->survey, task->given) ? 1 : 0; /* candidates */

  while (PETSC_TRUE) {
    if (M->chosen == unprepared) PetscCall(Prepare(M, task));
    if (!MICFailed(&M->failure)) PetscCall(Choose(M, task, &spectrum));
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

static PetscErrorCode Set(MICPreconditioner *M, const MICHints *hints, const MICOptions *given)
{
  MICSystem     system;
  MICModes      modes   = {0};
  bool          setBack = false;
  const MICTask task    = {.system   = &system,
                           .modes    = &modes,
                           .hints    = hints,
                           .ordering = &M->ordering,
                           .given    = given,
                           .failure  = &M->failure};

  PetscFunctionBegin;
  MICScalingFree(&M->scaling);
  M->failure = (MICFailure){{0}};
  M->chosen = M->refusals = 0;
  PetscCall(Survey(M, &task));

  if (!MICFailed(&M->failure)) PetscCall(ChooseAndBuild(M, &task));
  MICFree(modes.value);
  PetscCall(MICSystemDestroy(&system));

  for (int k = 0; k < M->refusals; k++) setBack = setBack || M->refusal[k].name == M->setback.name;
  if (!setBack) MICImprintFree(&M->imprint);
  if (!MICFailed(&M->failure)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DestroyMethod(M));
  M->outcome = (MICOutcome){.columns = MIC_COLUMNS};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the finished method shows how slow a mode it inverts. A sequence of matrices starts from the last verdict. */
PetscErrorCode MICPreconditionerSet(MICPreconditioner *M, const MICHints *hints, const MICOptions *given,
                                    const MICSettings *settings)
{
  MICOptions full = *given;

  PetscFunctionBegin;
  full.precision = PC_MONTECARLO_PRECISION_FULL;
  MICPlacementWithdraw(&M->placement);
  PetscCall(PetscLayoutReference(MICLiveLayout(hints->mat, hints->mat->rmap), &M->layout));
  M->settings = *settings;
  M->needs    = given->needs;
  PetscCall(Set(M, hints, M->delicate ? &full : given));
  M->delicate = (PetscBool)(!MICFailed(&M->failure) && M->outcome.slowest < DELICATE);
  if (M->delicate && MICPreconditionerCandidate(M)->options.precision != full.precision)
    PetscCall(Set(M, hints, &full));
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
  else if (given->needs == MIC_NEEDS_DEFINITE && !M->outcome.hermitian) *meets = PETSC_FALSE;
  else if (MICPreconditionerCandidate(M)->options.type == PC_MONTECARLO_SADDLE) *meets = PETSC_TRUE;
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
  MICPlacementGiveUp(&M->placement, MIC_NO_OBSTACLE);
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
