#include "hooks/all/own.h"
#include "hooks/all/nesting.h"
#include "hooks/all/summary.h"
#include "ksp/auto/standin.h"

PetscErrorCode MICRunWatched(PC pc, PetscErrorCode (*operation)(PC))
{
  MICOwnPC            *own     = MICOwnPCOf(pc);
  const double         start   = MICSummaryClock();
  const MICNesting     outer   = MICNestingEnter(pc, own->terms.flexible);
  const PetscErrorCode error   = operation ? operation(pc) : PETSC_SUCCESS;
  const double         seconds = MICSummaryClock() - start;

  MICNestingLeave(outer);
  if (outer.pc != pc) own->seconds += seconds;
  if (!outer.pc) MICSummarySpend(seconds);
  return error;
}

PetscErrorCode MICGetStandIn(PC pc, Mat A, Mat P, KSP *standIn)
{
  MICOwnPC *own = MICOwnPCOf(pc);

  PetscFunctionBegin;
  if (!own->standIn) {
    PetscCall(MICStandInCreate((PetscObject)pc, NULL, (PetscBool)(own->role == MIC_FACTORISATION), &own->standIn));
    PetscCall(PCSetDM(own->standIn->pc, pc->dm));
    if (own->xyz) PetscCall(PCSetCoordinates(own->standIn->pc, own->dimension, own->points, own->xyz));
  }
  if (own->standIn->pc->mat != A || own->standIn->pc->pmat != P) PetscCall(KSPSetOperators(own->standIn, A, P));
  *standIn = own->standIn;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICNoteFailure(PC pc, const char cause[])
{
  MICOwnPC *own = MICOwnPCOf(pc);

  (void)snprintf(own->cause, sizeof own->cause, "ours gave way: %s", cause);
}

PetscErrorCode MICHookQueries(PC pc, bool hooked)
{
  const MICOwnPC *own = MICOwnPCOf(pc);

  PetscFunctionBegin;
  for (const MICQuery *q = own->query; q < own->query + own->queries; q++)
    PetscCall(PetscObjectComposeFunction((PetscObject)pc, q->name, hooked ? q->ours : q->own));
  PetscFunctionReturn(PETSC_SUCCESS);
}
