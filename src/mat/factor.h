/* MATSOLVERMIC */
#pragma once

#include "compat.h"

PetscErrorCode MatSolverTypeRegister_MIC(void);
