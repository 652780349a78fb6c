/* Coarse sums with modes, which have a block for each pair of aggregates */
#pragma once

#include "kernels/aggregates/weights.h"

/* Some columns of A, with their rows of P */
typedef struct {
  MICSparse          csr;       /* may have no rows */
  const PetscInt    *aggregate; /* of each column, or -1 */
  const PetscScalar *modes;     /* width entries for each column; NULL stands for a single 1 */
} MICAggregatedBlock;

typedef struct {
  const MICAggregatedBlock *block; /* two, of which the first is square */
  const MICSparse          *members;
  int                       width;
  MICSparse                 pattern, result; /* by aggregates; and with its starts set */
  PetscInt                 *position;        /* a thread's room, for each aggregate, */
  PetscScalar              *work;            /* and for width Lanes of each block in a row */
} MICBlockSums;

/* Fills the rows of some aggregates */
typedef void MICBlockSumKernel(const MICBlockSums *, PetscInt first, PetscInt end);
