/* Rows shared out by nonzeros: step 1 of the thesis's Algorithm 4 */
#include <petscmic.h>
#include "dist/rows.h"

/*@
  MatMICCSRCreateBalancedLayout - Creates the layout of a matrix's rows that evens the nonzeros among the ranks

  Collective

  Input Parameter:
. A - an assembled `MATAIJ` or `MATMICCSR` matrix

  Output Parameter:
. layout - the layout, for the caller to destroy

  Level: advanced

  Note:
  A block of rows goes to the rank whose even share of the nonzeros holds the block's middle one.

.seealso: `MATMICCSR`, `MatMICCSRCreateBalanced()`
@*/
PetscErrorCode MatMICCSRCreateBalancedLayout(Mat A, PetscLayout *layout)
{
  MPI_Comm  comm = PetscObjectComm((PetscObject)A);
  MICRows   rows;
  PetscBool aij;
  PetscInt  bs, mine, *count;
  double    entries, before = 0, all;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscAssertPointer(layout, 2);
  PetscCall(MICMatIsAIJ(A, &aij));
  PetscCheck(aij && A->assembled, comm, PETSC_ERR_ARG_WRONG,
             "Balancing needs an assembled matrix of type " MATMICCSR " or " MATAIJ);
  PetscCall(MICMatGetRows(A, &rows));
  PetscCall(MatGetBlockSize(A, &bs));
  const PetscMPIInt ranks = A->rmap->size;
  entries                 = (double)MICRowsCount(&rows, 0, A->rmap->n);
  PetscCallMPI(MPI_Scan(&entries, &before, 1, MPI_DOUBLE, MPI_SUM, comm));
  PetscCallMPI(MPI_Allreduce(&entries, &all, 1, MPI_DOUBLE, MPI_SUM, comm));
  before -= entries;
  PetscCall(PetscCalloc1(ranks, &count));
  for (PetscInt i = 0; i < A->rmap->n; i += bs) {
    const double length = (double)MICRowsCount(&rows, i, i + bs);
    const double place  = all > 0 ? (before + length / 2) / all : (double)(A->rmap->rstart + i) / (double)A->rmap->N;

    count[PetscMin(ranks - 1, (int)(place * ranks))] += bs;
    before += length;
  }
  PetscCallMPI(MPI_Reduce_scatter_block(count, &mine, 1, MPIU_INT, MPI_SUM, comm));
  PetscCall(PetscFree(count));
  PetscCall(PetscLayoutCreateFromSizes(comm, mine, A->rmap->N, bs, layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatMICCSRCreateBalanced - Creates a copy of a matrix whose ranks hold about as many nonzeros each

  Collective

  Input Parameter:
. A - an assembled `MATAIJ` or `MATMICCSR` matrix

  Output Parameter:
. B - the copy, with the same global numbering

  Level: advanced

  Note:
  The columns of a square matrix follow its rows; those of any other keep their layout.

.seealso: `MATMICCSR`, `MatMICCSRCreateBalancedLayout()`
@*/
PetscErrorCode MatMICCSRCreateBalanced(Mat A, Mat *B)
{
  MPI_Comm    comm = PetscObjectComm((PetscObject)A);
  PetscLayout rows;
  IS          is[2];

  PetscFunctionBegin;
  PetscCall(MatMICCSRCreateBalancedLayout(A, &rows));
  const PetscLayout layout[] = {rows, A->rmap->N == A->cmap->N ? rows : A->cmap};
  for (int side = 0; side < 2; side++) {
    PetscInt bs;

    PetscCall(PetscLayoutGetBlockSize(layout[side], &bs));
    PetscCall(ISCreateStride(comm, layout[side]->n, layout[side]->rstart, 1, &is[side]));
    PetscCall(ISSetBlockSize(is[side], bs));
  }
  PetscCall(MatCreateSubMatrix(A, is[0], is[1], MAT_INITIAL_MATRIX, B));

  for (int side = 0; side < 2; side++) PetscCall(ISDestroy(&is[side]));
  PetscCall(PetscLayoutDestroy(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
