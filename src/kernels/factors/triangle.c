#include "kernels/factors/triangle.h"
#include "kernels/base/transpose.h"

bool MICTriangleTranspose(const MICTriangle *T, int threads, MICSparse *storage, MICTriangle *result)
{
  const PetscInt n = T->rows;

  if (!MICSparseTransposeRanges(n, n, T->begin, T->end, T->col, T->val, threads, storage)) return false;
  for (PetscInt k = 0; T->scale && k < storage->start[n]; k++) storage->val[k] *= T->scale[storage->col[k]];
  *result = (MICTriangle){n, storage->start, storage->start + 1, storage->col, storage->val, NULL, T->sign};
  return true;
}
