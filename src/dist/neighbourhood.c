#include "dist/neighbourhood.h"
#include "dist/rings.h"

/* All but the last ring have their rows, and belong to the neighbourhood */
static PetscErrorCode Surround(const MICRows *rows, PetscInt steps, MICRings *rings)
{
  const PetscLayout layout = rows->rowLayout;
  PetscInt         *rest, found = 1;

  PetscFunctionBegin;
  if (steps == MIC_ALL_STEPS) {
    PetscCall(PetscMalloc1(layout->N - layout->n + 1, &rest));
    for (PetscInt k = 0; k < layout->N - layout->n; k++) rest[k] = k < layout->rstart ? k : k + layout->n;
    PetscCall(MICRingsCreate(layout->N - layout->n, rest, rings));
    PetscCall(PetscFree(rest));
    PetscFunctionReturn(MICRingsExtend(rows, rings));
  }
  PetscCall(MICRingsCreate(rows->remote.cols, rows->ghost, rings));
  for (PetscInt step = 0; step < steps && found; step++) {
    PetscCall(MICRingsExtend(rows, rings));
    PetscCallMPI(MPI_Allreduce(&rings->ring[step + 1].count, &found, 1, MPIU_INT, MPI_MAX, layout->comm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Or -1, outside the neighbourhood */
static PetscInt Place(const MICNeighbourhood *near, PetscLayout layout, PetscInt global)
{
  if (global >= layout->rstart && global < layout->rend) return near->first + global - layout->rstart;
  const PetscInt place = MICLowerBound(near->global, 0, near->csr.rows, global);

  return place < near->csr.rows && near->global[place] == global ? place : -1;
}

/* Appends a row, as far as it lies inside. Its entries may be in their place already. */
static void Append(MICNeighbourhood *near, PetscLayout layout, PetscInt i, PetscInt length, const PetscInt col[],
                   const PetscScalar val[])
{
  const MICSparse *A = &near->csr;
  PetscInt         n = A->start[i];

  for (PetscInt k = 0; k < length; k++) {
    A->col[n] = Place(near, layout, col[k]);
    A->val[n] = val[k];
    n += A->col[n] >= 0;
  }
  A->start[i + 1] = n;
}

static PetscErrorCode Assemble(const MICRows *rows, const MICRings *rings, MICNeighbourhood *near)
{
  const PetscLayout layout = rows->rowLayout;
  MICSparse        *A      = &near->csr;
  PetscInt          most   = MICRowsCount(rows, 0, layout->n), place;

  PetscFunctionBegin;
  for (const MICRing *ring = rings->ring; ring < rings->ring + rings->rings - 1; ring++)
    PetscCall(PetscIntSumError(most, ring->rows.start[ring->count], &most));
  A->start = MICAllocateZeros((size_t)A->rows + 1, sizeof *A->start);
  A->col   = MICAllocate((size_t)most, sizeof *A->col);
  A->val   = MICAllocate((size_t)most, sizeof *A->val);
  MICCheckMemory(A->start && A->col && A->val);
  for (PetscInt i = 0; i < A->rows; i++) {
    if (i >= near->first && i < near->first + near->count) {
      PetscInt    *col = A->col + A->start[i];
      PetscScalar *val = A->val + A->start[i];

      Append(near, layout, i, MICRowsGet(rows, i - near->first, col, val), col, val);
      continue;
    }
    const MICRing *ring = rings->ring;

    PetscCall(PetscHMapIGet(rings->place, near->global[i], &place));
    while (place >= ring->first + ring->count) ring++;
    const PetscInt *start = ring->rows.start + (place - ring->first);

    Append(near, layout, i, start[1] - start[0], ring->rows.col + start[0], ring->rows.val + start[0]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICNeighbourhoodCreate(const MICRows *rows, PetscInt steps, MICNeighbourhood *near)
{
  const PetscLayout layout = rows->rowLayout;
  MICRings          rings;

  PetscFunctionBegin;
  *near = (MICNeighbourhood){.csr = rows->local, .count = layout->n};
  if (layout->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Surround(rows, steps, &rings));
  const PetscInt others = rings.ring[rings.rings - 1].first, all = others + layout->n;

  PetscCall(PetscInfo(NULL, "The neighbourhood has %" PetscInt_FMT " rows\n", all));
  PetscCall(PetscMalloc1(all + 1, &near->global));
  PetscCall(PetscArraycpy(near->global, rings.global, others));
  for (PetscInt i = 0; i < layout->n; i++) near->global[others + i] = layout->rstart + i;
  PetscCall(PetscIntSortSemiOrdered(all, near->global));
  near->first = MICLowerBound(near->global, 0, all, layout->rstart);
  near->csr   = (MICSparse){.rows = all, .cols = all};
  PetscCall(Assemble(rows, &rings, near));
  PetscCall(MICRingsDestroy(&rings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICNeighbourhoodDestroy(MICNeighbourhood *near)
{
  MICNeighbourhoodDropEntries(near);
  return PetscFree(near->global);
}

void MICNeighbourhoodDropEntries(MICNeighbourhood *near)
{
  const MICSparse size = {.rows = near->csr.rows, .cols = near->csr.cols};

  if (near->global) MICSparseFree(&near->csr);
  near->csr = size;
}
