#include "hooks/all/preconditioners.h"
#include "hooks/all/deferral.h"
#include "hooks/all/direct.h"
#include "hooks/all/handback.h"
#include "hooks/all/nesting.h"
#include "hooks/constructors.h"

#define NO_KSP "the program has set up its preconditioner by itself"

static PetscErrorCode Clear(MICOwnPC *own)
{
  PetscFunctionBegin;
  PetscCall(KSPDestroy(&own->standIn));
  PetscCall(MatDestroy(&own->snapshot));
  PetscCall(PetscFree(own->xyz));
  PetscCall(PetscFree(own->options));
  *own             = (MICOwnPC){.terms = own->terms, .objection = NO_KSP};
  own->terms.ahead = true; /* until a solve says otherwise */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *argument)
{
  MICOwnPC *own = MICContainerData(argument);

  PetscFunctionBegin;
  PetscCall(Clear(own));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A PC that has once done its own work goes on with it, until it is reset */
static PetscErrorCode Decide(PC pc, MICOwnPC *own, const char **objection)
{
  int reached = own->reached;

  PetscFunctionBegin;
  *objection = pc->setupcalled ? own->objection : NULL;
  if (!*objection) PetscCall(MICObjectToPC(pc, &own->terms, objection));
  if (*objection) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reached, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)pc)));
  own->role = MICRoleOf(pc);
  if (reached) *objection = MIC_REACHED;
  else if (own->role == MIC_FACTORISATION) PetscCall(MICDirectTakeSnapshot(pc, objection));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(PC pc)
{
  MICOwnPC   *own      = MICOwnPCOf(pc);
  const bool  deferred = own->deferred;
  const char *objection;

  PetscFunctionBegin;
  if (!pc->setupcalled) PetscCall(KSPDestroy(&own->standIn));
  PetscCall(Decide(pc, own, &objection));
  if (!objection) {
    own->objection = NULL;
    PetscCall(MICDefer(pc));
    if (own->role == MIC_FACTORISATION) MICDirectTakeOver(pc);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!pc->setupcalled) PetscCall(PetscInfo(pc, "petscmic leaves this solver alone, since %s\n", objection));
  own->blocksOwed = false;
  own->newPattern = true;
  if (!pc->setupcalled) own->built = false;
  if (deferred) PetscCall(MatDestroy(&own->snapshot));
  PetscCall(PetscFree(own->options));
  PetscCall(MICHandBack(pc, objection));
  own->objection = objection;
  if (!deferred) PetscCall(MICSetUpOwn(pc));
  PetscCall(MatDestroy(&own->snapshot)); /* which an earlier factor may have pointed into */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Deciding(PC pc)
{
  return MICRunWatched(pc, SetUp);
}

/* Before the set-up too: the program can read its inertia from that matrix at any time */
static PetscErrorCode PCFactorGetMatrix_Reached(PC pc, Mat *F)
{
  PetscFunctionBegin;
  PetscCall(MICReach(pc));
  PetscCall(MICOwnPCOf(pc)->base.getfactoredmatrix(pc, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetCoordinates_Kept(PC pc, PetscInt dimension, PetscInt points, PetscReal xyz[])
{
  MICOwnPC *own = MICOwnPCOf(pc);

  PetscFunctionBegin;
  PetscCall(PetscFree(own->xyz));
  PetscCall(PetscMalloc1(dimension * points + 1, &own->xyz));
  PetscCall(PetscArraycpy(own->xyz, xyz, dimension * points));
  own->dimension = dimension;
  own->points    = points;
  PetscCall(own->setCoordinates(pc, dimension, points, xyz));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shell's set-up is the program's, which may replace ours at any time */
PetscErrorCode MICWatchPC(PC pc, MICOwnPC **watched)
{
  MICOwnPC *own = MICOwnPCOf(pc);

  PetscFunctionBegin;
  if (!own) {
    PetscCall(PetscNew(&own));
    own->objection = own->terms.objection[MIC_FACTORISATION] = own->terms.objection[MIC_BLACK_BOX] = NO_KSP;
    PetscCall(MICAttach((PetscObject)pc, MIC_OWN_PC, own, Destroy));
  }
  *watched = own;
  if (pc->ops->setup == PCSetUp_Deciding) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Clear(own));
  own->base      = *pc->ops;
  pc->ops->setup = PCSetUp_Deciding;
  if (pc->ops->getfactoredmatrix) pc->ops->getfactoredmatrix = PCFactorGetMatrix_Reached;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_Deciding(PetscObject object, MICConstructor *create)
{
  const PC  pc = (PC)object;
  MICOwnPC *own;
  PetscBool levels;

  PetscFunctionBegin;
  PetscCall(create(object));
  if (MICNestingNow()->ours && !MICOwnPCOf(pc)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICWatchPC(pc, &own));
  PetscCall(PetscObjectTypeCompareAny(object, &levels, PCGAMG, PCML, PCHYPRE, ""));
  if (levels) PetscCall(PetscObjectQueryFunction(object, "PCSetCoordinates_C", &own->setCoordinates));
  if (own->setCoordinates) PetscCall(PetscObjectComposeFunction(object, "PCSetCoordinates_C", PCSetCoordinates_Kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHookPreconditioners(void)
{
  return MICWrapConstructors(&PCList, NULL, PCCreate_Deciding);
}
