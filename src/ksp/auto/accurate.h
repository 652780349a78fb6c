/* The accurate mode: iterative refinement, until the backward error is a few roundings */
#pragma once

#include "ksp/auto/data.h"

PetscErrorCode MICAutoRefine(KSP_MICAuto *, MICAutoJob *); /* sets the KSP's reason */
