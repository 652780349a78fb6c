#include "hooks/all/deferral.h"
#include "hooks/all/nesting.h"
#include "hooks/all/summary.h"
#include "ksp/auto/standin.h"

#define PATIENCE   30 /* seconds that a rank waits for the others, before it says what for */
#define MOST_GRIDS 10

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

/* Each of these finds the PC's own function in its place, once it has handed back */

static PetscErrorCode PCApply_Deferred(PC pc, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(MICHandBack(pc, MIC_REACHED));
  PetscCall(PCApply(pc, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApplyTranspose_Deferred(PC pc, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(MICHandBack(pc, MIC_REACHED));
  PetscCall(PCApplyTranspose(pc, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApplySymmetricLeft_Deferred(PC pc, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(MICHandBack(pc, MIC_REACHED));
  PetscCall(PCApplySymmetricLeft(pc, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApplySymmetricRight_Deferred(PC pc, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(MICHandBack(pc, MIC_REACHED));
  PetscCall(PCApplySymmetricRight(pc, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApplyRichardson_Deferred(PC pc, Vec b, Vec y, Vec work, PetscReal rtol, PetscReal abstol,
                                                 PetscReal dtol, PetscInt most, PetscBool zero, PetscInt *iterations,
                                                 PCRichardsonConvergedReason *reason)
{
  PetscFunctionBegin;
  PetscCall(MICHandBack(pc, MIC_REACHED));
  PetscCall(PCApplyRichardson(pc, b, y, work, rtol, abstol, dtol, most, zero, iterations, reason));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCMGGetLevels_Deferred(PC pc, PetscInt *levels)
{
  PetscFunctionBegin;
  PetscCall(MICReach(pc));
  PetscCall(PCMGGetLevels(pc, levels));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCGetInterpolations_Deferred(PC pc, PetscInt *levels, Mat *interpolations[])
{
  PetscFunctionBegin;
  PetscCall(MICReach(pc));
  PetscCall(PCGetInterpolations(pc, levels, interpolations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCGetCoarseOperators_Deferred(PC pc, PetscInt *levels, Mat *operators[])
{
  PetscFunctionBegin;
  PetscCall(MICReach(pc));
  PetscCall(PCGetCoarseOperators(pc, levels, operators));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCHYPREGetCFMarkers_Deferred(PC pc, PetscInt *counts[], PetscBT *markers[])
{
  PetscFunctionBegin;
  PetscCall(MICReach(pc));
  PetscUseMethod(pc, "PCHYPREGetCFMarkers_C", (PC, PetscInt *[], PetscBT *[]), (pc, counts, markers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCGetSubKSP_Deferred(PC pc, PetscInt *count, PetscInt *first, KSP *blocks[])
{
  PetscBool overlaps;

  PetscFunctionBegin;
  PetscCall(MICReach(pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCASM, &overlaps));
  PetscCall((overlaps ? PCASMGetSubKSP : PCBJacobiGetSubKSP)(pc, count, first, blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct {
  const char *name;
  void (*deferred)(void);
} queries[MIC_QUERIES] = {
    {"PCMGGetLevels_C", (void (*)(void))PCMGGetLevels_Deferred},
    {"PCGetInterpolations_C", (void (*)(void))PCGetInterpolations_Deferred},
    {"PCGetCoarseOperators_C", (void (*)(void))PCGetCoarseOperators_Deferred},
    {"PCHYPREGetCFMarkers_C", (void (*)(void))PCHYPREGetCFMarkers_Deferred},
    {"PCBJacobiGetSubKSP_C", (void (*)(void))PCGetSubKSP_Deferred},
    {"PCASMGetSubKSP_C", (void (*)(void))PCGetSubKSP_Deferred},
};

static PetscErrorCode HookQueries(PC pc, MICOwnPC *own)
{
  PetscFunctionBegin;
  for (int k = 0; k < MIC_QUERIES; k++) {
    if (own->query[k]) continue;
    PetscCall(PetscObjectQueryFunction((PetscObject)pc, queries[k].name, &own->query[k]));
    if (own->query[k]) PetscCall(PetscObjectComposeFunction((PetscObject)pc, queries[k].name, queries[k].deferred));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UnhookQueries(PC pc, MICOwnPC *own)
{
  PetscFunctionBegin;
  for (int k = 0; k < MIC_QUERIES; k++) {
    if (own->query[k]) PetscCall(PetscObjectComposeFunction((PetscObject)pc, queries[k].name, own->query[k]));
    own->query[k] = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUpOnBlocks_Deferring(PC pc)
{
  MICOwnPC *own = MICOwnPCOf(pc);

  own->blocksOwed = !own->objection && !own->contest.ownLeads;
  return own->blocksOwed ? PETSC_SUCCESS : MICRunWatched(pc, own->base.setuponblocks);
}

/* Block Jacobi gets its operations only in its set-up */
PetscErrorCode MICSetUpOwn(PC pc)
{
  MICOwnPC *own = MICOwnPCOf(pc);

  PetscFunctionBegin;
  PetscCall(UnhookQueries(pc, own));
  PetscCall(MICRunWatched(pc, own->base.setup));
  own->built      = true;
  own->newPattern = false;
  if (!pc->ops->setuponblocks || pc->ops->setuponblocks == PCSetUpOnBlocks_Deferring)
    PetscFunctionReturn(PETSC_SUCCESS);
  own->base.setuponblocks = pc->ops->setuponblocks;
  pc->ops->setuponblocks  = PCSetUpOnBlocks_Deferring;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RestoreOperations(PC pc, MICOwnPC *own)
{
  if (own->deferred) *pc->ops = own->awake;
  own->deferred = own->blocksOwed = false;
}

static PetscErrorCode PCReset_Deferred(PC pc)
{
  MICOwnPC *own = MICOwnPCOf(pc);

  PetscFunctionBegin;
  RestoreOperations(pc, own);
  PetscCall(UnhookQueries(pc, own));
  PetscCall(KSPDestroy(&own->standIn));
  PetscCall(MatDestroy(&own->snapshot));
  own->objection = "it has not been set up";
  PetscTryTypeMethod(pc, reset);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCView_Deferred(PETSC_UNUSED PC pc, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (ascii) PetscCall(PetscViewerASCIIPrintf(viewer, "  not set up, since petscmic stands in for it\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a program may count on after a set-up, and can get with no call that we could see. For GAMG and ML that is only
   empty levels, which spare PCMGGetCoarseSolve() a crash. */
static PetscErrorCode PrepareShell(PC pc, const MICOwnPC *own)
{
  const char *kind;
  PetscInt    levels = -1;
  Mat         F;

  PetscFunctionBegin;
  PetscTryMethod(pc, "PCMGGetLevels_C", (PC, PetscInt *), (pc, &levels));
  if (levels < 1 && own->role == MIC_BLACK_BOX) PetscCall(PCMGSetLevels(pc, MOST_GRIDS, NULL));
  kind = "";
  PetscTryMethod(pc, "PCHYPREGetType_C", (PC, const char **), (pc, &kind));
  if (!kind) PetscTryMethod(pc, "PCHYPRESetType_C", (PC, const char *), (pc, "boomeramg"));
  if (!own->base.getfactoredmatrix) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSetOptionsPrefixFactor(pc->pmat, ((PetscObject)pc)->prefix));
  PetscCall(PCFactorSetUpMatSolverType(pc));
  PetscCall(own->base.getfactoredmatrix(pc, &F));
  PetscCall(MatFactorGetSolverType(F, &kind));
  PetscCall(PCFactorSetMatSolverType(pc, kind));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The others have little to set up but their blocks. A program that sets up a multigrid ahead of its solve may well
   be about to tune its levels, which no hook would tell. */
static PetscErrorCode SettleWaiting(PC pc, MICOwnPC *own)
{
  PetscBool cheap, levels;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &cheap, PCJACOBI, PCPBJACOBI, PCSOR, PCBJACOBI, PCASM, ""));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &levels, PCGAMG, PCML, ""));
  own->waits = !cheap && !(levels && own->terms.ahead);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDefer(PC pc)
{
  MICOwnPC *own = MICOwnPCOf(pc);

  PetscFunctionBegin;
  own->newValues = true;
  if (pc->flag != SAME_NONZERO_PATTERN) own->newPattern = true;
  if (own->deferred) PetscFunctionReturn(PETSC_SUCCESS);
  if (!pc->setupcalled) {
    own->built   = false;
    own->contest = (MICContest){0};
    PetscCall(SettleWaiting(pc, own));
    PetscCall(MICUseOptionsOf(pc));
    PetscCall(PetscObjectGetNewTag((PetscObject)pc, &own->tag));
    if (own->waits) PetscCall(PrepareShell(pc, own));
  }
  if (!own->waits || own->contest.ownLeads) PetscCall(MICSetUpOwn(pc));
  PetscCall(HookQueries(pc, own));
  if (!own->waits || own->contest.ownLeads) PetscFunctionReturn(PETSC_SUCCESS);
  const struct _PCOps *ops = &own->awake;

  own->awake    = *pc->ops;
  own->deferred = true;
  *pc->ops      = (struct _PCOps){.setup               = ops->setup,
                                  .setuponblocks       = PCSetUpOnBlocks_Deferring,
                                  .apply               = PCApply_Deferred,
                                  .applytranspose      = ops->applytranspose ? PCApplyTranspose_Deferred : NULL,
                                  .applysymmetricleft  = ops->applysymmetricleft ? PCApplySymmetricLeft_Deferred : NULL,
                                  .applysymmetricright = ops->applysymmetricright ? PCApplySymmetricRight_Deferred : NULL,
                                  .applyrichardson     = ops->applyrichardson ? PCApplyRichardson_Deferred : NULL,
                                  .getfactoredmatrix   = ops->getfactoredmatrix,
                                  .setfromoptions      = ops->setfromoptions,
                                  .view                = PCView_Deferred,
                                  .reset               = PCReset_Deferred,
                                  .destroy             = ops->destroy};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As if those that were deferred had never come, and on the values that the matrix had at the last of them */
static PetscErrorCode SetUpLate(PC pc, const MICOwnPC *own)
{
  const Mat P = pc->pmat;

  PetscFunctionBegin;
  if (own->snapshot) pc->pmat = own->snapshot;
  pc->setupcalled = (PetscBool)own->built;
  pc->flag        = own->newPattern || !own->built ? DIFFERENT_NONZERO_PATTERN : SAME_NONZERO_PATTERN;
  PetscCall(PetscLogEventBegin(PC_SetUp, pc, 0, 0, 0));
  const PetscErrorCode error = MICSetUpOwn(pc);

  PetscCall(PetscLogEventEnd(PC_SetUp, pc, 0, 0, 0));
  pc->pmat        = P;
  pc->setupcalled = PETSC_TRUE;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICWake(PC pc)
{
  MICOwnPC  *own      = MICOwnPCOf(pc);
  const bool deferred = own->deferred, blocks = own->blocksOwed;

  PetscFunctionBegin;
  RestoreOperations(pc, own);
  PetscCall(MatSetErrorIfFailure(pc->pmat, pc->erroriffailure));
  if (deferred) PetscCall(SetUpLate(pc, own));
  if (blocks && !pc->failedreason && pc->ops->setuponblocks) PetscCall(MICRunWatched(pc, own->base.setuponblocks));
  PetscCall(own->objection ? UnhookQueries(pc, own) : HookQueries(pc, own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHandBack(PC pc, const char objection[])
{
  MICOwnPC *own = MICOwnPCOf(pc);

  PetscFunctionBegin;
  if (own->objection) PetscFunctionReturn(PETSC_SUCCESS);
  own->objection = objection;
  PetscCall(PetscInfo(pc, "petscmic hands the work back, since %s\n", objection));
  PetscCall(KSPDestroy(&own->standIn));
  PetscCall(MICWake(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICNoteFailure(PC pc, const char cause[])
{
  MICOwnPC *own = MICOwnPCOf(pc);

  (void)snprintf(own->cause, sizeof own->cause, "ours gave way: %s", cause);
}

PetscErrorCode MICHandBackIfReached(PC pc)
{
  int reached = MICOwnPCOf(pc)->reached;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reached, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)pc)));
  if (reached) PetscCall(MICHandBack(pc, MIC_REACHED));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank hears from the one before it, so a rank that has come alone can say why it hangs */
static PetscErrorCode AwaitOthers(PC pc, PetscMPIInt tag)
{
  MPI_Comm     comm  = PetscObjectComm((PetscObject)pc);
  const double start = MPI_Wtime();
  MPI_Request  request[2];
  int          rank, ranks, met = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  if (ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Isend(NULL, 0, MPI_INT, (rank + 1) % ranks, tag, comm, &request[0]));
  PetscCallMPI(MPI_Irecv(NULL, 0, MPI_INT, (rank + ranks - 1) % ranks, tag, comm, &request[1]));
  while (!met && MPI_Wtime() < start + PATIENCE) PetscCallMPI(MPI_Testall(2, request, &met, MPI_STATUSES_IGNORE));
  if (!met)
    PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDERR,
                           "petscmic: rank %d asks for a part of a %s that was never set up, and waits for the other "
                           "ranks to ask too. If they never do, add -%sksp_petscmic_keep\n",
                           PetscGlobalRank, ((PetscObject)pc)->type_name,
                           ((PetscObject)pc)->prefix ? ((PetscObject)pc)->prefix : ""));
  PetscCallMPI(MPI_Waitall(2, request, MPI_STATUSES_IGNORE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Blocks are a rank's own. The other ranks learn of it at the next solve. */
PetscErrorCode MICReach(PC pc)
{
  MICOwnPC  *own    = MICOwnPCOf(pc);
  const bool blocks = own->blocksOwed;

  PetscFunctionBegin;
  own->reached = true;
  if (own->deferred) {
    PetscCall(AwaitOthers(pc, own->tag));
    PetscCall(MICHandBack(pc, MIC_REACHED));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(UnhookQueries(pc, own));
  own->blocksOwed = false;
  if (blocks) PetscCall(MICRunWatched(pc, own->base.setuponblocks));
  PetscFunctionReturn(PETSC_SUCCESS);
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
