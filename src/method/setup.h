/* The preconditioner of one matrix, by whichever method. docs/method.md has the mathematics. All is collective. */
#pragma once

#include "method/drift.h"
#include "method/polynomial/estimate.h"
#include "method/scaling.h"
#include "method/types.h"

/* A candidate that was built, or had been before, and was given up */
typedef struct {
  const char *name, *why;
} MICRefusal;

/* It starts as zeros */
typedef struct {
  PetscLayout layout;
  MICSettings settings;
  MICNeeds    needs;
  MICFailure  failure;

  /* The survey */
  MICSurvey  survey;
  MICScaling scaling;

  /* The choice */
  MICChoice  choice;
  int        chosen; /* among its candidates */
  int        refusals;
  MICRefusal refusal[MIC_MOST_CANDIDATES];

  /* What was built */
  const MICMethod *method;
  void            *state;
  MICOutcome       outcome;

  /* What the next set-up starts from */
  MICOrdering ordering;
  MICMemo     memo;     /* of the estimate that the choice has asked for */
  MICRefusal  setback;  /* which is not tried again */
  MICImprint  imprint;  /* while the matrix stays near this one */
  PetscBool   delicate; /* single precision would spoil the slow modes */

  MICWork scaled, permuted; /* the vectors of an application */

  MICPlacement placement;     /* until the next set-up */
  MICSpan      orderThere[2]; /* the lists by which vectors enter the order, and leave it */
} MICPreconditioner;

PetscErrorCode MICPreconditionerSet(MICPreconditioner *, const MICHints *, const MICOptions *, const MICSettings *);
/* Takes on the options' needs, if it is fit for them as it stands. If not, it must be set again. */
PetscErrorCode MICPreconditionerMeets(MICPreconditioner *, const MICOptions *, PetscBool *);
PetscErrorCode MICPreconditionerDestroy(MICPreconditioner *);

static inline const MICCandidate *MICPreconditionerCandidate(const MICPreconditioner *M)
{
  return &M->choice.candidate[M->chosen];
}
