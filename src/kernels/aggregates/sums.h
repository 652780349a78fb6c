/* Coarse sums: P^H A P, where row i of P has entries for the aggregate of i alone. On meshes they measure twice as fast
   as our general product with such a P. */
#pragma once

#include "kernels/aggregates/blocksums.h"
#include "kernels/base/settings.h"

typedef struct {
  int          threads, width;
  MatMICCSRISA isa;        /* for modes */
  PetscInt     aggregates; /* that the blocks' columns lie in, counted from 0 */
  bool         moduli;     /* sum -|A| */
  bool         regular;    /* the aggregates repeat, as on a lattice, and all their rows have a diagonal */
  bool         unsorted;   /* the columns of the result may come in any order */
} MICSumOptions;

/* The first block is square. Row l of members lists the rows of an aggregate, and gives width rows of the result.
   The caller sets the result's number of columns. Returns false when memory runs out. */
bool MICSumAggregates(const MICAggregatedBlock[2], const MICSparse *members, MICSumOptions, MICSparse *);
