/* A better numbering of a square matrix's rows and columns. Functions that allocate fail when memory runs out. */
#pragma once

#include "kernels/base/sparse.h"

typedef struct {
  PetscInt n, *old, *place; /* index i becomes place[i], and old[place[i]] = i */
} MICOrder;

/* Rows stay together in nodes of this size. With 1, nodes are looked for. With 0, the order is left as it is.
   With no search, nodes come as their first rows do, which keeps a vector's way into the order a few streams. */
MICOrder *MICOrderCreate(const MICSparse *, PetscInt node, bool search);
void      MICOrderDestroy(MICOrder *);
/* A vector into the order, and out of it. The first returns its result. */
PetscScalar *MICOrderEnter(const MICOrder *, int threads, const PetscScalar x[], PetscScalar ordered[]);
void         MICOrderLeave(const MICOrder *, int threads, const PetscScalar ordered[], PetscScalar x[]);
/* Row r of the result is row old[r], with each column j moved to place[j] */
bool MICSparsePermute(const MICSparse *, const PetscInt old[], const PetscInt place[], int threads, MICSparse *);

/* A walk does not go on from a row that is so long, since it would be led everywhere at once */
static inline PetscInt MICHubLength(const MICSparse *A)
{
  return 256 + 16 * (A->start[A->rows] / PetscMax(A->rows, 1));
}
