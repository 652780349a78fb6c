/*
  A B, A^T B and P^T A P for sparse operands. Each is a chain of two or three factors, multiplied row by row, with a
  transposed first factor formed explicitly. On several ranks, each factor is reduced to the rows that the factor before
  it refers to, wherever they live, with its columns renumbered in their order. The result needs no further messages.
*/
#include "mat/sparseproduct.h"
#include "dist/transpose.h"
#include "kernels/spgemm/numeric.h"
#include "kernels/spgemm/symbolic.h"
#include "mat/subclass.h"

/* The rows of a parallel factor that this rank needs */
typedef struct {
  IS        rows, cols;
  Mat      *fetched;
  PetscInt  used, *column; /* the global index of each column that has entries */
  PetscInt *col;           /* the entries' columns, as positions in that list */
} Part;

typedef struct {
  MatProductType   type;
  PetscBool        fresh;      /* the numeric phase follows the symbolic one at once, with the same values */
  PetscObjectState states;     /* of the operands in the symbolic phase, summed */
  MICSparse        transposed; /* the first factor, if it is transposed */
  Part             part[MIC_FACTORS];
  MICSparse        result;      /* the local rows, in the last factor's numbering; sequential: only once C is edited */
  PetscObjectState patterns[3]; /* the nonzero states of A and B for result, and of C while it has result's pattern */
  PetscInt         entries;     /* of C then */
} Chain;

static PetscErrorCode ChainClear(Chain *chain)
{
  PetscFunctionBegin;
  for (Part *part = chain->part; part < chain->part + MIC_FACTORS; part++) {
    if (part->fetched) PetscCall(MatDestroySubMatrices(1, &part->fetched));
    PetscCall(ISDestroy(&part->rows));
    PetscCall(ISDestroy(&part->cols));
    PetscCall(PetscFree(part->column));
    PetscCall(PetscFree(part->col));
  }
  MICSparseFree(&chain->transposed);
  MICSparseFree(&chain->result);
  *chain = (Chain){.type = chain->type, .patterns = {-1, -1, -1}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductDestroy_MICCSR(void *argument)
{
  Chain *chain = MICProductData(argument);

  PetscFunctionBegin;
  PetscCall(ChainClear(chain));
  PetscCall(PetscFree(chain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps all of the rank's own range of columns, which spares sorting and searching most entries */
static PetscErrorCode Renumber(const MICSparse *csr, PetscLayout cols, Part *part)
{
  const PetscInt entries = csr->start[csr->rows];
  PetscInt       others  = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(entries + 1, &part->col));
  for (PetscInt k = 0; k < entries; k++)
    if (csr->col[k] < cols->rstart || csr->col[k] >= cols->rend) part->col[others++] = csr->col[k];
  PetscCall(PetscSortRemoveDupsInt(&others, part->col));
  const PetscInt before = MICLowerBound(part->col, 0, others, cols->rstart);
  part->used            = others + cols->n;
  PetscCall(PetscMalloc1(part->used + 1, &part->column));
  for (PetscInt j = 0; j < part->used; j++)
    part->column[j] = j < before             ? part->col[j]
                      : j < before + cols->n ? cols->rstart + j - before
                                             : part->col[j - cols->n];
  for (PetscInt k = 0; k < entries; k++) {
    const PetscInt j = csr->col[k];

    part->col[k] =
        j >= cols->rstart && j < cols->rend ? before + j - cols->rstart : MICLowerBound(part->column, 0, part->used, j);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fetch(Mat M, PetscBool fresh, const Part *previous, Part *part, MICSparse *csr)
{
  const PetscBool first = (PetscBool)!part->fetched;
  MICRows         rows;

  PetscFunctionBegin;
  if (first) {
    if (previous)
      PetscCall(ISCreateGeneral(PETSC_COMM_SELF, previous->used, previous->column, PETSC_USE_POINTER, &part->rows));
    else PetscCall(ISCreateStride(PETSC_COMM_SELF, M->rmap->n, M->rmap->rstart, 1, &part->rows));
    PetscCall(ISCreateStride(PETSC_COMM_SELF, M->cmap->N, 0, 1, &part->cols));
    PetscCall(ISSetIdentity(part->cols));
  }
  if (!fresh)
    PetscCall(MatCreateSubMatrices(M, 1, &part->rows, &part->cols, first ? MAT_INITIAL_MATRIX : MAT_REUSE_MATRIX,
                                   &part->fetched));
  PetscCall(MICMatGetRows(part->fetched[0], &rows));
  if (first) PetscCall(Renumber(&rows.local, M->cmap, part));
  *csr = (MICSparse){rows.local.rows, part->used, rows.local.start, part->col, rows.local.val};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This rank's rows of the transpose, with global columns */
static PetscErrorCode Transpose(Mat M, PetscBool needsValues, MICSparse *transposed)
{
  MICRows rows, T;

  PetscFunctionBegin;
  MICSparseFree(transposed);
  PetscCall(MICMatGetRows(M, &rows));
  if (!MatIsParallelAIJ(M)) {
    if (!needsValues) rows.local.val = NULL;
    MICCheckMemory(MICSparseTranspose(&rows.local, transposed));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MICRowsTranspose(&rows, PETSC_FALSE, &T));
  PetscCall(MICRowsJoin(&T, transposed));
  MICRowsDestroy(&T);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The factors with their present values */
static PetscErrorCode GetFactors(Mat A, Mat B, Chain *chain, MICProduct *p)
{
  const PetscBool transpose = (PetscBool)(chain->type != MATPRODUCT_AB),
                  triple    = (PetscBool)(chain->type == MATPRODUCT_PtAP);
  Mat             factor[]  = {triple ? B : A, triple ? A : B, B};
  const PetscBool parallel  = MatIsParallelAIJ(A);
  MICSettings     settings;
  MICRows         rows;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetSettings(MatIsMICCSR(A) ? A : B, &settings));
  *p = (MICProduct){.factors = triple ? 3 : 2, .threads = settings.threads};
  if (transpose) {
    /* Anew each time: the operand may have been replaced, or changed without raising its state */
    if (!chain->fresh) PetscCall(Transpose(factor[0], (PetscBool)!triple, &chain->transposed));
    p->factor[0] = chain->transposed;
    if (parallel && !chain->part[0].col) PetscCall(Renumber(&chain->transposed, factor[0]->rmap, &chain->part[0]));
    if (parallel) p->factor[0].col = chain->part[0].col;
    if (parallel) p->factor[0].cols = chain->part[0].used;
  }
  for (int f = transpose; f < (triple ? 3 : 2); f++) {
    if (parallel)
      PetscCall(Fetch(factor[f], chain->fresh, f ? &chain->part[f - 1] : NULL, &chain->part[f], &p->factor[f]));
    else {
      PetscCall(MICMatGetRows(factor[f], &rows));
      p->factor[f] = rows.local;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lengths of the result's rows, in a new array. Refuses a result that PetscInt cannot count. */
static PetscErrorCode Count(Mat C, MICProduct *p, PetscInt **length)
{
  PetscInt64 entries = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(p->factor[0].rows + 1, length));
  MICCheckMemory(MICProductCount(p, *length));
  for (PetscInt i = 0; i < p->factor[0].rows; i++) entries += (*length)[i];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPIU_INT64, MPI_MAX, PetscObjectComm((PetscObject)C)));
  if (entries < PETSC_MAX_INT) PetscFunctionReturn(PETSC_SUCCESS);
  MICProductRelease(p);
  PetscCall(PetscFree(*length));
  SETERRQ(PetscObjectComm((PetscObject)C), PETSC_ERR_ARG_OUTOFRANGE,
          "The product has %" PetscInt64_FMT
          " nonzeros on one rank, too many for PetscInt. Use more ranks, or a PETSc with 64-bit indices",
          entries);
}

static PetscErrorCode SetResult(Mat A, Mat B, MICProduct *p, const PetscInt length[], Chain *chain)
{
  const PetscInt rows  = p->factor[0].rows;
  PetscInt      *start = MICAllocateZeros((size_t)rows + 1, sizeof *start);

  PetscFunctionBegin;
  MICCheckMemory(start);
  for (PetscInt i = 0; i < rows; i++) start[i + 1] = start[i] + length[i];
  PetscInt *col      = MICAllocate((size_t)start[rows], sizeof *col);
  chain->result      = (MICSparse){rows, p->factor[p->factors - 1].cols, start, col, NULL};
  chain->patterns[0] = A->nonzerostate;
  chain->patterns[1] = B->nonzerostate;
  MICCheckMemory(col && MICProductColumns(p, start, col));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GlobalColumns(const Chain *chain, const Part *last, PetscInt **global)
{
  const PetscInt entries = chain->result.start[chain->result.rows];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(entries + 1, global));
  for (PetscInt k = 0; k < entries; k++)
    (*global)[k] = last->column ? last->column[chain->result.col[k]] : chain->result.col[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a C whose pattern is not the result's, as after boundary conditions on it or on an operand */
static PetscErrorCode Insert(const Chain *chain, const Part *last, const PetscScalar val[], Mat C)
{
  const PetscInt *start  = chain->result.start;
  PetscInt       *global = NULL;

  PetscFunctionBegin;
  PetscCall(GlobalColumns(chain, last, &global));
  PetscCall(MatZeroEntries(C));
  for (PetscInt i = 0, row = C->rmap->rstart; i < C->rmap->n; i++, row++)
    PetscCall(MatSetValues(C, 1, &row, start[i + 1] - start[i], global + start[i], val + start[i], INSERT_VALUES));
  PetscCall(PetscFree(global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies the local rows into C's two blocks */
static PetscErrorCode Distribute(const Chain *chain, const Part *last, const PetscScalar val[], Mat C)
{
  Mat          blocks[2];
  PetscScalar *to[2], *next[2];

  PetscFunctionBegin;
  PetscCall(MatMPIAIJGetSeqAIJ(C, &blocks[0], &blocks[1], NULL));
  for (int b = 0; b < 2; b++) {
    PetscCall(MatSeqAIJGetArrayWrite(blocks[b], &to[b]));
    next[b] = to[b];
  }
  for (PetscInt k = 0; k < chain->result.start[chain->result.rows]; k++) {
    const PetscInt j = last->column[chain->result.col[k]];

    *next[j < C->cmap->rstart || j >= C->cmap->rend]++ = val[k];
  }
  for (int b = 0; b < 2; b++) PetscCall(MatSeqAIJRestoreArrayWrite(blocks[b], &to[b]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Numeric(Mat A, Mat B, Mat C)
{
  Chain       *chain = C->product->data;
  MICProduct   p;
  MICRows      rows;
  PetscScalar *val;
  double       flops;

  PetscFunctionBegin;
  if (chain->states != ((PetscObject)A)->state + ((PetscObject)B)->state) chain->fresh = PETSC_FALSE;
  PetscCall(MICMatGetRows(C, &rows));
  const bool intact  = chain->patterns[2] == C->nonzerostate && chain->entries == MICRowsCount(&rows, 0, C->rmap->n);
  const bool inPlace = intact && !MatIsParallelAIJ(C);
  int        stale   = !inPlace && (chain->patterns[0] != A->nonzerostate || chain->patterns[1] != B->nonzerostate);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &stale, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)C)));
  if (stale) PetscCall(ChainClear(chain));
  PetscCall(GetFactors(A, B, chain, &p));
  if (stale) {
    PetscInt *length = NULL;

    PetscCall(Count(C, &p, &length));
    PetscCall(SetResult(A, B, &p, length, chain));
    PetscCall(PetscFree(length));
  }
  if (!inPlace) {
    PetscCall(PetscMalloc1(chain->result.start[chain->result.rows] + 1, &val));
    MICCheckMemory(MICProductValues(&p, &chain->result, val, &flops));
    PetscCall((intact && !stale ? Distribute : Insert)(chain, &chain->part[p.factors - 1], val, C));
    PetscCall(PetscFree(val));
  } else {
    PetscCall(MatSeqAIJGetArrayWrite(C, &val));
    MICCheckMemory(MICProductValues(&p, &rows.local, val, &flops));
    PetscCall(MatSeqAIJRestoreArrayWrite(C, &val));
  }
  MICSparseFree(&chain->transposed);
  chain->fresh = PETSC_FALSE;
  PetscCall(PetscLogFlops(flops));
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_MICCSR(Mat C)
{
  return Numeric(C->product->A, C->product->B, C);
}

/* The kernel writes the columns straight into AIJ's arrays */
static PetscErrorCode SetSequentialPattern(Mat C, MICProduct *p, const PetscInt length[])
{
  MICRows rows;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJSetPreallocation(C, 0, length));
  PetscCall(MICMatGetRows(C, &rows));
  const size_t entries = (size_t)rows.local.start[rows.local.rows];
  MICAdviseHugePages((void *)rows.local.col, entries * sizeof(PetscInt));
  MICAdviseHugePages((void *)rows.local.val, entries * sizeof(PetscScalar));
  /* The API's users go straight on to the numeric phase; others may read the values first */
  if (entries && !C->product->api_user) PetscCall(PetscArrayzero((PetscScalar *)rows.local.val, entries));
  MICCheckMemory(MICProductColumns(p, rows.local.start, (PetscInt *)rows.local.col));
  PetscCall(MatSeqAIJSetColumnIndices(C, (PetscInt *)rows.local.col));
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetParallelPattern(Mat C, MICProduct *p, const PetscInt length[], Chain *chain)
{
  PetscInt *global = NULL;

  PetscFunctionBegin;
  PetscCall(SetResult(C->product->A, C->product->B, p, length, chain));
  PetscCall(GlobalColumns(chain, &chain->part[p->factors - 1], &global));
  PetscCall(MatMPIAIJSetPreallocationCSR(C, chain->result.start, global, NULL));
  PetscCall(PetscFree(global));
  PetscCall(MatSetOption(C, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatProductSymbolic_MICCSR(Mat C)
{
  Mat_Product *product = C->product;
  Mat          A = product->A, B = product->B;
  PetscLayout  rows = product->type == MATPRODUCT_AB ? A->rmap : product->type == MATPRODUCT_AtB ? A->cmap : B->cmap;
  Chain       *chain;
  MICProduct   p;
  PetscInt    *length = NULL, bs[2];

  PetscFunctionBegin;
  if (C->force_diagonals) {
    PetscCall(PetscInfo(C, "MAT_FORCE_DIAGONAL_ENTRIES is set; falling back to AIJ's product\n"));
    PetscCall(MatMICCSRBase(MatIsMICCSR(A) ? A : B)->productsetfromoptions(C));
    PetscUseTypeMethod(C, productsymbolic);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCheck((product->type == MATPRODUCT_AtB ? A->rmap : A->cmap)->n == B->rmap->n &&
                 (product->type != MATPRODUCT_PtAP || A->rmap->n == B->rmap->n),
             PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "Matrix local dimensions are incompatible");
  PetscCall(PetscNew(&chain));
  product->data    = chain;
  product->destroy = MatProductDestroy_MICCSR;
  PetscCall(ChainClear(chain));
  chain->type = product->type;
  PetscCall(GetFactors(A, B, chain, &p));
  chain->fresh  = product->api_user;
  chain->states = ((PetscObject)A)->state + ((PetscObject)B)->state;
  PetscCall(MICCheckSorted(&p.factor[1], p.threads));
  PetscCall(Count(C, &p, &length));
  PetscCall(MatSetSizes(C, rows->n, B->cmap->n, rows->N, B->cmap->N));
  PetscCall(PetscLayoutGetBlockSize(rows, &bs[0]));
  PetscCall(PetscLayoutGetBlockSize(B->cmap, &bs[1]));
  if (bs[0] > 1 || bs[1] > 1) PetscCall(MatSetBlockSizes(C, bs[0], bs[1]));
  PetscCall(MatSetType(C, MatIsParallelAIJ(A) ? MATMPIMICCSR : MATSEQMICCSR));
  PetscCall(MatMICCSRInherit(MatIsMICCSR(A) ? A : B, C));
  PetscCall(MatIsParallelAIJ(A) ? SetParallelPattern(C, &p, length, chain) : SetSequentialPattern(C, &p, length));
  chain->patterns[2] = C->nonzerostate;
  for (PetscInt i = 0; i < rows->n; i++) chain->entries += length[i];
  PetscCall(PetscFree(length));
  PetscCall(MatSetOption(C, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  C->ops->productsymbolic = MatProductSymbolic_MICCSR; /* MatSetType() clears it */
  C->ops->productnumeric  = MatProductNumeric_MICCSR;
  C->ops->matmultnumeric = C->ops->transposematmultnumeric = Numeric; /* for the triple products that PETSc composes */
  PetscFunctionReturn(PETSC_SUCCESS);
}
