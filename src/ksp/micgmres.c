/*
  Restarted GMRES that makes s vectors at a time, and orthogonalises them as a block: method/arnoldi.c. The first s
  iterations are ordinary ones, and give the shifts of the Newton basis.
*/
#include "ksp/micgmres.h"
#include "ksp/powers.h"
#include "method/arnoldi.h"
#include "method/hessenberg.h"

#define DEFAULT_RESTART 30
#define MOST_RESTART    30000 /* whose square is an int */
#define DEFAULT_STEPS   5     /* whose sums fit the registers; more save little, and lose rank sooner */
#define HAPPY           1e-30 /* what is left of a new vector when the space has closed */
#define GAP             0.1   /* of a recomputed norm, by which the recurrence's may differ before s is halved */
/* A snapshot costs some ten products, and saves a fifth of one in each iteration, or more out of cache */
#define ITERATIONS_TO_PAY 60

typedef struct {
  PetscInt    restart, steps; /* as given */
  MICProblem  problem;
  MCArnoldi   arnoldi;
  MCNewton    newton;
  MICOperator snapshot;
  Vec         solution; /* for a monitor that brings no vector */
  int         order;    /* of the last H */
  /* Of the current solve */
  bool      shifted, powers; /* it has its shifts, and its snapshot */
  bool      disordered;
  int       cap, s; /* the most steps that it may take, and those of the next block */
  PetscReal rate;   /* at which the last iterations have lowered the norm */
  PetscInt  blocks;
} KSP_MICGMRES;

static PetscErrorCode Diverge(KSP ksp, KSPConvergedReason reason, const char cause[])
{
  PetscFunctionBegin;
  PetscCheck(!ksp->errorifnotconverged, PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED,
             "Diverged, because %s", cause);
  PetscCall(PetscInfo(ksp, "Diverged, because %s\n", cause));
  ksp->reason = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPLogResidualHistory(ksp, ksp->rnorm));
  PetscCall(KSPLogErrorHistory(ksp));
  PetscCall(KSPMonitor(ksp, ksp->its, ksp->rnorm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds what this restart has found so far */
static PetscErrorCode Correct(KSP ksp, Vec x)
{
  KSP_MICGMRES      *g = ksp->data;
  const PetscScalar *step;

  PetscFunctionBegin;
  if (!g->arnoldi.taken) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPMICUpdate(&g->problem, NULL, ksp->work[0], (MICUpdate){.x = MCArnoldiSolve(&g->arnoldi), .alpha = 1}));
  PetscCall(KSPUnwindPreconditioner(ksp, ksp->work[0], ksp->work[1]));
  PetscCall(VecGetArrayRead(ksp->work[0], &step));
  PetscCall(KSPMICUpdate(&g->problem, x, x, (MICUpdate){.alpha = 1, .add = step}));
  PetscCall(VecRestoreArrayRead(ksp->work[0], &step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Starts from a recomputed residual. A gap to the recurrence's norm shows an inexact operator, or the end of accuracy.
 */
static PetscErrorCode Restart(KSP ksp, PetscReal *start)
{
  KSP_MICGMRES *g       = ksp->data;
  const bool    claimed = ksp->reason > 0, stalled = g->cap == 1;
  PetscReal     norm;

  PetscFunctionBegin;
  PetscCall(KSPInitialResidual(ksp, ksp->vec_sol, ksp->work[0], ksp->work[1], ksp->work[2], ksp->vec_rhs));
  PetscCall(
      KSPMICUpdate(&g->problem, ksp->work[2], NULL, (MICUpdate){.y = MICBasisOpen(&g->arnoldi.basis, 0), .alpha = 1}));
  PetscCall(MCArnoldiStart(&g->arnoldi, &norm));
  KSPCheckNorm(ksp, norm);
  const PetscReal gap = ksp->its ? PetscAbsReal(norm - ksp->rnorm) : 0;

  if (gap > GAP * norm) g->cap = (g->cap + 1) / 2;
  g->s        = PetscMin(g->cap, g->s + 1);
  ksp->rnorm  = norm;
  ksp->reason = KSP_CONVERGED_ITERATING;
  PetscCall(Report(ksp));
  if (norm == 0) ksp->reason = KSP_CONVERGED_ATOL;
  else PetscCall((*ksp->converged)(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  if (!ksp->reason && claimed && stalled && norm >= *start)
    PetscCall(Diverge(ksp, KSP_DIVERGED_BREAKDOWN,
                      "the recomputed residual stays above the tolerance, which rounding may not allow"));
  if (!ksp->reason && stalled && gap > GAP * *start)
    PetscCall(Diverge(ksp, KSP_DIVERGED_BREAKDOWN, "the recomputed residual is far from that of the recurrence"));
  *start = norm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A block should end before the solve does. Convergence tends to quicken, so it takes only part of what seems left. */
static int NextSteps(KSP ksp, const KSP_MICGMRES *g)
{
  PetscReal steps = (PetscReal)PetscMin(PetscMin(g->s, g->restart - g->arnoldi.columns), ksp->max_it - ksp->its);

  if (!g->shifted) return 1;
  if (g->rate > 0 && g->rate < 1 && ksp->ttol > 0 && ksp->normtype != KSP_NORM_NONE)
    steps = PetscMin(steps, 0.5 + 0.8 * PetscLogReal(ksp->ttol / ksp->rnorm) / PetscLogReal(g->rate));
  return (int)PetscMax(1, steps);
}

static PetscErrorCode Extend(KSP ksp)
{
  KSP_MICGMRES *g = ksp->data;
  MCArnoldi    *a = &g->arnoldi;

  PetscFunctionBegin;
  if (!g->shifted && g->cap > 1 && a->columns >= g->cap && a->columns <= MIC_BLOCK) {
    PetscCall(MCNewtonCreate(a->columns, a->H, a->ld, &g->newton));
    g->shifted = true;
  }
  if (!g->powers && !g->disordered && g->problem.ours && g->problem.scales && ksp->its >= ITERATIONS_TO_PAY) {
    PetscCall(KSPMICIsDisordered(&g->problem, &g->disordered));
    g->powers = !g->disordered;
    if (g->powers) PetscCall(KSPMICSetSnapshot(ksp, &g->problem, &g->snapshot));
  }
  const int       before = a->columns, count = NextSteps(ksp, g);
  const MCNewton *newton = count > 1 ? &g->newton : &MC_MONOMIALS;

  PetscCall(KSPMICPowers(ksp, &g->problem, g->powers ? g->snapshot : NULL, newton, &a->basis, before, count));
  PetscCall(MCArnoldiExtend(a, newton, count));
  if (a->columns - before < count) g->s = a->columns - before;
  g->blocks++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One iteration, from a column that is ready */
static PetscErrorCode Take(KSP ksp)
{
  KSP_MICGMRES   *g      = ksp->data;
  MCArnoldi      *a      = &g->arnoldi;
  const PetscReal length = PetscAbsScalar(a->H[(size_t)a->taken * (a->ld + 1) + 1]);

  PetscFunctionBegin;
  KSPCheckNorm(ksp, length);
  const PetscReal norm = MCArnoldiTake(a);

  ksp->its++;
  if (norm < 0)
    PetscFunctionReturn(Diverge(ksp, KSP_DIVERGED_BREAKDOWN, "the matrix or the preconditioner is singular"));
  g->order   = a->taken;
  g->rate    = a->taken > 1 ? PetscSqrtReal(g->rate * norm / ksp->rnorm) : norm / ksp->rnorm;
  ksp->rnorm = norm;
  PetscCall((*ksp->converged)(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  if (length < HAPPY * PetscAbsScalar(a->U[(size_t)(a->taken - 1) * (a->ld + 1)])) {
    if (ksp->normtype == KSP_NORM_NONE) ksp->reason = KSP_CONVERGED_HAPPY_BREAKDOWN;
    else if (!ksp->reason)
      PetscCall(Diverge(ksp, KSP_DIVERGED_BREAKDOWN, "the Krylov space has closed, but the test is not met"));
  }
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last iteration of a restart is reported with its recomputed norm, if there is to be one */
static PetscErrorCode Iterate(KSP ksp)
{
  KSP_MICGMRES *g     = ksp->data;
  MCArnoldi    *a     = &g->arnoldi;
  PetscReal     start = 0;

  PetscFunctionBegin;
  a->basis.settings = g->problem.settings;
  PetscCall(Restart(ksp, &start));
  ksp->guess_zero = PETSC_FALSE;
  while (!ksp->reason) {
    if (a->taken == a->columns) PetscCall(Extend(ksp));
    PetscCall(Take(ksp));
    if (ksp->reason == KSP_DIVERGED_NANORINF || ksp->reason == KSP_DIVERGED_PC_FAILED) break;
    if (!ksp->reason && a->taken < g->restart) {
      PetscCall(Report(ksp));
      continue;
    }
    PetscCall(Correct(ksp, ksp->vec_sol));
    a->taken = 0;
    const bool final =
        ksp->reason < 0 || ksp->reason == KSP_CONVERGED_ITS || (ksp->reason && ksp->normtype == KSP_NORM_NONE);

    PetscCall(final ? Report(ksp) : Restart(ksp, &start));
  }
  a->taken = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
    PetscCall(MCArnoldiDestroy(&g->arnoldi));
    PetscCall(MCArnoldiCreate(layout, (int)g->restart, &g->arnoldi));
  }
  /* Finite differences are good to half of the digits, which leaves a block none to spend */
  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATMFFD, &differences));
  g->cap = g->s = differences ? 1 : (int)PetscMax(1, PetscMin(g->steps, g->restart / 2));
  g->shifted = g->powers = g->disordered = false;
  g->blocks = ksp->its = g->order = 0;
  const PetscErrorCode error      = KSPMICSolve(ksp, &g->problem, Iterate);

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
  PetscCall(Correct(ksp, x));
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
  PetscCall(MCHessenbergEigenvalues(g->order, g->arnoldi.H, g->arnoldi.ld, NULL, value[0], value[1]));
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
  return g->order ? MCHessenbergExtremes(g->order, g->arnoldi.U, g->arnoldi.ld, most, least) : PETSC_SUCCESS;
}

static PetscErrorCode KSPSetUp_MICGMRES(KSP ksp)
{
  PetscFunctionBegin;
  PetscCheck(!ksp->calc_ritz, PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP,
             "KSP " KSPMICGMRES " does not offer KSPSetComputeRitz(). Use -ksp_type gmres");
  PetscCall(MCArnoldiDestroy(&((KSP_MICGMRES *)ksp->data)->arnoldi)); /* it has the layout of the last work vectors */
  PetscCall(KSPSetWorkVecs(ksp, MIC_POWERS_WORK));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPGMRESSetRestart_MICGMRES(KSP ksp, PetscInt restart)
{
  PetscFunctionBegin;
  PetscCheck(restart >= 1 && restart <= MOST_RESTART, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "-ksp_gmres_restart must be between 1 and %d, not %" PetscInt_FMT, MOST_RESTART, restart);
  ((KSP_MICGMRES *)ksp->data)->restart = restart;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPGMRESGetRestart_MICGMRES(KSP ksp, PetscInt *restart)
{
  *restart = ((KSP_MICGMRES *)ksp->data)->restart;
  return PETSC_SUCCESS;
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
  if (ksp->ops->solve != KSPSolve_MICGMRES) PetscFunctionReturn(PETSC_SUCCESS);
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
  PetscCheck(ksp->ops->solve == KSPSolve_MICGMRES, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_WRONG,
             "The KSP is not of type " KSPMICGMRES);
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
  PetscCall(KSPMICView(&g->problem, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPReset_MICGMRES(KSP ksp)
{
  KSP_MICGMRES *g = ksp->data;

  PetscFunctionBegin;
  PetscCall(MCArnoldiDestroy(&g->arnoldi));
  PetscCall(MICOperatorDestroy(&g->snapshot));
  PetscCall(VecDestroy(&g->problem.diagonal));
  PetscCall(VecDestroy(&g->solution));
  g->order = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_MICGMRES(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_MICGMRES(ksp));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESSetRestart_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESGetRestart_C", NULL));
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
  It takes any matrix and any linear preconditioner, gives the same bits on any number of threads, and confirms
  convergence on a recomputed residual.

.seealso: `KSPGMRES`, `KSPMICCG`, `KSPGMRESSetRestart()`, `KSPMICGMRESSetSteps()`, `MATMICCSR`
M*/
PetscErrorCode KSPCreate_MICGMRES(KSP ksp)
{
  KSP_MICGMRES *g;

  PetscFunctionBegin;
  PetscCall(PetscNew(&g));
  g->restart = DEFAULT_RESTART;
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
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESSetRestart_C", KSPGMRESSetRestart_MICGMRES));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESGetRestart_C", KSPGMRESGetRestart_MICGMRES));
  PetscFunctionReturn(PETSC_SUCCESS);
}
