/* The interface of a method: one way to precondition a matrix. types.c lists them. All its functions are collective. */
#pragma once

#include "dist/offload/placement.h"
#include "method/choice.h"
#include "method/ordering.h"

/* What a method is to build. Nothing here outlives the set-up, but for the ordering. */
typedef struct {
  MICSystem               *system; /* it may symmetrize the rows, or mend the scale */
  MICModes                *modes;  /* it may overwrite them */
  const MICHints          *hints;
  MICOrdering             *ordering; /* for MICReorder() */
  const MICOptions        *given;
  const MICCandidate      *candidate;
  const struct MICBaseOps *base; /* that the candidate stands on */
  MICFailure              *failure;
} MICTask;

/* What it has built. This starts as the survey's form, with all else harmless. */
typedef struct {
  PetscBool   hermitian; /* and sign M is positive, if the matrix is definite */
  PetscReal   sign;
  PetscBool   reordered;  /* it takes its vectors in the ordering's order */
  PetscBool   diagonal;   /* M is */
  PetscBool   restrained; /* the solver's needs have ruled out a better one */
  int         columns;    /* vectors that are best applied at once. The bits depend on it, so no clock has a say. */
  PetscReal   slowest;    /* the least eigenvalue of D^-1 A that it is known to invert */
  const char *declined;   /* why the next candidate should take over, or NULL */
  PetscBool   lasting;    /* that holds until the matrix has drifted */
} MICOutcome;

typedef struct {
  size_t size; /* of its state, which starts as zeros */
  PetscErrorCode (*setUp)(void *state, const MICTask *, MICOutcome *);
  /* Optional: the same for a state that was set before, of which it keeps what fits the new matrix */
  PetscErrorCode (*refresh)(void *state, const MICTask *, MICOutcome *);
  /* y = M b or y += M b, for up to MIC_COLUMNS vectors */
  PetscErrorCode (*apply)(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[], PetscBool add);
  /* The same with M^T, which is asked only of an M that is not Hermitian. A method without one counts as not
     linear: it is never asked to add, and only flexible solvers suit it. */
  PetscErrorCode (*applyTranspose)(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[],
                                   PetscBool add);
  /* Optional: why a solver with these needs cannot trust it, or NULL */
  PetscErrorCode (*distrust)(void *state, MICNeeds, const char **why);
  /* Optional: puts on a device what the application to one vector needs */
  PetscErrorCode (*place)(void *state, MICPlacement *);
  PetscErrorCode (*view)(const void *state, PetscViewer);
  /* Of one application, in products with the matrix */
  PetscReal (*cost)(const void *state);
  PetscErrorCode (*destroy)(void *state); /* what it holds; also after a failure */
} MICMethod;
