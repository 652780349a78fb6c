#include "dist/rows.h"
#include "kernels/base/team.h"

PetscErrorCode MICMatIsAIJ(Mat A, PetscBool *aij)
{
  return PetscObjectBaseTypeCompareAny((PetscObject)A, aij, MATSEQAIJ, MATMPIAIJ, "");
}

/* Unshifted and uncompressed, this gives the matrix's own arrays. PETSc hands them out as constant, and they stay so.
 */
PetscErrorCode MICMatGetPattern(Mat A, MICSparse *csr)
{
  const PetscInt *start, *col;
  PetscInt        n;
  PetscMemType    where = PETSC_MEMTYPE_HOST;
  PetscBool       sbaij, done = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSEQSBAIJ, &sbaij));
  if (!sbaij) PetscCall(MatSeqAIJGetCSRAndMemType(A, &start, &col, NULL, &where));
  const bool asks = sbaij || !PetscMemTypeHost(where); /* a subclass for a GPU keeps the pattern on the host too */
  if (asks) PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &n, &start, &col, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "Type %s does not give its rows on the host",
             ((PetscObject)A)->type_name);
  *csr = (MICSparse){A->rmap->n, A->cmap->n, (PetscInt *)start, (PetscInt *)col, NULL};
  if (asks) PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &n, &start, &col, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Raises no state, unlike MatSeqAIJGetArray() */
static PetscErrorCode GetCSR(Mat A, MICSparse *csr)
{
  static PetscInt    none;
  static PetscScalar zero;
  const PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(MICMatGetPattern(A, csr));
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  csr->val = values ? (PetscScalar *)values : &zero;
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  if (!csr->start) csr->start = &none;
  if (!csr->col) csr->col = &none;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICMatGetRows(Mat A, MICRows *rows)
{
  Mat             local = A, remote = NULL;
  const PetscInt *ghost = NULL;

  PetscFunctionBegin;
  *rows = (MICRows){.rowLayout = MICLiveLayout(A, A->rmap), .colLayout = MICLiveLayout(A, A->cmap), .mat = A};
  if (!strncmp(((PetscObject)A)->type_name, MATMPIAIJ, strlen(MATMPIAIJ)))
    PetscCall(MatMPIAIJGetSeqAIJ(A, &local, &remote, &ghost));
  rows->ghost = (PetscInt *)ghost;
  PetscCall(GetCSR(local, &rows->local));
  if (remote) PetscCall(GetCSR(remote, &rows->remote));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the descents in one sweep, which vectorises, and takes off those from one row to the next */
static bool AreSorted(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  enum { RUN = 64 };
  const MICSparse *A     = context;
  const PetscInt   begin = A->start[first], stop = A->start[end];
  PetscInt         descents = 0;

  for (PetscInt run = begin + 1; run < stop; run += PetscMin(RUN, stop - run)) {
    MICReadAhead(A->col + run, RUN * sizeof *A->col);
    for (PetscInt k = run; k < run + PetscMin(RUN, stop - run); k++) descents += A->col[k] <= A->col[k - 1];
  }
  for (PetscInt i = first; i < end; i++)
    if (A->start[i] > begin && A->start[i] < A->start[i + 1])
      descents -= A->col[A->start[i]] <= A->col[A->start[i] - 1];
  return !descents;
}

/* AIJ asks this of arrays that a program supplies, but checks it only in debug builds */
PetscErrorCode MICCheckSorted(const MICSparse *A, int threads)
{
  MICSparse  rows = *A;
  const bool sorted =
      MICDeal(MICThreadsFor(threads, (double)A->start[A->rows]), A->rows, MIC_EVEN_SHARES, AreSorted, &rows);

  PetscFunctionBegin;
  PetscCheck(sorted, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The columns of a row are unsorted or repeated. Sort and sum them before creating the matrix from its "
             "arrays, as AIJ requires");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the distinct indices in ascending order, and replaces each by its place there. Where they crowd their span, as
   under a partition that ignores the mesh, a table of that span is several times as fast as sorting. */
static PetscErrorCode NumberDistinct(PetscInt count, PetscInt index[], PetscInt *distinct, PetscInt list[])
{
  PetscInt least = PETSC_MAX_INT, most = -1, *place;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) {
    least = PetscMin(least, index[k]);
    most  = PetscMax(most, index[k]);
  }
  if (!count || (most - least) / 4 > count) {
    *distinct = count;
    PetscCall(PetscArraycpy(list, index, count));
    PetscCall(PetscSortRemoveDupsInt(distinct, list));
    for (PetscInt k = 0; k < count; k++) index[k] = MICLowerBound(list, 0, *distinct, index[k]);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscCalloc1(most - least + 1, &place));
  for (PetscInt k = 0; k < count; k++) place[index[k] - least] = 1;
  *distinct = 0;
  for (PetscInt j = 0; j <= most - least; j++) {
    if (!place[j]) continue;
    place[j]            = *distinct;
    list[(*distinct)++] = least + j;
  }
  for (PetscInt k = 0; k < count; k++) index[k] = place[index[k] - least];
  PetscCall(PetscFree(place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsCreateSplit(PetscLayout rowLayout, PetscLayout colLayout, MICSparse *local, MICSparse *remote,
                                  MICRows *rows)
{
  const PetscInt entries = remote->rows ? remote->start[remote->rows] : 0;
  PetscInt      *col = remote->col, *ghost = MICAllocate((size_t)entries, sizeof *ghost), ghosts = 0;

  PetscFunctionBegin;
  MICCheckMemory(ghost);
  PetscCall(NumberDistinct(entries, col, &ghosts, ghost));
  *rows             = (MICRows){rowLayout, colLayout, *local, *remote, ghost, NULL};
  rows->remote.cols = ghosts;
  *local = *remote = (MICSparse){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The local entries close up in place */
PetscErrorCode MICRowsCreate(PetscLayout rowLayout, PetscLayout colLayout, MICSparse *global, MICRows *rows)
{
  const PetscInt n = global->rows, first = colLayout->rstart, end = colLayout->rend;
  MICSparse      remote = {0};

  PetscFunctionBegin;
  if (colLayout->size > 1) {
    PetscInt *start[] = {global->start, MICAllocateZeros((size_t)n + 1, sizeof(PetscInt))}, next[] = {0, 0};

    MICCheckMemory(start[1]);
    for (PetscInt k = 0; k < global->start[n]; k++) start[1][n] += global->col[k] < first || global->col[k] >= end;
    remote = (MICSparse){n, colLayout->N, start[1], NULL, NULL};
    MICCheckMemory(MICSparseAllocateEntries(&remote));
    for (PetscInt i = 0, k = 0; i < n; i++) {
      for (; k < global->start[i + 1]; k++) {
        const PetscInt   j     = global->col[k];
        const bool       other = j < first || j >= end;
        const MICSparse *to    = other ? &remote : global;

        to->col[next[other]]   = other ? j : j - first;
        to->val[next[other]++] = global->val[k];
      }
      for (int part = 0; part < 2; part++) start[part][i + 1] = next[part];
    }
  }
  global->cols = colLayout->n;
  PetscCall(MICRowsCreateSplit(rowLayout, colLayout, global, &remote, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The map gives the new index of each column, unless it is NULL */
static PetscErrorCode CopyNonzeros(const MICSparse *A, const PetscInt map[], MICSparse *copy)
{
  PetscFunctionBegin;
  *copy = (MICSparse){0};
  if (!A->start) PetscFunctionReturn(PETSC_SUCCESS);
  const size_t most = (size_t)A->start[A->rows]; /* the pages that stay untouched cost nothing */
  PetscInt *start = MICAllocate((size_t)A->rows + 1, sizeof *start), *col = MICAllocate(most + 1, sizeof *col), n = 0;
  PetscScalar *val = MICAllocate(most + 1, sizeof *val);
  MICCheckMemory(start && col && val);
  for (PetscInt i = 0; i < A->rows; i++) {
    start[i] = n;
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      col[n] = map ? map[A->col[k]] : A->col[k];
      val[n] = A->val[k];
      n += A->val[k] != 0;
    }
  }
  start[A->rows] = n;
  *copy          = (MICSparse){A->rows, A->cols, start, col, val};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsDropZeros(const MICRows *rows, MICRows *result)
{
  MICSparse local, remote;

  PetscFunctionBegin;
  PetscCall(CopyNonzeros(&rows->local, NULL, &local));
  PetscCall(CopyNonzeros(&rows->remote, rows->ghost, &remote));
  PetscCall(MICRowsCreateSplit(rows->rowLayout, rows->colLayout, &local, &remote, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt MICRowsGet(const MICRows *rows, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const MICSparse *local = &rows->local, *remote = &rows->remote;
  const PetscInt   first = rows->colLayout->rstart, length = MICRowsCount(rows, i, i + 1);
  PetscInt         own = local->start[i], other = remote->rows ? remote->start[i] : 0;

  for (PetscInt n = 0; n < length; n++) {
    const bool hasOther = remote->rows && other < remote->start[i + 1];
    const bool isOther  = hasOther && (own == local->start[i + 1] || rows->ghost[remote->col[other]] < first);

    col[n] = isOther ? rows->ghost[remote->col[other]] : first + local->col[own];
    if (val) val[n] = isOther ? remote->val[other] : local->val[own];
    other += isOther;
    own += !isOther;
  }
  return length;
}

PetscScalar MICRowsEntry(const MICRows *rows, PetscInt i, PetscInt column)
{
  const PetscLayout layout = rows->colLayout;
  const PetscInt    ghost  = MICLowerBound(rows->ghost, 0, rows->remote.cols, column);

  if (column >= layout->rstart && column < layout->rend)
    return MICSparseEntry(&rows->local, i, column - layout->rstart);
  return ghost < rows->remote.cols && rows->ghost[ghost] == column ? MICSparseEntry(&rows->remote, i, ghost) : 0;
}

PetscErrorCode MICRowsJoin(const MICRows *rows, MICSparse *global)
{
  const PetscInt n     = rows->local.rows;
  PetscInt      *start = MICAllocate((size_t)n + 1, sizeof *start);

  PetscFunctionBegin;
  MICCheckMemory(start);
  for (PetscInt i = 0; i <= n; i++) start[i] = MICRowsCount(rows, 0, i);
  *global = (MICSparse){n, rows->colLayout->N, start, NULL, NULL};
  MICCheckMemory(MICSparseAllocateEntries(global));
  for (PetscInt i = 0; i < n; i++) MICRowsGet(rows, i, global->col + start[i], global->val + start[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICRowsDestroy(MICRows *rows)
{
  if (!rows->mat) {
    MICSparseFree(&rows->local);
    MICSparseFree(&rows->remote);
    MICFree(rows->ghost);
  }
  *rows = (MICRows){0};
}
