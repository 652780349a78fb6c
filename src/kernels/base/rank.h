/* Sorting of distinct indices */
#pragma once

#include <petscsys.h>

#define MIC_FEW_KEYS 256 /* up to so many, counting the lesser ones beats sorting: it has no branch to mispredict */
#define MIC_RANKED   16  /* keys are ranked at once */

/* The place of each key in ascending order. Both arrays need room for MIC_RANKED more. */
static inline void MICRank(PetscInt n, const PetscInt key[], PetscInt rank[])
{
  for (PetscInt k = 0; k < n; k += MIC_RANKED) {
    PetscInt less[MIC_RANKED] = {0};

    for (PetscInt m = 0; m < n; m++)
#pragma omp simd
      for (int l = 0; l < MIC_RANKED; l++) less[l] += key[m] < key[k + l];
    memcpy(rank + k, less, sizeof less);
  }
}

/* For qsort(), since threads may not call PETSc's sorts */
static inline int MICCompareIndices(const void *a, const void *b)
{
  return (*(const PetscInt *)a > *(const PetscInt *)b) - (*(const PetscInt *)a < *(const PetscInt *)b);
}
