/* What one solve hands to the next */
#pragma once

#include "ksp/auto/data.h"

/* Notes the KSP's matrices and preconditioner, and settles which candidate the solve starts with, and whether anew */
PetscErrorCode MICAutoBeginSolve(KSP_MICAuto *);
void           MICAutoEndSolve(KSP_MICAuto *);
PetscErrorCode MICAutoRenew(KSP_MICAuto *);  /* the preconditioner of older values, which has turned out not to pay */
PetscErrorCode MICAutoForget(KSP_MICAuto *); /* all but the settings and the story */
