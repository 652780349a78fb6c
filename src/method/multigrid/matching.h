/* One pass of aggregation: vertices pair with the neighbour that a walk is most likely to step to */
#pragma once

#include "kernels/base/settings.h"
#include "method/multigrid/aggregates.h"

/* The graph is symmetric, and its columns may come in any order. A vertex with no mass joins no aggregate. If it is
 * crossed, a link must also outweigh those of the other sign. Collective.
 */
PetscErrorCode MICMatchPairs(const MICRows *graph, const PetscScalar mass[], const PetscInt index[], bool crossed,
                             int width, const MICSettings *, MICAggregates *);
