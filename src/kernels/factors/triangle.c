#include "kernels/factors/triangle.h"

bool MICTriangleTranspose(const MICTriangle *T, MICSparse *storage, MICTriangle *result)
{
  const PetscInt n     = T->rows;
  PetscInt      *start = MICAllocateZeros((size_t)n + 2, sizeof *start);

  *storage = (MICSparse){n + 1, n, start, NULL, NULL};
  if (!start) return false;
  /* start[j + 1] is row j's cursor, and ends as the start of row j + 1 */
  for (PetscInt i = 0; i < n; i++)
    for (PetscInt k = T->begin[i], end = T->end[i]; k < end; k++) start[T->col[k] + 2]++;
  for (PetscInt j = 0; j < n; j++) start[j + 2] += start[j + 1];
  if (!MICSparseAllocateEntries(storage)) return false;
  for (PetscInt i = 0; i < n; i++) {
    const PetscScalar scale = MICTriangleScale(T, i);

    for (PetscInt k = T->begin[i], end = T->end[i]; k < end; k++) {
      const PetscInt to = start[T->col[k] + 1]++;

      ((PetscInt *)storage->col)[to]    = i;
      ((PetscScalar *)storage->val)[to] = scale * T->val[k];
    }
  }
  storage->rows = n;
  *result       = (MICTriangle){n, start, start + 1, storage->col, storage->val, NULL, 1};
  return true;
}
