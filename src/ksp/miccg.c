/*
  CG in two passes over the vectors, each with one reduction:

    p = z + (rz / rz_before) p,   w = A p,   pw = p^H w
    x += (rz / pw) p,   r -= (rz / pw) w,   z = M r,   rz = r^H z, and the norm

  z takes the place of w. M joins the second pass if it is a diagonal.
*/
#include "ksp/miccg.h"
#include <petscblaslapack.h>
#include "ksp/problem.h"
#include "mat/copy.h"
#include "mat/measure.h"

enum { R, W, P, VECTORS };

typedef struct {
  MICProblem problem;
  PetscReal *diagonal, *beside; /* Lanczos's tridiagonal matrix, if it is asked for */
  PetscInt   order;
} KSP_MICCG;

static PetscErrorCode Reduce(const MICProblem *p, int count, PetscScalar sum[])
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, count, MPIU_SCALAR, MPIU_SUM, p->layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This rank's part of v^H w and, if there are two, of w^H w */
static PetscErrorCode Dots(const MICProblem *p, Vec V, Vec U, int count, PetscScalar dot[])
{
  const PetscScalar *v[2];

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(V, &v[0]));
  PetscCall(VecGetArrayRead(U, &v[1]));
  MICVectorLocalDots(&p->settings, p->layout->n, count, v, v[1], dot);
  PetscCall(VecRestoreArrayRead(U, &v[1]));
  PetscCall(VecRestoreArrayRead(V, &v[0]));
  PetscCall(PetscLogFlops(2.0 * count * (PetscLogDouble)p->layout->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first pass. On several ranks p must be whole before its halo leaves, so there it takes three. */
static PetscErrorCode Multiply(KSP ksp, const MICProblem *p, PetscScalar ratio, PetscScalar *pw)
{
  const bool   fused = p->ours && !MatIsParallelAIJ(p->A);
  Vec         *work  = ksp->work;
  PetscScalar *direction, *w;
  MICPacked   *packed;

  PetscFunctionBegin;
  PetscCall(VecGetArray(work[P], &direction));
  PetscCall(VecGetArray(work[W], &w));
  const MICUpdate turn = {.x = w, .y = direction, .alpha = 1, .beta = {ratio}, .term = {ratio != 0 ? direction : NULL}};

  if (fused) {
    PetscCall(PetscLogEventBegin(MAT_Mult, p->A, 0, 0, 0));
    PetscCall(MatMICCSRMeasure(p->A));
    PetscCall(MatMICCSRPack(p->A, PETSC_FALSE, &packed));
    PetscCall(MatMICCSRApplyAfter(
        p->A, &turn, &(MICUpdate){.x = direction, .y = w, .alpha = 1, .with = {direction}, .dot = pw, .dots = 1}));
    PetscCall(PetscLogEventEnd(MAT_Mult, p->A, 0, 0, 0));
  } else MICVectorUpdate(&p->settings, p->layout->n, &turn);
  PetscCall(VecRestoreArray(work[W], &w));
  PetscCall(VecRestoreArray(work[P], &direction));
  PetscCall(PetscLogFlops((fused ? 4.0 : 2.0) * (PetscLogDouble)p->layout->n));
  if (fused) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSP_MatMult(ksp, p->A, work[P], work[W]));
  PetscCall(Dots(p, work[P], work[W], 1, pw));
  PetscCall(Reduce(p, 1, pw));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second pass, on this rank. Before the first iteration it only measures. */
static PetscErrorCode Step(KSP ksp, const MICProblem *p, PetscScalar alpha, PetscScalar sum[MIC_STEP_SUMS])
{
  MICStep step = {.alpha = alpha};

  PetscFunctionBegin;
  if (ksp->its) PetscCall(VecGetArrayRead(ksp->work[P], &step.p));
  if (p->scales) PetscCall(VecGetArrayRead(p->diagonal, &step.diagonal));
  PetscCall(VecGetArray(ksp->vec_sol, &step.x));
  PetscCall(VecGetArray(ksp->work[R], &step.r));
  PetscCall(VecGetArray(ksp->work[W], &step.w));
  MICVectorStep(&p->settings, p->layout->n, &step, sum);
  PetscCall(VecRestoreArray(ksp->work[W], &step.w));
  PetscCall(VecRestoreArray(ksp->work[R], &step.r));
  PetscCall(VecRestoreArray(ksp->vec_sol, &step.x));
  if (p->scales) PetscCall(VecRestoreArrayRead(p->diagonal, &step.diagonal));
  if (ksp->its) PetscCall(VecRestoreArrayRead(ksp->work[P], &step.p));
  PetscCall(PetscLogFlops((p->scales ? 11.0 : 6.0) * (PetscLogDouble)p->layout->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precondition(KSP ksp, const MICProblem *p, PetscScalar sum[MIC_STEP_SUMS])
{
  PetscFunctionBegin;
  PetscCall(KSP_PCApply(ksp, ksp->work[R], ksp->work[W]));
  PetscCall(Dots(p, ksp->work[R], ksp->work[W], ksp->normtype == KSP_NORM_PRECONDITIONED ? 2 : 1, sum + MIC_STEP_RZ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(KSP ksp, const PetscScalar sum[MIC_STEP_SUMS])
{
  const KSPNormType type  = ksp->normtype;
  const int         which = type == KSP_NORM_PRECONDITIONED ? MIC_STEP_ZZ
                            : type == KSP_NORM_NATURAL      ? MIC_STEP_RZ
                                                            : MIC_STEP_RR;
  const PetscReal   norm  = type == KSP_NORM_NONE ? 0 : PetscSqrtReal(PetscAbsScalar(sum[which]));

  PetscFunctionBegin;
  KSPCheckNorm(ksp, norm);
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPLogErrorHistory(ksp));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscCall((*ksp->converged)(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A norm of r alone could spare the last application of M, but needs a reduction of its own. So on several ranks it
   comes first only when, at the last rate, it should end the solve. */
static PetscErrorCode Advance(KSP ksp, const MICProblem *p, PetscScalar alpha, PetscReal expected, PetscScalar *rz)
{
  const bool  none = ksp->normtype == KSP_NORM_NONE, plain = ksp->normtype == KSP_NORM_UNPRECONDITIONED;
  const bool  testFirst = !p->scales && (none || (plain && (p->layout->size == 1 || expected < ksp->ttol)));
  PetscScalar sum[MIC_STEP_SUMS];

  PetscFunctionBegin;
  PetscCall(Step(ksp, p, alpha, sum));
  if (!p->scales && !testFirst) PetscCall(Precondition(ksp, p, sum));
  for (int k = 0; k < MIC_STEP_SUMS && ksp->reason == KSP_DIVERGED_PC_FAILED; k++)
    sum[k] = INFINITY; /* tells all ranks */
  if (!(testFirst && none)) PetscCall(Reduce(p, MIC_STEP_SUMS, sum));
  PetscCall(Test(ksp, sum));
  if (ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  if (testFirst) PetscCall(Precondition(ksp, p, sum));
  if (testFirst) PetscCall(Reduce(p, 1, sum + MIC_STEP_RZ));
  *rz = sum[MIC_STEP_RZ];
  KSPCheckDot(ksp, *rz);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ChangesSign(PetscScalar a, PetscScalar b)
{
  return PetscSign(PetscRealPart(a)) * PetscSign(PetscRealPart(b)) < 0;
}

static PetscErrorCode Stop(KSP ksp, KSPConvergedReason reason, const char cause[])
{
  PetscFunctionBegin;
  PetscCheck(reason > 0 || !ksp->errorifnotconverged, PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED,
             "Diverged due to %s", cause);
  PetscCall(PetscInfo(ksp, "Stopping due to %s\n", cause));
  ksp->reason = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Iterate(KSP ksp)
{
  KSP_MICCG        *cg = ksp->data;
  const MICProblem *p  = &cg->problem;
  PetscScalar       rz = 0, rzBefore = 0, pw = 0, pwBefore = 0, alpha = 1;
  PetscReal         normBefore = 0;

  PetscFunctionBegin;
  ksp->its = cg->order = 0;
  if (!ksp->guess_zero) PetscCall(KSP_MatMult(ksp, p->A, ksp->vec_sol, ksp->work[R]));
  PetscCall(ksp->guess_zero ? VecCopy(ksp->vec_rhs, ksp->work[R]) : VecAYPX(ksp->work[R], -1, ksp->vec_rhs));
  PetscCall(Advance(ksp, p, 0, HUGE_VAL, &rz));
  while (!ksp->reason) {
    const PetscScalar ratio    = ksp->its++ ? rz / rzBefore : 0;
    const PetscReal   expected = normBefore > 0 ? ksp->rnorm * (ksp->rnorm / normBefore) : HUGE_VAL;

    if (rz == 0) PetscFunctionReturn(Stop(ksp, KSP_CONVERGED_ATOL, "a preconditioned residual of zero"));
    if (!PetscDefined(USE_COMPLEX) && ChangesSign(rz, rzBefore))
      PetscFunctionReturn(Stop(ksp, KSP_DIVERGED_INDEFINITE_PC, "indefinite preconditioner"));
    PetscCall(Multiply(ksp, p, ratio, &pw));
    KSPCheckDot(ksp, pw);
    if (pw == 0 || ChangesSign(pw, pwBefore))
      PetscFunctionReturn(Stop(ksp, MIC_NEGATIVE_CURVATURE(ksp), "indefinite matrix"));
    if (cg->diagonal) {
      cg->beside[cg->order]     = PetscSqrtReal(PetscAbsScalar(ratio)) / PetscRealPart(alpha);
      cg->diagonal[cg->order++] = PetscAbsScalar(ratio) / PetscRealPart(alpha) + PetscRealPart(pw / rz);
    }
    alpha      = rz / pw;
    rzBefore   = rz;
    pwBefore   = pw;
    normBefore = ksp->rnorm;
    PetscCall(Advance(ksp, p, alpha, expected, &rz));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_MICCG(KSP ksp)
{
  KSP_MICCG *cg = ksp->data;

  PetscFunctionBegin;

  PetscCheck(!MICPCRescales(ksp->pc), PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP,
             "KSP " KSPMICCG " does not offer PCSetDiagonalScale()");
  PetscCall(PetscFree2(cg->diagonal, cg->beside));
  if (ksp->calc_sings)
    PetscCall(PetscMalloc2((size_t)ksp->max_it + 1, &cg->diagonal, (size_t)ksp->max_it + 1, &cg->beside));
  PetscCall(KSPMICSolve(ksp, &cg->problem, Iterate));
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
  return KSPSetWorkVecs(ksp, VECTORS);
}

static PetscErrorCode KSPCGSetType_MICCG(KSP ksp, KSPCGType type)
{
  PetscFunctionBegin;
  PetscCheck(type == KSP_CG_HERMITIAN || !PetscDefined(USE_COMPLEX), PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP,
             "KSP " KSPMICCG " does not offer -ksp_cg_type symmetric. Use -ksp_type cg");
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
  PetscCall(VecDestroy(&cg->problem.diagonal));
  PetscCall(PetscFree2(cg->diagonal, cg->beside));
  cg->order = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_MICCG(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_MICCG(ksp));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPCGSetType_C", NULL));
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
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPCGSetType_C", KSPCGSetType_MICCG));
  PetscFunctionReturn(PETSC_SUCCESS);
}
