/* Applies a method that is set */
#pragma once

#include "method/method.h"

/* How many vectors are best applied at once on this rank. Threads and clocks have no say, as the bits depend on it. */
int MCMethodColumns(const MCMethod *);
/* y = M b or y += M b, for up to MIC_COLUMNS vectors. Type random does not add, and has no transpose. */
PetscErrorCode MCMethodApply(MCMethod *, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add);
PetscErrorCode MCMethodApplyTranspose(MCMethod *, const PetscScalar b[], PetscScalar y[]);
