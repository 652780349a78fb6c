/* Communicators of some ranks */
#pragma once

#include "compat.h"

/* Of every so-manyth rank from the first on, as PETSc's objects have them: PetscCommDestroy() frees it. The other ranks
   get MPI_COMM_NULL. All call this, but those neither send nor wait. */
PetscErrorCode MICCommCreateStrided(MPI_Comm, PetscMPIInt stride, MPI_Comm *);
