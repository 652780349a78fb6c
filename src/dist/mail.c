#include "dist/mail.h"
#include "kernels/base/transpose.h"

enum { ROWS, ENTRIES, SIZES }; /* which announce a parcel */
enum { LABELS, STARTS, COLUMNS, VALUES, MESSAGES };

/* Rows first[k] to first[k + 1] - 1 are the parcel for rank[k], or from it. The ranks ascend. */
typedef struct {
  PetscMPIInt parcels, *rank;
  PetscInt   *first, *label; /* the second has a global index for each row */
  MICSparse   rows;
} Mail;

/* To the owners of the labels */
static PetscErrorCode Address(PetscLayout layout, const PetscInt label[], const MICSparse *rows, Mail *mail)
{
  const PetscInt most = PetscMin(rows->rows, layout->size);

  PetscFunctionBegin;
  *mail = (Mail){.label = (PetscInt *)label, .rows = *rows};
  PetscCall(PetscMalloc2(most + 1, &mail->rank, most + 1, &mail->first));
  for (PetscInt r = 0; r < rows->rows; mail->parcels++) {
    PetscMPIInt *owner = &mail->rank[mail->parcels];

    PetscCall(PetscLayoutFindOwner(layout, label[r], owner));
    mail->first[mail->parcels] = r;
    r                          = MICLowerBound(label, r, rows->rows, layout->range[*owner + 1]);
  }
  mail->first[mail->parcels] = rows->rows;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells each receiver the size of its parcel, and makes room for those that will come. Gives the first entry of each.
 */
static PetscErrorCode Announce(MPI_Comm comm, const Mail *out, Mail *in, PetscInt **at)
{
  PetscInt(*sent)[SIZES], (*coming)[SIZES];
  PetscMPIInt *sender, *order;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(out->parcels + 1, &sent));
  for (int k = 0; k < out->parcels; k++) {
    sent[k][ROWS]    = out->first[k + 1] - out->first[k];
    sent[k][ENTRIES] = out->rows.start[out->first[k + 1]] - out->rows.start[out->first[k]];
  }
  PetscCall(
      PetscCommBuildTwoSided(comm, SIZES, MPIU_INT, out->parcels, out->rank, sent, &in->parcels, &sender, &coming));
  PetscCall(PetscMalloc2(in->parcels + 1, &in->rank, in->parcels + 1, &in->first));
  PetscCall(PetscMalloc1(in->parcels + 1, &order));
  PetscCall(PetscMalloc1(in->parcels + 1, at));
  for (int k = 0; k < in->parcels; k++) order[k] = k;
  PetscCall(PetscSortMPIIntWithArray(in->parcels, sender, order));
  in->first[0] = (*at)[0] = 0;
  for (int k = 0; k < in->parcels; k++) {
    in->rank[k]      = sender[k];
    in->first[k + 1] = in->first[k] + coming[order[k]][ROWS];
    PetscCall(PetscIntSumError((*at)[k], coming[order[k]][ENTRIES], &(*at)[k + 1]));
  }
  const PetscInt rows = in->first[in->parcels];

  in->label = MICAllocate((size_t)rows, sizeof *in->label);
  in->rows  = (MICSparse){rows, out->rows.cols, MICAllocate((size_t)rows + 1, sizeof(PetscInt)), NULL, NULL};
  MICCheckMemory(in->label && in->rows.start);
  in->rows.start[rows] = (*at)[in->parcels];
  MICCheckMemory(MICSparseAllocateEntries(&in->rows));
  PetscCall(PetscFree(order));
  PetscCall(PetscFree(coming));
  PetscCall(PetscFree(sender));
  PetscCall(PetscFree(sent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Starts to send or to receive parcel k, which has those entries. Its messages arrive in their order. */
static PetscErrorCode Post(MPI_Comm comm, PetscMPIInt tag, bool sends, const Mail *mail, int k, PetscInt first,
                           PetscInt end, MPI_Request request[MESSAGES])
{
  const PetscInt   row = mail->first[k], rows = mail->first[k + 1] - row;
  const MICSparse *A = &mail->rows;

  PetscFunctionBegin;
  for (int m = 0; m < MESSAGES; m++) {
    const MPI_Datatype type = m == VALUES ? MPIU_SCALAR : MPIU_INT;
    PetscMPIInt        count;

    request[m] = MPI_REQUEST_NULL;
    if (m != LABELS && first == end) continue;
    void *data = m == VALUES    ? (void *)(A->val + first)
                 : m == COLUMNS ? A->col + first
                                : (m == STARTS ? A->start : mail->label) + row;

    PetscCall(PetscMPIIntCast(m < COLUMNS ? rows : end - first, &count));
    if (sends) PetscCallMPI(MPI_Isend(data, count, type, mail->rank[k], tag, comm, &request[m]));
    else PetscCallMPI(MPI_Irecv(data, count, type, mail->rank[k], tag, comm, &request[m]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Deliver(MPI_Comm comm, const Mail *out, Mail *in)
{
  const PetscInt *start = out->rows.start;
  PetscInt       *at;
  PetscMPIInt     tag;
  MPI_Request(*request)[MESSAGES];

  PetscFunctionBegin;
  PetscCall(PetscCommGetNewTag(comm, &tag));
  PetscCall(Announce(comm, out, in, &at));
  PetscCall(PetscMalloc1(in->parcels + out->parcels + 1, &request));
  for (int k = 0; k < in->parcels; k++) PetscCall(Post(comm, tag, false, in, k, at[k], at[k + 1], request[k]));
  for (int k = 0; k < out->parcels; k++)
    PetscCall(Post(comm, tag, true, out, k, start[out->first[k]], start[out->first[k + 1]], request[in->parcels + k]));
  PetscCallMPI(MPI_Waitall((in->parcels + out->parcels) * MESSAGES, request[0], MPI_STATUSES_IGNORE));
  for (int k = 0; k < in->parcels; k++) { /* the starts have come as their senders count */
    PetscInt *got = in->rows.start + in->first[k];

    for (PetscInt r = in->first[k + 1] - in->first[k] - 1; r >= 0; r--)
      got[r] = at[k] + (at[k] < at[k + 1] ? got[r] - got[0] : 0);
  }
  PetscCall(PetscFree(request));
  PetscCall(PetscFree(at));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of mail that has come */
static PetscErrorCode Discard(Mail *in)
{
  MICFree(in->label);
  MICSparseFree(&in->rows);
  return PetscFree2(in->rank, in->first);
}

PetscErrorCode MICSendRows(PetscLayout layout, const PetscInt target[], const MICSparse *rows, MICSparse *received)
{
  Mail      out, in;
  PetscInt *row;

  PetscFunctionBegin;
  PetscCall(Address(layout, target, rows, &out));
  PetscCall(Deliver(layout->comm, &out, &in));
  const PetscInt *start = in.rows.start, entries = start[in.rows.rows];

  PetscCall(PetscMalloc1(entries + 1, &row));
  for (PetscInt r = 0; r < in.rows.rows; r++)
    for (PetscInt k = start[r]; k < start[r + 1]; k++) row[k] = in.label[r] - layout->rstart;
  MICCheckMemory(MICSparseFromTriplets(layout->n, rows->cols, entries, row, in.rows.col, in.rows.val, received));
  PetscCall(PetscFree(row));
  PetscCall(PetscFree2(out.rank, out.first));
  PetscCall(Discard(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills the empty rows that have come with those that their labels name */
static PetscErrorCode Answer(const MICRows *rows, Mail *mail)
{
  const PetscInt first = rows->rowLayout->rstart;
  MICSparse     *A     = &mail->rows;

  PetscFunctionBegin;
  for (PetscInt r = 0; r < A->rows; r++) {
    const PetscInt i = mail->label[r] - first;

    PetscCall(PetscIntSumError(A->start[r], MICRowsCount(rows, i, i + 1), &A->start[r + 1]));
  }
  MICFree(A->col);
  MICFree(A->val);
  MICCheckMemory(MICSparseAllocateEntries(A));
  for (PetscInt r = 0; r < A->rows; r++)
    MICRowsGet(rows, mail->label[r] - first, A->col + A->start[r], A->val + A->start[r]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFetchRows(const MICRows *rows, PetscInt count, const PetscInt wanted[], MICSparse *fetched)
{
  const PetscLayout layout = rows->rowLayout;
  MICSparse blank = {count, rows->colLayout->N, MICAllocateZeros((size_t)count + 1, sizeof(PetscInt)), NULL, NULL};
  Mail      request, asked, reply;

  PetscFunctionBegin;
  MICCheckMemory(blank.start);
  PetscCall(Address(layout, wanted, &blank, &request));
  PetscCall(Deliver(layout->comm, &request, &asked));
  PetscCall(Answer(rows, &asked));
  PetscCall(Deliver(layout->comm, &asked, &reply));
  *fetched   = reply.rows;
  reply.rows = (MICSparse){0};
  MICSparseFree(&blank);
  PetscCall(PetscFree2(request.rank, request.first));
  PetscCall(Discard(&asked));
  PetscCall(Discard(&reply));
  PetscFunctionReturn(PETSC_SUCCESS);
}
