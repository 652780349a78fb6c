/*
  Each rank renumbers its own rows. Hashes read a row's global index in the program's numbering, so the method is the
  same operator in any order.
*/
#include "method/ordering.h"
#include "dist/operator.h"
#include "dist/permute.h"

static PetscErrorCode SetOrder(MICOrdering *o, const MICSystem *system, PetscInt node)
{
  const PetscLayout layout = system->layout;
  int               reason = MICOrderJudge(&system->rows.local, system->settings.reorder, true);

  PetscFunctionBegin;
  if (reason == MAT_MICCSR_ORDER_KEPT || layout->rstart % node ||
      layout->n % node) { /* a node may lie across two ranks */
    if (reason != MAT_MICCSR_ORDER_FORCED) reason = MAT_MICCSR_ORDER_KEPT;
    node = 0;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reason, 1, MPI_INT, MPI_MAX, layout->comm));
  if (reason == (int)o->reason && o->order && o->order->n == layout->n && o->pattern == system->survey.pattern &&
      o->node == node)
    PetscFunctionReturn(PETSC_SUCCESS);
  MICOrderDestroy(o->order);
  *o = (MICOrdering){(MatMICCSROrder)reason, NULL, system->survey.pattern, node};
  if (reason) o->order = MICOrderCreate(&system->rows.local, node, reason != MAT_MICCSR_ORDER_FOR_NODES);
  MICCheckMemory(o->order || !reason);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PermuteModes(const MICOrder *order, MICModes *modes)
{
  const size_t count = (size_t)modes->count;
  PetscScalar *value = MICAllocate((size_t)order->n * count, sizeof *value);

  PetscFunctionBegin;
  MICCheckMemory(value);
  for (PetscInt i = 0; i < order->n; i++)
    memcpy(value + i * count, modes->value + order->old[i] * count, count * sizeof *value);
  MICFree(modes->value);
  modes->value = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICReorder(MICOrdering *o, const MICSystem *system, MICModes *modes, MICSystem *copy)
{
  const size_t n = (size_t)system->layout->n;

  PetscFunctionBegin;
  *copy = (MICSystem){0};
  PetscCall(SetOrder(o, system, modes ? modes->size : 1));
  if (!o->order) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(MIC_Pack, 0, 0, 0, 0));
  *copy = (MICSystem){.layout    = system->layout,
                      .settings  = system->settings,
                      .rounded   = system->rounded,
                      .settled   = MICAllocate(n, sizeof *copy->settled),
                      .scale     = MICAllocate(n, sizeof *copy->scale),
                      .index     = MICAllocate(n, sizeof *copy->index),
                      .reordered = PETSC_TRUE,
                      .null      = system->null,
                      .survey    = system->survey};
  MICCheckMemory(copy->settled && copy->scale && copy->index);
  PetscCall(MICRowsPermute(&system->rows, o->order, system->settings.threads, &copy->rows));
  MICOrderEnter(o->order, system->settings.threads, system->scale, copy->scale);
  for (size_t i = 0; i < n; i++) {
    copy->settled[i] = system->settled[o->order->old[i]];
    copy->index[i]   = system->layout->rstart + o->order->old[i];
  }
  if (modes && modes->value) PetscCall(PermuteModes(o->order, modes));
  PetscCall(PetscLogEventEnd(MIC_Pack, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
