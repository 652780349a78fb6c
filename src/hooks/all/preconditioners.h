/* Wraps the constructors of all preconditioners, so that each decides at its set-up whether it gives way */
#pragma once

#include "hooks/all/own.h"

PetscErrorCode MICHookPreconditioners(void);
PetscErrorCode MICWatchPC(PC, MICOwnPC **); /* which may have no type yet, or one that was registered later */
