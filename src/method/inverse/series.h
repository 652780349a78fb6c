/* Type pruned with the series sum */
#pragma once

#include "method/options.h"
#include "method/survey.h"

/* Gives this rank's columns of B as rows, with global indices */
PetscErrorCode MICSeriesSum(const MICSystem *, const MICOptions *, MICSparse *, MICFailure *);
