/*
  The guess minimises the residual over the earlier solutions. If the values have changed since those, it extrapolates
  from their right-hand sides, which may go wrong, so its residual is measured.

  Reference: Fischer, Projection techniques for iterative solution of Ax = b with successive right-hand sides, Comput.
  Methods Appl. Mech. Engrg. 163.
*/
#include "ksp/auto/projection.h"
#include "compat.h"
#include "ksp/auto/constants.h"
#include "ksp/auto/pace.h"

#define LEAST_RESIDUAL_MODEL 1
#define FIRST_PAUSE          16

PetscErrorCode MICProjectionDestroy(MICProjection *p)
{
  PetscFunctionBegin;
  PetscCall(KSPGuessDestroy(&p->guess));
  PetscCall(VecDestroy(&p->last));
  *p = (MICProjection){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICProjectionKeep(MICProjection *p, Vec solution)
{
  PetscFunctionBegin;
  if (p->paused < p->pause) {
    p->paused++;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!p->last) PetscCall(VecDuplicate(solution, &p->last));
  PetscCall(VecCopy(solution, p->last));
  p->pending = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is set up once, since another set-up would empty it for new values */
static PetscErrorCode Create(MICProjection *p, KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPGuessCreate(PetscObjectComm((PetscObject)ksp), &p->guess));
  p->guess->ksp = ksp;
  PetscCall(KSPGuessSetType(p->guess, KSPGUESSFISCHER));
  PetscCall(KSPGuessFischerSetModel(p->guess, LEAST_RESIDUAL_MODEL, KEPT_SOLUTIONS));
  PetscCall(KSPGuessSetUp(p->guess));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICProjectionGuess(MICProjection *p, KSP ksp, Vec b, Vec x, MICSize size, double pace,
                                  PetscBool *guessed, double *work)
{
  const double price = 3 * MICProductWork(size) + 3.0 * KEPT_SOLUTIONS * size.rows;
  const int    pause = PetscMax(FIRST_PAUSE, 2 * PetscMin(p->pause, INT_MAX / 2));
  PetscReal    before, after;

  PetscFunctionBegin;
  *guessed = PETSC_FALSE;
  if (!p->pending) PetscFunctionReturn(PETSC_SUCCESS);
  if (!p->guess) PetscCall(Create(p, ksp));
  PetscCall(KSPGuessUpdate(p->guess, b, p->last));
  p->pending = PETSC_FALSE;
  PetscCall(KSPGuessFormGuess(p->guess, b, x));
  PetscCall(MatResidual(p->guess->A, b, x, p->last));
  PetscCall(VecNorm(b, NORM_2, &before));
  PetscCall(VecNorm(p->last, NORM_2, &after));
  *work += price;
  /* A small gain is no gain: it puts into the residual what the iterations would not have met */
  *guessed = (PetscBool)(!PetscIsInfOrNanReal(after) && after < before / 4);
  if (!*guessed) PetscCall(VecSet(x, 0));
  p->misses = *guessed && pace * MICGain(before, after) > price ? 0 : p->misses + 1;
  if (p->misses < TRIES) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICProjectionDestroy(p));
  p->pause = pause;
  PetscFunctionReturn(PETSC_SUCCESS);
}
