/* Rows gathered into lumps, which may span ranks. All is collective. */
#pragma once

#include <petscsf.h>
#include "dist/rows.h"
#include "kernels/lumps/sums.h"

/* A rank has a slot for each lump that it owns, and after those one for each other lump that its rows are in */
typedef struct {
  PetscLayout layout;  /* of the lumps */
  PetscInt   *lump;    /* the global index of each local row's lump, or -1 */
  MICSparse   members; /* the local rows in each slot */
  PetscInt   *ghost;   /* the global indices of the other lumps, ascending */
  PetscSF     halo;
} MICLumps;

/* Takes over the array. This rank would own so many lumps, but few or uneven shares are dealt out anew. */
PetscErrorCode MICLumpsCreate(PetscLayout rows, PetscInt lump[], PetscInt share, MICLumps *);
PetscErrorCode MICLumpsDestroy(MICLumps *);
/* Takes width numbers in each slot, and replaces them by their sums over the ranks */
PetscErrorCode MICLumpsReduce(const MICLumps *, int width, PetscScalar[]);
/* A new array, with the sum of each slot's values */
PetscErrorCode MICLumpsSumValues(const MICLumps *, const PetscScalar value[], PetscScalar **);
/* A new array, with the least of the names in each lump that this rank owns */
PetscErrorCode MICLumpsName(const MICLumps *, PetscLayout rows, const PetscInt name[], PetscInt **);
/* P^H A P, with P as in kernels/lumps/sums.h, in a layout with width rows for each lump */
PetscErrorCode MICLumpsSumRows(const MICLumps *, const MICRows *A, const PetscScalar modes[], MICSumOptions,
                               PetscLayout, MICRows *);

static inline bool MICLumpsOwns(const MICLumps *lumps, PetscInt lump)
{
  return lump >= lumps->layout->rstart && lump < lumps->layout->rend;
}

/* Of a lump that has one here */
static inline PetscInt MICLumpsSlot(const MICLumps *lumps, PetscInt lump)
{
  const PetscInt own = lumps->layout->n;

  if (MICLumpsOwns(lumps, lump)) return lump - lumps->layout->rstart;
  return own + MICLowerBound(lumps->ghost, 0, lumps->members.rows - own, lump);
}
