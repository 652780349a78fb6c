/* The diagonal block is written straight into AIJ's arrays. The few other entries go through MatSetValues(). */
#include "mat/result.h"
#include "mat/aij.h"

static PetscInt OwnLength(const MICLocalProduct *p, PetscInt i)
{
  const MICResultRow *row = &p->result.row[i];

  return p->others ? MICLowerBound(row->col, 0, row->length, p->cols->n) : row->length;
}

/* Sets the entries of row i from the first on */
static PetscErrorCode SetRest(const MICLocalProduct *p, PetscInt i, PetscInt first, PetscInt global[], Mat C)
{
  const MICResultRow *row = &p->result.row[i];
  const PetscInt      at  = C->rmap->rstart + i;

  PetscFunctionBegin;
  for (PetscInt k = first; k < row->length; k++) global[k] = MICLocalProductColumn(p, row->col[k]);
  if (first < row->length)
    PetscCall(MatSetValues(C, 1, &at, row->length - first, global + first, row->val + first, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetDiagonalBlock(Mat C, Mat *block)
{
  *block = C;
  return MatIsParallelAIJ(C) ? MatMPIAIJGetSeqAIJ(C, block, NULL, NULL) : PETSC_SUCCESS;
}

static PetscErrorCode Finish(MICLocalProduct *p, Mat C)
{
  PetscFunctionBegin;
  PetscCall(MICLocalProductDestroy(p));
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRGetEmptyRows(Mat C, MICRows *rows)
{
  PetscFunctionBegin;
  PetscCall(MICMatGetRows(C, rows));
  const size_t entries = (size_t)rows->local.start[rows->local.rows];

  MICAdviseHugePages(rows->local.col, entries * sizeof(PetscInt));
  MICAdviseHugePages(rows->local.val, entries * sizeof(PetscScalar));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preallocate(const MICLocalProduct *p, Mat C)
{
  PetscInt *own, *other;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(p->result.rows + 1, &own, p->result.rows + 1, &other));
  for (PetscInt i = 0; i < p->result.rows; i++) {
    own[i]   = OwnLength(p, i);
    other[i] = p->result.row[i].length - own[i];
  }
  PetscCall(MatSeqAIJSetPreallocation(C, 0, own));
  PetscCall(MatMPIAIJSetPreallocation(C, 0, own, 0, other));
  PetscCall(PetscFree2(own, other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRCreateResult(MICLocalProduct *p, Mat C)
{
  Mat       block;
  MICRows   rows;
  PetscInt *global;

  PetscFunctionBegin;
  PetscCall(Preallocate(p, C));
  PetscCall(GetDiagonalBlock(C, &block));
  PetscCall(MatMICCSRGetEmptyRows(block, &rows));
  PetscCall(PetscMalloc1(p->cols->n + p->others + 1, &global));
  for (PetscInt i = 0; i < p->result.rows; i++) {
    const PetscInt at = rows.local.start[i], own = rows.local.start[i + 1] - at;

    PetscCall(PetscArraycpy(rows.local.col + at, p->result.row[i].col, own));
    PetscCall(PetscArraycpy(rows.local.val + at, p->result.row[i].val, own));
    PetscCall(SetRest(p, i, own, global, C));
    MICResultRelease(&p->result, i);
  }
  PetscCall(PetscFree(global));
  PetscCall(MatSeqAIJSetColumnIndices(block, rows.local.col));
  PetscCall(Finish(p, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Boundary conditions on C or on an operand may have changed either pattern. Rows that still match are copied first,
   since setting the others may move the arrays. */
PetscErrorCode MatMICCSRReplaceResult(MICLocalProduct *p, Mat C)
{
  Mat          block;
  MICRows      rows;
  PetscInt    *global, *copied;
  PetscScalar *val;

  PetscFunctionBegin;
  PetscCall(MatZeroEntries(C));
  PetscCall(GetDiagonalBlock(C, &block));
  PetscCall(MICMatGetRows(block, &rows));
  PetscCall(PetscMalloc2(p->cols->n + p->others + 1, &global, p->result.rows + 1, &copied));
  PetscCall(MatSeqAIJGetArray(block, &val));
  for (PetscInt i = 0; i < p->result.rows; i++) {
    const PetscInt at = rows.local.start[i], own = OwnLength(p, i);
    PetscBool      same = PETSC_FALSE;

    if (own == rows.local.start[i + 1] - at)
      PetscCall(PetscArraycmp(rows.local.col + at, p->result.row[i].col, own, &same));
    copied[i] = same ? own : 0;
    if (copied[i]) PetscCall(PetscArraycpy(val + at, p->result.row[i].val, own));
  }
  PetscCall(MatSeqAIJRestoreArray(block, &val));
  for (PetscInt i = 0; i < p->result.rows; i++) PetscCall(SetRest(p, i, copied[i], global, C));
  PetscCall(PetscFree2(global, copied));
  PetscCall(Finish(p, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}
