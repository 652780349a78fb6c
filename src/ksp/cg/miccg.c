/* KSPMICCG as a PETSc type: its settings, and its estimates of the spectrum */
#include "ksp/cg/miccg.h"
#include <petscblaslapack.h>
#include "ksp/cg/iterate.h"

static PetscErrorCode KSPSolve_MICCG(KSP ksp)
{
  KSP_MICCG *cg = ksp->data;

  PetscFunctionBegin;

  PetscCall(KSPMICRefuse(ksp, MICPCRescales(ksp->pc), "PCSetDiagonalScale()"));
  PetscCall(PetscFree2(cg->diagonal, cg->beside));
  if (ksp->calc_sings)
    PetscCall(PetscMalloc2((size_t)ksp->max_it + 1, &cg->diagonal, (size_t)ksp->max_it + 1, &cg->beside));
  PetscCall(KSPMICSolve(ksp, &cg->problem, NULL, KSPMICCGIterate));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* They ascend */
static PetscErrorCode KSPComputeEigenvalues_MICCG(KSP ksp, PetscInt room, PetscReal real[], PetscReal imaginary[],
                                                  PetscInt *count)
{
  const KSP_MICCG *cg = ksp->data;
  PetscBLASInt     n = (PetscBLASInt)cg->order, one = 1, info;
  PetscReal        none;

  PetscFunctionBegin;
  PetscCheck(room >= n, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_SIZ, "There is no room for %d eigenvalues",
             (int)n);
  *count = n;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArraycpy(real, cg->diagonal, n));
  PetscCall(PetscArraycpy(imaginary, cg->beside + 1, n - 1));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKREALsteqr", LAPACKREALsteqr_("N", &n, real, imaginary, &none, &one, &none, &info));
  PetscCall(PetscFPTrapPop());
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's steqr failed with code %d", (int)info);
  PetscCall(PetscArrayzero(imaginary, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPComputeExtremeSingularValues_MICCG(KSP ksp, PetscReal *most, PetscReal *least)
{
  PetscInt   n = ((KSP_MICCG *)ksp->data)->order;
  PetscReal *real, *imaginary;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n + 1, &real, n + 1, &imaginary));
  PetscCall(KSPComputeEigenvalues_MICCG(ksp, n, real, imaginary, &n));
  *least = n ? real[0] : 1;
  *most  = n ? real[n - 1] : 1;
  PetscCall(PetscFree2(real, imaginary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetUp_MICCG(KSP ksp)
{
  return KSPSetWorkVecs(ksp, MIC_CG_WORK);
}

static PetscErrorCode KSPCGSetType_MICCG(KSP ksp, KSPCGType type)
{
  return KSPMICRefuse(ksp, (PetscBool)(type != KSP_CG_HERMITIAN && PetscDefined(USE_COMPLEX)),
                      "-ksp_cg_type symmetric");
}

static PetscErrorCode KSPCGUseSingleReduction_MICCG(KSP ksp, PetscBool single)
{
  return KSPMICRefuse(ksp, single, "KSPCGUseSingleReduction()");
}

static PetscErrorCode KSPCGSetRadius_MICCG(KSP ksp, PetscReal radius)
{
  ((KSP_MICCG *)ksp->data)->radius = radius;
  return PETSC_SUCCESS;
}

static PetscErrorCode KSPCGSetObjectiveTarget_MICCG(KSP ksp, PetscReal target)
{
  ((KSP_MICCG *)ksp->data)->target = target;
  return PETSC_SUCCESS;
}

static PetscErrorCode KSPCGGetObjFcn_MICCG(KSP ksp, PetscReal *objective)
{
  *objective = ((KSP_MICCG *)ksp->data)->objective;
  return PETSC_SUCCESS;
}

static PetscErrorCode Compose(KSP ksp, bool add)
{
  PetscObject object = (PetscObject)ksp;

  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction(object, "KSPCGSetType_C", add ? KSPCGSetType_MICCG : NULL));
  PetscCall(
      PetscObjectComposeFunction(object, "KSPCGUseSingleReduction_C", add ? KSPCGUseSingleReduction_MICCG : NULL));
  PetscCall(PetscObjectComposeFunction(object, "KSPCGSetRadius_C", add ? KSPCGSetRadius_MICCG : NULL));
  PetscCall(
      PetscObjectComposeFunction(object, "KSPCGSetObjectiveTarget_C", add ? KSPCGSetObjectiveTarget_MICCG : NULL));
  PetscCall(PetscObjectComposeFunction(object, "KSPCGGetObjFcn_C", add ? KSPCGGetObjFcn_MICCG : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetFromOptions_MICCG(KSP ksp, MICOptionItems PetscOptionsObject)
{
  PetscEnum type = (PetscEnum)KSP_CG_HERMITIAN;

  PetscFunctionBegin;
  PetscCall(KSPMICRefuseOptions(ksp, (const char *[]){"-ksp_cg_single_reduction", NULL}));
  PetscCall(
      PetscOptionsEnum("-ksp_cg_type", "Only hermitian is offered", "KSPCGSetType", KSPCGTypes, type, &type, NULL));
  PetscCall(KSPCGSetType_MICCG(ksp, (KSPCGType)type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_MICCG(KSP ksp, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (ascii) PetscCall(KSPMICView(&((KSP_MICCG *)ksp->data)->problem, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPReset_MICCG(KSP ksp)
{
  KSP_MICCG *cg = ksp->data;

  PetscFunctionBegin;
  PetscCall(KSPMICReset(&cg->problem));
  PetscCall(PetscFree2(cg->diagonal, cg->beside));
  cg->order = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_MICCG(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_MICCG(ksp));
  PetscCall(Compose(ksp, false));
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPMICCG - "miccg", the conjugate gradient method in two fused and threaded passes, with two reductions an iteration

  Level: beginner

  Note:
  It makes the iterates of `KSPCG` to rounding, with any matrix and preconditioner, and the same bits on any number of
  threads. It takes its threads and instruction set from the matrix's -mat_miccsr_ options.

.seealso: `KSPCG`, `KSPMICGMRES`, `MATMICCSR`, `PCMONTECARLO`
M*/
PetscErrorCode KSPCreate_MICCG(KSP ksp)
{
  KSP_MICCG *cg;

  PetscFunctionBegin;
  PetscCall(PetscNew(&cg));
  ksp->data = cg;
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NATURAL, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));

  ksp->ops->setup                        = KSPSetUp_MICCG;
  ksp->ops->solve                        = KSPSolve_MICCG;
  ksp->ops->buildsolution                = KSPBuildSolutionDefault;
  ksp->ops->buildresidual                = KSPBuildResidualDefault;
  ksp->ops->computeeigenvalues           = KSPComputeEigenvalues_MICCG;
  ksp->ops->computeextremesingularvalues = KSPComputeExtremeSingularValues_MICCG;
  ksp->ops->setfromoptions               = KSPSetFromOptions_MICCG;
  ksp->ops->view                         = KSPView_MICCG;
  ksp->ops->reset                        = KSPReset_MICCG;
  ksp->ops->destroy                      = KSPDestroy_MICCG;
  PetscCall(Compose(ksp, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}
