/* The base of ILU(0) or ICC(0) of each rank's own block, between the diagonal's halves */
#pragma once

#include "method/polynomial/base.h"

extern const MICBaseOps MICFactorBase;
extern PetscLogEvent    MIC_Factor;
