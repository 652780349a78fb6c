/* The multigrid cycle */
#pragma once

#include "method/multigrid/hierarchy.h"

extern PetscLogEvent MIC_Cycle;

/* y = M b or y += M b, for up to MIC_COLUMNS vectors */
PetscErrorCode MICCycleApply(MICHierarchy *, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add);

/* What cycles have done to a hashed error */
typedef struct {
  PetscReal residual, error; /* the factors by which the last has changed those norms */
  PetscReal left;            /* of the error, after all of them */
} MICContraction;

/* Takes so many cycles, or fewer if they leave less than enough */
PetscErrorCode MICCycleProbe(MICHierarchy *, int cycles, PetscReal enough, MICContraction *);
/* Gives up the second visits if the matrix shows itself indefinite: each would square a negative eigenvalue */
PetscErrorCode MICCycleSecure(MICHierarchy *);
