/* Tells an expander, such as a random or a power-law graph, from a mesh. It has no small cuts, so it has no slow modes
   to speak of, and aggregates keep nearly all of its edges. */
#pragma once

#include "method/survey.h"

PetscErrorCode MICIsExpander(const MICSystem *, PetscBool *); /* collective */
