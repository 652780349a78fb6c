/* PETSc's vectors on a device for the length of a solve. PETSc and the program may use them as ever. */
#pragma once

#include <petsc/private/vecimpl.h>
#include "dist/offload/placement.h"

#define MIC_MOST_LENT 8

/* It starts as zeros */
typedef struct {
  MICPlacement   placement;
  int            count;
  Vec            vector[MIC_MOST_LENT];
  struct _VecOps before[MIC_MOST_LENT];
} MICLoan;

bool           MICIsLendable(Vec);
PetscErrorCode MICLend(MICLoan *, Vec); /* during a round of its placement; one that is lent already stays as it is */
PetscErrorCode MICLoanEnd(MICLoan *);   /* and the round. It loses what only the device has. */
bool           MICIsLent(Vec);          /* or was duplicated from one that is. All ranks find the same. */
PetscErrorCode MICVecZeroOnDevice(Vec); /* one that is zero on the host, so that it need not go over */
PetscErrorCode MICVecPointwiseDivide(Vec w, Vec x, Vec divisor); /* which has no zero */

/* As PETSc's, which restore them, but for passes that bring their own vectors */
PetscErrorCode MICVecGetArray(Vec, PetscScalar **);
PetscErrorCode MICVecGetArrayRead(Vec, const PetscScalar **);
PetscErrorCode MICVecGetArrayWrite(Vec, PetscScalar **);
