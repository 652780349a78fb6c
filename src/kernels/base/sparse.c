#include "kernels/base/sparse.h"

bool MICSparseTranspose(const MICSparse *A, MICSparse *T)
{
  const PetscInt entries = A->start[A->rows];
  PetscInt      *start   = MICAllocateZeros((size_t)A->cols + 2, sizeof *start);
  PetscInt      *col     = MICAllocate((size_t)entries, sizeof *col);
  PetscScalar   *val     = A->val ? MICAllocate((size_t)entries, sizeof *val) : NULL;

  *T = (MICSparse){A->cols, A->rows, start, col, val};
  if (!start || !col || (A->val && !val)) {
    MICSparseFree(T);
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

/* Merges row i into C at position n, or only counts if C has no columns yet. Returns the next position. */
static PetscInt MergeRow(const MICSparse *A, const MICSparse *B, PetscInt i, PetscInt n, const MICSparse *C)
{
  for (PetscInt a = A->start[i], b = B->start[i]; a < A->start[i + 1] || b < B->start[i + 1]; n++) {
    const PetscInt nextA = a < A->start[i + 1] ? A->col[a] : PETSC_MAX_INT;
    const PetscInt nextB = b < B->start[i + 1] ? B->col[b] : PETSC_MAX_INT;
    const bool     inA = nextA <= nextB, inB = nextB <= nextA;

    if (C->col) {
      ((PetscInt *)C->col)[n]    = PetscMin(nextA, nextB);
      ((PetscScalar *)C->val)[n] = 0.5 * ((inA ? A->val[a] : 0) + (inB ? B->val[b] : 0));
    }
    a += inA;
    b += inB;
  }
  return n;
}

bool MICSparseMean(const MICSparse *A, const MICSparse *B, MICSparse *C)
{
  PetscInt *start = MICAllocateZeros((size_t)A->rows + 1, sizeof *start);

  *C = (MICSparse){A->rows, A->cols, start, NULL, NULL};
  if (!start) return false;
  for (PetscInt i = 0; i < A->rows; i++) start[i + 1] = MergeRow(A, B, i, start[i], C);
  if (!MICSparseAllocateEntries(C)) return false;
  for (PetscInt i = 0; i < A->rows; i++) MergeRow(A, B, i, start[i], C);
  return true;
}

/* Rows meet the mirror images in any row j in their order, so a cursor for each j finds them */
bool MICSparseMirrorMean(const MICSparse *A, MICSparse *H)
{
  const size_t starts = ((size_t)A->rows + 1) * sizeof *A->start;
  PetscInt    *start  = MICAllocate(starts, 1);

  *H      = (MICSparse){A->rows, A->cols, start, NULL, NULL};
  bool ok = start && memcpy(start, A->start, starts) && MICSparseAllocateEntries(H);

  for (PetscInt i = 0; ok && i < A->rows; i++)
    for (PetscInt k = A->start[i]; ok && k < A->start[i + 1]; k++) {
      const PetscInt j = A->col[k], mirror = start[j]++;

      ok                      = mirror < A->start[j + 1] && A->col[mirror] == i;
      ((PetscInt *)H->col)[k] = j;
      if (ok) ((PetscScalar *)H->val)[k] = 0.5 * (A->val[k] + PetscConj(A->val[mirror]));
    }
  if (ok) memcpy(start, A->start, starts);
  else MICSparseFree(H);
  return ok;
}

bool MICSparseAllocateEntries(MICSparse *A)
{
  A->col = MICAllocate((size_t)A->start[A->rows], sizeof *A->col);
  A->val = MICAllocate((size_t)A->start[A->rows], sizeof *A->val);
  return A->col && A->val;
}

void MICSparseFree(MICSparse *A)
{
  MICFree(A->start);
  MICFree(A->col);
  MICFree(A->val);
  *A = (MICSparse){0};
}
