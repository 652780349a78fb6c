/* Finds two fields from the signs of the links, where the diagonal does not tell them apart */
#pragma once

#include "method/survey.h"

/* Says of each row whether it is of the smaller field. None is, unless there are two of unequal size. Collective. */
PetscErrorCode MICTraceFields(const MICSystem *, bool smaller[]);
