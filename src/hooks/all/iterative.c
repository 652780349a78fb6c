/* Monitors and tests are called with the program's KSP, whose solution and residual are then the stand-in's. */
#include "hooks/all/iterative.h"
#include "dist/room.h"
#include "hooks/all/handback.h"
#include "hooks/all/matrices.h"
#include "hooks/all/nesting.h"
#include "ksp/auto/standin.h"
#include "pc/stopping.h"

#define STAND_IN  "petscmic_running"
#define OWN_BYTES 60 /* for each entry of the matrix, that the set-up of an algebraic multigrid may take */

static KSP StandInOf(KSP ksp)
{
  PetscObject standIn = NULL;

  (void)PetscObjectQuery((PetscObject)ksp, STAND_IN, &standIn);
  return (KSP)standIn;
}

static PetscErrorCode KSPBuildSolution_Relayed(KSP ksp, Vec x, Vec *result)
{
  return KSPBuildSolution(StandInOf(ksp), x, result);
}

static PetscErrorCode RelayMonitor(KSP standIn, PetscInt iteration, PetscReal norm, void *context)
{
  const KSP ksp = context;

  PetscFunctionBegin;
  ksp->its   = iteration;
  ksp->rnorm = norm;
  if (ksp->converged == KSPConvergedDefault) ksp->rnorm0 = standIn->rnorm0;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPLogErrorHistory(ksp));
  PetscCall(KSPMonitor(ksp, iteration, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A test that builds on PETSc's applies the preconditioner to b at its start, if there is a guess */
static PetscErrorCode RelayTest(KSP standIn, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                void *context)
{
  const KSP ksp = context;
  const PC  own = ksp->pc;

  PetscFunctionBegin;
  ksp->its   = iteration;
  ksp->rnorm = norm;
  if (!iteration && !ksp->guess_zero) ksp->pc = standIn->pc;
  const PetscErrorCode error = (*ksp->converged)(ksp, iteration, norm, reason, ksp->cnvP);

  ksp->pc = own;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Imitate(KSP ksp, KSP standIn)
{
  const bool usual = ksp->converged == KSPConvergedDefault;

  PetscFunctionBegin;
  if (standIn->normtype != ksp->normtype) {
    PetscCall(KSPSetNormType(standIn, ksp->normtype));
    PetscCall(KSPSetPCSide(standIn, ksp->normtype == KSP_NORM_UNPRECONDITIONED ? PC_RIGHT : PC_LEFT));
  }
  standIn->rtol       = ksp->rtol;
  standIn->abstol     = ksp->abstol;
  standIn->divtol     = ksp->divtol;
  standIn->max_it     = ksp->max_it;
  standIn->chknorm    = ksp->chknorm;
  standIn->guess_zero = ksp->guess_zero;
  MICKSPCopyLeastIterations(ksp, standIn);
  PetscCall(KSPSetConvergenceTest(standIn, usual ? KSPConvergedDefault : RelayTest, usual ? ksp->cnvP : ksp, NULL));
  PetscCall(KSPMonitorCancel(standIn));
  PetscCall(KSPMonitorSet(standIn, RelayMonitor, ksp, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A callback may hand the PC back meanwhile, so the KSP holds on to the stand-in */
static PetscErrorCode Run(KSP ksp)
{
  const struct _KSPOps own = *ksp->ops;
  const PC             pc  = ksp->pc;
  KSP                  standIn;

  PetscFunctionBegin;
  PetscCall(MICGetStandIn(pc, pc->mat, pc->pmat, &standIn));
  PetscCall(Imitate(ksp, standIn));
  PetscCall(PetscObjectCompose((PetscObject)ksp, STAND_IN, (PetscObject)standIn));
  ksp->ops->buildsolution    = KSPBuildSolution_Relayed;
  ksp->ops->buildresidual    = KSPBuildResidualDefault;
  const PetscErrorCode error = MICStandInSolve(standIn, ksp->transpose_solve, ksp->vec_rhs, ksp->vec_sol);

  *ksp->ops = own;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void TakeResult(KSP ksp, KSP standIn)
{
  ksp->its    = standIn->its;
  ksp->rnorm  = standIn->rnorm;
  ksp->reason = standIn->reason == KSP_CONVERGED_HAPPY_BREAKDOWN ? KSP_CONVERGED_RTOL : standIn->reason;
  if (ksp->converged != KSPConvergedDefault) return;
  ksp->rnorm0 = standIn->rnorm0;
  ksp->ttol   = standIn->ttol;
}

/* What a solve that is given up must put back */
typedef struct {
  Vec        guess;
  PetscInt64 residuals, errors;
} Start;

static PetscErrorCode StartOver(KSP ksp, const Start *start)
{
  PetscFunctionBegin;
  ksp->res_hist_len = start->residuals;
  ksp->err_hist_len = start->errors;
  ksp->reason       = KSP_CONVERGED_ITERATING;
  PetscCall(start->guess ? VecCopy(start->guess, ksp->vec_sol) : VecSet(ksp->vec_sol, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveByStandIn(KSP ksp, const Start *start, PetscBool *done)
{
  const MICNesting     outer = MICNestingEnterOurs();
  const PetscErrorCode error = Run(ksp);

  PetscFunctionBegin;
  MICNestingLeave(outer);
  const char *failure = error ? NULL : MICStandInFailure(StandInOf(ksp));

  *done = (PetscBool)!failure;
  if (failure) {
    PetscCall(StartOver(ksp, start));
    MICNoteFailure(ksp->pc, failure);
  } else if (!error) {
    TakeResult(ksp, StandInOf(ksp));
    const MICEffort effort = MICStandInEffort(StandInOf(ksp));

    if (effort.settled) MICContestNoteOurs(&MICOwnPCOf(ksp->pc)->contest, effort.products);
  }
  PetscCall(PetscObjectCompose((PetscObject)ksp, STAND_IN, NULL)); /* so that its memory is free for the program's PC */
  PetscCall(error);
  if (!*done) PetscCall(MICHandBack(ksp->pc, MICOwnPCOf(ksp->pc)->cause));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without an audition's limit, its result stands whatever it is */
static PetscErrorCode SolveByOwn(KSP ksp, PetscErrorCode (*solve)(KSP), MICOwnPrice price, PetscInt limit)
{
  MICOwnPC      *own  = MICOwnPCOf(ksp->pc);
  const PetscInt most = ksp->max_it;

  PetscFunctionBegin;
  PetscCall(MICWake(ksp->pc));
  PetscCall(MICAgreeOnFailure(ksp));
  if (limit) ksp->max_it = PetscMin(limit, most);
  const PetscErrorCode error = limit && ksp->reason ? PETSC_SUCCESS : solve(ksp);

  ksp->max_it = most;
  PetscCall(error);
  own->ownRan = !limit || MICMeetsTolerance(ksp->reason);
  if (!own->ownRan) ksp->pc->failedreason = PC_NOERROR;
  MICContestNoteOwn(&own->contest, price.setUp + price.iteration * (double)ksp->its, own->ownRan);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For an audition both preconditioners must fit */
static PetscErrorCode OfferToOwn(KSP ksp, PetscErrorCode (*solve)(KSP), const Start *start)
{
  const MICOwnPC *own    = MICOwnPCOf(ksp->pc);
  const MICEffort effort = MICStandInEffort(own->standIn);
  MICOwnPrice     price  = MICPriceOfOwn(ksp, effort.size);

  PetscFunctionBegin;
  if (!own->newValues) price.setUp = 0;
  if (own->contest.ownLeads) PetscFunctionReturn(SolveByOwn(ksp, solve, price, 0));
  const PetscInt limit = MICContestAudition(&own->contest, price, effort.plain);

  if (!limit) PetscFunctionReturn(PETSC_SUCCESS);
  int fits = MICRankRoom() > OWN_BYTES * effort.size.entries / effort.size.ranks;

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)ksp)));
  if (fits) PetscCall(SolveByOwn(ksp, solve, price, limit));
  if (fits && !own->ownRan) PetscCall(StartOver(ksp, start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(KSP ksp, PetscErrorCode (*solve)(KSP), const Start *start, PetscBool *done)
{
  MICOwnPC *own = MICOwnPCOf(ksp->pc);

  PetscFunctionBegin;
  own->ownRan = false;
  if (own->standIn) PetscCall(OfferToOwn(ksp, solve, start));
  own->newValues = false;
  *done          = (PetscBool)own->ownRan;
  if (!*done && !own->objection) PetscCall(SolveByStandIn(ksp, start, done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICIterativeSolve(KSP ksp, PetscErrorCode (*solve)(KSP), PetscBool *done)
{
  Start start = {NULL, (PetscInt64)ksp->res_hist_len, (PetscInt64)ksp->err_hist_len};

  PetscFunctionBegin;
  PetscCall(MICAdoptMatrix(ksp->pc->mat));
  if (!ksp->guess_zero && !MICOwnPCOf(ksp->pc)->contest.ownLeads) {
    PetscCall(VecDuplicate(ksp->vec_sol, &start.guess));
    PetscCall(VecCopy(ksp->vec_sol, start.guess));
  }
  const PetscErrorCode error = Solve(ksp, solve, &start, done);

  PetscCall(VecDestroy(&start.guess));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
