/* Type random */
#pragma once

#include "method/options.h"
#include "method/transitions.h"

typedef struct {
  PetscLayout   layout;
  MCOptions     options;
  int           threads;
  PetscScalar  *inverse;     /* D^-1 */
  MCTransitions transitions; /* with running totals as their probabilities, and C / P as their weights */
} MCRandom;

PetscErrorCode MCRandomCreate(const MCSystem *, const MCOptions *, MCRandom *, MCFailure *);
PetscErrorCode MCRandomApply(const MCRandom *, const PetscScalar b[], PetscScalar y[]);
PetscErrorCode MCRandomDestroy(MCRandom *);
