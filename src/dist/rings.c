#include "dist/rings.h"
#include "dist/mail.h"

static PetscErrorCode AddRing(PetscInt count, const PetscInt global[], MICRings *r)
{
  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)(r->rings + 1) * sizeof *r->ring, &r->ring));
  PetscCall(PetscRealloc((size_t)(r->count + count + 1) * sizeof *r->global, &r->global));
  r->ring[r->rings++] = (MICRing){.first = r->count, .count = count};
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(PetscHMapISet(r->place, global[k], r->count));
    r->global[r->count++] = global[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRingsCreate(PetscInt count, const PetscInt global[], MICRings *r)
{
  PetscFunctionBegin;
  *r = (MICRings){0};
  PetscCall(PetscMalloc1(1, &r->ring));
  PetscCall(PetscMalloc1(1, &r->global));
  PetscCall(PetscHMapICreate(&r->place));
  PetscCall(AddRing(count, global, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRingsExtend(const MICRows *rows, MICRings *r)
{
  const PetscLayout layout = rows->rowLayout;
  MICRing          *last   = &r->ring[r->rings - 1];
  PetscInt         *next, count = 0;
  PetscBool         known;

  PetscFunctionBegin;
  PetscCall(MICFetchRows(rows, last->count, r->global + last->first, &last->rows));
  const PetscInt *col = last->rows.col, entries = last->rows.start[last->count];

  PetscCall(PetscMalloc1(entries + 1, &next));
  for (PetscInt k = 0; k < entries; k++) {
    if (col[k] >= layout->rstart && col[k] < layout->rend) continue;
    PetscCall(PetscHMapIHas(r->place, col[k], &known));
    if (!known) next[count++] = col[k];
  }
  PetscCall(PetscSortRemoveDupsInt(&count, next));
  PetscCall(AddRing(count, next, r));
  PetscCall(PetscFree(next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRingsDestroy(MICRings *r)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < r->rings; k++) MICSparseFree(&r->ring[k].rows);
  PetscCall(PetscFree(r->ring));
  PetscCall(PetscFree(r->global));
  PetscCall(PetscHMapIDestroy(&r->place));
  PetscFunctionReturn(PETSC_SUCCESS);
}
