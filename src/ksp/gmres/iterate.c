/*
  Restarted GMRES that makes s vectors at a time, and orthogonalises them as a block: arnoldi.c. The first s iterations
  are ordinary ones, and give the shifts of the Newton basis.

  Where the KSP's norm is met and the true residual is not, more of the same may never help: rounding in the rows or
  directions that the norm favours hides the rest. So the solve goes on with W A M W^-1, where W scales the rows alike.
*/
#include "ksp/gmres/iterate.h"

#define HAPPY 1e-30 /* what is left of a new vector when the space has closed */
#define GAP   0.1   /* of a recomputed norm, by which the recurrence's may differ before s is halved */
/* A snapshot costs some ten products, and saves a fifth of one in each iteration, or more out of cache */
#define ITERATIONS_TO_PAY 60

static PetscErrorCode BreakDown(KSP ksp, const char cause[])
{
  return KSPMICStop(ksp, KSP_DIVERGED_BREAKDOWN, cause);
}

static PetscErrorCode Report(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPLogResidualHistory(ksp, ksp->rnorm));
  PetscCall(KSPLogErrorHistory(ksp));
  PetscCall(KSPMonitor(ksp, ksp->its, ksp->rnorm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* W, or NULL while the iteration is on the KSP's own operator */
static Vec RowWeights(const KSP_MICGMRES *g)
{
  return g->toOwn > 0 ? g->problem.stopping.residual.weight : NULL;
}

/* v = M v, where the problem has M as a diagonal. The PC's own could not follow v to a device. */
static PetscErrorCode Scale(const MICProblem *p, Vec v)
{
  MICUpdate u = {.alpha = 1};

  PetscFunctionBegin;
  PetscCall(MICVecGetArrayRead(p->diagonal, &u.scale));
  PetscCall(KSPMICUpdate(p, v, v, u));
  PetscCall(VecRestoreArrayRead(p->diagonal, &u.scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Into the third work vector */
static PetscErrorCode ComputeResidual(KSP ksp, const MICProblem *p)
{
  Vec *work = ksp->work;

  PetscFunctionBegin;
  if (!p->scales || ksp->pc_side != PC_LEFT)
    PetscFunctionReturn(KSPInitialResidual(ksp, ksp->vec_sol, work[0], work[1], work[2], ksp->vec_rhs));
  PetscCall(ksp->guess_zero ? VecCopy(ksp->vec_rhs, work[2]) : KSP_MatMult(ksp, p->A, ksp->vec_sol, work[2]));
  if (!ksp->guess_zero) PetscCall(VecAYPX(work[2], -1, ksp->vec_rhs));
  PetscCall(Scale(p, work[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICGMRESCorrect(KSP ksp, Vec x)
{
  KSP_MICGMRES      *g = ksp->data;
  const PetscScalar *step;

  PetscFunctionBegin;
  if (!g->arnoldi.taken) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICArnoldiSolve(&g->arnoldi, &step));
  PetscCall(KSPMICUpdate(&g->problem, NULL, ksp->work[0], (MICUpdate){.x = step, .alpha = 1}));
  if (RowWeights(g)) {
    PetscCall(MICVecPointwiseDivide(ksp->work[1], ksp->work[0], RowWeights(g)));
    PetscCall(KSP_PCApply(ksp, ksp->work[1], ksp->work[0]));
  } else if (g->problem.scales && ksp->pc_side == PC_RIGHT) PetscCall(Scale(&g->problem, ksp->work[0]));
  else PetscCall(KSPUnwindPreconditioner(ksp, ksp->work[0], ksp->work[1]));
  PetscCall(MICVecGetArrayRead(ksp->work[0], &step));
  PetscCall(KSPMICUpdate(&g->problem, x, x, (MICUpdate){.alpha = 1, .add = step}));
  PetscCall(VecRestoreArrayRead(ksp->work[0], &step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartFrom(KSP_MICGMRES *g, Vec residual, PetscReal *norm)
{
  PetscFunctionBegin;
  PetscCall(
      KSPMICUpdate(&g->problem, residual, NULL, (MICUpdate){.y = MICBasisOpen(&g->arnoldi.basis, 0), .alpha = 1}));
  PetscCall(MICArnoldiStart(&g->arnoldi, norm));
  g->blocked = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the true residual that has just been measured. Norms are reported in proportion to the KSP's last. */
static PetscErrorCode StartScaled(KSP ksp, KSP_MICGMRES *g)
{
  const MICResidual *residual = &g->problem.stopping.residual;
  PetscReal          norm;

  PetscFunctionBegin;
  if (!RowWeights(g)) g->shifted = false;
  if (!RowWeights(g) && g->problem.offload.running) PetscCall(MICLend(&g->problem.offload.loan, residual->weight));
  PetscCall(VecPointwiseMult(ksp->work[0], residual->r, residual->weight));
  PetscCall(StartFrom(g, ksp->work[0], &norm));
  g->toOwn = PetscMax(ksp->rnorm, PETSC_MACHINE_EPSILON * ksp->ttol) / norm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rule on stopping, once the recurrence or the recomputed norm has met the test. A recomputed norm that has not is
   evidence only above the noise of the product. */
static PetscErrorCode Confirm(KSP ksp, KSP_MICGMRES *g, KSPConvergedReason claim, bool stuck)
{
  MICStopping    *s      = &g->problem.stopping;
  const PetscReal before = s->norm;
  const bool      met    = MICMeetsTolerance(ksp->reason);
  PetscBool       rounding;

  PetscFunctionBegin;
  PetscCall(MICStoppingMeasure(ksp, s, ksp->vec_sol));
  if (met && s->norm <= s->goal) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICStoppingIsRounding(ksp, s, ksp->vec_sol, &rounding));
  const bool stalled = RowWeights(g) && (claim || met) && !(s->norm < before / 2) && g->cap == 1;
  if (claim && !met && (rounding || ((stuck || stalled) && s->norm <= s->goal))) ksp->reason = claim;
  else if (!rounding) ksp->reason = KSP_CONVERGED_ITERATING;
  if (ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  if (stalled) PetscCall(BreakDown(ksp, "the true residual has stopped falling, and is above the tolerance"));
  else if (met || stuck || RowWeights(g)) PetscCall(StartScaled(ksp, g));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Starts from a recomputed residual. A gap to the recurrence's norm shows an inexact operator, or the end of accuracy.
 */
static PetscErrorCode Restart(KSP ksp)
{
  KSP_MICGMRES            *g     = ksp->data;
  MICStopping             *s     = &g->problem.stopping;
  const KSPConvergedReason claim = ksp->its ? ksp->reason : KSP_CONVERGED_ITERATING;
  const bool               plain = g->cap == 1;
  PetscReal                norm;

  PetscFunctionBegin;
  PetscCall(ComputeResidual(ksp, &g->problem));
  PetscCall(StartFrom(g, ksp->work[2], &norm));
  KSPCheckNorm(ksp, norm);
  const PetscReal gap = ksp->its && !RowWeights(g) ? PetscAbsReal(norm - ksp->rnorm) : 0;
  if (gap > GAP * norm || (claim && RowWeights(g))) g->cap = (g->cap + 1) / 2;
  g->s        = PetscMin(g->cap, g->s + 1);
  ksp->rnorm  = norm;
  ksp->reason = KSP_CONVERGED_ITERATING;
  PetscCall(Report(ksp));
  if (norm > 0 || !ksp->its) PetscCall((*ksp->converged)(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  if (norm == 0) ksp->reason = KSP_CONVERGED_ATOL;
  if (!ksp->its) PetscCall(MICStoppingBegin(ksp, s, MICHasDefaultTest(ksp, s)));
  const bool tested = !ksp->reason || MICMeetsTolerance(ksp->reason);
  if (s->active && tested && (claim || ksp->reason || RowWeights(g)))
    PetscCall(Confirm(ksp, g, claim, plain && norm >= g->start / 2));
  else if (claim) g->cap = g->s = 1; /* so that the next claim stands */
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  if (!ksp->reason && !claim && plain && gap > GAP * g->start)
    PetscCall(BreakDown(ksp, "the recomputed residual is far from that of the recurrence"));
  g->start = norm;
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
  MICArnoldi   *a = &g->arnoldi;

  PetscFunctionBegin;
  if (!g->shifted && g->cap > 1 && a->columns >= g->cap && a->columns <= MIC_BLOCK) {
    PetscCall(MICNewtonCreate(a->columns, a->H, a->ld, &g->newton));
    g->shifted = true;
  }
  if (!g->powers && !g->disordered && !RowWeights(g) && g->problem.ours && g->problem.scales &&
      !g->problem.offload.running &&
      (ksp->its >= ITERATIONS_TO_PAY || (g->problem.settings.haloDepth > 1 && g->problem.layout->size > 1))) {
    PetscCall(KSPMICIsDisordered(&g->problem, &g->disordered));
    g->powers = !g->disordered;
    if (g->powers) PetscCall(KSPMICSetSnapshot(ksp, &g->problem, g->cap, &g->snapshot));
  }
  const int        before = a->columns, count = NextSteps(ksp, g);
  const MICNewton *newton = count > 1 ? &g->newton : &MIC_MONOMIALS;

  PetscCall(KSPMICPowers(ksp, &g->problem, g->powers && !RowWeights(g) ? g->snapshot : NULL, RowWeights(g), newton,
                         &a->basis, before, count));
  PetscCall(MICArnoldiExtend(a, newton, count));
  if (a->columns - before < count) g->s = a->columns - before;
  g->blocks++;
  g->blocked |= count > 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One iteration, from a column that is ready */
static PetscErrorCode Take(KSP ksp)
{
  KSP_MICGMRES   *g      = ksp->data;
  MICArnoldi     *a      = &g->arnoldi;
  const PetscReal length = PetscAbsScalar(a->H[(size_t)a->taken * (a->ld + 1) + 1]);

  PetscFunctionBegin;
  KSPCheckNorm(ksp, length);
  const PetscReal least = MICArnoldiTake(a), norm = RowWeights(g) ? g->toOwn * least : least;

  ksp->its++;
  if (least < 0) PetscFunctionReturn(BreakDown(ksp, "the matrix or the preconditioner is singular"));
  g->order   = a->taken;
  g->rate    = a->taken > 1 ? PetscSqrtReal(g->rate * norm / ksp->rnorm) : norm / ksp->rnorm;
  ksp->rnorm = norm;
  PetscCall((*ksp->converged)(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  const bool closed = length < HAPPY * PetscAbsScalar(a->U[(size_t)(a->taken - 1) * (a->ld + 1)]);
  const bool early  = RowWeights(g) && least > g->problem.stopping.goal / 2 && !closed && ksp->its < ksp->max_it;
  if (early && MICMeetsTolerance(ksp->reason)) ksp->reason = KSP_CONVERGED_ITERATING;
  if (closed) {
    if (ksp->normtype == KSP_NORM_NONE) ksp->reason = KSP_CONVERGED_HAPPY_BREAKDOWN;
    else if (!ksp->reason) PetscCall(BreakDown(ksp, "the Krylov space has closed, but the test is not met"));
  }
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A program's own test has the last word. Without entries there is no telling a gap from the noise of the product, so
   there the recurrence has, unless blocks may have magnified that noise. */
static bool IsFinal(KSP ksp, const KSP_MICGMRES *g)
{
  if (!ksp->reason) return false;
  if (!MICMeetsTolerance(ksp->reason) || !MICHasDefaultTest(ksp, &g->problem.stopping) ||
      ksp->normtype == KSP_NORM_NONE)
    return true;
  return !g->problem.stopping.active && !g->blocked;
}

/* The last iteration of a restart is reported with its recomputed norm, if there is to be one */
PetscErrorCode KSPMICGMRESIterate(KSP ksp)
{
  KSP_MICGMRES *g = ksp->data;
  MICArnoldi   *a = &g->arnoldi;

  PetscFunctionBegin;
  a->basis.settings = g->problem.settings;
  g->start          = 0;
  PetscCall(Restart(ksp));
  ksp->guess_zero = PETSC_FALSE;
  while (!ksp->reason) {
    if (a->taken == a->columns) PetscCall(Extend(ksp));
    PetscCall(Take(ksp));
    if (ksp->reason == KSP_DIVERGED_NANORINF || ksp->reason == KSP_DIVERGED_PC_FAILED) break;
    if (!ksp->reason && a->taken < g->restart) {
      PetscCall(Report(ksp));
      continue;
    }
    PetscCall(KSPMICGMRESCorrect(ksp, ksp->vec_sol));
    a->taken = 0;
    PetscCall(IsFinal(ksp, g) ? Report(ksp) : Restart(ksp));
  }
  a->taken = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
