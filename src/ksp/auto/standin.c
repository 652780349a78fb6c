#include "ksp/auto/standin.h"
#include <petsc/private/pcimpl.h>
#include "ksp/auto/data.h"
#include "ksp/problem.h"

/* Only those of the types. Monitors, views and tolerances are the owner's. */
static PetscErrorCode ReadOptions(KSP ksp, PC pc)
{
  PetscFunctionBegin;
  PetscObjectOptionsBegin((PetscObject)ksp);
  PetscTryTypeMethod(ksp, setfromoptions, PetscOptionsObject);
  if (pc) PetscTryTypeMethod(pc, setfromoptions, PetscOptionsObject);
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICStandInCreate(PetscObject owner, PC pc, PetscBool accurate, KSP *ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm(owner), ksp));
  PetscCall(PetscObjectSetOptions((PetscObject)*ksp, owner->options));
  PetscCall(KSPSetOptionsPrefix(*ksp, owner->prefix));
  if (pc) PetscCall(KSPSetPC(*ksp, pc));
  PetscCall(KSPSetType(*ksp, KSPMICAUTO));
  PetscCall(ReadOptions(*ksp, pc ? NULL : (*ksp)->pc));
  if (accurate) PetscCall(KSPMICAutoSetAccurate(*ksp, PETSC_TRUE));
  ((KSP_MICAuto *)(*ksp)->data)->standsIn = accurate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICStandInYieldToLU(KSP ksp)
{
  ((KSP_MICAuto *)ksp->data)->exact.yields = PETSC_TRUE;
}

PetscErrorCode MICStandInSolve(KSP ksp, PetscBool transpose, Vec b, Vec x)
{
  PetscFunctionBegin;
  PetscCall(KSPSetUp(ksp));
  PetscCall(PCSetUp(ksp->pc));
  if (ksp->guess_zero) PetscCall(VecSet(x, 0));
  ksp->transpose_solve = transpose;
  ksp->vec_rhs         = b;
  ksp->vec_sol         = x;
  PetscErrorCode error = PCPreSolve(ksp->pc, ksp);

  if (!error) error = (*ksp->ops->solve)(ksp);
  PetscCall(PCPostSolve(ksp->pc, ksp));
  ksp->vec_rhs = ksp->vec_sol = NULL;
  ksp->totalits += ksp->its;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICStandInMatSolve(KSP ksp, Mat B, Mat X)
{
  PetscFunctionBegin;
  PetscCall(KSPSetUp(ksp));
  PetscCall(PCSetUp(ksp->pc));
  PetscCall(MatZeroEntries(X));
  ksp->transpose_solve = PETSC_FALSE;
  PetscUseTypeMethod(ksp, matsolve, B, X);
  PetscFunctionReturn(PETSC_SUCCESS);
}

MICEffort MICStandInEffort(KSP ksp)
{
  const KSP_MICAuto     *a    = ksp->data;
  const MICAutoCandidate kind = a->record[a->candidate].kind;

  return (MICEffort){a->size, a->spent / MICProductWork(a->size), a->story.episodes == a->story.episodesBefore,
                     a->candidate != MIC_EXACT && kind != MIC_GRIDS};
}

/* Any other end, such as a test's limit on the step, depends on the way there */
const char *MICStandInFailure(KSP ksp)
{
  const char *ending = ((KSP_MICAuto *)ksp->data)->story.ending;

  if (MICMeetsTolerance(ksp->reason) || ksp->reason == KSP_CONVERGED_HAPPY_BREAKDOWN) return NULL;
  return ending[0] ? ending : "it was stopped short of the tolerance";
}

void MICStandInDescribe(KSP ksp, char text[], size_t size)
{
  const KSP_MICAuto *a    = ksp->data;
  const MICOffload  *o    = a->inner && MICAutoRunsOurs(a) ? &KSPMICProblem(a->inner)->offload : &(MICOffload){0};
  const MICStory    *s    = &a->story;
  const MICEpisode  *last = &s->episode[(s->episodes + MIC_MOST_EPISODES - 1) % MIC_MOST_EPISODES];

  if (o->device && o->obstacle)
    (void)snprintf(text, size, "%s, by %s on the host, because %s", last->name, last->method,
                   MICObstacles[o->obstacle]);
  else (void)snprintf(text, size, "%s, by %s%s", last->name, last->method, o->device ? " on the device" : "");
}
