/* The preconditioner of one matrix, by whichever type. docs/method.md has the mathematics. */
#pragma once

#include "method/cycle.h"
#include "method/onelevel.h"
#include "method/random.h"

typedef struct {
  MCSurvey    survey;
  MCOutcome   outcome;
  MCFailure   failure;
  MCSmoother  smoother, transpose;            /* types uniform and pruned; the second is made at the first need */
  MCHierarchy hierarchy, transposedHierarchy; /* type multilevel, likewise */
  const char *whyNoGrids;                     /* if auto built them for this pattern, and gave them up */
  MCRandom    random;
} MCMethod;

/* Takes a method that is zero or was set before, whose packed patterns may serve again */
PetscErrorCode MCMethodSet(MCMethod *, Mat, const MCCoordinates *, const MCOptions *, const MICSettings *);
PetscErrorCode MCMethodDestroy(MCMethod *);

/* How many vectors are best applied at once on this rank. Threads and clocks have no say, as the bits depend on it. */
int MCMethodColumns(const MCMethod *);
/* y = M b or y += M b, for up to MIC_COLUMNS vectors. Type random does not add, and has no transpose. */
PetscErrorCode MCMethodApply(MCMethod *, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add);
PetscErrorCode MCMethodApplyTranspose(MCMethod *, const PetscScalar b[], PetscScalar y[]);

static inline PCMonteCarloType MCMethodType(const MCMethod *method)
{
  return method->outcome.choice.options.type;
}
