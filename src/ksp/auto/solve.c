#include "ksp/auto/solve.h"
#include "dist/threads.h"
#include "ksp/auto/accurate.h"
#include "ksp/auto/form.h"
#include "ksp/auto/job.h"
#include "ksp/auto/sequence.h"

static MatNullSpace NullSpace(KSP ksp, Mat A, bool left)
{
  return left == (bool)ksp->transpose_solve ? A->nullsp : A->transnullsp;
}

/* No x meets the part of b along a null space that is declared. PETSc removes it only if the left one is. */
static PetscErrorCode TakeRightHandSide(KSP_MICAuto *a, MICAutoJob *job)
{
  const MatNullSpace right = NullSpace(a->ksp, a->A, false), left = NullSpace(a->ksp, a->A, true);
  PetscBool          hermitian = PETSC_FALSE;

  PetscFunctionBegin;
  if (right && !left) PetscCall(MICAutoOperatorIsHermitian(a, &hermitian));
  a->leftNull = hermitian ? right : left;
  if (!a->leftNull) PetscFunctionReturn(PetscObjectReference((PetscObject)job->b));
  PetscCall(VecDuplicate(a->ksp->vec_rhs, &job->b));
  PetscCall(VecCopy(a->ksp->vec_rhs, job->b));
  PetscCall(MatNullSpaceRemove(a->leftNull, job->b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool MayProject(const KSP_MICAuto *a)
{
  const KSP ksp = a->ksp;

  return ksp->guess_zero && !ksp->guess && !ksp->transpose_solve && ksp->normtype != KSP_NORM_NONE && ksp->max_it > 1 &&
         !MICAutoIsExact(a);
}

static PetscErrorCode Project(KSP_MICAuto *a, MICAutoJob *job)
{
  double work = 0;

  PetscFunctionBegin;
  PetscCall(MICProjectionGuess(&a->projection, a->ksp, job->b, job->x, a->size, a->record[a->candidate].pace,
                               &job->guessed, &work));
  MICAutoSpend(a, work);
  a->story.projections += job->guessed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As under left preconditioning, the solution's part along a declared null space is that of the guess */
static PetscErrorCode DoJob(KSP_MICAuto *a, MICAutoJob *job)
{
  const MatNullSpace right = NullSpace(a->ksp, a->A, false);
  Vec                guess = NULL;

  PetscFunctionBegin;
  if (right && !a->ksp->guess_zero) {
    PetscCall(VecDuplicate(job->x, &guess));
    PetscCall(VecCopy(job->x, guess));
  }
  if (!job->guessed && MayProject(a)) PetscCall(Project(a, job));
  if (job->guessed) job->fromZero = PETSC_FALSE;
  PetscCall(a->accurate ? MICAutoRefine(a, job) : MICAutoDoJob(a, job));
  if (guess) PetscCall(VecAXPY(job->x, -1, guess));
  if (right) PetscCall(MatNullSpaceRemove(right, job->x));
  if (guess) PetscCall(VecAXPY(job->x, 1, guess));
  PetscCall(VecDestroy(&guess));
  if (a->ksp->reason > 0 && MayProject(a) && job->first + a->gain > 0)
    PetscCall(MICProjectionKeep(&a->projection, job->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(KSP_MICAuto *a, PetscBool guessed)
{
  const KSP  ksp = a->ksp;
  MICAutoJob job = {.b = ksp->vec_rhs, .x = ksp->vec_sol, .fromZero = ksp->guess_zero, .guessed = guessed};

  PetscFunctionBegin;
  PetscCall(MICAutoBeginSolve(a));
  a->job      = &job;
  ksp->reason = KSP_CONVERGED_ITERATING;
  ksp->its = a->nextReport = 0;
  a->story.ending[0]       = 0;
  a->story.episodesBefore  = a->story.episodes;
  a->story.solves++;
  PetscCall(MICAutoMakeReady(a));
  if (!ksp->reason) {
    PetscCall(TakeRightHandSide(a, &job));
    PetscCall(DoJob(a, &job));
    PetscCall(VecDestroy(&job.b));
  }
  if (ksp->reason > 0) a->story.ending[0] = 0;
  MICStoryCharge(&a->story, 0, a->work, MICProductWork(a->size));
  MICAutoEndSolve(a);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The BLAS keeps to one thread, so that the bits of a factor and of PETSc's sums do not depend on their number */
static PetscErrorCode SolveGuarded(KSP ksp, PetscBool guessed)
{
  KSP_MICAuto *a = ksp->data;

  PetscFunctionBegin;
  PetscCall(MICBLASSerialize(PETSC_TRUE));
  const PetscErrorCode error = Solve(a, guessed);

  a->job     = NULL;
  a->running = PETSC_FALSE;
  if (error) a->sequence.failed = PETSC_TRUE;
  PetscCall(MICLoanEnd(&a->loan));
  PetscCall(MICBLASSerialize(PETSC_FALSE));
  PetscCall(error);
  PetscCheck(!ksp->errorifnotconverged || !a->story.ending[0] || ksp->reason == KSP_DIVERGED_ITS,
             PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED, "Diverged, because %s", a->story.ending);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPSolve_MICAuto(KSP ksp)
{
  ((KSP_MICAuto *)ksp->data)->sequence.announced = 0;
  return SolveGuarded(ksp, PETSC_FALSE);
}

/* What KSPSolve() would do around it */
static PetscErrorCode SolveColumn(KSP ksp, Mat B, Mat X, PetscInt j, PetscBool guessed)
{
  const Vec b = ksp->vec_rhs, x = ksp->vec_sol;

  PetscFunctionBegin;
  ((KSP_MICAuto *)ksp->data)->sequence.announced = B->cmap->N - 1 - j;
  if (ksp->res_hist_reset) ksp->res_hist_len = 0;
  if (ksp->err_hist_reset) ksp->err_hist_len = 0;
  PetscCall(MatDenseGetColumnVecRead(B, j, &ksp->vec_rhs));
  PetscCall(MatDenseGetColumnVec(X, j, &ksp->vec_sol));
  PetscErrorCode error = PCPreSolve(ksp->pc, ksp);

  if (!error) error = SolveGuarded(ksp, guessed);
  PetscCall(PCPostSolve(ksp->pc, ksp));
  PetscCall(MatDenseRestoreColumnVec(X, j, &ksp->vec_sol));
  PetscCall(MatDenseRestoreColumnVecRead(B, j, &ksp->vec_rhs));
  ksp->vec_rhs = b;
  ksp->vec_sol = x;
  ksp->totalits += ksp->its;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An exact factor solves for all the columns from j on at once, several times faster. Each is then checked as a guess.
 */
static PetscErrorCode GuessColumns(KSP_MICAuto *a, Mat B, Mat X, PetscInt j)
{
  Mat rest, guesses;

  PetscFunctionBegin;
  PetscCall(MatDenseGetSubMatrix(B, PETSC_DECIDE, PETSC_DECIDE, j, B->cmap->N, &rest));
  PetscCall(MatDenseGetSubMatrix(X, PETSC_DECIDE, PETSC_DECIDE, j, B->cmap->N, &guesses));
  PetscCall(MICBLASSerialize(PETSC_TRUE));
  PetscCall(MICFactorMatSolve(&a->exact.factor, rest, guesses));
  PetscCall(MICBLASSerialize(PETSC_FALSE));
  PetscCall(MatDenseRestoreSubMatrix(X, &guesses));
  PetscCall(MatDenseRestoreSubMatrix(B, &rest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The reason is that of the first column that has diverged, if any has */
PetscErrorCode KSPMatSolve_MICAuto(KSP ksp, Mat B, Mat X)
{
  KSP_MICAuto       *a       = ksp->data;
  KSPConvergedReason reason  = KSP_CONVERGED_ATOL;
  PetscBool          guessed = PETSC_FALSE;

  PetscFunctionBegin;
  MICKSPBeginMatSolve(ksp);
  for (PetscInt j = 0; j < B->cmap->N; j++) {
    const bool direct = j && reason > 0 && a->built && MICAutoIsExact(a) && !MICExactIsGathered(&a->exact);

    if (!guessed && direct && ksp->guess_zero && !ksp->transpose_solve && !a->leftNull) {
      PetscCall(GuessColumns(a, B, X, j));
      guessed = PETSC_TRUE;
    }
    PetscCall(SolveColumn(ksp, B, X, j, guessed));
    if (reason > 0) reason = ksp->reason;
  }
  ksp->reason = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}
