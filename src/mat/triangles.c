/*
  ILU: L is compressed rows without its unit diagonal. U follows it, last row first, with each inverted pivot last.
  ICC: the rows of U, over their pivots and negated, each with its inverted pivot last.
*/
#include "mat/triangles.h"
#include "dist/rows.h"

static bool IsLU(Mat factor)
{
  return factor->factortype == MAT_FACTOR_ILU || factor->factortype == MAT_FACTOR_LU;
}

static bool Ascends(const PetscInt col[], PetscInt begin, PetscInt end, PetscInt above, PetscInt below)
{
  bool descends = begin < end && (col[begin] <= above || col[end - 1] >= below);

  for (PetscInt k = begin + 1; k < end; k++) descends |= col[k] <= col[k - 1];
  return !descends;
}

/* Finds the row that starts at entry k, and returns the next entry; or -1 if that is no upper row */
static PetscInt ReadUpperRow(const MICSparse *F, PetscInt entries, PetscInt i, PetscInt k, MICReading *r)
{
  PetscInt before = i;

  r->begin[i] = k;
  for (; k < entries && F->col[k] > before; k++) before = F->col[k];
  if (k == entries || F->col[k] != i || before >= F->rows) return -1;
  r->end[i]      = k;
  r->diagonal[i] = F->val[k];
  return k + 1;
}

static PetscErrorCode GetArrays(Mat factor, MICSparse *F)
{
  PetscScalar *val;

  PetscFunctionBegin;
  PetscCall(MICMatGetPattern(factor, F));
  PetscCall(IsLU(factor) ? MatSeqAIJGetCSRAndMemType(factor, NULL, NULL, &val, NULL)
                         : MatSeqSBAIJGetArray(factor, &val));
  F->val = val;
  if (!IsLU(factor)) PetscCall(MatSeqSBAIJRestoreArray(factor, &val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICReadingCreate(Mat factor, PetscBool transpose, int threads, MICReading *r, PetscBool *sound)
{
  const PetscInt n  = factor->rmap->n;
  const bool     lu = IsLU(factor);
  MICTriangles  *T  = &r->triangles;
  MICSparse      F;
  MatInfo        info;

  PetscFunctionBegin;
  *r = (MICReading){.begin    = MICAllocate((size_t)n, sizeof *r->begin),
                    .end      = MICAllocate((size_t)n, sizeof *r->end),
                    .diagonal = MICAllocate((size_t)n, sizeof *r->diagonal)};
  PetscCall(GetArrays(factor, &F));
  PetscCall(MatGetInfo(factor, MAT_LOCAL, &info));
  *sound = (PetscBool)(r->begin && r->end && r->diagonal && F.start && F.col && F.val);
  for (PetscInt row = 0, k = *sound && lu ? F.start[n] : 0; *sound && row < n; row++) {
    k      = ReadUpperRow(&F, (PetscInt)info.nz_used, lu ? n - 1 - row : row, k, r);
    *sound = (PetscBool)(k >= 0 && (!lu || Ascends(F.col, F.start[row], F.start[row + 1], -1, row)));
  }
  if (!*sound) PetscFunctionReturn(PETSC_SUCCESS);
  const MICTriangle lower = {n, F.start, F.start + 1, F.col, F.val, NULL, -1};
  const MICTriangle upper = {n, r->begin, r->end, F.col, F.val, lu ? r->diagonal : NULL, lu ? -1 : 1};

  *T = (MICTriangles){.lower = lower, .upper = upper, .diagonal = r->diagonal, .mirrored = !lu};
  if (!lu || transpose) *sound = (PetscBool)MICTriangleTranspose(&upper, threads, &r->transposed[0], &T->lower);
  if (lu && transpose && *sound)
    *sound = (PetscBool)MICTriangleTranspose(&lower, threads, &r->transposed[1], &T->upper);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICReadingDestroy(MICReading *r)
{
  MICFree(r->begin);
  MICFree(r->end);
  MICFree(r->diagonal);
  for (int k = 0; k < 2; k++) MICSparseFree(&r->transposed[k]);
}
