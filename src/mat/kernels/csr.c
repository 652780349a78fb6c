/* Memory for large arrays, and compressed rows that live in it */
#define _GNU_SOURCE
#include <sys/mman.h>
#include "tile.h"

#define HUGE_PAGE ((size_t)2 << 20)

/* Spares most of the page faults of filling a new array, and of the TLB misses of reading it */
void MICAdviseHugePages(PETSC_UNUSED void *p, PETSC_UNUSED size_t bytes)
{
#if defined(MADV_HUGEPAGE)
  const size_t lead = MICRoundUp((uintptr_t)p, HUGE_PAGE) - (uintptr_t)p;

  if (bytes >= lead + HUGE_PAGE) madvise((char *)p + lead, bytes - lead, MADV_HUGEPAGE);
#endif
}

void *MICAllocate(size_t count, size_t size)
{
  const size_t bytes = count * size + MIC_LINE;
  void        *p;

  if (posix_memalign(&p, bytes >= HUGE_PAGE ? HUGE_PAGE : MIC_LINE, bytes)) return NULL;
  MICAdviseHugePages(p, bytes);
  return p;
}

/* Of the pattern alone, if A has no values */
bool MICCSRTranspose(const MICCSR *A, MICCSR *T)
{
  const PetscInt entries = A->start[A->rows];
  PetscInt      *start   = calloc((size_t)A->cols + 2, sizeof *start);
  PetscInt      *col     = MICAllocate((size_t)entries, sizeof *col);
  PetscScalar   *val     = A->val ? MICAllocate((size_t)entries, sizeof *val) : NULL;

  *T = (MICCSR){A->cols, A->rows, start, col, val};
  if (!start || !col || (A->val && !val)) {
    MICCSRFree(T);
    return false;
  }
  /* start[j + 1] is row j's cursor, and ends as the start of row j + 1 */
  for (PetscInt k = 0; k < entries; k++) start[A->col[k] + 2]++;
  for (PetscInt j = 0; j < A->cols; j++) start[j + 2] += start[j + 1];
  for (PetscInt i = 0; i < A->rows; i++)
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      const PetscInt to = start[A->col[k] + 1]++;

      col[to] = i;
      if (val) val[to] = A->val[k];
    }
  return true;
}

void MICCSRFree(MICCSR *A)
{
  free((void *)A->start);
  free((void *)A->col);
  free((void *)A->val);
  *A = (MICCSR){0};
}
