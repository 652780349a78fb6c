#include "kernels/base/sparse.h"
#include "kernels/base/hash.h"
#include "kernels/base/team.h"

/* Merges row i into C at position n, or only counts if C has no columns yet. Returns the next position. */
static PetscInt MergeRow(PetscScalar alpha, const MICSparse *A, PetscScalar beta, const MICSparse *B, PetscInt i,
                         PetscInt n, const MICSparse *C)
{
  for (PetscInt a = A->start[i], b = B->start[i]; a < A->start[i + 1] || b < B->start[i + 1]; n++) {
    const PetscInt nextA = a < A->start[i + 1] ? A->col[a] : PETSC_MAX_INT;
    const PetscInt nextB = b < B->start[i + 1] ? B->col[b] : PETSC_MAX_INT;
    const bool     inA = nextA <= nextB, inB = nextB <= nextA;

    if (C->col) {
      C->col[n] = PetscMin(nextA, nextB);
      C->val[n] = (inA ? alpha * A->val[a] : 0) + (inB ? beta * B->val[b] : 0);
    }
    a += inA;
    b += inB;
  }
  return n;
}

bool MICSparseAdd(PetscScalar alpha, const MICSparse *A, PetscScalar beta, const MICSparse *B, MICSparse *C)
{
  PetscInt *start = MICAllocateZeros((size_t)A->rows + 1, sizeof *start);

  *C = (MICSparse){A->rows, A->cols, start, NULL, NULL};
  if (!start) return false;
  for (PetscInt i = 0; i < A->rows; i++) start[i + 1] = MergeRow(alpha, A, beta, B, i, start[i], C);
  if (!MICSparseAllocateEntries(C)) return false;
  for (PetscInt i = 0; i < A->rows; i++) MergeRow(alpha, A, beta, B, i, start[i], C);
  return true;
}

typedef struct {
  MICSparse A, H; /* whose starts serve as cursors */
} Mirroring;

/* Rows meet the mirror images in any row j in their order, so a cursor for each j of the share finds them */
static bool MirrorShare(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const MICSparse A = ((Mirroring *)context)->A, H = ((Mirroring *)context)->H;

  for (PetscInt j = first; j < end; j++)
    H.start[j] = first ? MICLowerBound(A.col, A.start[j], A.start[j + 1], first) : A.start[j];
  for (PetscInt i = first; i < end; i++)
    for (PetscInt k = A.start[i]; k < A.start[i + 1]; k++) {
      const PetscInt j = A.col[k];
      const PetscInt mirror =
          j >= first && j < end ? H.start[j]++ : MICLowerBound(A.col, A.start[j], A.start[j + 1], i);

      if (mirror >= A.start[j + 1] || A.col[mirror] != i) return false;
      H.col[k] = j;
      H.val[k] = 0.5 * (A.val[k] + PetscConj(A.val[mirror]));
    }
  return true;
}

bool MICSparseMirrorMean(const MICSparse *A, int threads, MICSparse *H)
{
  const size_t starts = (size_t)A->rows + 1;

  *H            = (MICSparse){A->rows, A->cols, MICDuplicate(A->start, starts, sizeof *A->start), NULL, NULL};
  const bool ok = H->start && MICSparseAllocateEntries(H) &&
                  MICDeal(MICThreadsFor(threads, 8.0 * (double)A->start[A->rows]), A->rows, MIC_EVEN_SHARES,
                          MirrorShare, &(Mirroring){*A, *H});

  if (ok) memcpy(H->start, A->start, starts * sizeof *A->start);
  else MICSparseFree(H);
  return ok;
}

uint64_t MICSparseHash(const MICSparse *A, bool values, uint64_t seed)
{
  if (!A->rows) return seed;
  const size_t entries = (size_t)A->start[A->rows];

  seed = MICHashBytes(A->start, ((size_t)A->rows + 1) * sizeof *A->start, seed);
  if (entries) seed = MICHashBytes(A->col, entries * sizeof *A->col, seed);
  return entries && values ? MICHashBytes(A->val, entries * sizeof *A->val, seed) : seed;
}

void MICSparseConjugate(const MICSparse *A)
{
  for (PetscInt k = 0; PetscDefined(USE_COMPLEX) && A->rows && k < A->start[A->rows]; k++)
    A->val[k] = PetscConj(A->val[k]);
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
