/* KSPMICAUTO as a PETSc type: its settings and its view */
#include "ksp/auto/micauto.h"
#include <petsc/private/pcimpl.h>
#include "ksp/auto/plan.h"
#include "ksp/auto/sequence.h"
#include "ksp/auto/solve.h"
#include "ksp/gmres/micgmres.h"
#include "ksp/problem.h"
#include "mat/subclass.h"
#include "pc/setup.h"

static const char *const KSPMICAutoFactors[] = {
    "auto", "none", "petsc", "cholmod", "umfpack", "mumps", "KSPMICAutoFactor", "KSP_MICAUTO_FACTOR_", NULL};

/* This comes before PCSetUp(), which then has nothing to do for a PC that is steered */
static PetscErrorCode KSPSetUp_MICAuto(KSP ksp)
{
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(ksp, &pc));
  if (!((PetscObject)pc)->type_name) PetscCall(PCSetType(pc, PCMONTECARLO));
  (void)PCMonteCarloSteer(pc);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the accurate mode the inner method has only a correction */
static PetscErrorCode KSPBuildSolution_MICAuto(KSP ksp, Vec x, Vec *result)
{
  const KSP_MICAuto *a = ksp->data;

  PetscFunctionBegin;
  if (a->running && a->job->x == ksp->vec_sol) PetscFunctionReturn(KSPBuildSolution(a->inner, x, result));
  if (!x && a->running) {
    if (!ksp->nwork) PetscCall(KSPSetWorkVecs(ksp, 1));
    x = ksp->work[0];
  }
  if (a->running) PetscCall(KSPBuildSolution(a->inner, x, NULL));
  if (x) PetscCall(a->running ? VecAXPY(x, 1, ksp->vec_sol) : VecCopy(ksp->vec_sol, x));
  if (result) *result = x ? x : ksp->vec_sol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those of the last run. Under an exact factor all are 1. */
static PetscErrorCode KSPComputeEigenvalues_MICAuto(KSP ksp, PetscInt room, PetscReal real[], PetscReal imaginary[],
                                                    PetscInt *count)
{
  const KSP inner = ((KSP_MICAuto *)ksp->data)->inner;

  *count = 0;
  return inner && inner->ops->computeeigenvalues ? KSPComputeEigenvalues(inner, room, real, imaginary, count)
                                                 : PETSC_SUCCESS;
}

static PetscErrorCode KSPComputeExtremeSingularValues_MICAuto(KSP ksp, PetscReal *most, PetscReal *least)
{
  const KSP inner = ((KSP_MICAuto *)ksp->data)->inner;

  *most = *least = 1;
  return inner && inner->ops->computeextremesingularvalues ? KSPComputeExtremeSingularValues(inner, most, least)
                                                           : PETSC_SUCCESS;
}

static PetscErrorCode KSPGMRESSetRestart_MICAuto(KSP ksp, PetscInt restart)
{
  KSP_MICAuto *a = ksp->data;

  PetscFunctionBegin;
  PetscCall(KSPMICGMRESCheckRestart(ksp, restart));

  a->restart = restart;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPGMRESGetRestart_MICAuto(KSP ksp, PetscInt *restart)
{
  const KSP_MICAuto *a = ksp->data;

  *restart = a->restart > 0 ? a->restart : PetscMax(MIC_DEFAULT_RESTART, a->run.restart);
  return PETSC_SUCCESS;
}

static PetscErrorCode CheckType(KSP ksp)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscCheck(ksp->ops->buildsolution == KSPBuildSolution_MICAuto, PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_WRONG, "The KSP is not of type " KSPMICAUTO);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPMICAutoSetAccurate - Sets whether solves go on to rounding, as a factorisation's would

  Logically Collective

  Input Parameters:
+ ksp      - the solver
- accurate - the default is `PETSC_FALSE`

  Options Database Key:
. -ksp_micauto_accurate <true,false> - the mode

  Level: beginner

  Note:
  The backward error then takes the place of the tolerances and of the convergence test. If the iterations stall, the
  matrix is factored, whatever the preconditioner.

.seealso: `KSPMICAUTO`, `KSPMICAutoGetAccurate()`
@*/
PetscErrorCode KSPMICAutoSetAccurate(KSP ksp, PetscBool accurate)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscValidLogicalCollectiveBool(ksp, accurate, 2);
  if (ksp->ops->buildsolution != KSPBuildSolution_MICAuto) PetscFunctionReturn(PETSC_SUCCESS);
  KSP_MICAuto *a = ksp->data;

  if (accurate != a->accurate) PetscCall(MICAutoForget(a));
  a->accurate = accurate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPMICAutoGetAccurate - Gets the setting of `KSPMICAutoSetAccurate()`

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. accurate - whether solves go on to rounding

  Level: beginner

.seealso: `KSPMICAUTO`, `KSPMICAutoSetAccurate()`
@*/
PetscErrorCode KSPMICAutoGetAccurate(KSP ksp, PetscBool *accurate)
{
  PetscFunctionBegin;
  PetscCall(CheckType(ksp));
  PetscAssertPointer(accurate, 2);
  *accurate = ((KSP_MICAuto *)ksp->data)->accurate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPMICAutoSetFactor - Sets the package of the exact factorisation

  Logically Collective

  Input Parameters:
+ ksp    - the solver
- factor - `KSP_MICAUTO_FACTOR_AUTO` (the default) takes the cheapest that suits, and `KSP_MICAUTO_FACTOR_NONE` forbids
any

  Options Database Key:
. -ksp_micauto_factor <auto,none,petsc,cholmod,umfpack,mumps> - the package

  Level: intermediate

  Note:
  It does not make the solver factor sooner. A package that PETSc lacks is an error.

.seealso: `KSPMICAUTO`, `KSPMICAutoGetFactor()`
@*/
PetscErrorCode KSPMICAutoSetFactor(KSP ksp, KSPMICAutoFactor factor)
{
  static const MICPackage package[] = {MIC_OWN_LU, MIC_OWN_LU, MIC_OWN_LU, MIC_CHOLMOD, MIC_UMFPACK, MIC_MUMPS};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscValidLogicalCollectiveEnum(ksp, factor, 2);
  if (ksp->ops->buildsolution != KSPBuildSolution_MICAuto) PetscFunctionReturn(PETSC_SUCCESS);
  KSP_MICAuto *a    = ksp->data;
  MPI_Comm     comm = PetscObjectComm((PetscObject)ksp);

  PetscCheck((unsigned)factor <= KSP_MICAUTO_FACTOR_MUMPS, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "Not a value of the option's enum");
  PetscCheck(MICPackageExists(package[factor]), comm, PETSC_ERR_SUP, "This PETSc was built without %s",
             KSPMICAutoFactors[factor]);
  if (factor != a->factor) PetscCall(MICAutoForget(a));
  a->factor     = factor;
  a->exact.only = factor > KSP_MICAUTO_FACTOR_NONE ? MICPackageName(package[factor]) : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPMICAutoGetFactor - Gets the setting of `KSPMICAutoSetFactor()`

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. factor - the package of the exact factorisation

  Level: intermediate

.seealso: `KSPMICAUTO`, `KSPMICAutoSetFactor()`
@*/
PetscErrorCode KSPMICAutoGetFactor(KSP ksp, KSPMICAutoFactor *factor)
{
  PetscFunctionBegin;
  PetscCall(CheckType(ksp));
  PetscAssertPointer(factor, 2);
  *factor = ((KSP_MICAuto *)ksp->data)->factor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether an option names the PC's type, or tunes one that is not ours */
static PetscErrorCode OptionsChoosePC(PC pc, PetscBool *choose)
{
  static const char *const starts[] = {"pc_type", "pc_factor_", "pc_bjacobi_", "sub_"};
  const PetscObject        object   = (PetscObject)pc;
  char                    *all, name[PETSC_MAX_OPTION_NAME];

  PetscFunctionBegin;
  *choose = PETSC_FALSE;
  PetscCall(PetscOptionsGetAll(object->options, &all));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(starts); k++) {
    PetscCall(PetscSNPrintf(name, sizeof name, "-%s%s", object->prefix ? object->prefix : "", starts[k]));
    if (strstr(all, name)) *choose = PETSC_TRUE;
  }
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes a factor on one rank, else blocks, else none. For a matrix without entries that last one stays. */
static PetscErrorCode HasDefaultType(PC pc, PetscBool *has)
{
  const PetscObject object  = (PetscObject)pc;
  PetscBool         factors = PETSC_TRUE, blocks = PETSC_TRUE, entries = PETSC_TRUE, cholesky = PETSC_FALSE;
  int               ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(object->comm, &ranks));
  if (pc->pmat && ((PetscObject)pc->pmat)->type_name) {
    PetscCall(MatGetFactorAvailable(pc->pmat, MATSOLVERPETSC, MAT_FACTOR_ILU, &factors));
    PetscCall(MatGetFactorAvailable(pc->pmat, MATSOLVERPETSC, MAT_FACTOR_ICC, &cholesky));
    PetscCall(MatHasOperation(pc->pmat, MATOP_GET_DIAGONAL_BLOCK, &blocks));
    PetscCall(MICMatHasEntries(pc->pmat, &entries));
  }
  if (ranks == 1 && (factors || cholesky)) PetscCall(PetscObjectTypeCompareAny(object, has, PCILU, PCICC, ""));
  else PetscCall(PetscObjectTypeCompare(object, blocks ? PCBJACOBI : PCNONE, has));
  *has = (PetscBool)(*has && (entries || blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* KSPSetFromOptions() gives the PC its default type before it learns the KSP's, and leaves no sign of that. So a PC
   counts as left open if it is still just what PETSc would have made it. */
static PetscErrorCode TakeDefaultPC(KSP ksp)
{
  const PC  pc     = ksp->pc;
  PetscInt  tuning = 0;
  PetscBool usual, factor, blocks, chosen;

  PetscFunctionBegin;
  if (!pc || pc->setupcalled || !pc->setfromoptionscalled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HasDefaultType(pc, &usual));
  if (!usual) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &factor, PCILU, PCICC, ""));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCBJACOBI, &blocks));
  if (factor) PetscCall(PCFactorGetLevels(pc, &tuning));
  if (blocks) PetscCall(PCBJacobiGetTotalBlocks(pc, &tuning, NULL));
  PetscCall(OptionsChoosePC(pc, &chosen));
  if (chosen || tuning > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCSetType(pc, PCMONTECARLO));
  PetscCall(PCSetFromOptions(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetFromOptions_MICAuto(KSP ksp, MICOptionItems PetscOptionsObject)
{
  KSP_MICAuto *a        = ksp->data;
  PetscBool    accurate = a->accurate;
  PetscEnum    factor   = (PetscEnum)a->factor;
  PetscInt     restart  = PetscMax(a->restart, MIC_DEFAULT_RESTART);
  PetscBool    given;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "MICAuto options");
  PetscCall(PetscOptionsBool("-ksp_micauto_accurate", "Solve to rounding, as a factorisation would",
                             "KSPMICAutoSetAccurate", accurate, &accurate, NULL));
  PetscCall(PetscOptionsEnum("-ksp_micauto_factor", "Package of the exact factorisation", "KSPMICAutoSetFactor",
                             KSPMICAutoFactors, factor, &factor, NULL));
  PetscCall(PetscOptionsInt("-ksp_gmres_restart", "Iterations between restarts", "KSPGMRESSetRestart", restart,
                            &restart, &given));
  PetscOptionsHeadEnd();
  PetscCall(KSPMICAutoSetAccurate(ksp, accurate));
  PetscCall(KSPMICAutoSetFactor(ksp, (KSPMICAutoFactor)factor));
  if (given) PetscCall(KSPGMRESSetRestart_MICAuto(ksp, restart));
  if (a->byOption) PetscCall(TakeDefaultPC(ksp));
  a->byOption = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewDevice(const KSP_MICAuto *a, PetscViewer viewer)
{
  MICOffload  foreign = {.obstacle = MIC_NO_KERNEL_FOR_PC};
  MICSettings settings;
  Mat         A;

  PetscFunctionBegin;
  if (MICAutoRunsOurs(a)) PetscFunctionReturn(MICOffloadView(&KSPMICProblem(a->inner)->offload, "candidate", viewer));
  PetscCall(KSPGetOperators(a->ksp, &A, NULL));
  PetscCall(MatMICCSRGetSettings(A, &settings));
  if (settings.device) PetscCall(MICDeviceGet(PetscObjectComm((PetscObject)A), settings.device, &foreign.device));
  PetscCall(MICOffloadView(&foreign, "candidate", viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_MICAuto(KSP ksp, PetscViewer viewer)
{
  const KSP_MICAuto *a = ksp->data;
  char               obstacle[160];
  PetscBool          ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "solves to %s, exact factorisation: %s\n",
                                   a->accurate ? "rounding" : "the tolerances", KSPMICAutoFactors[a->factor]));
  PetscCall(MICStoryView(&a->story, viewer));
  MICAutoExplainLack(a, obstacle, sizeof obstacle);
  if (a->story.solves && !a->steers)
    PetscCall(PetscViewerASCIIPrintf(viewer, "the PC is the program's choice, so it stays as it is\n"));
  if (a->sequence.solves && a->candidate != MIC_EXACT && !a->story.ending[0] && MICAutoLacksFactor(a))
    PetscCall(PetscViewerASCIIPrintf(viewer, "there is no exact factorisation: %s\n", obstacle));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  if (a->inner) PetscCall(ViewDevice(a, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPReset_MICAuto(KSP ksp)
{
  return MICAutoForget(ksp->data);
}

static PetscErrorCode KSPDestroy_MICAuto(KSP ksp)
{
  PetscFunctionBegin;
  if (ksp->pc) PCMonteCarloRelease(ksp->pc);
  PetscCall(KSPReset_MICAuto(ksp));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESSetRestart_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESGetRestart_C", NULL));
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPMICAUTO - "micauto", a solver that chooses its method, watches it, and falls back on an exact factorisation

  Options Database Keys:
+ -ksp_micauto_accurate                                       - solve to rounding, as a factorisation would
. -ksp_micauto_factor <auto,none,petsc,cholmod,umfpack,mumps> - the package of the exact factorisation
- -ksp_gmres_restart <m>                                      - iterations between restarts, if it takes GMRES

  Level: beginner

  Note:
  It runs `KSPMICCG` or `KSPMICGMRES` on any preconditioner. If that is `PCMONTECARLO` with its method left open, which
  is also its default, it moves on to another candidate whenever that promises less work. `KSPView()` tells what it has
tried.

.seealso: `KSPMICAutoSetAccurate()`, `KSPMICAutoSetFactor()`, `KSPMICCG`, `KSPMICGMRES`, `PCMONTECARLO`
M*/
PetscErrorCode KSPCreate_MICAuto(KSP ksp)
{
  KSP_MICAuto *a;
  PC           pc;

  PetscFunctionBegin;
  PetscCall(PetscNew(&a));
  ksp->data  = a;
  a->ksp     = ksp;
  a->restart = PETSC_DECIDE;
  PetscCall(MICAutoForget(a));
  PetscCall(KSPGetPC(ksp, &pc));
  if (!((PetscObject)pc)->type_name) PetscCall(PCSetType(pc, PCMONTECARLO));
  else a->byOption = (PetscBool)(pc->setfromoptionscalled > ksp->setfromoptionscalled);
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_RIGHT, 4));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NATURAL, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_RIGHT, 1));

  ksp->setupnewmatrix                    = PETSC_TRUE;
  ksp->ops->setup                        = KSPSetUp_MICAuto;
  ksp->ops->solve                        = KSPSolve_MICAuto;
  ksp->ops->matsolve                     = KSPMatSolve_MICAuto;
  ksp->ops->buildsolution                = KSPBuildSolution_MICAuto;
  ksp->ops->buildresidual                = KSPBuildResidualDefault;
  ksp->ops->computeeigenvalues           = KSPComputeEigenvalues_MICAuto;
  ksp->ops->computeextremesingularvalues = KSPComputeExtremeSingularValues_MICAuto;
  ksp->ops->setfromoptions               = KSPSetFromOptions_MICAuto;
  ksp->ops->view                         = KSPView_MICAuto;
  ksp->ops->reset                        = KSPReset_MICAuto;
  ksp->ops->destroy                      = KSPDestroy_MICAuto;
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESSetRestart_C", KSPGMRESSetRestart_MICAuto));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESGetRestart_C", KSPGMRESGetRestart_MICAuto));
  PetscFunctionReturn(PETSC_SUCCESS);
}
