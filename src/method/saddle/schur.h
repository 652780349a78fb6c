/* The preconditioners of a saddle point's two fields */
#pragma once

#include "method/saddle/data.h"

/* Sets both, and B^T. Says why they will not do, or NULL. Collective. */
PetscErrorCode MICSaddleSetBlocks(MICSaddle *, const MICTask *, const MICFields *, const char **declined);
