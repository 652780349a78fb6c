#include "dist/permute.h"
#include "dist/exchange.h"

/* The remote block, with the global indices that the other ranks have given its columns */
static PetscErrorCode PermuteRemote(const MICRows *rows, const MICOrder *order, int threads, MICSparse *remote)
{
  PetscInt *own, *ghost;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(order->n + 1, &own, rows->remote.cols + 1, &ghost));
  for (PetscInt i = 0; i < order->n; i++) own[i] = rows->colLayout->rstart + order->place[i];
  PetscCall(MICRowsFetch(rows, MPIU_INT, own, ghost));
  MICCheckMemory(MICSparsePermute(&rows->remote, order->old, ghost, threads, remote));
  PetscCall(PetscFree2(own, ghost));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsPermute(const MICRows *rows, const MICOrder *order, int threads, MICRows *result)
{
  MICSparse local, remote = {0};

  PetscFunctionBegin;
  if (rows->colLayout->size > 1) PetscCall(PermuteRemote(rows, order, threads, &remote));
  MICCheckMemory(MICSparsePermute(&rows->local, order->old, order->place, threads, &local));
  PetscCall(MICRowsCreateSplit(rows->rowLayout, rows->colLayout, &local, &remote, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
