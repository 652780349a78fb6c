/* Applies a preconditioner that is set: its method, between the scaling and the order */
#pragma once

#include "method/setup.h"

/* y = M b or y += M b, or the same with M^T, for up to MIC_COLUMNS vectors. Type random does neither add nor transpose.
 */
PetscErrorCode MICPreconditionerApply(MICPreconditioner *, PetscBool transpose, int count, const PetscScalar *const b[],
                                      PetscScalar *const y[], PetscBool add);
/* Takes it to the device until the next set-up, unless it is there or its placement has met an obstacle. Collective. */
PetscErrorCode MICPreconditionerPlace(MICPreconditioner *, MICDevice);
