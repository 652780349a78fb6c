/* The preconditioner of one matrix, by whichever type. docs/method.md has the mathematics. */
#pragma once

#include "method/cycle.h"
#include "method/onelevel.h"
#include "method/random.h"
#include "method/scaling.h"

/* Grids that auto has built and given up. It tries again once the matrix has drifted. */
typedef struct {
  const char *why; /* NULL if it has not */
  MCImprint   imprint;
} MCSetback;

typedef struct {
  PetscLayout layout;
  MICSettings settings;
  MCNeeds     needs;
  PetscBool   restrained; /* they have had a say */
  PetscBool   delicate;   /* single precision would spoil the slow modes */
  MCSurvey    survey;
  MCOutcome   outcome;
  MCFailure   failure;
  MCScaling   scaling;
  MCOrdering  ordering;
  MCSetback   setback;
  MCMemo      memo;                           /* of the spectrum that the choice has asked for */
  MCSmoother  smoother, transpose;            /* types uniform and pruned; the second is made at the first need */
  MCHierarchy hierarchy, transposedHierarchy; /* type multilevel, likewise */
  MCRandom    random;
  MICWork     work, ends; /* for the scaling, and for the order */
} MCMethod;

/* Takes a method that is zero or was set before, whose packed patterns may serve again */
PetscErrorCode MCMethodSet(MCMethod *, Mat, const MCCoordinates *, const MCOptions *, const MICSettings *);
/* Takes on the options' needs, if it is fit for them as it stands. If not, it must be set again. */
PetscErrorCode MCMethodMeets(MCMethod *, const MCOptions *, PetscBool *);
PetscErrorCode MCMethodDestroy(MCMethod *);

static inline PCMonteCarloType MCMethodType(const MCMethod *method)
{
  return method->outcome.choice.options.type;
}

/* The order of the snapshots; NULL if they have the program's, or there are none */
static inline const MICOrder *MCMethodOrder(const MCMethod *method)
{
  return method->hierarchy.grids || method->smoother.core.name ? method->ordering.order : NULL;
}
