/* micauto inside a solver of the program's, which has done all that KSPSolve() does around a solve */
#pragma once

#include <petscksp.h>

/* On the given montecarlo, or for NULL on one of its own. It reads the options of the two types under the prefix. */
PetscErrorCode MICStandInCreate(PetscObject owner, PC, PetscBool accurate, KSP *);
/* From the guess, if the stand-in is set to take one; and else from zero */
PetscErrorCode MICStandInSolve(KSP, PetscBool transpose, Vec b, Vec x);
PetscErrorCode MICStandInMatSolve(KSP, Mat B, Mat X);

const char *MICStandInFailure(KSP); /* the cause, or NULL if the last solve has met its goal */
void        MICStandInDescribe(KSP, char text[], size_t size); /* what has run last */
