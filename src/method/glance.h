/* What can be seen of a matrix for a fraction of the survey's work. Collective. */
#pragma once

#include "dist/rows.h"

typedef struct {
  PetscBool hermitian;
  PetscBool fullDiagonal, oneSign; /* each entry of it is finite and not zero; and their real parts are alike */
  /* The rest needs a full diagonal */
  PetscReal
      crowding; /* the mean square of a row's length over the square of its mean, which an incomplete factor pays for */
  PetscReal coupling; /* in a sample of rows, the mean sum of |a_ij|^2 / |a_ii a_jj| */
  PetscReal smooth;   /* and the share whose sum is nearly zero */
} MICGlance;

PetscErrorCode MICTakeGlance(const MICRows *, MICGlance *);
