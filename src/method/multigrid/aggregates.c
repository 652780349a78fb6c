#include "method/multigrid/aggregates.h"
#include "dist/exchange.h"
#include "dist/mail.h"
#include "kernels/base/transpose.h"
#include "method/multigrid/constants.h"

double MICLeastShare = LEAST_SHARE;

/* Neighbouring ranks hand their aggregates to the first of them, so that each stays near its rows */
static PetscErrorCode CreateLayout(PetscLayout rows, PetscInt share, int width, MICAggregates *aggregates)
{
  PetscInt    total, most;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(rows->comm, &rank));
  PetscCallMPI(MPI_Allreduce(&share, &total, 1, MPIU_INT, MPI_SUM, rows->comm));
  PetscCallMPI(MPI_Allreduce(&share, &most, 1, MPIU_INT, MPI_MAX, rows->comm));
  const PetscMPIInt stride = rows->size / (PetscMPIInt)PetscClipInterval(MICRanksWorth(total, width), 1, rows->size);
  const PetscInt    owners = (rows->size + stride - 1) / stride;

  if (stride > 1 || (double)most * rows->size > UNEVEN_SHARES * (double)total)
    share = rank % stride ? 0 : total / owners + (rank / stride < total % owners);
  aggregates->stride = stride;
  PetscCall(PetscLayoutCreateFromSizes(rows->comm, share, total, 1, &aggregates->layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of an aggregate that has one here */
static PetscInt Slot(const MICAggregates *aggregates, PetscInt aggregate)
{
  const PetscInt own = aggregates->layout->n;

  if (MICAggregatesOwns(aggregates, aggregate)) return aggregate - aggregates->layout->rstart;
  return own + MICLowerBound(aggregates->ghost, 0, aggregates->members.rows - own, aggregate);
}

PetscErrorCode MICAggregatesCreate(PetscLayout rows, PetscInt aggregate[], PetscInt share, int width,
                                   MICAggregates *aggregates)
{
  const PetscInt n      = rows->n;
  PetscInt       ghosts = 0;

  PetscFunctionBegin;
  *aggregates =
      (MICAggregates){.aggregate = aggregate, .ghost = MICAllocate(rows->size > 1 ? (size_t)n : 0, sizeof(PetscInt))};
  MICCheckMemory(aggregates->ghost);
  PetscCall(CreateLayout(rows, share, width, aggregates));
  for (PetscInt i = 0; i < n && rows->size > 1; i++)
    if (aggregate[i] >= 0 && !MICAggregatesOwns(aggregates, aggregate[i])) aggregates->ghost[ghosts++] = aggregate[i];
  PetscCall(PetscSortRemoveDupsInt(&ghosts, aggregates->ghost));
  PetscCall(MICHaloCreate(aggregates->layout, ghosts, aggregates->ghost, &aggregates->halo));

  aggregates->members.rows = aggregates->layout->n + ghosts;

  PetscInt *slot = aggregates->slot = rows->size > 1 ? MICAllocate((size_t)n, sizeof *slot) : aggregate;

  MICCheckMemory(slot);
  for (PetscInt i = 0; rows->size > 1 && i < n; i++) slot[i] = aggregate[i] < 0 ? -1 : Slot(aggregates, aggregate[i]);
  MICCheckMemory(MICSparseFromTriplets(aggregates->members.rows, n, n, slot, NULL, NULL, &aggregates->members));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAggregatesDestroy(MICAggregates *aggregates)
{
  PetscFunctionBegin;
  PetscCall(PetscLayoutDestroy(&aggregates->layout));
  PetscCall(PetscSFDestroy(&aggregates->halo));
  MICSparseFree(&aggregates->members);
  if (aggregates->slot != aggregates->aggregate) MICFree(aggregates->slot);
  MICFree(aggregates->aggregate);
  MICFree(aggregates->ghost);
  *aggregates = (MICAggregates){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAggregatesReduce(const MICAggregates *aggregates, int width, PetscScalar value[])
{
  PetscScalar *others = value + (size_t)aggregates->layout->n * width;
  MPI_Datatype unit;

  PetscFunctionBegin;
  PetscCall(MICUnitCreate(width, &unit));
  PetscCall(MICHaloReduce(aggregates->halo, unit, MPIU_SUM, others, value));
  PetscCall(MICHaloFetch(aggregates->halo, unit, value, others));
  PetscCall(MICUnitDestroy(&unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAggregatesSumValues(const MICAggregates *aggregates, const PetscScalar value[], PetscScalar **result)
{
  const MICSparse *members = &aggregates->members;

  PetscFunctionBegin;
  PetscScalar *sum = *result = MICAllocate((size_t)members->rows, sizeof *sum);

  MICCheckMemory(sum);
  PetscCall(PetscArrayzero(sum, members->rows));
  for (PetscInt i = 0; i < members->cols; i++)
    if (aggregates->slot[i] >= 0) sum[aggregates->slot[i]] += value[i];
  PetscCall(MICAggregatesReduce(aggregates, 1, *result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAggregatesLeastIndex(const MICAggregates *aggregates, PetscLayout rows, const PetscInt index[],
                                       PetscInt **result)
{
  const MICSparse *members = &aggregates->members;
  PetscInt        *least   = MICAllocate((size_t)members->rows, sizeof *least);

  PetscFunctionBegin;
  MICCheckMemory(least);
  *result = least;
  for (PetscInt s = 0; s < members->rows; s++) least[s] = PETSC_MAX_INT;
  for (PetscInt i = 0; i < members->cols; i++) {
    const PetscInt s = aggregates->slot[i];

    if (s >= 0) least[s] = PetscMin(least[s], MICGlobalIndex(rows, index, i));
  }
  PetscCall(MICHaloReduce(aggregates->halo, MPIU_INT, MPI_MIN, least + aggregates->layout->n, least));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sends the rows past the own ones to the owners of their aggregates */
static PetscErrorCode SendOthers(const MICAggregates *aggregates, int width, PetscLayout layout, const MICSparse *sums,
                                 MICSparse *received)
{
  const PetscInt rows = sums->rows - layout->n, first = sums->start[layout->n];
  PetscInt      *start, *target;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(rows + 1, &start, rows + 1, &target));
  for (PetscInt r = 0; r <= rows; r++) start[r] = sums->start[layout->n + r] - first;
  for (PetscInt r = 0; r < rows; r++) target[r] = aggregates->ghost[r / width] * width + r % width;
  PetscCall(MICSendRows(layout, target, &(MICSparse){rows, layout->N, start, sums->col + first, sums->val + first},
                        received));
  PetscCall(PetscFree2(start, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the sums by their first rows, with those that were received added */
static PetscErrorCode Merge(const MICSparse *received, MICSparse *sums)
{
  const PetscInt rows  = received->rows;
  const size_t   most  = (size_t)sums->start[rows] + (size_t)received->start[rows];
  PetscInt      *start = MICAllocate((size_t)rows + 1, sizeof *start), *col = MICAllocate(most, sizeof *col), n = 0;
  PetscScalar   *val = MICAllocate(most, sizeof *val);

  PetscFunctionBegin;
  MICCheckMemory(start && col && val);
  for (PetscInt i = 0; i < rows; i++) {
    start[i] = n;
    for (int part = 0; part < 2; part++) {
      const MICSparse *from = part ? received : sums;

      for (PetscInt k = from->start[i]; k < from->start[i + 1]; k++, n++) {
        col[n] = from->col[k];
        val[n] = from->val[k];
      }
    }
    if (received->start[i] == received->start[i + 1]) continue;
    const PetscInt end = n;
    PetscCall(PetscSortIntWithScalarArray(end - start[i], col + start[i], val + start[i]));
    n = start[i] + 1;
    for (PetscInt k = n; k < end; k++) {
      if (col[k] == col[n - 1]) val[n - 1] += val[k];
      else {
        col[n]   = col[k];
        val[n++] = val[k];
      }
    }
  }
  start[rows] = n;
  MICSparseFree(sums);
  *sums = (MICSparse){rows, received->cols, start, col, val};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The aggregates that a rank's columns lie in, counted from 0 in their global order */
typedef struct {
  PetscLayout layout;
  PetscInt    others, below, *other; /* those of other ranks, of which so many come before its own */
} Numbering;

static PetscErrorCode NumberingCreate(const MICAggregates *aggregates, PetscInt ghosts, const PetscInt ofGhost[],
                                      Numbering *n)
{
  PetscFunctionBegin;
  *n = (Numbering){aggregates->layout, aggregates->members.rows - aggregates->layout->n, 0, NULL};
  PetscCall(PetscMalloc1(n->others + ghosts + 1, &n->other));
  PetscCall(PetscArraycpy(n->other, aggregates->ghost, n->others));
  for (PetscInt g = 0; g < ghosts; g++)
    if (ofGhost[g] >= 0 && !MICAggregatesOwns(aggregates, ofGhost[g])) n->other[n->others++] = ofGhost[g];
  PetscCall(PetscSortRemoveDupsInt(&n->others, n->other));
  n->below = MICLowerBound(n->other, 0, n->others, n->layout->rstart);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ToLocal(Numbering n, PetscInt count, const PetscInt global[], PetscInt local[])
{
  const PetscInt first = n.layout->rstart, end = n.layout->rend;

  for (PetscInt k = 0; k < count; k++) {
    const PetscInt a = global[k];

    if (a >= first && a < end) local[k] = n.below + a - first;
    else local[k] = a < 0 ? -1 : MICLowerBound(n.other, 0, n.others, a) + (a < first ? 0 : end - first);
  }
}

static void ToGlobal(Numbering n, int width, const MICSparse *sums)
{
  const PetscInt own = n.layout->n, first = n.below * width, end = first + own * width;
  const PetscInt shift = n.layout->rstart * width - first;

  for (PetscInt *j = sums->col, *last = j + sums->start[sums->rows]; j < last; j++) {
    if (*j >= first && *j < end) *j += shift;
    else *j = n.other[*j / width - (*j < first ? 0 : own)] * width + *j % width;
  }
}

/* With global columns. The ghosts' aggregates are overwritten. */
static PetscErrorCode SumOwnRows(const MICAggregates *aggregates, MICAggregatedBlock block[2], PetscInt ofGhost[],
                                 MICSumOptions options, MICSparse *sums)
{
  const bool shared = aggregates->layout->size > 1;
  PetscInt  *ofRow  = shared ? MICAllocate((size_t)block[0].csr.rows, sizeof *ofRow) : NULL;
  Numbering  numbering;

  PetscFunctionBegin;
  MICCheckMemory(ofRow || !shared);
  PetscCall(NumberingCreate(aggregates, block[1].csr.cols, ofGhost, &numbering));
  if (shared) ToLocal(numbering, block[0].csr.rows, aggregates->aggregate, ofRow);
  ToLocal(numbering, block[1].csr.cols, ofGhost, ofGhost);
  block[0].aggregate = shared ? ofRow : aggregates->aggregate;
  block[1].aggregate = ofGhost;
  options.aggregates = aggregates->layout->n + numbering.others;
  MICCheckMemory(MICSumAggregates(block, &aggregates->members, options, sums));
  if (shared) ToGlobal(numbering, options.width, sums);
  MICFree(ofRow);
  PetscCall(PetscFree(numbering.other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAggregatesSumRows(const MICAggregates *aggregates, const MICRows *A, const PetscScalar modes[],
                                    MICSumOptions options, PetscLayout layout, MICRows *coarse)
{
  const PetscInt ghosts = A->remote.cols;
  PetscInt      *ghostAggregate;
  PetscScalar   *ghostModes;
  PetscSF        halo;
  MPI_Datatype   unit;
  MICSparse      sums, received;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(ghosts + 1, &ghostAggregate, (ghosts + 1) * options.width, &ghostModes));
  PetscCall(MICHaloCreate(A->colLayout, ghosts, A->ghost, &halo));
  PetscCall(MICHaloFetch(halo, MPIU_INT, aggregates->aggregate, ghostAggregate));
  PetscCall(MICUnitCreate(options.width, &unit));
  if (modes) PetscCall(MICHaloFetch(halo, unit, modes, ghostModes));
  PetscCall(MICUnitDestroy(&unit));
  PetscCall(PetscSFDestroy(&halo));
  MICAggregatedBlock block[] = {{.csr = A->local, .modes = modes}, {.csr = A->remote, .modes = ghostModes}};

  PetscCall(SumOwnRows(aggregates, block, ghostAggregate, options, &sums));
  PetscCall(PetscFree2(ghostAggregate, ghostModes));
  if (layout->size > 1) {
    PetscCall(SendOthers(aggregates, options.width, layout, &sums, &received));
    PetscCall(Merge(&received, &sums));
    MICSparseFree(&received);
  }
  PetscCall(MICRowsCreate(layout, layout, &sums, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
