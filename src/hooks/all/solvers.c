#include "hooks/all/solvers.h"
#include "hooks/all/handback.h"
#include "hooks/all/direct.h"
#include "hooks/all/iterative.h"
#include "hooks/all/nesting.h"
#include "hooks/all/preconditioners.h"
#include "hooks/all/summary.h"
#include "hooks/constructors.h"
#include "ksp/auto/standin.h"
#include "pc/stopping.h"

#define OWN_KSP "petscmic_own_ksp"

typedef struct {
  struct _KSPOps base;
  MICTerms       terms; /* of its method */
  PetscBool      keep, bounded;
  PetscErrorCode (*setRadius)(KSP, PetscReal);
} OwnKSP;

static OwnKSP *OwnKSPOf(KSP ksp)
{
  return MICAttached((PetscObject)ksp, OWN_KSP);
}

static PetscErrorCode TellPC(KSP ksp, MICOwnPC **pc)
{
  const OwnKSP *own = OwnKSPOf(ksp);

  PetscFunctionBegin;
  PetscCall(MICWatchPC(ksp->pc, pc));
  (*pc)->terms = MICSolveTerms(ksp, own->terms, own->keep, own->bounded);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Since its last set-up the program may have changed the solver, or reached into it */
static PetscErrorCode Reconsider(KSP ksp, const MICOwnPC *own)
{
  PetscFunctionBegin;
  if (!own->objection || !ksp->pc->setupcalled) PetscCall(PCSetUp(ksp->pc));
  if (own->objection) PetscFunctionReturn(PETSC_SUCCESS);
  const char *objection = own->terms.objection[own->role];

  PetscCall(objection ? MICHandBack(ksp->pc, objection) : MICHandBackIfReached(ksp->pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPBuildSolution_Finished(KSP ksp, Vec x, Vec *result)
{
  *result = x ? x : ksp->vec_sol;
  return VecCopy(ksp->vec_sol, *result);
}

/* A method that has not run has nothing to build its iterate from */
static void NoteWhoRan(KSP ksp, bool standIn)
{
  struct _KSPOps *ops = ksp->ops, *base = &OwnKSPOf(ksp)->base;

  if (ops->buildsolution != KSPBuildSolution_Finished) {
    base->buildsolution = ops->buildsolution;
    base->buildresidual = ops->buildresidual;
  }
  ops->buildsolution = standIn ? KSPBuildSolution_Finished : base->buildsolution;
  ops->buildresidual = standIn ? KSPBuildResidualDefault : base->buildresidual;
}

static PetscErrorCode Solve(KSP ksp, const MICOwnPC *pc, Mat B, Mat X)
{
  const struct _KSPOps *base  = &OwnKSPOf(ksp)->base;
  const bool            given = !pc->objection;
  PetscBool             done  = PETSC_FALSE;

  PetscFunctionBegin;
  NoteWhoRan(ksp, false);
  PetscCall(Reconsider(ksp, pc));
  if (B && pc->role == MIC_BLACK_BOX) PetscCall(MICHandBack(ksp->pc, "it solves for several columns at once"));
  if (!B && !pc->objection)
    PetscCall(pc->role == MIC_BLACK_BOX ? MICIterativeSolve(ksp, base->solve, &done) : MICDirectSolve(ksp, &done));
  NoteWhoRan(ksp, done && !pc->ownRan);
  if (done) PetscFunctionReturn(PETSC_SUCCESS);
  if (given) PetscCall(MICAgreeOnFailure(ksp));
  PetscCall(B ? base->matsolve(ksp, B, X) : base->solve(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The parts of a preconditioner that are left alone would be many, and tell nothing */
static PetscErrorCode Report(KSP ksp, MICOwnPC *pc, bool inner, double seconds)
{
  const bool     exact = !pc->objection && pc->role == MIC_FACTORISATION;
  MICSolveReport solve = {pc->objection, "nothing", inner, exact ? pc->iterations : ksp->its, seconds + pc->seconds};

  PetscFunctionBegin;
  if (!solve.objection && pc->ownRan) solve.objection = "it needed no more work than ours";
  pc->seconds    = 0;
  pc->iterations = 0;
  if (!inner) MICSummarySpend(seconds);
  if (pc->standIn) MICStandInDescribe(pc->standIn, solve.ran, sizeof solve.ran);
  if (!inner || !solve.objection) PetscCall(MICSummaryAdd(ksp, &solve));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveWatched(KSP ksp, Mat B, Mat X)
{
  const double start = MICSummaryClock();
  MICOwnPC    *pc;

  PetscFunctionBegin;
  PetscCall(TellPC(ksp, &pc));
  const MICNesting     outer = MICNestingEnter(ksp->pc, pc->terms.flexible);
  const PetscErrorCode error = Solve(ksp, pc, B, X);

  MICNestingLeave(outer);
  PetscCall(error);
  if (MICSummaryIsOn() && outer.pc != ksp->pc) PetscCall(Report(ksp, pc, outer.pc, MICSummaryClock() - start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_Deciding(KSP ksp)
{
  return SolveWatched(ksp, NULL, NULL);
}

static PetscErrorCode KSPMatSolve_Deciding(KSP ksp, Mat B, Mat X)
{
  return SolveWatched(ksp, B, X);
}

static PetscErrorCode KSPView_Deciding(KSP ksp, PetscViewer viewer)
{
  const OwnKSP   *own = OwnKSPOf(ksp);
  const MICOwnPC *pc  = ksp->pc ? MICOwnPCOf(ksp->pc) : NULL;
  PetscBool       ascii;

  PetscFunctionBegin;
  if (own->base.view) PetscCall(own->base.view(ksp, viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || !pc) PetscFunctionReturn(PETSC_SUCCESS);
  if (pc->objection == pc->cause)
    PetscCall(PetscViewerASCIIPrintf(viewer, "petscmic has handed this solver back, since %s\n", pc->cause));
  if (!pc->standIn) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "petscmic stands in for this solver%s, with:\n",
                                   pc->contest.ownLeads ? " once it needs more work" : ""));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(KSPView(pc->standIn, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some methods pick their solve in their set-up, or by a setter */
static void WrapSolves(KSP ksp, struct _KSPOps *base)
{
  struct _KSPOps *ops = ksp->ops;

  if (ops->solve != KSPSolve_Deciding) base->solve = ops->solve;
  if (ops->matsolve != KSPMatSolve_Deciding) base->matsolve = ops->matsolve;
  if (ops->view != KSPView_Deciding) base->view = ops->view;
  ops->solve    = KSPSolve_Deciding;
  ops->matsolve = base->matsolve ? KSPMatSolve_Deciding : NULL;
  ops->view     = KSPView_Deciding;
}

/* This comes before the PC's set-up. A small system's solves stay as they are, with no call of ours around them. */
static PetscErrorCode KSPSetUp_Deciding(KSP ksp)
{
  OwnKSP   *own = OwnKSPOf(ksp);
  MICOwnPC *watched;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(ksp, &pc));
  if (MICIsSmall(pc->pmat) && !MICSummaryIsOn()) PetscFunctionReturn(own->base.setup(ksp));
  PetscCall(PetscOptionsGetBool(((PetscObject)ksp)->options, ((PetscObject)ksp)->prefix, "-ksp_petscmic_keep",
                                &own->keep, NULL));
  own->terms = MICMethodTerms(ksp);
  PetscCall(TellPC(ksp, &watched));
  const MICNesting     outer = MICNestingEnter(pc, own->terms.flexible);
  const PetscErrorCode error = own->base.setup(ksp);

  MICNestingLeave(outer);
  PetscCall(error);
  WrapSolves(ksp, &own->base);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A program may delete its options once they have been read */
static PetscErrorCode KSPSetFromOptions_Deciding(KSP ksp, MICOptionItems PetscOptionsObject)
{
  OwnKSP *own = OwnKSPOf(ksp);

  PetscFunctionBegin;
  if (own->base.setfromoptions) PetscCall(own->base.setfromoptions(ksp, PetscOptionsObject));
  PetscCall(PetscOptionsBool("-ksp_petscmic_keep", "Leave this solver alone under -petscmic_all",
                             "PetscMICInitializePackage", own->keep, &own->keep, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPCGSetRadius_Noted(KSP ksp, PetscReal radius)
{
  OwnKSP *own = OwnKSPOf(ksp);

  own->bounded = (PetscBool)(radius != 0);
  return own->setRadius(ksp, radius);
}

static PetscErrorCode Destroy(void *argument)
{
  OwnKSP *own = MICContainerData(argument);

  return PetscFree(own);
}

static PetscErrorCode KSPCreate_Deciding(PetscObject object, MICConstructor *create)
{
  const KSP ksp = (KSP)object;
  OwnKSP   *own = OwnKSPOf(ksp);

  PetscFunctionBegin;
  PetscCall(create(object));
  if (MICNestingNow()->ours || !ksp->ops->setup) PetscFunctionReturn(PETSC_SUCCESS);
  if (!own) {
    PetscCall(PetscNew(&own));
    PetscCall(MICAttach(object, OWN_KSP, own, Destroy));
  }
  *own                     = (OwnKSP){.base = *ksp->ops, .keep = own->keep};
  ksp->ops->setup          = KSPSetUp_Deciding;
  ksp->ops->setfromoptions = KSPSetFromOptions_Deciding;
  PetscCall(PetscObjectQueryFunction(object, "KSPCGSetRadius_C", &own->setRadius));
  if (own->setRadius) PetscCall(PetscObjectComposeFunction(object, "KSPCGSetRadius_C", KSPCGSetRadius_Noted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHookSolvers(void)
{
  return MICWrapConstructors(&KSPList, NULL, KSPCreate_Deciding);
}
