/* How many threads a rank takes, and keeping OpenBLAS's own threads out of their way */
#pragma once

#include "compat.h"

#define MIC_MOST_THREADS 1024

int  MICDefaultThreads(void);
long MICLocalRanks(void); /* on this node as the launcher states them, or 0. Asking MPI would be collective. */
PetscErrorCode MICBLASSerialize(PetscBool);
PetscErrorCode MICBLASReserve(void); /* comes before any call of LAPACK, which under ulimit -v could else hang */
