#include "dist/neighbourhood.h"

PetscErrorCode MICNeighbourhoodCreate(const MICRows *rows, PetscInt steps, MICNeighbourhood *near)
{
  const PetscLayout map    = rows->rowLayout;
  Mat               A      = rows->mat;
  MICSparse         joined = {0};
  MICRows           fetched;

  PetscFunctionBegin;
  *near = (MICNeighbourhood){.csr = rows->local, .count = map->n};
  if (map->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  if (!A) PetscCall(MICRowsJoin(rows, &joined));
  if (!A)
    PetscCall(
        MatCreateMPIAIJWithArrays(map->comm, map->n, map->n, map->N, map->N, joined.start, joined.col, joined.val, &A));
  MICSparseFree(&joined);
  if (steps == MIC_ALL_STEPS) PetscCall(ISCreateStride(PETSC_COMM_SELF, map->N, 0, 1, &near->is));
  else {
    PetscCall(ISCreateStride(PETSC_COMM_SELF, map->n, map->rstart, 1, &near->is));
    PetscCall(MatIncreaseOverlap(A, 1, &near->is, steps));
    PetscCall(ISSort(near->is));
  }
  PetscCall(MatCreateSubMatrices(A, 1, &near->is, &near->is, MAT_INITIAL_MATRIX, &near->submatrix));
  if (!rows->mat) PetscCall(MatDestroy(&A));
  PetscCall(ISGetIndices(near->is, &near->global));
  PetscCall(MICMatGetRows(near->submatrix[0], &fetched));
  PetscCall(PetscInfo(NULL, "The neighbourhood has %" PetscInt_FMT " rows\n", fetched.local.rows));
  near->csr   = fetched.local;
  near->first = MICLowerBound(near->global, 0, near->csr.rows, map->rstart);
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
