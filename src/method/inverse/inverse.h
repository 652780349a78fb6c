/* The base of type pruned: a sparse approximate inverse B, or G^H G for a Hermitian matrix */
#pragma once

#include "method/polynomial/base.h"

extern PetscLogEvent MIC_Walks;
