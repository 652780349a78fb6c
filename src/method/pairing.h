/* One pass of lumping: states pair with the neighbour that a walk is most likely to step to */
#pragma once

#include "dist/lumps.h"

/* The graph is symmetric, and its columns may come in any order. A state with no mass joins no lump. Collective. */
PetscErrorCode MCPair(const MICRows *graph, const PetscScalar mass[], const PetscInt name[], int threads, MICLumps *);
