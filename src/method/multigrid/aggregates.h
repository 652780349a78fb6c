/* Rows gathered into aggregates, which may span ranks. All is collective. */
#pragma once

#include <petscsf.h>
#include "dist/rows.h"
#include "kernels/aggregates/sums.h"

/* A rank has a slot for each aggregate that it owns, and after those one for each other aggregate that its rows are in
 */
typedef struct {
  PetscLayout layout;    /* of the aggregates */
  PetscInt   *aggregate; /* the global index of each local row's aggregate, or -1 */
  PetscInt   *slot;      /* its slot, or -1; on one rank the same array */
  MICSparse   members;   /* the local rows in each slot */
  PetscInt   *ghost;     /* the global indices of the other aggregates, ascending */
  PetscSF     halo;
  PetscMPIInt stride;  /* only every so-manyth rank owns any */
  bool        regular; /* they repeat, as boxes do */
} MICAggregates;

/* Tests lower it, so that small matrices spread as large ones do */
extern double MICLeastShare;

/* The ranks that so many aggregates keep busy, with width coarse rows each. Below 2 they live on one, on any partition.
 */
static inline double MICRanksWorth(PetscInt aggregates, int width)
{
  return (double)aggregates * width * width / MICLeastShare;
}

/* Takes over the array. This rank would own so many aggregates, but few or uneven shares are dealt out anew. */
PetscErrorCode MICAggregatesCreate(PetscLayout rows, PetscInt aggregate[], PetscInt share, int width, MICAggregates *);
PetscErrorCode MICAggregatesDestroy(MICAggregates *);
/* Takes width numbers in each slot, and replaces them by their sums over the ranks */
PetscErrorCode MICAggregatesReduce(const MICAggregates *, int width, PetscScalar[]);
/* A new array, with the sum of each slot's values */
PetscErrorCode MICAggregatesSumValues(const MICAggregates *, const PetscScalar value[], PetscScalar **);
/* A new array, with the least of the global indices in each aggregate that this rank owns */
PetscErrorCode MICAggregatesLeastIndex(const MICAggregates *, PetscLayout rows, const PetscInt index[], PetscInt **);
/* P^H A P, with P as in kernels/aggregates/sums.h, in a layout with width rows for each aggregate */
PetscErrorCode MICAggregatesSumRows(const MICAggregates *, const MICRows *A, const PetscScalar modes[], MICSumOptions,
                                    PetscLayout, MICRows *);

static inline bool MICAggregatesOwns(const MICAggregates *aggregates, PetscInt aggregate)
{
  return aggregate >= aggregates->layout->rstart && aggregate < aggregates->layout->rend;
}
