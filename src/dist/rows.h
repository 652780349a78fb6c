/* A rank's rows of a sparse matrix, as plain arrays */
#pragma once

#include "compat.h"
#include "kernels/base/sparse.h"

/* For the result of a kernel that allocates */
#define MICCheckMemory(ok) PetscCheck(ok, PETSC_COMM_SELF, PETSC_ERR_MEM, "petscmic ran out of memory")

typedef struct {
  PetscLayout rowLayout, colLayout; /* not referenced */
  MICSparse   local, remote; /* the columns that this rank owns, and the rest; on one rank remote may have no rows */
  PetscInt   *ghost;         /* the global index of each column of remote, ascending */
  Mat         mat;           /* whose arrays these are, or NULL if they are their own */
} MICRows;

/* A layout has the communicator that the program gave to its matrix or vector, and may have freed since. This gives it
   the object's own. */
static inline PetscLayout MICLiveLayout(const void *object, PetscLayout layout)
{
  layout->comm = ((const struct _p_PetscObject *)object)->comm;
  return layout;
}

PetscErrorCode MICMatIsAIJ(Mat, PetscBool *);
PetscErrorCode MICMatGetRows(Mat aij, MICRows *);  /* they last until the matrix changes */
PetscErrorCode MICMatGetPattern(Mat, MICSparse *); /* of sequential AIJ or SBAIJ, or a factor of theirs; only to read */
PetscErrorCode MICCheckSorted(const MICSparse *, int threads);

/* These two take over the arrays. Only those of local have their columns counted from the rank's first. */
PetscErrorCode MICRowsCreate(PetscLayout rows, PetscLayout cols, MICSparse *global, MICRows *);
PetscErrorCode MICRowsCreateSplit(PetscLayout rows, PetscLayout cols, MICSparse *local, MICSparse *remote, MICRows *);
PetscErrorCode MICRowsDropZeros(const MICRows *, MICRows *);
PetscErrorCode MICRowsJoin(const MICRows *, MICSparse *global);
/* Copies local row i with its global columns, ascending, and returns its length. The values may be left out. */
PetscInt    MICRowsGet(const MICRows *, PetscInt i, PetscInt col[], PetscScalar val[]);
PetscScalar MICRowsEntry(const MICRows *, PetscInt i, PetscInt globalColumn); /* zero where there is none */
void        MICRowsDestroy(MICRows *);

/* The entries of local rows begin to end - 1 */
static inline PetscInt MICRowsCount(const MICRows *rows, PetscInt begin, PetscInt end)
{
  const PetscInt remote = rows->remote.rows ? rows->remote.start[end] - rows->remote.start[begin] : 0;

  return rows->local.start[end] - rows->local.start[begin] + remote;
}

/* Local row i's global index in the program's numbering, for hashes: no renumbering or partition shows in it. The array
   is NULL while the rows have that numbering. On a coarse grid it holds hashes of the fine indices. */
static inline PetscInt MICGlobalIndex(PetscLayout layout, const PetscInt index[], PetscInt i)
{
  return index ? index[i] : layout->rstart + i;
}
