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

PetscErrorCode MICHaloFetchBegin(PetscSF halo, MPI_Datatype type, const void *own, void *ghostValue)
{
  return halo ? PetscSFBcastBegin(halo, type, own, ghostValue, MPI_REPLACE) : PETSC_SUCCESS;
}

PetscErrorCode MICHaloFetchEnd(PetscSF halo, MPI_Datatype type, const void *own, void *ghostValue)
{
  return halo ? PetscSFBcastEnd(halo, type, own, ghostValue, MPI_REPLACE) : PETSC_SUCCESS;
}

PetscErrorCode MICHaloFetch(PetscSF halo, MPI_Datatype type, const void *own, void *ghostValue)
{
  PetscFunctionBegin;
  PetscCall(MICHaloFetchBegin(halo, type, own, ghostValue));
  PetscCall(MICHaloFetchEnd(halo, type, own, ghostValue));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHaloCountReaders(PetscSF halo, const PetscInt *readers[])
{
  PetscFunctionBegin;
  PetscCall(PetscSFComputeDegreeBegin(halo, readers));
  PetscCall(PetscSFComputeDegreeEnd(halo, readers));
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
  return MICHaloFetchBegin(g->sf, MPIU_SCALAR, x, MICGhostValues(g, column));
}

PetscErrorCode MICGhostsFetchEnd(const MICGhosts *g, const PetscScalar x[], int column)
{
  return MICHaloFetchEnd(g->sf, MPIU_SCALAR, x, MICGhostValues(g, column));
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
