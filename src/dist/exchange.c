#include "dist/exchange.h"
#include "kernels/base/update.h"

PetscErrorCode MICHaloCreate(PetscLayout layout, PetscInt ghosts, const PetscInt ghost[], PetscSF *halo)
{
  PetscFunctionBegin;
  *halo = NULL;
  if (layout->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFCreate(layout->comm, halo));
  PetscCall(PetscSFSetGraphLayout(*halo, layout, ghosts, NULL, PETSC_OWN_POINTER, ghost));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHaloFetch(PetscSF halo, MPI_Datatype type, const void *own, void *ghostValue)
{
  PetscFunctionBegin;
  if (!halo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFBcastBegin(halo, type, own, ghostValue, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(halo, type, own, ghostValue, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHaloReduce(PetscSF halo, MPI_Datatype type, MPI_Op op, const void *ghostValue, void *own)
{
  PetscFunctionBegin;
  if (!halo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFReduceBegin(halo, type, ghostValue, own, op));
  PetscCall(PetscSFReduceEnd(halo, type, ghostValue, own, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsFetch(const MICRows *rows, MPI_Datatype type, const void *own, void *ghostValue)
{
  PetscSF halo;

  PetscFunctionBegin;
  PetscCall(MICHaloCreate(rows->colLayout, rows->remote.cols, rows->ghost, &halo));
  PetscCall(MICHaloFetch(halo, type, own, ghostValue));
  PetscCall(PetscSFDestroy(&halo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICGhostsSet(const MICRows *rows, MICGhosts *g, PetscBool *changed)
{
  const PetscInt ghosts = rows->remote.cols;
  int            same =
      g->sf && g->ghosts == ghosts && (!ghosts || !memcmp(g->ghost, rows->ghost, (size_t)ghosts * sizeof *g->ghost));

  PetscFunctionBegin;
  *changed = PETSC_FALSE;
  if (rows->colLayout->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, rows->colLayout->comm));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  *changed = PETSC_TRUE;
  PetscCall(MICGhostsDestroy(g));
  g->ghosts = ghosts;
  PetscCall(PetscMalloc2(ghosts + 1, &g->ghost, (ghosts + 1) * MIC_COLUMNS, &g->value));
  PetscCall(PetscArraycpy(g->ghost, rows->ghost, ghosts));
  PetscCall(MICHaloCreate(rows->colLayout, ghosts, g->ghost, &g->sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICGhostsFetchBegin(const MICGhosts *g, const PetscScalar x[], int column)
{
  return g->sf ? PetscSFBcastBegin(g->sf, MPIU_SCALAR, x, MICGhostValues(g, column), MPI_REPLACE) : PETSC_SUCCESS;
}

PetscErrorCode MICGhostsFetchEnd(const MICGhosts *g, const PetscScalar x[], int column)
{
  return g->sf ? PetscSFBcastEnd(g->sf, MPIU_SCALAR, x, MICGhostValues(g, column), MPI_REPLACE) : PETSC_SUCCESS;
}

PetscErrorCode MICGhostsDestroy(MICGhosts *g)
{
  PetscFunctionBegin;
  PetscCall(PetscSFDestroy(&g->sf));
  PetscCall(PetscFree2(g->ghost, g->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICUnitCreate(int width, MPI_Datatype *unit)
{
  PetscFunctionBegin;
  *unit = MPIU_SCALAR; /* PetscSF cannot add a derived type of one scalar */
  if (width > 1) PetscCallMPI(MPI_Type_contiguous(width, MPIU_SCALAR, unit));
  if (width > 1) PetscCallMPI(MPI_Type_commit(unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICUnitDestroy(MPI_Datatype *unit)
{
  PetscFunctionBegin;
  if (*unit != MPIU_SCALAR) PetscCallMPI(MPI_Type_free(unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entries travel as triplets, whose rows are counted from the receiver's first */
PetscErrorCode MICSendRows(PetscLayout layout, const PetscInt target[], const MICSparse *rows, MICSparse *received)
{
  const PetscMPIInt ranks = layout->size;
  PetscMPIInt      *out, *outAt, *in, *inAt, total = 0;
  PetscInt         *sentRow, *row, *col;
  PetscScalar      *val;

  PetscFunctionBegin;

  PetscCall(PetscCalloc4(ranks, &out, ranks, &outAt, ranks, &in, ranks, &inAt));
  PetscCall(PetscMalloc1(rows->start[rows->rows] + 1, &sentRow));
  for (PetscInt r = 0, rank = 0; r < rows->rows; r++) {
    while (target[r] >= layout->range[rank + 1]) rank++;
    for (PetscInt k = rows->start[r]; k < rows->start[r + 1]; k++) sentRow[k] = target[r] - layout->range[rank];
    PetscCall(PetscMPIIntCast(out[rank] + rows->start[r + 1] - rows->start[r], &out[rank]));
  }
  PetscCallMPI(MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, layout->comm));
  for (PetscMPIInt rank = 0; rank < ranks; rank++) {
    if (rank) PetscCall(PetscMPIIntCast((PetscInt)outAt[rank - 1] + out[rank - 1], &outAt[rank]));
    inAt[rank] = total;
    PetscCall(PetscMPIIntCast((PetscInt)total + in[rank], &total));
  }
  PetscCall(PetscMalloc3(total + 1, &row, total + 1, &col, total + 1, &val));
  PetscCallMPI(MPI_Alltoallv(sentRow, out, outAt, MPIU_INT, row, in, inAt, MPIU_INT, layout->comm));
  PetscCallMPI(MPI_Alltoallv(rows->col, out, outAt, MPIU_INT, col, in, inAt, MPIU_INT, layout->comm));
  PetscCallMPI(MPI_Alltoallv(rows->val, out, outAt, MPIU_SCALAR, val, in, inAt, MPIU_SCALAR, layout->comm));
  MICCheckMemory(MICSparseFromTriplets(layout->n, rows->cols, total, row, col, val, received));
  PetscCall(PetscFree3(row, col, val));
  PetscCall(PetscFree(sentRow));
  PetscCall(PetscFree4(out, outAt, in, inAt));
  PetscFunctionReturn(PETSC_SUCCESS);
}
