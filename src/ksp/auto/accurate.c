/*
  Two errors must be small: that of the whole, with rows scaled alike, and that of the worst row,

    ||W r|| / ||W (|A| |x| + |b|)||    and    max |r_i| / (|A| |x| + |b|)_i.

  The second sees a field whose values are far smaller than another's. Once the first is met, a correction is only for
  the rows that fail the second, since the rounding of the others would hide them.

  Reference: Arioli, Demmel and Duff, Solving sparse linear systems with sparse backward error, SIAM J. Matrix Anal.
  Appl. 10.
*/
#include "ksp/auto/accurate.h"
#include "ksp/auto/job.h"
#include "ksp/auto/verdict.h"

#define EPSILON PETSC_MACHINE_EPSILON

#define GOAL     (4 * EPSILON)   /* of the whole, which refinement reaches */
#define ROW_GOAL (256 * EPSILON) /* of each row, whose rounding is that of a longest sum and not of a mean one */
#define ENOUGH   25              /* times those, once it has stalled, or after an exact factor */
/* Of the mean row, below which a row's size counts as this. Else a solution that decays would be followed for ever. */
#define NEGLIGIBLE_ROW 1e-12
#define MOST_GAIN                                                                                                      \
  PetscPowReal(EPSILON, 0.75) /* of one correction; a recurrence drifts from the true residual beyond                  \
                               */
#define LEAST_GAIN 0.25       /* short of which refinement has stalled */

/* Over their goals */
typedef struct {
  PetscReal whole, row;
} Error;

static PetscReal Worst(Error error)
{
  return error.whole > 1 ? error.whole : PetscMax(error.whole, error.row);
}

/* Makes bound the share of its goal that each row's residual has */
static PetscErrorCode MeasureRows(const MICResidual *residual, Vec B, Vec bound, PetscReal noise, PetscReal *worst)
{
  const PetscReal    least = NEGLIGIBLE_ROW * noise / PetscSqrtReal((PetscReal)residual->A->rmap->N);
  const PetscScalar *b, *r, *weight;
  PetscScalar       *share;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(B, &b));
  PetscCall(VecGetArrayRead(residual->r, &r));
  PetscCall(VecGetArrayRead(residual->weight, &weight));
  PetscCall(VecGetArray(bound, &share));
  for (PetscInt i = 0; i < residual->A->rmap->n; i++) {
    const PetscReal size = PetscRealPart(share[i]) + PetscAbsScalar(b[i]) + least / PetscRealPart(weight[i]);

    share[i] = size > 0 ? PetscAbsScalar(r[i]) / size / ROW_GOAL : 0;
  }
  PetscCall(VecRestoreArray(bound, &share));
  PetscCall(VecRestoreArrayRead(residual->weight, &weight));
  PetscCall(VecRestoreArrayRead(residual->r, &r));
  PetscCall(VecRestoreArrayRead(B, &b));
  PetscCall(VecNorm(bound, NORM_INFINITY, worst));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns each row's share into its residual if that is near its goal or above, and else into zero */
static PetscErrorCode PickRows(Vec R, Vec shares)
{
  const PetscScalar *r;
  PetscScalar       *share;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(R, &n));
  PetscCall(VecGetArrayRead(R, &r));
  PetscCall(VecGetArray(shares, &share));
  for (PetscInt i = 0; i < n; i++) share[i] = PetscRealPart(share[i]) > LEAST_GAIN / 4 ? r[i] : 0;
  PetscCall(VecRestoreArray(shares, &share));
  PetscCall(VecRestoreArrayRead(R, &r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets rhs to what the next correction is for. Without the matrix's entries only ||r|| / ||b|| is known. */
static PetscErrorCode Measure(KSP_MICAuto *a, const MICAutoJob *job, Vec rhs, Error *error)
{
  MICResidual *residual = &a->stopping.residual;

  PetscReal norm, noise, ofProduct = 0;
  PetscBool aij;

  PetscFunctionBegin;
  PetscCall(MICResidualSet(residual, a->A, a->ksp->transpose_solve));
  PetscCall(MICResidualCompute(residual, job->b, job->x));
  if (a->leftNull) PetscCall(MatNullSpaceRemove(a->leftNull, residual->r));
  PetscCall(MICResidualNorm(residual, residual->r, &norm));
  PetscCall(MICResidualNorm(residual, job->b, &noise));
  if (residual->sized) PetscCall(MICResidualBound(residual, job->x, rhs));
  if (residual->sized) PetscCall(MICResidualNorm(residual, rhs, &ofProduct));
  MICAutoSpend(a, 4 * MICProductWork(a->size));
  *error = (Error){norm == 0 ? 0 : norm / (noise + ofProduct) / GOAL, 0};
  /* A singular matrix spreads its rounding over all rows */
  PetscCall(MICMatIsAIJ(a->A, &aij));
  const bool byRows = aij && error->whole <= 1 && !a->leftNull;

  if (byRows) PetscCall(MeasureRows(residual, job->b, rhs, noise + ofProduct, &error->row));
  PetscCall(byRows ? PickRows(residual->r, rhs) : VecCopy(residual->r, rhs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product that is not stored is taken to be good to half of the digits */
static bool IsEnough(const KSP_MICAuto *a, Error error)
{
  if (!a->stopping.residual.sized) return error.whole * GOAL <= 10 * PETSC_SQRT_MACHINE_EPSILON;
  return error.whole <= ENOUGH && (error.row <= ENOUGH || MICAutoIsExact(a));
}

/* The factor of a singular matrix makes any residual small beside x */
static PetscErrorCode Accept(KSP_MICAuto *a)
{
  PetscBool swamped = PETSC_FALSE;

  PetscFunctionBegin;
  a->ksp->reason = KSP_CONVERGED_RTOL;
  if (a->stopping.residual.sized) PetscCall(MICAutoIsSwamped(a, &swamped));
  if (swamped) PetscCall(MICAutoDiverge(a, KSP_DIVERGED_BREAKDOWN, MIC_SINGULAR));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A correction that has failed is still the best that was found */
static PetscErrorCode Correct(KSP_MICAuto *a, MICAutoJob *job, Vec rhs, Vec step, PetscReal error)
{
  const PetscReal wanted     = 1 / (4 * error);
  MICAutoJob      correction = {.b = rhs, .x = step, .fromZero = PETSC_TRUE, .share = PetscMax(wanted, MOST_GAIN)};

  PetscFunctionBegin;
  if (job->fromZero) correction.beyond = MICGain(correction.share, wanted) / 2;
  PetscCall(VecSet(step, 0));
  PetscCall(MICAutoDoJob(a, &correction));
  PetscCall(VecAXPY(job->x, 1, step));
  job->fromZero = PETSC_FALSE;
  a->job        = job;
  if (a->ksp->reason > 0) a->ksp->reason = KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoRefine(KSP_MICAuto *a, MICAutoJob *job)
{
  Error error = {1 / GOAL, 0};
  Vec   rhs, step;

  PetscFunctionBegin;
  a->job = job;
  PetscCall(VecDuplicate(job->b, &rhs));
  PetscCall(VecDuplicate(job->x, &step));
  PetscCall(job->fromZero ? VecCopy(job->b, rhs) : Measure(a, job, rhs, &error));
  while (!a->ksp->reason && !(Worst(error) <= 1)) {
    const Error before = error;

    PetscCall(Correct(a, job, rhs, step, PetscIsInfOrNanReal(Worst(error)) ? 1 : Worst(error)));
    if (a->ksp->reason == KSP_DIVERGED_NANORINF) break;
    PetscCall(Measure(a, job, rhs, &error));
    const bool stalled = (before.whole > 1) == (error.whole > 1) && !(Worst(error) < LEAST_GAIN * Worst(before));

    if ((stalled || a->ksp->reason || MICAutoIsExact(a)) && IsEnough(a, error)) error = (Error){0};
    if (Worst(error) <= 1) a->ksp->reason = KSP_CONVERGED_ITERATING;
    else if (a->ksp->reason) break;
    else if (a->nextReport > a->ksp->max_it)
      PetscCall(MICAutoDiverge(a, KSP_DIVERGED_ITS, "it reached the limit on iterations"));
    else if (stalled && MICAutoIsExact(a) && a->exact.factor.nullPivots)
      PetscCall(MICAutoDiverge(a, KSP_DIVERGED_BREAKDOWN, MIC_SINGULAR));
    else if (stalled) PetscCall(MICAutoGiveUp(a, KSP_DIVERGED_BREAKDOWN, "its refinement stalled above rounding"));
  }
  if (!a->ksp->reason) PetscCall(Accept(a));
  PetscCall(VecDestroy(&rhs));
  PetscCall(VecDestroy(&step));
  PetscFunctionReturn(PETSC_SUCCESS);
}
