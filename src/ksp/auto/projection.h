/* A first guess from earlier solutions, by PETSc's KSPGuess, for as long as it pays. Collective. */
#pragma once

#include <petscksp.h>
#include "ksp/work.h"

/* It starts as zeros */
typedef struct {
  KSPGuess  guess;
  Vec       last;          /* solution, which joins the others only if another solve comes */
  PetscBool pending;       /* it has not yet */
  int       misses;        /* in a row */
  int       pause, paused; /* solves to go without, and gone without */
} MICProjection;

/* Sets x, which must be zero, to a guess or leaves it so. A gain of 1 is worth the pace, in work. */
PetscErrorCode MICProjectionGuess(MICProjection *, KSP, Vec b, Vec x, MICSize, double pace, PetscBool *guessed,
                                  double *work);
PetscErrorCode MICProjectionKeep(MICProjection *, Vec solution);
PetscErrorCode MICProjectionDestroy(MICProjection *);
