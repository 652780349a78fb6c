/* Between PETSc's AIJ matrices and plain compressed rows */
#include "operator.h"

PetscErrorCode MICMatIsAIJ(Mat A, PetscBool *aij)
{
  return PetscObjectBaseTypeCompareAny((PetscObject)A, aij, MATSEQAIJ, MATMPIAIJ, "");
}

/* Raises no state, and ignores inodes, unlike MatSeqAIJGetArray() and MatGetRowIJ() */
static PetscErrorCode GetCSR(Mat A, MICCSR *csr)
{
  static const PetscInt    none = 0;
  static const PetscScalar zero = 0;

  PetscFunctionBegin;
  *csr = (MICCSR){A->rmap->n, A->cmap->n, NULL, NULL, NULL};
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &csr->start, &csr->col, NULL, NULL));
  const PetscScalar *values;
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  csr->val = values ? values : &zero;
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  if (!csr->start) csr->start = &none;
  if (!csr->col) csr->col = &none;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The arrays are A's own, and last until it changes. A sequential matrix has a remote block of no rows. */
PetscErrorCode MICMatGetRows(Mat A, MICRankRows *rows)
{
  static const PetscInt none  = 0;
  Mat                   local = A, remote = NULL;

  PetscFunctionBegin;
  *rows = (MICRankRows){.remote.start = &none};
  if (!strncmp(((PetscObject)A)->type_name, MATMPIAIJ, strlen(MATMPIAIJ)))
    PetscCall(MatMPIAIJGetSeqAIJ(A, &local, &remote, &rows->ghost));
  PetscCall(GetCSR(local, &rows->local));
  if (remote) PetscCall(GetCSR(remote, &rows->remote));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* AIJ asks this of arrays that a program supplies, but checks it only in debug builds */
PetscErrorCode MICCheckSorted(const MICCSR *A)
{
  PetscInt descents = 0;

  PetscFunctionBegin;
  for (PetscInt k = 1, end = A->start[A->rows]; k < end; k++) descents += A->col[k] <= A->col[k - 1];
  for (PetscInt i = 0; i < A->rows; i++)
    if (A->start[i] && A->start[i] < A->start[i + 1]) descents -= A->col[A->start[i]] <= A->col[A->start[i] - 1];
  PetscCheck(!descents, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The columns of a row are unsorted or repeated. Sort and sum them before creating the matrix from its "
             "arrays, as AIJ requires");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A square AIJ matrix. On one rank it borrows the arrays, so destroy it before them. */
PetscErrorCode MICMatCreateFromRows(PetscLayout layout, const MICCSR *csr, Mat *A)
{
  PetscFunctionBegin;
  if (layout->size > 1)
    PetscCall(MatCreateMPIAIJWithArrays(layout->comm, layout->n, layout->n, layout->N, layout->N, csr->start, csr->col,
                                        csr->val, A));
  else
    PetscCall(MatCreateSeqAIJWithArrays(layout->comm, layout->n, layout->n, (PetscInt *)csr->start,
                                        (PetscInt *)csr->col, (PetscScalar *)csr->val, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows fewer than steps away are whole; the outermost lack their columns outside the set. Collective. */
PetscErrorCode MICNeighbourhoodCreate(Mat A, PetscInt steps, MICNeighbourhood *near)
{
  const PetscLayout map = A->rmap;
  MICRankRows       rows;

  PetscFunctionBegin;
  *near = (MICNeighbourhood){.count = map->n};
  if (map->size > 1) {
    if (steps == MIC_ALL_STEPS) PetscCall(ISCreateStride(PETSC_COMM_SELF, map->N, 0, 1, &near->is));
    else {
      PetscCall(ISCreateStride(PETSC_COMM_SELF, map->n, map->rstart, 1, &near->is));
      PetscCall(MatIncreaseOverlap(A, 1, &near->is, steps));
      PetscCall(ISSort(near->is));
    }
    PetscCall(MatCreateSubMatrices(A, 1, &near->is, &near->is, MAT_INITIAL_MATRIX, &near->submatrix));
    PetscCall(ISGetIndices(near->is, &near->global));
    A           = near->submatrix[0];
    near->first = MICLowerBound(near->global, 0, A->rmap->n, map->rstart);
  }
  PetscCall(MICMatGetRows(A, &rows));
  near->csr = rows.local;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICNeighbourhoodDestroy(MICNeighbourhood *near)
{
  PetscFunctionBegin;
  if (!near->is) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISRestoreIndices(near->is, &near->global));
  PetscCall(ISDestroy(&near->is));
  PetscCall(MatDestroySubMatrices(1, &near->submatrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}
