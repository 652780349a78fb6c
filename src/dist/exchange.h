/* Halos: entries of vectors that other ranks own. All are collective. */
#pragma once

#include <petscsf.h>
#include "dist/rows.h"

/* A halo brings the entries of a vector that have these global indices. It is NULL on one rank. */
PetscErrorCode MICHaloCreate(PetscLayout, PetscInt ghosts, const PetscInt ghost[], PetscSF *);
PetscErrorCode MICHaloFetch(PetscSF, MPI_Datatype, const void *own, void *ghostValue);
PetscErrorCode MICHaloFetchBegin(PetscSF, MPI_Datatype, const void *own, void *ghostValue);
PetscErrorCode MICHaloFetchEnd(PetscSF, MPI_Datatype, const void *own, void *ghostValue);
PetscErrorCode MICHaloCountReaders(PetscSF, const PetscInt *readers[]); /* of each own entry, on several ranks */
PetscErrorCode MICHaloReduce(PetscSF, MPI_Datatype, MPI_Op, const void *ghostValue, void *own);
PetscErrorCode MICRowsFetch(const MICRows *, MPI_Datatype, const void *own,
                            void *ghostValue);             /* by a halo made for it */
PetscErrorCode MICUnitCreate(int scalars, MPI_Datatype *); /* for a halo of so many at each index */
PetscErrorCode MICUnitDestroy(MPI_Datatype *);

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
