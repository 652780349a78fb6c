/* Type pruned with the closed sum */
#pragma once

#include "method/options.h"
#include "method/survey.h"

/* Gives this rank's rows of G or B, with global columns */
PetscErrorCode MICApproximateInverse(const MICSystem *, const MICOptions *, MICSparse *, MICFailure *);
