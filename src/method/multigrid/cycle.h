/* The multigrid cycle */
#pragma once

#include "method/multigrid/hierarchy.h"

extern PetscLogEvent MIC_Cycle;

/* y = M b or y += M b, for up to MIC_COLUMNS vectors */
PetscErrorCode MICCycleApply(MICHierarchy *, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add);
/* Iterates on a hashed error, and gives the factor by which the last cycle changed its residual */
PetscErrorCode MICCycleProbe(MICHierarchy *, PetscReal *factor);
/* Gives up the second visits if the matrix shows itself indefinite: each would square a negative eigenvalue */
PetscErrorCode MICCycleSecure(MICHierarchy *);
