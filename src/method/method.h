/* The preconditioner of one matrix, by whichever type. docs/method.md has the mathematics. */
#pragma once

#include "method/onelevel.h"
#include "method/random.h"

typedef struct {
  MCSurvey   survey;
  MCOutcome  outcome;
  MCFailure  failure;
  MCSmoother smoother, transpose; /* types uniform and pruned; the second is made at the first need */
  MCRandom   random;
} MCMethod;

/* Takes a method that is zero or was set before, whose packed patterns may serve again */
PetscErrorCode MCMethodSet(MCMethod *, Mat, const MCOptions *, const MICSettings *);
PetscErrorCode MCMethodDestroy(MCMethod *);

/* y = M b or y += M b, for up to MIC_COLUMNS vectors. Type random does not add, and has no transpose. */
PetscErrorCode MCMethodApply(MCMethod *, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add);
PetscErrorCode MCMethodApplyTranspose(MCMethod *, const PetscScalar b[], PetscScalar y[]);

static inline PCMonteCarloType MCMethodType(const MCMethod *method)
{
  return method->outcome.choice.options.type;
}
