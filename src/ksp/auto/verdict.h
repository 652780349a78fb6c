/* What micauto concludes from true residuals, once a run of iterations has not ended well */
#pragma once

#include "ksp/auto/data.h"

#define MIC_SINGULAR "the matrix is singular to working precision, and the right-hand side is not in its range"

PetscErrorCode MICAutoKeep(KSP_MICAuto *, PetscReal norm); /* the job's x, as the best so far */
PetscErrorCode MICAutoRestoreBest(KSP_MICAuto *);          /* unless x is better */

/* Whether the matrix, b or the first guess holds a NaN or an Inf */
PetscErrorCode MICAutoFindNaN(KSP_MICAuto *, PetscBool *);
/* Whether x has run away from the best iterate along a null vector */
PetscErrorCode MICAutoFindNullVector(KSP_MICAuto *, PetscBool *);
/* Whether the residual is at the level of rounding; and whether x is then so large that it means nothing */
PetscErrorCode MICAutoIsRounding(KSP_MICAuto *, PetscBool *rounding, PetscBool *singular);
