/* Transpositions, by a counting sort. Each row of a result keeps its entries in the order that they came in, on any
   team. All return false when memory runs out. */
#pragma once

#include "kernels/base/sparse.h"

/* Of the pattern alone, if there are no values. The columns need not ascend. */
bool MICSparseTranspose(const MICSparse *, int threads, MICSparse *);
/* The same of rows that need not adjoin: row i has the entries begin[i] to end[i] - 1 */
bool MICSparseTransposeRanges(PetscInt rows, PetscInt cols, const PetscInt begin[], const PetscInt end[],
                              const PetscInt col[], const PetscScalar val[], int threads, MICSparse *);
/* An entry in a negative row is dropped. Without columns, entry k is in k. Threads measure no faster here. */
bool MICSparseFromTriplets(PetscInt rows, PetscInt cols, PetscInt entries, const PetscInt row[], const PetscInt col[],
                           const PetscScalar val[], MICSparse *);
