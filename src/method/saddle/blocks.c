#include "method/saddle/blocks.h"
#include "dist/attach.h"
#include "dist/exchange.h"
#include "dist/product.h"
#include "method/saddle/constants.h"

#define NOWHERE PETSC_MIN_INT /* the code of a fixed column; a primary one has its index, and a constraint ~index */

/* Room for so many entries, and one that is written and not kept. The pages that stay untouched cost nothing. */
static PetscErrorCode Allocate(PetscInt rows, PetscInt cols, size_t entries, MICSparse *A)
{
  PetscFunctionBegin;
  *A = (MICSparse){rows, cols, MICAllocateZeros((size_t)rows + 1, sizeof *A->start),
                   MICAllocate(entries + 1, sizeof *A->col), MICAllocate(entries + 1, sizeof *A->val)};
  MICCheckMemory(A->start && A->col && A->val);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Deals the rows of one role to the two blocks beside each other. No branch on a column or a value could be predicted.
 */
static PetscErrorCode Deal(const MICSparse *A, const MICRole role[], MICRole own, const PetscInt code[],
                           bool keepsZeros, MICSparse *const to[2])
{
  PetscInt rows = 0, next[2] = {0};
  size_t   entries = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < A->rows; i++) {
    rows += role[i] == own;
    if (role[i] == own) entries += (size_t)(A->start[i + 1] - A->start[i]);
  }
  for (int side = 0; side < 2; side++) PetscCall(Allocate(rows, 0, entries, to[side]));
  const MICSparse first = *to[0], second = *to[1];

  for (PetscInt i = 0, row = 0; i < A->rows; i++) {
    if (role[i] != own) continue;
    for (PetscInt k = A->start[i], end = A->start[i + 1]; k < end; k++) {
      const PetscInt    j     = code[A->col[k]];
      const PetscScalar value = A->val[k];

      first.col[next[0]]  = j;
      first.val[next[0]]  = value;
      second.col[next[1]] = ~j;
      second.val[next[1]] = value;
      next[0] += (j >= 0) & ((value != 0) | keepsZeros);
      next[1] += (j < 0) & (j != NOWHERE) & (value != 0);
    }
    row++;
    first.start[row]  = next[0];
    second.start[row] = next[1];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Numbers each role's rows from the first given */
static void Encode(PetscInt n, const MICRole role[], PetscInt primary, PetscInt constraint, PetscInt code[])
{
  for (PetscInt i = 0; i < n; i++)
    code[i] = role[i] == MIC_PRIMARY ? primary++ : role[i] == MIC_CONSTRAINT ? ~constraint++ : NOWHERE;
}

PetscErrorCode MICBlocksCreate(const MICSystem *system, const MICRole role[], MICBlocks *b)
{
  const MICRows *A               = &system->rows;
  const PetscInt n               = system->layout->n;
  PetscInt       rows[MIC_ROLES] = {0}, *code;

  PetscFunctionBegin;
  *b = (MICBlocks){0};
  for (PetscInt i = 0; i < n; i++) rows[role[i]]++;
  for (int r = 0; r < 2; r++)
    PetscCall(PetscLayoutCreateFromSizes(system->layout->comm, rows[r], PETSC_DECIDE, 1, &b->layout[r]));
  PetscCall(PetscMalloc1(n + A->remote.cols + 1, &code));
  Encode(n, role, b->layout[MIC_PRIMARY]->rstart, b->layout[MIC_CONSTRAINT]->rstart, code);
  PetscCall(MICRowsFetch(A, MPIU_INT, code, code + n));
  Encode(n, role, 0, 0, code);
  for (MICRole r = MIC_PRIMARY; r <= MIC_CONSTRAINT; r++) {
    const bool keepsZeros = r == MIC_PRIMARY && system->survey.zeros < ZEROS_OF_NODES * system->survey.entries;
    MICBlock  *row        = b->block[r];

    PetscCall(Deal(&A->local, role, r, code, keepsZeros, (MICSparse *[]){&row[0].local, &row[1].local}));
    if (system->layout->size > 1)
      PetscCall(Deal(&A->remote, role, r, code + n, keepsZeros, (MICSparse *[]){&row[0].remote, &row[1].remote}));
  }
  PetscCall(PetscFree(code));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICBlockFree(MICBlock *block)
{
  MICSparseFree(&block->local);
  MICSparseFree(&block->remote);
}

PetscErrorCode MICBlocksDestroy(MICBlocks *b)
{
  PetscFunctionBegin;
  for (int r = 0; r < 2; r++) {
    PetscCall(PetscLayoutDestroy(&b->layout[r]));
    for (int c = 0; c < 2; c++) MICBlockFree(&b->block[r][c]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyArrays(void *argument)
{
  MICBlock *block = MICContainerData(argument);

  MICBlockFree(block);
  return PetscFree(block);
}

PetscErrorCode MICBlockToMat(PetscLayout rows, PetscLayout cols, MICBlock *block, Mat *A)
{
  const MICSparse local = block->local, remote = block->remote;
  MICBlock       *owned;

  PetscFunctionBegin;
  if (rows->size == 1)
    PetscCall(MatCreateSeqAIJWithArrays(rows->comm, rows->n, cols->n, local.start, local.col, local.val, A));
  else
    PetscCall(MatCreateMPIAIJWithSplitArrays(rows->comm, rows->n, cols->n, rows->N, cols->N, local.start, local.col,
                                             local.val, remote.start, remote.col, remote.val, A));
  PetscCall(PetscNew(&owned));
  *owned = *block;
  *block = (MICBlock){0};
  PetscCall(MICAttach((PetscObject)*A, "MICBlock", owned, DestroyArrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBlockMultiply(Mat A, Mat B, const MICSettings *settings, MICBlock *C)
{
  MICLocalProduct p;

  PetscFunctionBegin;
  *C = (MICBlock){0};
  PetscCall(MICLocalProductCreate(MATPRODUCT_AB, A, B, settings, NULL, &p));
  PetscCall(Allocate(p.result.rows, 0, (size_t)p.result.entries, &C->local));
  if (p.cols->size > 1) PetscCall(Allocate(p.result.rows, 0, (size_t)p.result.entries, &C->remote));
  for (PetscInt i = 0, next[2] = {0}; i < p.result.rows; i++) {
    const MICResultRow row = p.result.row[i];

    for (PetscInt k = 0; k < row.length; k++) {
      const bool       other = row.col[k] >= p.cols->n;
      const MICSparse *to    = other ? &C->remote : &C->local;

      to->col[next[other]]   = other ? MICLocalProductColumn(&p, row.col[k]) : row.col[k];
      to->val[next[other]++] = row.val[k];
    }
    C->local.start[i + 1] = next[0];
    if (C->remote.start) C->remote.start[i + 1] = next[1];
  }
  PetscCall(MICLocalProductDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBlockAdd(const MICBlock *A, PetscScalar alpha, const MICBlock *B, MICBlock *C)
{
  PetscFunctionBegin;
  *C = (MICBlock){0};
  MICCheckMemory(MICSparseAdd(1, &A->local, alpha, &B->local, &C->local));
  if (A->remote.start) MICCheckMemory(MICSparseAdd(1, &A->remote, alpha, &B->remote, &C->remote));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBlockDiagonal(const MICBlock *A, MICBlock *D)
{
  const PetscInt n = A->local.rows;

  PetscFunctionBegin;
  *D = (MICBlock){0};
  PetscCall(Allocate(n, 0, (size_t)n, &D->local));
  if (A->remote.start) PetscCall(Allocate(n, 0, 0, &D->remote));
  for (PetscInt i = 0; i < n; i++) {
    D->local.start[i + 1] = i + 1;
    D->local.col[i]       = i;
    D->local.val[i]       = MICSparseEntry(&A->local, i, i);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
