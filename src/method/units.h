/* The units of the fields, where each node has several unknowns */
#pragma once

#include "method/survey.h"

#define MIC_MOST_FIELDS 12

/* Factors for the rows and the columns of each field, which bring all to one unit. Says whether they are far enough
   from 1 to matter. Collective. */
PetscErrorCode MICFindUnits(const MICSystem *, PetscInt fields, PetscReal left[], PetscReal right[], PetscBool *differ);
