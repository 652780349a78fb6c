/* Sparse products of rows that are shared among ranks */
#pragma once

#include "dist/rows.h"
#include "kernels/spgemm/onepass.h"

/* This rank's rows of a product. Its own columns come first, and then the others, in ascending order too. */
typedef struct {
  MICResult   result;
  PetscLayout cols;
  PetscInt    others, *other; /* the global index of each */
} MICLocalProduct;

/* A B, A^T B, or B^T A B, of two AIJ matrices. Collective. */
PetscErrorCode MICLocalProductCreate(MatProductType, Mat A, Mat B, const MICSettings *, MICLocalProduct *);
PetscErrorCode MICLocalProductDestroy(MICLocalProduct *);
/* Refuses a result that PetscInt cannot count. Collective. */
PetscErrorCode MICCheckEntries(MPI_Comm, PetscInt64 entries);

static inline PetscInt MICLocalProductColumn(const MICLocalProduct *p, PetscInt j)
{
  return j < p->cols->n ? p->cols->rstart + j : p->other[j - p->cols->n];
}
