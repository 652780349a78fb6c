/* The interface of a coarsening: which rows of a grid make one aggregate. All is collective. */
#pragma once

#include "method/drift.h"
#include "method/modes.h"
#include "method/multigrid/aggregates.h"

extern PetscLogEvent MIC_Aggregate;

typedef struct {
  const char *name;
  PetscBool   readsValues; /* so its aggregates stand only until the matrix has drifted */
  /* Optional: without it, the coarsening takes any matrix */
  PetscErrorCode (*suits)(const MICSystem *, const MICModes *, PetscBool *);
  /* Where it has summed the matrix over its aggregates on the way, it may give those sums too */
  PetscErrorCode (*aggregate)(const MICSystem *, const MICModes *, MICAggregates *, MICRows *sums);
} MICCoarsening;

PetscErrorCode MICCoarseningRegister(const MICCoarsening *); /* ahead of the rest */

/* What aggregates were made by and for. It starts as zeros. */
typedef struct {
  const MICCoarsening *coarsening;
  PetscInt             size; /* of the modes */
  int                  count;
  MICImprint           imprint;
} MICOrigin;

/* By the first coarsening that suits. Keeps the aggregates if there are any, and a new search would find no better
   ones. The sums are left zero unless the coarsening gives them. */
PetscErrorCode MICAggregate(const MICSystem *, const MICModes *, MICOrigin *, MICAggregates *, PetscBool *kept,
                            MICRows *sums);
