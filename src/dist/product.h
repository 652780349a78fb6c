/* Sparse products of rows that are shared among ranks */
#pragma once

#include "dist/rows.h"
#include "kernels/spgemm/onepass.h"
#include "kernels/spgemm/replay.h"

/* This rank's rows of a product. Its own columns come first, and then the others, in ascending order too. */
typedef struct {
  MICResult   result;
  bool        replayed; /* so the result belongs to the replay */
  PetscLayout cols;
  PetscInt    others, *other; /* the global index of each */
} MICLocalProduct;

/* A B, A^T B, or B^T A B, of two AIJ matrices. The last uses the replay, or makes it, unless that is NULL. Collective.
 */
PetscErrorCode MICLocalProductCreate(MatProductType, Mat A, Mat B, const MICSettings *, MICReplay *, MICLocalProduct *);
PetscErrorCode MICLocalProductDestroy(MICLocalProduct *);
/* Refuses a result that PetscInt cannot count. Collective. */
PetscErrorCode MICCheckEntries(MPI_Comm, PetscInt64 entries);

static inline PetscInt MICLocalProductColumn(const MICLocalProduct *p, PetscInt j)
{
  return j < p->cols->n ? p->cols->rstart + j : p->other[j - p->cols->n];
}
