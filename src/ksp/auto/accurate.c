/*
  Two errors must be small: that of the whole, with rows scaled alike, and that of the worst row,

    ||W r|| / ||W (|A| |x| + |b|)||    and    max |r_i| / (|A| |x| + |b|)_i.

  The second sees a field whose values are far smaller than another's. Once the first is met, a correction is only for
  the rows that fail the second, since the rounding of the others would hide them.

  Reference: Arioli, Demmel and Duff, Solving sparse linear systems with sparse backward error, SIAM J. Matrix Anal.
  Appl. 10.
*/
#include "ksp/auto/accurate.h"
#include "ksp/auto/candidates.h"
#include "ksp/auto/job.h"
#include "ksp/auto/verdict.h"

#define EPSILON PETSC_MACHINE_EPSILON

#define GOAL     (4 * EPSILON)   /* of the whole, which refinement reaches */
#define ROW_GOAL (256 * EPSILON) /* of each row, whose rounding is that of a longest sum and not of a mean one */
#define ENOUGH   25              /* times those, once it has stalled, or after an exact factor */
/* Of the mean row, below which a row's size counts as this. Else a solution that decays would be followed for ever. */
#define NEGLIGIBLE_ROW 1e-12
/* What one correction leaves. Below that a recurrence drifts from the true residual, and sooner on finite differences.
 */
#define LEAST_LEFT                PetscPowReal(EPSILON, 0.75)
#define LEAST_LEFT_BY_DIFFERENCES PetscPowReal(EPSILON, 0.375)
#define STALLED                   0.25 /* of an error: refinement that leaves more has stalled */

/* In place of a factorisation. Ours is checked for so many solves, and then trusted as the program's would have been.
 */
#define PROOFS 2
/* Where rounding leaves this share of b, its errors differ from solve to solve by more than an eigensolver can bear */
#define NEARLY_SINGULAR 1e-6

/* Over their goals */
typedef struct {
  PetscReal whole, row;
  PetscReal norm; /* of the residual itself */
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
  for (PetscInt i = 0; i < n; i++) share[i] = PetscRealPart(share[i]) > STALLED / 4 ? r[i] : 0;
  PetscCall(VecRestoreArray(shares, &share));
  PetscCall(VecRestoreArrayRead(R, &r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What rounding leaves of a product that is not stored: a linear one would give opposite results for x and -x */
static PetscErrorCode MeasureNoise(KSP_MICAuto *a, Vec x, Vec work, PetscReal *noise)
{
  const Vec r = a->stopping.residual.r;

  PetscFunctionBegin;
  PetscCall(VecAXPBY(r, -1, 0, x));
  PetscCall(KSP_MatMult(a->ksp, a->A, r, work));
  PetscCall(KSP_MatMult(a->ksp, a->A, x, r));
  PetscCall(VecAXPY(work, 1, r));
  PetscCall(VecNorm(work, NORM_2, noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets rhs to what the next correction is for. A singular matrix spreads its rounding over all rows. */
static PetscErrorCode MeasureError(KSP_MICAuto *a, const MICAutoJob *job, Vec rhs, Error *error)
{
  MICResidual *residual = &a->stopping.residual;
  PetscReal    norm, size, ofProduct = 0, noise = 0;
  PetscBool    aij;

  PetscFunctionBegin;
  PetscCall(MICResidualSet(residual, a->A, a->ksp->transpose_solve));
  PetscCall(residual->sized ? MICResidualBound(residual, job->x, rhs) : MeasureNoise(a, job->x, rhs, &noise));
  if (residual->sized) PetscCall(MICResidualNorm(residual, rhs, &ofProduct));
  PetscCall(MICResidualCompute(residual, job->b, job->x));
  if (a->leftNull) PetscCall(MatNullSpaceRemove(a->leftNull, residual->r));
  PetscCall(MICResidualNorm(residual, residual->r, &norm));
  PetscCall(MICResidualNorm(residual, job->b, &size));
  MICAutoSpend(a, 4 * MICProductWork(a->size));
  *error = (Error){norm == 0 ? 0 : norm / (GOAL * (size + ofProduct) + 2 * noise), 0, norm};
  PetscCall(MICMatIsAIJ(a->A, &aij));
  const bool byRows = aij && error->whole <= 1 && !a->leftNull;

  if (byRows) PetscCall(MeasureRows(residual, job->b, rhs, size + ofProduct, &error->row));
  PetscCall(byRows ? PickRows(residual->r, rhs) : VecCopy(residual->r, rhs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without entries the size of |A| |x| is unknown, so there half of the digits of b must do */
static bool IsEnough(const KSP_MICAuto *a, Error error, PetscReal size)
{
  if (!a->stopping.residual.sized && error.norm <= 10 * PETSC_SQRT_MACHINE_EPSILON * size) return true;
  return error.whole <= ENOUGH && (error.row <= ENOUGH || MICAutoIsExact(a));
}

/* A correction that has failed is still the best that was found */
static PetscErrorCode Correct(KSP_MICAuto *a, MICAutoJob *job, Vec rhs, Vec step, PetscReal error)
{
  const PetscReal wanted     = 1 / (4 * error);
  MICAutoJob      correction = {.b = rhs, .x = step, .fromZero = PETSC_TRUE};
  PetscBool       differences;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)a->A, MATMFFD, &differences));
  correction.share = PetscMax(wanted, differences ? LEAST_LEFT_BY_DIFFERENCES : LEAST_LEFT);
  if (job->fromZero) correction.beyond = MICGain(correction.share, wanted) / 2;
  PetscCall(VecSet(step, 0));
  PetscCall(MICAutoDoJob(a, &correction));
  PetscCall(VecAXPY(job->x, 1, step));
  job->fromZero = PETSC_FALSE;
  a->job        = job;
  if (a->ksp->reason > 0) a->ksp->reason = KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Follows a correction. The factor of a singular matrix makes any residual small beside x. */
static PetscErrorCode Judge(KSP_MICAuto *a, Error before, Error error, PetscReal size)
{
  const KSP  ksp     = a->ksp;
  const bool stalled = (before.whole > 1) == (error.whole > 1) && !(Worst(error) < STALLED * Worst(before));
  PetscBool  rounding, singular = PETSC_FALSE;

  PetscFunctionBegin;
  if (Worst(error) <= 1 || ((stalled || ksp->reason || MICAutoIsExact(a)) && IsEnough(a, error, size))) {
    if (error.norm > PETSC_SQRT_MACHINE_EPSILON * size) PetscCall(MICAutoIsRounding(a, &rounding, &singular));
    ksp->reason = KSP_CONVERGED_RTOL;
  }
  if (!ksp->reason && stalled && MICAutoIsExact(a) && a->exact.factor.nullPivots) singular = PETSC_TRUE;
  if (singular) PetscCall(MICAutoDiverge(a, KSP_DIVERGED_BREAKDOWN, MIC_SINGULAR));
  if (ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  if (a->nextReport > ksp->max_it) PetscCall(MICAutoReachLimit(a));
  else if (stalled) PetscCall(MICAutoGiveUp(a, KSP_DIVERGED_BREAKDOWN, "its refinement stalled above rounding"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsTrusted(const KSP_MICAuto *a, const MICAutoJob *job)
{
  return a->standsIn && MICAutoIsExact(a) && a->sequence.proofs >= PROOFS && (job->fromZero || job->guessed) &&
         !a->ksp->transpose_solve && !a->leftNull;
}

/* A guess is then the factor's own solution, for one of several columns */
static PetscErrorCode ApplyFactor(KSP_MICAuto *a, const MICAutoJob *job)
{
  PetscFunctionBegin;
  if (job->fromZero) PetscCall(MICExactSolve(&a->exact, PETSC_FALSE, job->b, job->x));
  MICAutoSpend(a, MICAutoApplicationWork(a));
  a->ksp->its    = 1;
  a->ksp->reason = KSP_CONVERGED_RTOL;
  MICStoryCharge(&a->story, 1, a->work, MICProductWork(a->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No guess is near a solution of zero by these measures, so that is taken as it is */
PetscErrorCode MICAutoRefine(KSP_MICAuto *a, MICAutoJob *job)
{
  enum { RHS, STEP, BEST, VECTORS };
  Error     error = {1 / GOAL, 0, 0};
  PetscReal size, least;
  Vec      *v;

  PetscFunctionBegin;
  a->job = job;
  if (IsTrusted(a, job)) PetscFunctionReturn(ApplyFactor(a, job));
  const bool     direct = MICAutoIsExact(a) && (job->fromZero || job->guessed);
  const PetscInt most   = job->fromZero;

  PetscCall(VecDuplicateVecs(job->b, VECTORS, &v));
  PetscCall(MICResidualSet(&a->stopping.residual, a->A, a->ksp->transpose_solve));
  PetscCall(MICResidualNorm(&a->stopping.residual, job->b, &size));
  if (size == 0) PetscCall(VecSet(job->x, 0));
  error.norm = size;
  PetscCall(job->fromZero || size == 0 ? VecCopy(job->b, v[RHS]) : MeasureError(a, job, v[RHS], &error));
  if (Worst(error) <= 1) a->ksp->reason = KSP_CONVERGED_RTOL;
  least = HUGE_VAL;
  while (!a->ksp->reason) {
    const Error before = error;

    if (!(error.norm >= least)) PetscCall(VecCopy(job->x, v[BEST]));
    least = PetscMin(least, error.norm);
    PetscCall(Correct(a, job, v[RHS], v[STEP], PetscIsInfOrNanReal(Worst(error)) ? 1 : Worst(error)));
    if (a->ksp->reason == KSP_DIVERGED_NANORINF) break;
    PetscCall(MeasureError(a, job, v[RHS], &error));
    PetscCall(Judge(a, before, error, size));
  }
  if (a->ksp->reason < 0 && !(error.norm <= least)) PetscCall(VecCopy(v[BEST], job->x));
  PetscCall(VecDestroyVecs(VECTORS, &v));
  if (a->standsIn && a->ksp->reason > 0 && a->stopping.residual.sized && error.norm > NEARLY_SINGULAR * size)
    PetscCall(MICAutoDiverge(a, KSP_DIVERGED_BREAKDOWN,
                             "the matrix is so nearly singular that rounding decides the solution"));
  if (size > 0) a->sequence.proofs = direct && a->ksp->reason > 0 && a->ksp->its <= most ? a->sequence.proofs + 1 : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
