/* Iterative refinement, until the backward error is a few roundings. The corrections come from CG, or once that has
   failed on this matrix from GMRES, or once that has from the factorisation. */
#include "ksp/accurate.h"
#include "dist/attach.h"
#include "mat/residual.h"
#include "pc/montecarlo.h"

#define STATE "petscmic_accurate"

#define GOAL            (4 * PETSC_MACHINE_EPSILON)   /* of the backward error, which refinement reaches */
#define ENOUGH          (100 * PETSC_MACHINE_EPSILON) /* once it has stalled */
#define MOST_GAIN       1e-11 /* of one correction; a recurrence drifts from the true residual beyond that */
#define LEAST_GAIN      0.1   /* short of which refinement has stalled */
#define MOST_ITERATIONS 1000  /* of one correction, past which a factorisation is the better bet */

typedef enum { BY_CG, BY_GMRES, BY_FACTOR } Stage;

typedef struct {
  KSP              inner;
  Stage            stage;
  MICResidual      residual;
  PetscObjectId    id; /* of the matrix that the stage is for, */
  PetscObjectState state;
  PetscInt64       solves, iterations;
} Accurate;

static PetscErrorCode Destroy(void *argument)
{
  Accurate *a = MICContainerData(argument);

  PetscFunctionBegin;
  PetscCall(KSPDestroy(&a->inner));
  PetscCall(MICResidualDestroy(&a->residual));
  PetscCall(PetscFree(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC shell, Vec r, Vec z)
{
  KSP outer;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(shell, &outer));
  PetscCall((outer->transpose_solve ? PCApplyTranspose : PCApply)(outer->pc, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own factorisations are sequential, so without a package every rank makes the whole */
static PetscErrorCode SetFactorisation(PC pc, Mat P, PCType type)
{
  PetscBool available;

  PetscFunctionBegin;
  PetscCall(MatGetFactorAvailable(P, NULL, strcmp(type, PCLU) ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU, &available));
  PetscCall(PCSetType(pc, available ? type : PCREDUNDANT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetStage(KSP ksp, Accurate *a, Mat P, PCType factorisation, Stage stage)
{
  static const KSPType types[] = {KSPMICCG, KSPMICGMRES, KSPPREONLY};
  PC                   pc;

  PetscFunctionBegin;
  PetscCall(PetscInfo(ksp, "In place of a factorisation, solving to rounding with %s\n",
                      stage == BY_FACTOR ? factorisation : types[stage]));
  a->stage = stage;
  PetscCall(KSPDestroy(&a->inner));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)ksp), &a->inner));
  PetscCall(KSPSetType(a->inner, types[stage]));
  PetscCall(KSPSetOperators(a->inner, P, P));
  PetscCall(KSPGetPC(a->inner, &pc));
  if (stage == BY_FACTOR) {
    PetscCall(PCSetOptionsPrefix(pc, ((PetscObject)ksp->pc)->prefix));
    PetscFunctionReturn(SetFactorisation(pc, P, factorisation));
  }
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetContext(pc, ksp));
  PetscCall(PCShellSetApply(pc, Apply));
  PetscCall(PCShellSetApplyTranspose(pc, Apply));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new matrix starts with the first stage that may suit it */
static PetscErrorCode Prepare(KSP ksp, Mat P, PCType factorisation, Accurate **result)
{
  const PetscObject matrix = (PetscObject)P;
  Accurate         *a      = MICAttached((PetscObject)ksp, STATE);
  PetscBool         hasRows;

  PetscFunctionBegin;
  if (!a) {
    PetscCall(PetscNew(&a));
    PetscCall(MICAttach((PetscObject)ksp, STATE, a, Destroy));
  }
  *result = a;
  if (a->inner && a->id == matrix->id && a->state == matrix->state) PetscFunctionReturn(PETSC_SUCCESS);
  a->id    = matrix->id;
  a->state = matrix->state;
  PetscCall(MICMatHasRowSizes(P, &hasRows));
  PetscCall(SetStage(ksp, a, P, factorisation,
                     !hasRows                           ? BY_FACTOR
                     : PCMonteCarloIsHermitian(ksp->pc) ? BY_CG
                                                        : BY_GMRES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveInner(KSP ksp, Accurate *a, Vec b, Vec x, KSPConvergedReason *reason)
{
  PetscInt iterations;

  PetscFunctionBegin;
  PetscCall((ksp->transpose_solve ? KSPSolveTranspose : KSPSolve)(a->inner, b, x));
  PetscCall(KSPGetConvergedReason(a->inner, reason));
  PetscCall(KSPGetIterationNumber(a->inner, &iterations));
  a->iterations += iterations;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refine(KSP ksp, Accurate *a, Vec b, Vec x, PetscBool *solved)
{
  MICResidual       *residual = &a->residual;
  const MatNullSpace left     = ksp->transpose_solve ? residual->A->nullsp : residual->A->transnullsp;
  KSPConvergedReason reason;
  PetscReal          error = 1, before, norm, noise;
  Vec                step;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(x, &step));
  PetscCall(VecSet(x, 0));
  PetscCall(VecCopy(b, residual->r));
  do {
    before = error;
    PetscCall(KSPSetTolerances(a->inner, PetscMax(GOAL / error / 4, MOST_GAIN), 0, PETSC_DEFAULT, MOST_ITERATIONS));
    PetscCall(SolveInner(ksp, a, residual->r, step, &reason));
    if (reason < 0) break;
    PetscCall(VecAXPY(x, 1, step));
    PetscCall(MICResidualCompute(residual, b, x));
    if (left) PetscCall(MatNullSpaceRemove(left, residual->r));
    PetscCall(MICResidualNorm(residual, residual->r, &norm));
    PetscCall(MICResidualNoise(residual, b, x, &noise));
    error = norm == 0 ? 0 : norm / noise;
  } while (error > GOAL && error < LEAST_GAIN * before);
  *solved = (PetscBool)(error <= ENOUGH);
  PetscCall(VecDestroy(&step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICSolveAccurately(KSP ksp, PCType factorisation, Vec b, Vec x)
{
  KSPConvergedReason reason;
  PetscBool          solved = PETSC_FALSE;
  Accurate          *a      = NULL;
  Mat                P;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(ksp, NULL, &P));
  PetscCall(Prepare(ksp, P, factorisation, &a));
  a->solves++;
  while (a->stage != BY_FACTOR) {
    PetscCall(MICResidualSet(&a->residual, P, ksp->transpose_solve));
    PetscCall(Refine(ksp, a, b, x, &solved));
    if (solved) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(SetStage(ksp, a, P, factorisation, (Stage)(a->stage + 1)));
  }
  PetscCall(SolveInner(ksp, a, b, x, &reason));
  if (reason < 0) ksp->reason = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICViewAccurate(KSP ksp, PetscViewer viewer)
{
  static const char *const by[] = {KSPMICCG, KSPMICGMRES, "the factorisation, after the iterations stalled"};
  const Accurate          *a    = MICAttached((PetscObject)ksp, STATE);

  PetscFunctionBegin;
  if (!a) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "  " PCMONTECARLO " has replaced a factorisation, so solves go to rounding, by %s\n", by[a->stage]));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  solves: %" PetscInt64_FMT ", iterations: %" PetscInt64_FMT "\n",
                                   a->solves, a->iterations));
  PetscFunctionReturn(PETSC_SUCCESS);
}
