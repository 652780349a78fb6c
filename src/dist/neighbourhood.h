/* A square matrix's rows and columns within some steps of this rank's, in their global order */
#pragma once

#include "dist/rows.h"

#define MIC_ALL_STEPS (-1)

typedef struct {
  MICSparse csr;          /* on one rank, the matrix's own arrays */
  PetscInt  first, count; /* this rank's rows */
  PetscInt *global;       /* NULL if the numbering is the global one, and those arrays are borrowed */
} MICNeighbourhood;

/* Rows fewer than steps away are whole; the outermost lack their columns outside the set. Collective. */
PetscErrorCode MICNeighbourhoodCreate(const MICRows *, PetscInt steps, MICNeighbourhood *);
PetscErrorCode MICNeighbourhoodDestroy(MICNeighbourhood *);
void           MICNeighbourhoodDropEntries(MICNeighbourhood *); /* and keeps the numbering */

static inline PetscInt MICNeighbourhoodGlobal(const MICNeighbourhood *near, PetscInt i)
{
  return near->global ? near->global[i] : i;
}
