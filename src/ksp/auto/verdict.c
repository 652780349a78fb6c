#include "ksp/auto/verdict.h"
#include "ksp/auto/constants.h"
#include "ksp/problem.h"

#define EPSILON PETSC_MACHINE_EPSILON

/* With rows scaled alike, if they have sizes. It leaves the residual in the struct. */
static PetscErrorCode TrueNorm(KSP_MICAuto *a, Vec x, PetscReal *norm)
{
  MICResidual *residual = &a->stopping.residual;

  PetscFunctionBegin;
  PetscCall(MICResidualSet(residual, a->A, a->ksp->transpose_solve));
  PetscCall(x ? MICResidualCompute(residual, a->job->b, x) : VecCopy(a->job->b, residual->r));
  PetscCall(MICResidualNorm(residual, residual->r, norm));
  MICAutoSpend(a, MICProductWork(a->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank does as it can: where there is no room, the copy goes to the host */
static PetscErrorCode FollowIterate(KSP_MICAuto *a)
{
  const MICOffload *offload = a->running && MICAutoRunsOurs(a) ? &KSPMICProblem(a->inner)->offload : NULL;

  PetscFunctionBegin;
  if (!offload || !offload->running || a->loan.placement.device) PetscFunctionReturn(PETSC_SUCCESS);
  MICPlacementBegin(&a->loan.placement, offload->device);
  PetscCall(MICLend(&a->loan, a->best));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoKeep(KSP_MICAuto *a, PetscReal norm)
{
  PetscFunctionBegin;
  if (!a->best) PetscCall(VecDuplicate(a->job->x, &a->best));
  PetscCall(FollowIterate(a));
  PetscCall(VecCopy(a->job->x, a->best));
  a->job->kept     = PETSC_TRUE;
  a->job->keptNorm = norm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoRestoreBest(KSP_MICAuto *a)
{
  MICAutoJob *job = a->job;
  PetscReal   last, best, size;

  PetscFunctionBegin;
  PetscCall(TrueNorm(a, job->x, &last));
  PetscCall(TrueNorm(a, job->kept ? a->best : NULL, &best));
  PetscCall(VecNorm(job->x, NORM_INFINITY, &size));
  if (!PetscIsInfOrNanReal(last + size) && last < best) PetscFunctionReturn(MICAutoKeep(a, job->keptNorm));
  PetscCall(job->kept ? VecCopy(a->best, job->x) : VecSet(job->x, 0));
  job->fromZero = (PetscBool)!job->kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoFindNaN(KSP_MICAuto *a, PetscBool *found)
{
  PetscReal norm;

  PetscFunctionBegin;
  PetscCall(TrueNorm(a, a->job->x, &norm)); /* even zero times a NaN is one */
  *found = PetscIsInfOrNanReal(norm) ? PETSC_TRUE : PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The energy of a vector is quadratic in its distance from the null space, so under CG it tells much sooner */
PetscErrorCode MICAutoFindNullVector(KSP_MICAuto *a, PetscBool *found)
{
  MICResidual *residual = &a->stopping.residual;
  PetscReal    image, size;
  PetscScalar  energy, mass;
  Vec          z, weighted;

  PetscFunctionBegin;
  *found = PETSC_FALSE;
  PetscCall(MICResidualSet(residual, a->A, a->ksp->transpose_solve));
  if (!residual->sized) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(a->job->x, &z));
  PetscCall(VecDuplicate(a->job->x, &weighted));
  PetscCall(a->job->kept ? VecWAXPY(z, -1, a->best, a->job->x) : VecCopy(a->job->x, z));
  PetscCall(KSP_MatMult(a->ksp, a->A, z, residual->r));
  PetscCall(VecDot(residual->r, z, &energy));
  PetscCall(MICResidualNorm(residual, residual->r, &image));
  PetscCall(MICResidualBound(residual, z, weighted));
  PetscCall(MICResidualNorm(residual, weighted, &size));
  PetscCall(VecAbs(z));
  PetscCall(VecDot(weighted, z, &mass));
  if (size > 0 && !PetscIsInfOrNanReal(size + PetscAbsScalar(mass)))
    *found = (PetscBool)(image <= 100 * EPSILON * size ||
                         (a->method == MIC_BY_CG && PetscAbsScalar(energy) <= 10 * EPSILON * PetscAbsScalar(mass) &&
                          image <= 100 * PETSC_SQRT_MACHINE_EPSILON * size));
  PetscCall(VecDestroy(&z));
  PetscCall(VecDestroy(&weighted));
  MICAutoSpend(a, 4 * MICProductWork(a->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Drifts(KSP_MICAuto *a, PetscBool *drifts)
{
  PetscReal size, step;
  Vec       correction;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(a->job->x, &correction));
  PetscCall(MICExactSolve(&a->exact, a->ksp->transpose_solve, a->stopping.residual.r, correction));
  if (a->leftNull && a->leftNull == a->A->nullsp) PetscCall(MatNullSpaceRemove(a->leftNull, correction));
  PetscCall(VecNorm(correction, NORM_2, &step));
  PetscCall(VecNorm(a->job->x, NORM_2, &size));
  PetscCall(VecDestroy(&correction));
  *drifts = (PetscBool)(step > DRIFT * size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoIsRounding(KSP_MICAuto *a, PetscBool *rounding, PetscBool *singular)
{
  MICResidual *residual = &a->stopping.residual;
  PetscReal    norm, noise, size;

  PetscFunctionBegin;
  *rounding = *singular = PETSC_FALSE;
  PetscCall(TrueNorm(a, a->job->x, &norm));
  if (PetscIsInfOrNanReal(norm)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICResidualNorm(residual, a->job->b, &size));
  PetscCall(MICResidualNoise(residual, a->job->b, a->job->x, &noise));
  *rounding = (PetscBool)(residual->sized && norm <= 100 * EPSILON * noise);
  if (!*rounding || norm <= PETSC_SQRT_MACHINE_EPSILON * size) PetscFunctionReturn(PETSC_SUCCESS);
  *singular = (PetscBool)(norm > SWAMPED * size);
  if (!*singular && MICAutoIsExact(a) && a->built) PetscCall(Drifts(a, singular));
  PetscFunctionReturn(PETSC_SUCCESS);
}
