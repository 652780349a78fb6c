/* Applies a preconditioner that is set: its method, between the scaling and the order */
#pragma once

#include "method/setup.h"

/* y = M b or y += M b, for up to MIC_COLUMNS vectors. Type random does not add, and has no transpose. */
PetscErrorCode MICPreconditionerApply(MICPreconditioner *, int count, const PetscScalar *const b[],
                                      PetscScalar *const y[], PetscBool add);
PetscErrorCode MICPreconditionerApplyTranspose(MICPreconditioner *, const PetscScalar b[], PetscScalar y[]);
