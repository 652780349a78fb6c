/*
  CG in two passes over the vectors, each with one reduction:

    p = z + (rz / rz_before) p,   w = A p,   pw = p^H w
    x += (rz / pw) p,   r -= (rz / pw) w,   z = M r,   rz = r^H z, and the norm

  z takes the place of w. M joins the second pass if it is a diagonal.
*/
#include "ksp/cg/iterate.h"
#include "mat/copy.h"
#include "mat/measure.h"

enum { R, W, P };

/* This rank's part of v^H w and, if there are two, of w^H w */
static PetscErrorCode Dots(const MICProblem *p, Vec V, Vec U, int count, PetscScalar dot[])
{
  const PetscScalar *v[2];

  PetscFunctionBegin;
  PetscCall(MICVecGetArrayRead(V, &v[0]));
  PetscCall(MICVecGetArrayRead(U, &v[1]));
  PetscCall(MICVectorLocalDots(&p->settings, p->layout->n, count, v, v[1], dot));
  PetscCall(VecRestoreArrayRead(U, &v[1]));
  PetscCall(VecRestoreArrayRead(V, &v[0]));
  PetscCall(PetscLogFlops(2.0 * count * (PetscLogDouble)p->layout->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first pass. On several ranks p must be whole before its halo leaves, so there it takes three, as on a device. */
static PetscErrorCode Multiply(KSP ksp, const MICProblem *p, PetscScalar ratio, PetscScalar *pw)
{
  const bool   fused = p->ours && !MatIsParallelAIJ(p->A) && !p->offload.running;
  Vec         *work  = ksp->work;
  PetscScalar *direction, *w;
  MICPacked   *packed;

  PetscFunctionBegin;
  PetscCall(MICVecGetArray(work[P], &direction));
  PetscCall(MICVecGetArray(work[W], &w));
  const MICUpdate turn = {.x = w, .y = direction, .alpha = 1, .beta = {ratio}, .term = {ratio != 0 ? direction : NULL}};

  if (fused) {
    PetscCall(PetscLogEventBegin(MAT_Mult, p->A, 0, 0, 0));
    PetscCall(MatMICCSRMeasure(p->A));
    PetscCall(MatMICCSRPack(p->A, PETSC_FALSE, &packed));
    PetscCall(MatMICCSRApplyAfter(
        p->A, &turn, &(MICUpdate){.x = direction, .y = w, .alpha = 1, .with = {direction}, .dot = pw, .dots = 1}));
    PetscCall(PetscLogEventEnd(MAT_Mult, p->A, 0, 0, 0));
  } else PetscCall(MICVectorUpdate(&p->settings, p->layout->n, &turn));
  PetscCall(VecRestoreArray(work[W], &w));
  PetscCall(VecRestoreArray(work[P], &direction));
  PetscCall(PetscLogFlops((fused ? 4.0 : 2.0) * (PetscLogDouble)p->layout->n));
  if (fused) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSP_MatMult(ksp, p->A, work[P], work[W]));
  PetscCall(Dots(p, work[P], work[W], 1, pw));
  PetscCall(MICVectorReduce(p->layout, 1, pw));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second pass, on this rank. With no alpha it only measures. */
static PetscErrorCode Step(KSP ksp, const MICProblem *p, PetscScalar alpha, PetscScalar sum[MIC_STEP_SUMS])
{
  MICStep step = {.alpha = alpha};

  PetscFunctionBegin;
  if (alpha != 0) PetscCall(MICVecGetArrayRead(ksp->work[P], &step.p));
  if (p->scales) PetscCall(MICVecGetArrayRead(p->diagonal, &step.diagonal));
  PetscCall(MICVecGetArray(ksp->vec_sol, &step.x));
  PetscCall(MICVecGetArray(ksp->work[R], &step.r));
  PetscCall(MICVecGetArray(ksp->work[W], &step.w));
  PetscCall(MICVectorStep(&p->settings, p->layout->n, &step, sum));
  PetscCall(VecRestoreArray(ksp->work[W], &step.w));
  PetscCall(VecRestoreArray(ksp->work[R], &step.r));
  PetscCall(VecRestoreArray(ksp->vec_sol, &step.x));
  if (p->scales) PetscCall(VecRestoreArrayRead(p->diagonal, &step.diagonal));
  if (alpha != 0) PetscCall(VecRestoreArrayRead(ksp->work[P], &step.p));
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

/* Rounding makes the recurrence's residual drift from the true one. If that is what keeps the solve from ending, the
   true one takes its place. */
static PetscErrorCode Confirm(KSP ksp, MICStopping *stopping, bool *replaced)
{
  PetscReal recurrence;
  PetscBool measured;

  PetscFunctionBegin;
  if (!ksp->its) PetscCall(MICStoppingBegin(ksp, stopping, MICHasDefaultTest(ksp, stopping)));
  PetscCall(MICStoppingConfirm(ksp, stopping, ksp->rnorm, &ksp->reason, &measured));
  if (!measured || ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICResidualNorm(&stopping->residual, ksp->work[R], &recurrence));
  *replaced = recurrence < stopping->norm / 2;
  if (*replaced) PetscCall(VecCopy(stopping->residual.r, ksp->work[R]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(KSP ksp, const PetscScalar sum[MIC_STEP_SUMS], bool *replaced)
{
  KSP_MICCG        *cg    = ksp->data;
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
  PetscCall(Confirm(ksp, &cg->problem.stopping, replaced));
  if (!ksp->reason && cg->target < 0 && cg->objective <= cg->target) ksp->reason = KSP_CONVERGED_ATOL;
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A norm of r alone could spare the last application of M, but needs a reduction of its own. So on several ranks, or
   on a device, it comes first only when, at the last rate, it should end the solve. */
static PetscErrorCode Advance(KSP ksp, const MICProblem *p, PetscScalar alpha, PetscReal expected, PetscScalar *rz,
                              bool *replaced)
{
  const bool  none = ksp->normtype == KSP_NORM_NONE, plain = ksp->normtype == KSP_NORM_UNPRECONDITIONED;
  const bool  waitless  = p->layout->size == 1 && !p->offload.running;
  const bool  testFirst = !p->scales && (none || (plain && (waitless || expected < ksp->ttol)));
  PetscScalar sum[MIC_STEP_SUMS];

  PetscFunctionBegin;
  PetscCall(Step(ksp, p, alpha, sum));
  if (!p->scales && !testFirst) PetscCall(Precondition(ksp, p, sum));
  for (int k = 0; k < MIC_STEP_SUMS && ksp->reason == KSP_DIVERGED_PC_FAILED; k++)
    sum[k] = INFINITY; /* tells all ranks */
  if (!(testFirst && none)) PetscCall(MICVectorReduce(p->layout, MIC_STEP_SUMS, sum));
  *replaced = false;
  PetscCall(Test(ksp, sum, replaced));
  if (ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  if (testFirst || *replaced) {
    PetscCall(Precondition(ksp, p, sum));
    PetscCall(MICVectorReduce(p->layout, 1, sum + MIC_STEP_RZ));
  }
  *rz = sum[MIC_STEP_RZ];
  KSPCheckDot(ksp, *rz);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ChangesSign(PetscScalar a, PetscScalar b)
{
  return PetscSign(PetscRealPart(a)) * PetscSign(PetscRealPart(b)) < 0;
}

/* The step along p that reaches the edge of the trust region */
static PetscErrorCode FindEdge(KSP ksp, const MICProblem *p, PetscReal radius, PetscReal *edge)
{
  PetscScalar dot[4]; /* x x twice, x p and p p */

  PetscFunctionBegin;
  PetscCall(Dots(p, ksp->vec_sol, ksp->vec_sol, 2, dot));
  PetscCall(Dots(p, ksp->vec_sol, ksp->work[P], 2, dot + 2));
  PetscCall(MICVectorReduce(p->layout, 4, dot));
  const PetscReal room = PetscMax(0, radius * radius - PetscRealPart(dot[0])), along = PetscRealPart(dot[2]),
                  pp = PetscRealPart(dot[3]);
  *edge              = pp > 0 ? (PetscSqrtReal(along * along + pp * room) - along) / pp : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ends the solve where the curvature along p is not positive, or the step would leave the trust region */
static PetscErrorCode CheckStep(KSP ksp, KSP_MICCG *cg, PetscScalar rz, PetscScalar pw, bool indefinite)
{
  PetscReal edge = 0;

  PetscFunctionBegin;
  if (cg->radius > 0) {
    PetscCall(FindEdge(ksp, &cg->problem, cg->radius, &edge));
    if (!indefinite && PetscRealPart(rz / pw) <= edge) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(VecAXPY(ksp->vec_sol, edge, ksp->work[P]));
    cg->objective += edge * PetscRealPart(0.5 * edge * pw - rz);
    ksp->reason = KSP_CONVERGED_STEP_LENGTH;
  }
  if (indefinite) PetscCall(KSPMICStop(ksp, MIC_NEGATIVE_CURVATURE(ksp), "the matrix is indefinite"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* r^H M r has vanished, because r has, or because M is not definite */
static PetscErrorCode EndAtZero(KSP ksp, MICStopping *stopping)
{
  KSPConvergedReason reason = KSP_CONVERGED_ATOL;
  PetscBool          measured;

  PetscFunctionBegin;
  PetscCall(MICStoppingConfirm(ksp, stopping, 0, &reason, &measured));
  PetscCall(KSPMICStop(ksp, reason, "the preconditioned residual is zero"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Start(KSP ksp, KSP_MICCG *cg)
{
  const MICProblem *p = &cg->problem;
  PetscScalar       dot[2];

  PetscFunctionBegin;
  ksp->its = cg->order = 0;
  cg->objective        = 0;
  if (ksp->guess_zero) PetscFunctionReturn(VecCopy(ksp->vec_rhs, ksp->work[R]));
  PetscCall(KSP_MatMult(ksp, p->A, ksp->vec_sol, ksp->work[R]));
  PetscCall(VecAYPX(ksp->work[R], -1, ksp->vec_rhs));
  PetscCall(Dots(p, ksp->vec_sol, ksp->work[R], 1, &dot[0]));
  PetscCall(Dots(p, ksp->vec_sol, ksp->vec_rhs, 1, &dot[1]));
  PetscCall(MICVectorReduce(p->layout, 2, dot));
  cg->objective = -PetscRealPart(dot[0] + dot[1]) / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICCGIterate(KSP ksp)
{
  KSP_MICCG        *cg = ksp->data;
  const MICProblem *p  = &cg->problem;
  PetscScalar       rz = 0, rzBefore = 0, pw = 0, pwBefore = 0, alpha = 1;
  PetscReal         normBefore = 0;
  bool              replaced; /* then the directions start anew */

  PetscFunctionBegin;
  PetscCall(Start(ksp, cg));
  PetscCall(Advance(ksp, p, 0, HUGE_VAL, &rz, &replaced));
  while (!ksp->reason) {
    const PetscScalar ratio    = ksp->its && !replaced ? rz / rzBefore : 0;
    const PetscReal   expected = normBefore > 0 ? ksp->rnorm * (ksp->rnorm / normBefore) : HUGE_VAL;

    ksp->its++;
    if (rz == 0) PetscFunctionReturn(EndAtZero(ksp, &cg->problem.stopping));
    if (!PetscDefined(USE_COMPLEX) && ChangesSign(rz, rzBefore))
      PetscFunctionReturn(KSPMICStop(ksp, KSP_DIVERGED_INDEFINITE_PC, "the preconditioner is indefinite"));
    PetscCall(Multiply(ksp, p, ratio, &pw));
    KSPCheckDot(ksp, pw);
    PetscCall(CheckStep(ksp, cg, rz, pw, pw == 0 || ChangesSign(pw, pwBefore)));
    if (ksp->reason) break;
    if (cg->diagonal) {
      cg->beside[cg->order]     = PetscSqrtReal(PetscAbsScalar(ratio)) / PetscRealPart(alpha);
      cg->diagonal[cg->order++] = PetscAbsScalar(ratio) / PetscRealPart(alpha) + PetscRealPart(pw / rz);
    }
    alpha = rz / pw;
    cg->objective -= PetscRealPart(alpha * rz) / 2;
    rzBefore   = rz;
    pwBefore   = pw;
    normBefore = ksp->rnorm;
    PetscCall(Advance(ksp, p, alpha, expected, &rz, &replaced));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
