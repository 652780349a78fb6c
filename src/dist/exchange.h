/* Messages between the ranks. All are collective. */
#pragma once

#include <petscsf.h>
#include "dist/rows.h"

/* A halo brings the entries of a vector that have these global indices. It is NULL on one rank. */
PetscErrorCode MICHaloCreate(PetscLayout, PetscInt ghosts, const PetscInt ghost[], PetscSF *);
PetscErrorCode MICHaloFetch(PetscSF, MPI_Datatype, const void *own, void *ghostValue);
PetscErrorCode MICHaloReduce(PetscSF, MPI_Datatype, MPI_Op, const void *ghostValue, void *own);
PetscErrorCode MICRowsFetch(const MICRows *, MPI_Datatype, const void *own,
                            void *ghostValue);             /* by a halo made for it */
PetscErrorCode MICUnitCreate(int scalars, MPI_Datatype *); /* for a halo of so many at each index */
PetscErrorCode MICUnitDestroy(MPI_Datatype *);

/* Sends row r to the owner of target[r], where the targets ascend. Row i of the result holds all that was sent to this
   rank's index i, in the order of the senders. */
PetscErrorCode MICSendRows(PetscLayout, const PetscInt target[], const MICSparse *, MICSparse *received);

/* A halo that is kept for the ghosts of some rows, with room for MIC_COLUMNS vectors of their values */
typedef struct {
  PetscSF      sf; /* NULL on one rank */
  PetscInt     ghosts, *ghost;
  PetscScalar *value;
} MICGhosts;

PetscErrorCode MICGhostsSet(const MICRows *, MICGhosts *, PetscBool *changed); /* it starts as zeros */
PetscErrorCode MICGhostsFetchBegin(const MICGhosts *, const PetscScalar x[], int column);
PetscErrorCode MICGhostsFetchEnd(const MICGhosts *, const PetscScalar x[], int column);
PetscErrorCode MICGhostsDestroy(MICGhosts *);

static inline PetscScalar *MICGhostValues(const MICGhosts *ghosts, int column)
{
  return ghosts->value + column * (ghosts->ghosts + 1);
}
