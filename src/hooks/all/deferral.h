/* The program's preconditioner stays in its place, and is set up only when it turns out to be needed */
#pragma once

#include "hooks/all/own.h"

/* In place of a set-up. All that would need it from then on hands the work back first. */
PetscErrorCode MICDefer(PC);
