/* The steps of a walk */
#pragma once

#include "dist/neighbourhood.h"
#include "method/survey.h"

/* From state s to step[k].target, for start[s] <= k < start[s + 1], in descending probability */
typedef struct {
  PetscInt    target;
  PetscReal   probability; /* almost optimal */
  PetscScalar weight;      /* C(target, s) */
} MICTransition;

typedef struct {
  MICNeighbourhood near;
  PetscInt        *start;
  MICTransition   *step;
} MICTransitions;

/* For all states within so many steps of this rank's, numbered as in near. Steps far below the threshold are left out.
 */
PetscErrorCode MICTransitionsCreate(const MICSystem *, PetscInt steps, PetscReal threshold, MICTransitions *);
PetscErrorCode MICTransitionsDestroy(MICTransitions *);
