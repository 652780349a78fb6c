#include "ksp/auto/sequence.h"
#include <petsc/private/pcimpl.h>
#include "dist/threads.h"
#include "ksp/auto/candidates.h"
#include "ksp/auto/constants.h"
#include "ksp/auto/plan.h"
#include "pc/setup.h"

#define GUESSED_ROW   30 /* entries, for a matrix that does not count them */
#define LONGEST_PAUSE 31

PetscErrorCode MICAutoForget(KSP_MICAuto *a)
{
  PetscFunctionBegin;
  PetscCall(KSPDestroy(&a->inner));
  PetscCall(PCDestroy(&a->plainPC));
  PetscCall(PCDestroy(&a->exactPC));
  PetscCall(MICExactDestroy(&a->exact));
  PetscCall(MICStoppingDestroy(&a->stopping));
  PetscCall(MICStoppingDestroy(&a->innerStopping));
  PetscCall(MICProjectionDestroy(&a->projection));
  PetscCall(MICLoanEnd(&a->loan));
  MICPlacementGiveUp(&a->loan.placement, MIC_NO_OBSTACLE);
  PetscCall(VecDestroy(&a->best));
  PetscCall(PetscMemzero(a->record, sizeof a->record));
  a->form      = MIC_UNKNOWN_FORM;
  a->sequence  = (MICSequence){.announced = a->sequence.announced};
  a->survey    = (MICSurvey){0};
  a->candidate = MIC_START;
  a->built = a->glanced = PETSC_FALSE;
  a->glance             = (MICGlance){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If it has not lasted one solve, ever more of the next matrices get a new one at once */
PetscErrorCode MICAutoRenew(KSP_MICAuto *a)
{
  MICSequence *s = &a->sequence;

  s->pause  = s->staleSolves ? 0 : PetscMin(2 * s->pause + 1, LONGEST_PAUSE);
  s->paused = 0;
  a->built  = PETSC_FALSE;
  return PetscInfo(a->ksp, "The preconditioner of the old values no longer pays\n");
}

static PetscErrorCode GetSize(Mat P, MICSize *size, PetscBool *hasEntries)
{
  MatInfo info = {.nz_used = GUESSED_ROW * (double)P->rmap->N};

  PetscFunctionBegin;
  PetscCall(MICMatHasEntries(P, hasEntries));

  if (*hasEntries && P->ops->getinfo) PetscCall(MatGetInfo(P, MAT_GLOBAL_SUM, &info));
  *size = (MICSize){(double)P->rmap->N, info.nz_used, P->rmap->size};
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { NEW_SETTINGS, NEW_OPERATOR, NEW_OPERATOR_VALUES, NEW_PATTERN, NEW_VALUES, CHANGES };

/* States may differ among the ranks */
static PetscErrorCode FindChanges(KSP_MICAuto *a, int changed[CHANGES])
{
  const PC          pc = a->ksp->pc;
  const PetscObject A = (PetscObject)pc->mat, P = (PetscObject)pc->pmat;
  const PetscBool   steers = PCMonteCarloSteer(pc);
  MICSequence      *s      = &a->sequence;

  PetscFunctionBegin;
  changed[NEW_SETTINGS] = s->pc != ((PetscObject)pc)->id || s->apply != pc->ops->apply || steers != a->steers;
  changed[NEW_SETTINGS] |= s->norm != a->ksp->normtype || (A == P) != (s->operatorId == s->id) || s->failed;
  changed[NEW_SETTINGS] |= steers && a->built && MICAutoUsesMonteCarlo(a) && !PCMonteCarloBuilt(pc);
  changed[NEW_OPERATOR]        = s->operatorId != A->id;
  changed[NEW_OPERATOR_VALUES] = changed[NEW_OPERATOR] || s->operatorState != A->state;
  changed[NEW_PATTERN]         = s->id != P->id || s->pattern != pc->pmat->nonzerostate;
  changed[NEW_VALUES]          = changed[NEW_PATTERN] || s->state != P->state;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, changed, CHANGES, MPI_INT, MPI_LOR, P->comm));
  a->steers = steers;
  a->A      = pc->mat;
  a->P      = pc->pmat;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void NoteMatrices(KSP_MICAuto *a)
{
  const PetscObject A = (PetscObject)a->A, P = (PetscObject)a->P;
  MICSequence      *s = &a->sequence;

  s->pc            = ((PetscObject)a->ksp->pc)->id;
  s->apply         = a->ksp->pc->ops->apply;
  s->norm          = a->ksp->normtype;
  s->operatorId    = A->id;
  s->operatorState = A->state;
  s->id            = P->id;
  s->state         = P->state;
  s->pattern       = a->P->nonzerostate;
}

/* The operator's own factor solves, where another matrix's only preconditions */
static PetscErrorCode SetExactMatrix(KSP_MICAuto *a, bool newOperator)
{
  const bool ofOperator = a->operatorHasEntries;

  PetscFunctionBegin;
  if (a->A == a->P) {
    a->operatorSize       = a->size;
    a->operatorHasEntries = a->hasEntries;
  } else if (newOperator) PetscCall(GetSize(a->A, &a->operatorSize, &a->operatorHasEntries));
  if (a->operatorHasEntries != ofOperator && a->candidate == MIC_EXACT) PetscCall(MICAutoForget(a));
  if (a->operatorHasEntries) MICExactSetMatrix(&a->exact, a->A, a->operatorSize);
  else MICExactSetMatrix(&a->exact, a->hasEntries ? a->P : NULL, a->size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An old preconditioner stays until a solve costs more beyond a new one's than the mean since it was built, with that
   set-up. The given PC follows the values by itself. */
static void TakeNewValues(KSP_MICAuto *a, bool newPattern)
{
  MICSequence *s = &a->sequence;

  s->solvesOnValues = 0;
  for (MICAutoCandidate c = MIC_JACOBI; c < MIC_NO_CANDIDATE; c++)
    if (a->record[c].standing == MIC_FAILED) a->record[c].standing = MIC_SLOW;
  a->glanced = PETSC_FALSE;
  if (MICAutoIsPlain(a)) a->built = PETSC_FALSE;
  if (!a->built || (!a->steers && a->candidate != MIC_EXACT)) return;
  s->stale = PETSC_TRUE;
  if (a->frozen) return;
  const bool proven = a->record[a->candidate].standing == MIC_PROVEN && a->ksp->normtype != KSP_NORM_NONE;
  const bool worn   = s->lastExcess * (s->staleSolves + 1) > MICAutoRefreshPrice(a) + s->excess;

  if (newPattern || !proven || worn || s->paused < s->pause) a->built = PETSC_FALSE;
  s->paused = PetscMin(s->paused + 1, s->pause);
}

/* A candidate that is left between solves keeps its record, and may come back */
static PetscErrorCode Reconsider(KSP_MICAuto *a)
{
  const double product = MICProductWork(a->size);
  char         why[160];
  MICMove      plan;

  PetscFunctionBegin;
  if (a->record[a->candidate].standing != MIC_PROVEN || a->frozen || a->ksp->max_it < FIRST_LOOK)
    PetscFunctionReturn(PETSC_SUCCESS);
  const double excess = a->built ? a->sequence.lastExcess : 0;

  PetscCall(MICAutoPlan(a, (MICAutoFreshWork(a, a->sequence.gain) + excess) / a->sequence.gain, a->sequence.gain,
                        MIC_MAY_STAY, &plan));
  if (plan.candidate == MIC_NO_CANDIDATE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSNPrintf(why, sizeof why,
                          "the solves to be expected would take about %.0f products, and the next promised %.0f",
                          plan.ahead / product, plan.cost / product));
  if (plan.candidate != a->candidate) MICStoryLeave(&a->story, why);
  a->candidate = plan.candidate;
  a->built     = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix with another number of entries is another problem */
PetscErrorCode MICAutoBeginSolve(KSP_MICAuto *a)
{
  const double    before = a->size.entries;
  const PetscBool wasAIJ = a->aij;
  int             changed[CHANGES];

  PetscFunctionBegin;
  PetscCall(FindChanges(a, changed));
  if (changed[NEW_PATTERN] || changed[NEW_SETTINGS]) PetscCall(GetSize(a->P, &a->size, &a->hasEntries));
  PetscCall(MICMatIsAIJ(a->P, &a->aij));
  if (a->aij != wasAIJ) changed[NEW_SETTINGS] = 1;
  a->frozen = (PetscBool)(a->ksp->pc->reusepreconditioner && a->built && !MICAutoIsPlain(a) && !changed[NEW_SETTINGS]);
  if (changed[NEW_SETTINGS] || (!a->frozen && fabs(a->size.entries - before) > 0.1 * before))
    PetscCall(MICAutoForget(a));
  PetscCall(SetExactMatrix(a, changed[NEW_OPERATOR] || changed[NEW_SETTINGS]));
  NoteMatrices(a);
  PetscCall(MICBLASHasRoom(PetscObjectComm((PetscObject)a->ksp), &a->roomy));
  if (changed[NEW_OPERATOR]) PetscCall(MICProjectionDestroy(&a->projection));
  if (changed[NEW_OPERATOR_VALUES] || changed[NEW_VALUES]) a->form.unsure = (PetscBool)(a->sequence.solves > 0);

  const bool factored = a->candidate == MIC_EXACT && a->exact.P == a->A;

  if (changed[factored ? NEW_OPERATOR_VALUES : NEW_VALUES])
    TakeNewValues(a, changed[factored && a->A != a->P ? NEW_OPERATOR : NEW_PATTERN]);
  a->exact.lasting = (PetscBool)(a->sequence.solvesOnValues > 1 && !a->sequence.announced);
  a->spent = a->iterated = a->gain = 0;
  if (!a->sequence.solves) {
    a->candidate     = MICAutoFirstCandidate(a);
    a->sequence.gain = fmax(1, MICGain(1, a->accurate ? PETSC_MACHINE_EPSILON : a->ksp->rtol));
  }
  PetscCall(Reconsider(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solve that has gained little says little of the pace */
void MICAutoEndSolve(KSP_MICAuto *a)
{
  const KSPConvergedReason reason = a->ksp->reason;
  MICSequence             *s      = &a->sequence;
  MICRecord               *record = &a->record[a->candidate];
  const bool               whole  = a->iterated > a->spent / 2;

  s->failed = (PetscBool)(reason < 0 && reason != KSP_DIVERGED_ITS);
  s->solves++;
  s->solvesOnValues++;
  if (s->failed || a->gain < 1) return;
  if (s->stale) {
    s->lastExcess = a->iterated - MICAutoFreshWork(a, a->gain);
    s->excess += s->lastExcess;
    s->staleSolves++;
  } else {
    record->pace = record->standing == MIC_PROVEN ? (record->pace + a->iterated / a->gain) / 2 : a->iterated / a->gain;
    record->standing = MIC_PROVEN;
  }
  if (whole && a->candidate != MIC_EXACT) s->gain = (s->gain + a->gain) / 2;
}
