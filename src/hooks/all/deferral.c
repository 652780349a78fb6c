#include "hooks/all/deferral.h"
#include "hooks/all/handback.h"

#define MOST_GRIDS 10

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

static const MICQuery queries[MIC_QUERIES] = {
    {.name = "PCMGGetLevels_C", .ours = (void (*)(void))PCMGGetLevels_Deferred},
    {.name = "PCGetInterpolations_C", .ours = (void (*)(void))PCGetInterpolations_Deferred},
    {.name = "PCGetCoarseOperators_C", .ours = (void (*)(void))PCGetCoarseOperators_Deferred},
    {.name = "PCHYPREGetCFMarkers_C", .ours = (void (*)(void))PCHYPREGetCFMarkers_Deferred},
    {.name = "PCBJacobiGetSubKSP_C", .ours = (void (*)(void))PCGetSubKSP_Deferred},
    {.name = "PCASMGetSubKSP_C", .ours = (void (*)(void))PCGetSubKSP_Deferred},
};

static PetscErrorCode FindQueries(PC pc, MICOwnPC *own)
{
  PetscFunctionBegin;
  own->queries = 0;
  for (int k = 0; k < MIC_QUERIES; k++) {
    MICQuery query = queries[k];

    PetscCall(PetscObjectQueryFunction((PetscObject)pc, query.name, &query.own));
    if (query.own) own->query[own->queries++] = query;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_Deferred(PC pc)
{
  MICOwnPC *own    = MICOwnPCOf(pc);
  PetscInt  levels = 0;

  PetscFunctionBegin;
  MICRestoreOperations(pc);
  PetscCall(MICHookQueries(pc, false));
  PetscCall(KSPDestroy(&own->standIn));
  PetscCall(MatDestroy(&own->snapshot));
  own->objection = "it has not been set up";
  /* PETSc 3.18 keeps GAMG's levels, and these are of an earlier matrix */
  if (own->built) PetscTryMethod(pc, "PCMGGetLevels_C", (PC, PetscInt *), (pc, &levels));
  if (levels) PetscCall(PCMGSetLevels(pc, levels + 1, NULL));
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

/* PETSc 3.18's own fails unless SuperLU_DIST has factored */
static PetscErrorCode MatDestroy_EmptySuperLU_DIST(Mat F)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(F->data));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatSuperluDistGetDiagU_C", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As a set-up would, with its error if there is none. The empty factor goes, since it is tied to this type of matrix.
 */
static PetscErrorCode NamePackage(PC pc, const MICOwnPC *own)
{
  MatSolverType package;
  Mat           F;

  PetscFunctionBegin;
  PetscCall(PCFactorSetUpMatSolverType(pc));
  PetscCall(own->base.getfactoredmatrix(pc, &F));
  PetscCall(MatFactorGetSolverType(F, &package));
  PetscCall(PCFactorSetMatSolverType(pc, package));
  if (!strcmp(package, MATSOLVERSUPERLU_DIST)) F->ops->destroy = MatDestroy_EmptySuperLU_DIST;
  PetscCall(own->base.reset(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a program may count on after a set-up, and can get with no call that we could see. For GAMG and ML that is only
   empty levels, which spare PCMGGetCoarseSolve() a crash. */
static PetscErrorCode PrepareOutside(PC pc, const MICOwnPC *own)
{
  const char *kind;
  PetscInt    levels = -1;

  PetscFunctionBegin;
  PetscTryMethod(pc, "PCMGGetLevels_C", (PC, PetscInt *), (pc, &levels));
  if (levels < 1 && own->role == MIC_BLACK_BOX) PetscCall(PCMGSetLevels(pc, MOST_GRIDS, NULL));
  kind = "";
  PetscTryMethod(pc, "PCHYPREGetType_C", (PC, const char **), (pc, &kind));
  if (!kind) PetscTryMethod(pc, "PCHYPRESetType_C", (PC, const char *), (pc, "boomeramg"));
  if (own->base.getfactoredmatrix) PetscCall(NamePackage(pc, own));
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
  if (pc->flag != SAME_NONZERO_PATTERN) {
    own->newPattern = true;
    PetscCall(PetscFree(own->options));
    PetscCall(PetscOptionsGetAll(NULL, &own->options));
  }
  if (own->deferred) PetscFunctionReturn(PETSC_SUCCESS);
  if (!pc->setupcalled) {
    own->built   = false;
    own->contest = (MICContest){0};
    PetscCall(SettleWaiting(pc, own));
    PetscCall(MICUseOptionsOf(pc));
    PetscCall(PetscObjectGetNewTag((PetscObject)pc, &own->tag));
    PetscCall(MICHookQueries(pc, false));
    if (own->waits) PetscCall(PrepareOutside(pc, own));
    PetscCall(FindQueries(pc, own));
  }
  if (!own->waits || own->contest.ownLeads) PetscCall(MICSetUpOwn(pc));
  PetscCall(MICHookQueries(pc, true));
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
