/*
  The operands' blocks are read in place. A rank fetches only those rows of B that its off-diagonal block of A names.

  With a transposed left factor, each rank multiplies its own rows of it. The rows of the result that belong to other
  ranks are made first and sent, and join the sums of their owners. Messages are planned anew for each product.
*/
#include "dist/product.h"
#include "dist/mail.h"
#include "kernels/base/transpose.h"

static bool Owns(PetscLayout layout, PetscInt j)
{
  return j >= layout->rstart && j < layout->rend;
}

/* Adds the global columns of some rows to those that the product numbers */
static PetscErrorCode AddColumns(MICLocalProduct *p, const MICSparse *rows)
{
  const PetscInt entries = rows->start[rows->rows];
  PetscInt      *other;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(p->others + entries + 1, &other));
  PetscCall(PetscArraycpy(other, p->other, p->others));
  for (PetscInt k = 0; k < entries; k++)
    if (!Owns(p->cols, rows->col[k])) other[p->others++] = rows->col[k];
  PetscCall(PetscSortRemoveDupsInt(&p->others, other));
  PetscCall(PetscFree(p->other));
  p->other = other;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ToLocal(const MICLocalProduct *p, const MICSparse *rows)
{
  for (PetscInt *j = rows->col; j < rows->col + rows->start[rows->rows]; j++)
    *j = Owns(p->cols, *j) ? *j - p->cols->rstart : p->cols->n + MICLowerBound(p->other, 0, p->others, *j);
}

static void ToGlobal(const MICLocalProduct *p, const MICSparse *rows)
{
  for (PetscInt *j = rows->col; j < rows->col + rows->start[rows->rows]; j++) *j = MICLocalProductColumn(p, *j);
}

/* B's off-diagonal block, and below it the fetched rows, with global columns */
static PetscErrorCode Stack(const MICRows *B, const MICSparse *fetched, MICSparse *more)
{
  const PetscInt n = B->local.rows, own = B->remote.start[n],
                 entries = fetched->rows ? fetched->start[fetched->rows] : 0;
  PetscInt *start        = MICAllocate((size_t)n + (size_t)fetched->rows + 1, sizeof *start);

  PetscFunctionBegin;
  MICCheckMemory(start);
  PetscCall(PetscArraycpy(start, B->remote.start, n + 1));
  for (PetscInt i = 1; i <= fetched->rows; i++) start[n + i] = own + fetched->start[i];
  *more = (MICSparse){n + fetched->rows, B->colLayout->N, start, NULL, NULL};
  MICCheckMemory(MICSparseAllocateEntries(more));
  for (PetscInt k = 0; k < own; k++) more->col[k] = B->ghost[B->remote.col[k]];
  PetscCall(PetscArraycpy(more->col + own, fetched->col, entries));
  PetscCall(PetscArraycpy(more->val, B->remote.val, own));
  PetscCall(PetscArraycpy(more->val + own, fetched->val, entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fetch(const MICRows *A, const MICRows *B, MICSparse *more)
{
  MICSparse fetched;

  PetscFunctionBegin;
  PetscCall(MICFetchRows(B, A->remote.cols, A->ghost, &fetched));
  PetscCall(Stack(B, &fetched, more));
  MICSparseFree(&fetched);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICCheckEntries(MPI_Comm comm, PetscInt64 entries)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPIU_INT64, MPI_MAX, comm));
  PetscCheck(entries < PETSC_MAX_INT, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The product has at least %" PetscInt64_FMT
             " nonzeros on one rank, too many for PetscInt. Use more ranks, or a PETSc with 64-bit indices",
             entries);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The left factor is the chain's own, or else the transpose of the block */
static PetscErrorCode Multiply(MICChain chain, const MICSparse *block, const MICSettings *settings, MICReplay *replay,
                               MICLocalProduct *p)
{
  PetscFunctionBegin;
  chain.right.cols = p->cols->n + p->others;
  chain.transposed = block;
  p->replayed      = replay && replay->result.rows && replay->patterns == MICChainHash(&chain);
  if (p->replayed) MICCheckMemory(MICReplayRun(replay, &chain, settings->threads));
  else {
    if (replay) MICReplayFree(replay);
    if (block)
      MICCheckMemory(MICSparseTranspose(&(MICSparse){block->rows, block->cols, block->start, block->col, NULL},
                                        settings->threads, &chain.left.own));
    MICCheckMemory(MICChainMultiply(&chain, settings, &p->result));
    p->replayed   = replay && MICIsWorthReplaying(&p->result);
    const bool ok = !p->replayed || MICReplayCreate(&chain, &p->result, settings->threads, replay);

    if (block) MICSparseFree(&chain.left.own);
    if (!ok) MICReplayFree(replay);
    MICCheckMemory(ok);
  }
  if (p->replayed) p->result = replay->result;
  PetscCall(PetscLogFlops(p->result.flops));
  PetscCall(MICCheckEntries(p->cols->comm, p->result.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sends the result's rows to the owners of the left factor's ghosts, and frees it */
static PetscErrorCode Send(MICLocalProduct *p, const MICRows *left, MICSparse *received)
{
  const MICResultRow *row   = p->result.row;
  PetscInt           *start = MICAllocateZeros((size_t)p->result.rows + 1, sizeof *start);
  MICSparse           sent  = {p->result.rows, p->cols->N, start, NULL, NULL};

  PetscFunctionBegin;
  MICCheckMemory(start);
  for (PetscInt i = 0; i < sent.rows; i++) start[i + 1] = start[i] + row[i].length;
  MICCheckMemory(MICSparseAllocateEntries(&sent));
  for (PetscInt i = 0; i < sent.rows; i++) {
    PetscCall(PetscArraycpy(sent.col + start[i], row[i].col, row[i].length));
    PetscCall(PetscArraycpy(sent.val + start[i], row[i].val, row[i].length));
  }
  MICResultFree(&p->result);
  ToGlobal(p, &sent);
  PetscCall(MICSendRows(left->colLayout, left->ghost, &sent, received));
  MICSparseFree(&sent);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All that needs messages: the rest of the right factor, and the other ranks' sums */
static PetscErrorCode Exchange(MatProductType type, const MICRows *A, const MICRows *B, const MICSettings *settings,
                               MICChain *chain, MICLocalProduct *p)
{
  const MICRows *left = type == MATPRODUCT_PtAP ? B : A;
  MICSparse     *more = &chain->right.more;

  PetscFunctionBegin;
  PetscCall(type == MATPRODUCT_AtB ? Stack(B, &(MICSparse){0}, more) : Fetch(A, B, more));
  PetscCall(AddColumns(p, more));
  ToLocal(p, more);
  if (type == MATPRODUCT_AB) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Multiply(*chain, &left->remote, settings, NULL, p));
  PetscCall(Send(p, left, &chain->plus));
  ToGlobal(p, more);
  PetscCall(AddColumns(p, &chain->plus));
  ToLocal(p, more);
  ToLocal(p, &chain->plus);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLocalProductCreate(MatProductType type, Mat A, Mat B, const MICSettings *settings, MICReplay *replay,
                                     MICLocalProduct *p)
{
  MICRows        a, b;
  PetscErrorCode error = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(A, &a));
  PetscCall(MICMatGetRows(B, &b));
  const MICRows   *left  = type == MATPRODUCT_PtAP ? &b : &a;
  const MICOperand whole = {a.local, a.remote, a.local.cols, a.local.cols + a.remote.cols};
  MICChain         chain = {.right.own = b.local};

  if (type == MATPRODUCT_AB) chain.left = whole;
  else PetscCall(MICCheckSorted(&left->local, settings->threads));
  if (type == MATPRODUCT_PtAP) chain.middle = whole;
  *p = (MICLocalProduct){.cols = MICLiveLayout(B, B->cmap)};
  if (B->cmap->size > 1) error = Exchange(type, &a, &b, settings, &chain, p);
  if (!error)
    error = Multiply(chain, type == MATPRODUCT_AB ? NULL : &left->local, settings,
                     type == MATPRODUCT_PtAP ? replay : NULL, p);
  MICSparseFree(&chain.right.more);
  MICSparseFree(&chain.plus);
  if (error) PetscCall(MICLocalProductDestroy(p));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLocalProductDestroy(MICLocalProduct *p)
{
  PetscFunctionBegin;
  if (!p->replayed) MICResultFree(&p->result);
  PetscCall(PetscFree(p->other));
  PetscFunctionReturn(PETSC_SUCCESS);
}
