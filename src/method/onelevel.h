/* Types uniform and pruned: from a choice to a smoother */
#pragma once

#include "method/choice.h"
#include "method/ordering.h"
#include "method/smoother.h"

extern PetscLogEvent MIC_Walks;

/* What was built */
typedef struct {
  MCChoice       choice;
  MCWeighting    weighting;
  PetscReal      fitted;        /* the residual that gmres weights leave of the vector that they were fitted to */
  PetscReal      slowest;       /* the least eigenvalue of D^-1 A that it is known to invert */
  PetscLogDouble factorEntries; /* on this rank */
} MCOutcome;

/* Takes a smoother that is zero or was set before, and the estimate that the choice was made with */
PetscErrorCode MCOneLevelSet(MCSmoother *, MCOrdering *, const MCSystem *, const MCOptions *given, const MCChoice *,
                             const MCSpectrum *, MCOutcome *, MCFailure *);
