/*
  Row by row, with the row spread over a dense vector w:
    ILU:  for each k < i of the row in turn,  l_ik = w_k / u_kk  and  w -= l_ik U(k, :)
    ICC:  for each j < i of the row in turn,  w_j -= L(j, :)^* . w  and  l_ij = w_j / d_j
  Neither asks whether an entry is in the pattern. ILU leaves its fill in w, where no later row reads it before writing
  its own entry. ICC clears w after each row.

  Reference: Saad, Iterative Methods for Sparse Linear Systems, 2nd edition, section 10.3.
*/
#include "kernels/factors/incomplete.h"
#include "kernels/base/hash.h"
#include "kernels/base/transpose.h"

/* The pages that stay untouched cost nothing */
static bool Allocate(const MICSparse *A, MICSparse *T)
{
  const size_t most = (size_t)A->start[A->rows] + 1;

  *T = (MICSparse){A->rows, A->rows, MICAllocateZeros((size_t)A->rows + 1, sizeof *T->start),
                   MICAllocate(most, sizeof *T->col), MICAllocate(most, sizeof *T->val)};
  return T->start && T->col && T->val;
}

/* Makes row i of the triangle from some entries of the matrix, and returns a hash of its columns */
static inline uint64_t CopyRow(const MICIncompleteSource *s, PetscInt i, PetscInt begin, PetscInt end,
                               const MICSparse *T)
{
  const PetscScalar left = s->sign * s->left[i];
  PetscInt          n    = T->start[i];
  uint64_t          hash = 0;

  for (PetscInt k = begin; k < end; k++) {
    const PetscInt j    = s->A.col[k];
    const bool     kept = s->keepsZeros || s->A.val[k] != 0;

    T->col[n] = j;
    T->val[n] = (s->right ? left * s->right[j] : left) * s->A.val[k];
    hash += (uint64_t)j * (uint64_t)j * kept + kept;
    n += kept;
  }
  T->start[i + 1] = n;
  return hash;
}

/* Both return the pivot, given the diagonal entry */
static inline PetscScalar EliminateGeneral(const MICIncomplete *F, PetscInt i, PetscScalar diagonal, PetscScalar w[])
{
  const MICSparse L = F->lower, U = F->upper;

  for (PetscInt k = L.start[i]; k < L.start[i + 1]; k++) w[L.col[k]] = L.val[k];
  for (PetscInt k = U.start[i]; k < U.start[i + 1]; k++) w[U.col[k]] = U.val[k];
  w[i] = diagonal;
  for (PetscInt k = L.start[i]; k < L.start[i + 1]; k++) {
    const PetscInt    j      = L.col[k];
    const PetscScalar factor = L.val[k] = w[j] * F->inverse[j];

#pragma GCC unroll 4
    for (PetscInt m = U.start[j], end = U.start[j + 1]; m < end; m++) w[U.col[m]] -= factor * U.val[m];
  }
  for (PetscInt k = U.start[i]; k < U.start[i + 1]; k++) U.val[k] = w[U.col[k]];
  return w[i];
}

static inline PetscScalar EliminateHermitian(const MICIncomplete *F, PetscInt i, PetscScalar diagonal, PetscScalar w[])
{
  const MICSparse L     = F->lower;
  PetscReal       pivot = PetscRealPart(diagonal);

  for (PetscInt k = L.start[i]; k < L.start[i + 1]; k++) {
    const PetscInt j = L.col[k], end = L.start[j + 1];
    PetscScalar    sum[2] = {L.val[k], 0};
    PetscInt       m      = L.start[j];

    for (; m + 1 < end; m += 2)
      for (int c = 0; c < 2; c++) sum[c] -= PetscConj(L.val[m + c]) * w[L.col[m + c]];
    if (m < end) sum[0] -= PetscConj(L.val[m]) * w[L.col[m]];
    w[j]     = sum[0] + sum[1];
    L.val[k] = w[j] * F->inverse[j];
    pivot -= PetscRealPart(PetscConj(L.val[k]) * w[j]);
  }
  for (PetscInt k = L.start[i]; k < L.start[i + 1]; k++) w[L.col[k]] = 0;
  return pivot;
}

/* An empty row takes a diagonal of 1 */
static void FactorRow(const MICIncompleteSource *s, PetscInt i, MICIncomplete *F, PetscScalar w[])
{
  const PetscInt    begin = s->A.start[i], end = s->A.start[i + 1], at = MICLowerBound(s->A.col, begin, end, i);
  const bool        stored   = at < end && s->A.col[at] == i;
  const PetscScalar entry    = stored ? s->sign * s->left[i] * s->A.val[at] * (s->right ? s->right[i] : 1) : 0;
  const PetscScalar diagonal = (1 + s->shift) * (entry == 0 ? 1 : entry);
  uint64_t          hash     = CopyRow(s, i, begin, at, &F->lower);

  if (!F->hermitian) hash += CopyRow(s, i, at + stored, end, &F->upper);
  F->pattern += MICMix(hash + ((uint64_t)i << 33));
  const PetscScalar pivot = F->hermitian ? EliminateHermitian(F, i, diagonal, w) : EliminateGeneral(F, i, diagonal, w);
  const PetscReal   size  = F->hermitian ? PetscRealPart(pivot) : PetscAbsScalar(pivot);

  F->broken = !(size > s->leastPivot && size * s->leastPivot < 1);
  if (!F->broken) F->inverse[i] = 1 / pivot;
}

bool MICIncompleteCreate(const MICIncompleteSource *s, MICIncomplete *F)
{
  const PetscInt n = s->A.rows;
  PetscScalar   *w = MICAllocateZeros((size_t)n + 1, sizeof *w);

  *F      = (MICIncomplete){.inverse = MICAllocate((size_t)n, sizeof *F->inverse), .hermitian = s->right};
  bool ok = w && F->inverse && Allocate(&s->A, &F->lower) && (F->hermitian || Allocate(&s->A, &F->upper));

  for (PetscInt i = 0; ok && i < n && !F->broken; i++) FactorRow(s, i, F, w);
  MICFree(w);
  if (!ok || !F->hermitian || F->broken) return ok;
  if (!MICSparseTranspose(&F->lower, s->threads, &F->upper)) return false;
  MICSparseConjugate(&F->upper);
  return true;
}

MICTriangles MICIncompleteTriangles(const MICIncomplete *F)
{
  const MICSparse *L = &F->lower, *U = &F->upper;

  return (MICTriangles){
      .lower    = {L->rows, L->start, L->start + 1, L->col, L->val, NULL, -1},
      .upper    = {U->rows, U->start, U->start + 1, U->col, U->val, F->hermitian ? NULL : F->inverse, -1},
      .diagonal = F->inverse,
      .mirrored = F->hermitian};
}

void MICIncompleteFree(MICIncomplete *F)
{
  MICSparseFree(&F->lower);
  MICSparseFree(&F->upper);
  MICFree(F->inverse);
  *F = (MICIncomplete){0};
}
