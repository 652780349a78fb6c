#include "hooks/all/handback.h"

#define PATIENCE 30 /* seconds that a rank waits for the others, before it says what for */

PetscErrorCode PCSetUpOnBlocks_Deferring(PC pc)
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
  PetscCall(MICHookQueries(pc, false));
  PetscCall(MICRunWatched(pc, own->base.setup));
  own->built      = true;
  own->newPattern = false;
  if (!pc->ops->setuponblocks || pc->ops->setuponblocks == PCSetUpOnBlocks_Deferring)
    PetscFunctionReturn(PETSC_SUCCESS);
  own->base.setuponblocks = pc->ops->setuponblocks;
  pc->ops->setuponblocks  = PCSetUpOnBlocks_Deferring;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICRestoreOperations(PC pc)
{
  MICOwnPC *own = MICOwnPCOf(pc);

  if (own->deferred) *pc->ops = own->awake;
  own->deferred = own->blocksOwed = false;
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

static PetscErrorCode SetUpBlocksLate(PC pc, const MICOwnPC *own)
{
  return MICRunWatched(pc, own->base.setuponblocks);
}

static PetscErrorCode UnderOldOptions(PC pc, PetscErrorCode (*setUp)(PC, const MICOwnPC *))
{
  const MICOwnPC *own = MICOwnPCOf(pc);
  PetscOptions    old;

  PetscFunctionBegin;
  if (!own->options) PetscFunctionReturn(setUp(pc, own));
  PetscCall(PetscOptionsCreate(&old));
  PetscCall(PetscOptionsInsertString(old, own->options));
  PetscCall(PetscOptionsPush(old));
  const PetscErrorCode error = setUp(pc, own);

  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&old));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICWake(PC pc)
{
  MICOwnPC  *own      = MICOwnPCOf(pc);
  const bool deferred = own->deferred, blocks = own->blocksOwed;

  PetscFunctionBegin;
  MICRestoreOperations(pc);
  PetscCall(MatSetErrorIfFailure(pc->pmat, pc->erroriffailure));
  if (deferred) PetscCall(UnderOldOptions(pc, SetUpLate));
  if (blocks && !pc->failedreason && pc->ops->setuponblocks) PetscCall(UnderOldOptions(pc, SetUpBlocksLate));
  PetscCall(MICHookQueries(pc, !own->objection));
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
  /* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): only an error returns before the wait */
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
  /* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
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
  PetscCall(MICHookQueries(pc, false));
  own->blocksOwed = false;
  if (blocks) PetscCall(UnderOldOptions(pc, SetUpBlocksLate));
  PetscFunctionReturn(PETSC_SUCCESS);
}
