/* micauto inside a solver of the program's, which has done all that KSPSolve() does around a solve */
#pragma once

#include <stdbool.h>
#include <petscksp.h>
#include "ksp/work.h"

/* On the given montecarlo, or for NULL on one of its own. It reads the options of the two types under the prefix. */
PetscErrorCode MICStandInCreate(PetscObject owner, PC, PetscBool accurate, KSP *);
void           MICStandInYieldToLU(KSP); /* it then gives up where it would have taken PETSc's own LU */

/* From the guess, if the stand-in is set to take one; and else from zero */
PetscErrorCode MICStandInSolve(KSP, PetscBool transpose, Vec b, Vec x);
PetscErrorCode MICStandInMatSolve(KSP, Mat B, Mat X);

/* Of the last solve */
typedef struct {
  MICSize size;
  double  products;
  bool    settled; /* it has had the candidate of the solve before, and so paid for no first set-up */
  bool    plain;   /* it has ended with neither grids nor an exact factor */
} MICEffort;

MICEffort   MICStandInEffort(KSP);
const char *MICStandInFailure(KSP); /* the cause, or NULL if the last solve has met its goal */
void        MICStandInDescribe(KSP, char text[], size_t size); /* what has run last */
