/* How many threads a rank takes, and keeping OpenBLAS's own threads out of their way */
#pragma once

#include "compat.h"

#define MIC_MOST_THREADS 1024
#define MIC_NO_BLAS_ROOM "limit on memory leaves no room for OpenBLAS's buffer of 128 MiB"

int  MICDefaultThreads(void);
long MICLocalRanks(void); /* on this node as the launcher states them, or 0. Asking MPI would be collective. */
long MICLocalRank(void);  /* this one among them, likewise; or else its rank in the world */
PetscErrorCode MICBLASSerialize(PetscBool);
PetscErrorCode MICBLASReserve(void); /* comes before any call of LAPACK, which under ulimit -v could else hang */
PetscErrorCode MICBLASHasRoom(MPI_Comm, PetscBool *); /* the same with no error; collective */
