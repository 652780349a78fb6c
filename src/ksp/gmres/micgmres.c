/* KSPMICGMRES as a PETSc type: its settings, and its estimates of the spectrum */
#include "ksp/gmres/micgmres.h"
#include "dist/threads.h"
#include "ksp/gmres/iterate.h"
#include "method/polynomial/hessenberg.h"

#define MOST_RESTART  30000 /* whose square is an int */
#define DEFAULT_STEPS 5     /* whose sums fit the registers; more save little, and lose rank sooner */

static PetscErrorCode KSPSolve_MICGMRES(KSP ksp)
{
  KSP_MICGMRES   *g        = ksp->data;
  const PetscBool fromZero = ksp->guess_zero;
  PetscLayout     layout;
  PetscBool       differences;
  Mat             A;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(ksp->work[0], &layout));
  if (g->arnoldi.ld != g->restart + 1 || g->arnoldi.basis.layout != layout) {
    PetscCall(MICArnoldiDestroy(&g->arnoldi));
    PetscCall(MICArnoldiCreate(layout, (int)g->restart, &g->arnoldi));
  }
  /* Finite differences are good to half of the digits, which leaves a block none to spend */
  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATMFFD, &differences));
  g->cap = g->s = differences ? 1 : (int)PetscMax(1, PetscMin(g->steps, g->restart / 2));
  g->shifted = g->powers = g->disordered = false;
  g->blocks = ksp->its = g->order = 0;
  g->toOwn                        = 0;
  const PetscErrorCode error      = KSPMICSolve(ksp, &g->problem, &g->arnoldi.basis.work, KSPMICGMRESIterate);

  ksp->guess_zero = fromZero;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPBuildSolution_MICGMRES(KSP ksp, Vec x, Vec *result)
{
  KSP_MICGMRES *g = ksp->data;

  PetscFunctionBegin;
  if (!x && !g->solution) PetscCall(VecDuplicate(ksp->vec_sol, &g->solution));
  if (!x) x = g->solution;
  PetscCall(VecCopy(ksp->vec_sol, x));
  PetscCall(KSPMICGMRESCorrect(ksp, x));
  if (result) *result = x;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By their real parts */
static PetscErrorCode KSPComputeEigenvalues_MICGMRES(KSP ksp, PetscInt room, PetscReal real[], PetscReal imaginary[],
                                                     PetscInt *count)
{
  const KSP_MICGMRES *g = ksp->data;
  PetscReal          *value[2];
  PetscInt           *place;

  PetscFunctionBegin;
  PetscCheck(room >= g->order, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_SIZ,
             "There is no room for %d eigenvalues", g->order);
  *count = g->order;
  if (!g->order) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc3(g->order, &value[0], g->order, &value[1], g->order, &place));
  PetscCall(MICHessenbergEigenvalues(g->order, g->arnoldi.H, g->arnoldi.ld, NULL, value[0], value[1]));
  for (int i = 0; i < g->order; i++) place[i] = i;
  PetscCall(PetscSortRealWithPermutation(g->order, value[0], place));
  for (int i = 0; i < g->order; i++) {
    real[i]      = value[0][place[i]];
    imaginary[i] = value[1][place[i]];
  }
  PetscCall(PetscFree3(value[0], value[1], place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPComputeExtremeSingularValues_MICGMRES(KSP ksp, PetscReal *most, PetscReal *least)
{
  const KSP_MICGMRES *g = ksp->data;

  *most = *least = 1;
  return g->order ? MICHessenbergExtremes(g->order, g->arnoldi.U, g->arnoldi.ld, most, least) : PETSC_SUCCESS;
}

static PetscErrorCode KSPSetUp_MICGMRES(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPMICRefuse(ksp, ksp->calc_ritz, "KSPSetComputeRitz()"));
  PetscCall(KSPMICRefuse(ksp, MICKSPHasOwnOrthogonalization(ksp), "another orthogonalisation"));
  PetscCall(MICArnoldiDestroy(&((KSP_MICGMRES *)ksp->data)->arnoldi)); /* it has the layout of the last work vectors */
  PetscCall(MICBLASReserve());
  PetscCall(KSPSetWorkVecs(ksp, MIC_POWERS_WORK));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICGMRESCheckRestart(KSP ksp, PetscInt restart)
{
  PetscFunctionBegin;
  PetscCheck(restart >= 1 && restart <= MOST_RESTART, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "-ksp_gmres_restart must be between 1 and %d, not %" PetscInt_FMT, MOST_RESTART, restart);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPGMRESSetRestart_MICGMRES(KSP ksp, PetscInt restart)
{
  PetscFunctionBegin;
  PetscCall(KSPMICGMRESCheckRestart(ksp, restart));
  ((KSP_MICGMRES *)ksp->data)->restart = restart;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPGMRESGetRestart_MICGMRES(KSP ksp, PetscInt *restart)
{
  *restart = ((KSP_MICGMRES *)ksp->data)->restart;
  return PETSC_SUCCESS;
}

static PetscErrorCode KSPGMRESSetHapTol_MICGMRES(KSP ksp, PETSC_UNUSED PetscReal tolerance)
{
  return KSPMICRefuse(ksp, PETSC_TRUE, "KSPGMRESSetHapTol()");
}

static PetscErrorCode KSPGMRESSetBreakdownTolerance_MICGMRES(KSP ksp, PETSC_UNUSED PetscReal tolerance)
{
  return KSPMICRefuse(ksp, PETSC_TRUE, "KSPGMRESSetBreakdownTolerance()");
}

#if PETSC_VERSION_LT(3, 26, 0)
static PetscErrorCode KSPGMRESSetOrthogonalization_MICGMRES(KSP ksp, PetscErrorCode (*orthogonalise)(KSP, PetscInt))
{
  return KSPMICRefuse(ksp, (PetscBool)(orthogonalise != KSPGMRESClassicalGramSchmidtOrthogonalization),
                      "KSPGMRESSetOrthogonalization()");
}

static PetscErrorCode KSPGMRESSetCGSRefinementType_MICGMRES(KSP ksp, KSPGMRESCGSRefinementType type)
{
  return KSPMICRefuse(ksp, (PetscBool)(type != KSP_GMRES_CGS_REFINE_NEVER), "KSPGMRESSetCGSRefinementType()");
}
#endif

static PetscErrorCode Compose(KSP ksp, bool add)
{
  PetscObject object = (PetscObject)ksp;

  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction(object, "KSPGMRESSetRestart_C", add ? KSPGMRESSetRestart_MICGMRES : NULL));
  PetscCall(PetscObjectComposeFunction(object, "KSPGMRESGetRestart_C", add ? KSPGMRESGetRestart_MICGMRES : NULL));
  PetscCall(PetscObjectComposeFunction(object, "KSPGMRESSetHapTol_C", add ? KSPGMRESSetHapTol_MICGMRES : NULL));
  PetscCall(PetscObjectComposeFunction(object, "KSPGMRESSetBreakdownTolerance_C",
                                       add ? KSPGMRESSetBreakdownTolerance_MICGMRES : NULL));
#if PETSC_VERSION_LT(3, 26, 0)
  PetscCall(PetscObjectComposeFunction(object, "KSPGMRESSetOrthogonalization_C",
                                       add ? KSPGMRESSetOrthogonalization_MICGMRES : NULL));
  PetscCall(PetscObjectComposeFunction(object, "KSPGMRESSetCGSRefinementType_C",
                                       add ? KSPGMRESSetCGSRefinementType_MICGMRES : NULL));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPMICGMRESSetSteps - Sets the most vectors that are made and orthogonalised at once

  Logically Collective

  Input Parameters:
+ ksp   - the solver
- steps - from 1, which is ordinary GMRES, to 8; the default is 5

  Options Database Key:
. -ksp_micgmres_steps <s> - the steps

  Level: intermediate

  Note:
  A block is cut short where it would lose rank.

.seealso: `KSPMICGMRES`, `KSPMICGMRESGetSteps()`
@*/
PetscErrorCode KSPMICGMRESSetSteps(KSP ksp, PetscInt steps)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscValidLogicalCollectiveInt(ksp, steps, 2);
  if (ksp->ops->buildsolution != KSPBuildSolution_MICGMRES) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(steps == PETSC_DECIDE || (steps >= 1 && steps <= MIC_BLOCK), PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_OUTOFRANGE, "-ksp_micgmres_steps must be between 1 and %d, not %" PetscInt_FMT, MIC_BLOCK,
             steps);
  ((KSP_MICGMRES *)ksp->data)->steps = steps == PETSC_DECIDE ? DEFAULT_STEPS : steps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPMICGMRESGetSteps - Gets the setting of `KSPMICGMRESSetSteps()`

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. steps - the most vectors that are made and orthogonalised at once

  Level: intermediate

.seealso: `KSPMICGMRES`, `KSPMICGMRESSetSteps()`
@*/
PetscErrorCode KSPMICGMRESGetSteps(KSP ksp, PetscInt *steps)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscAssertPointer(steps, 2);
  PetscCheck(ksp->ops->buildsolution == KSPBuildSolution_MICGMRES, PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_WRONG, "The KSP is not of type " KSPMICGMRES);
  *steps = ((KSP_MICGMRES *)ksp->data)->steps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetFromOptions_MICGMRES(KSP ksp, MICOptionItems PetscOptionsObject)
{
  static const char *const refused[] = {
      "-ksp_gmres_modifiedgramschmidt", "-ksp_gmres_cgs_refinement_type", "-ksp_gmres_haptol",
      "-ksp_gmres_breakdown_tolerance", "-ksp_gmres_krylov_monitor",      NULL};
  const KSP_MICGMRES *g       = ksp->data;
  PetscInt            restart = g->restart, steps = g->steps;

  PetscFunctionBegin;
  PetscCall(KSPMICRefuseOptions(ksp, refused));
  PetscOptionsHeadBegin(PetscOptionsObject, "MICGMRES options");
  PetscCall(PetscOptionsInt("-ksp_gmres_restart", "Iterations between restarts", "KSPGMRESSetRestart", restart,
                            &restart, NULL));
  PetscCall(
      PetscOptionsInt("-ksp_micgmres_steps", "Most vectors of a block", "KSPMICGMRESSetSteps", steps, &steps, NULL));
  PetscOptionsHeadEnd();
  PetscCall(KSPGMRESSetRestart_MICGMRES(ksp, restart));
  PetscCall(KSPMICGMRESSetSteps(ksp, steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_MICGMRES(KSP ksp, PetscViewer viewer)
{
  const KSP_MICGMRES *g = ksp->data;
  PetscBool           ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  restart: %" PetscInt_FMT ", steps: at most %" PetscInt_FMT "\n",
                                   g->restart, g->steps));
  if (g->blocks)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  the last solve took %" PetscInt_FMT " blocks%s\n", g->blocks,
                                     g->powers ? ", and the matrix powers kernel" : ""));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (g->powers) PetscCall(MICOperatorViewHalo(g->snapshot, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscCall(KSPMICView(&g->problem, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPReset_MICGMRES(KSP ksp)
{
  KSP_MICGMRES *g = ksp->data;

  PetscFunctionBegin;
  PetscCall(MICArnoldiDestroy(&g->arnoldi));
  PetscCall(MICOperatorDestroy(&g->snapshot));
  PetscCall(KSPMICReset(&g->problem));
  PetscCall(VecDestroy(&g->solution));
  g->order = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_MICGMRES(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_MICGMRES(ksp));
  PetscCall(Compose(ksp, false));
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPMICGMRES - "micgmres", a communication-avoiding and threaded GMRES, with at most three reductions for each block

  Options Database Keys:
+ -ksp_gmres_restart <m>  - iterations between restarts
- -ksp_micgmres_steps <s> - the most vectors of a block; 1 gives ordinary GMRES on our threads

  Level: beginner

  Note:
  It takes any matrix and any linear preconditioner, gives the same bits on any number of threads, and under PETSc's
  default test confirms convergence on the true residual.

.seealso: `KSPGMRES`, `KSPMICCG`, `KSPGMRESSetRestart()`, `KSPMICGMRESSetSteps()`, `MATMICCSR`
M*/
PetscErrorCode KSPCreate_MICGMRES(KSP ksp)
{
  KSP_MICGMRES *g;

  PetscFunctionBegin;
  PetscCall(PetscNew(&g));
  g->restart = MIC_DEFAULT_RESTART;
  g->steps   = DEFAULT_STEPS;
  ksp->data  = g;
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, 4));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_RIGHT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_SYMMETRIC, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_RIGHT, 1));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));

  ksp->ops->setup                        = KSPSetUp_MICGMRES;
  ksp->ops->solve                        = KSPSolve_MICGMRES;
  ksp->ops->buildsolution                = KSPBuildSolution_MICGMRES;
  ksp->ops->buildresidual                = KSPBuildResidualDefault;
  ksp->ops->computeeigenvalues           = KSPComputeEigenvalues_MICGMRES;
  ksp->ops->computeextremesingularvalues = KSPComputeExtremeSingularValues_MICGMRES;
  ksp->ops->setfromoptions               = KSPSetFromOptions_MICGMRES;
  ksp->ops->view                         = KSPView_MICGMRES;
  ksp->ops->reset                        = KSPReset_MICGMRES;
  ksp->ops->destroy                      = KSPDestroy_MICGMRES;
  PetscCall(Compose(ksp, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}
