/* What a preconditioner that is set has chosen, and why */
#pragma once

#include "method/setup.h"

#define MIC_GIVEN_UP "%s was given up, because %s\n"

PetscErrorCode MICPreconditionerView(const MICPreconditioner *, PetscViewer); /* collective */
