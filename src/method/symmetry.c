#include "method/symmetry.h"
#include "dist/exchange.h"
#include "dist/parts.h"
#include "dist/transpose.h"
#include "kernels/base/hash.h"
#include "method/constants.h"

#define SAMPLES 32 /* entries */

static PetscReal InverseRoot(PetscScalar diagonal)
{
  return diagonal == 0 ? 1 : 1 / PetscSqrtReal(PetscAbsScalar(diagonal));
}

static PetscReal Probe(PetscScalar diagonal, PetscInt global, int side)
{
  return InverseRoot(diagonal) * (MICUniform(2 * (uint64_t)global + (uint64_t)side) - 0.5);
}

/* The sums are the two forms, and the squared sizes of their terms */
static void AddTerm(PetscScalar term, int side, PetscScalar sum[3])
{
  sum[side] += term;
  sum[2] += term * PetscConj(term);
}

static PetscErrorCode Compare(MPI_Comm comm, PetscScalar sum[3], PetscReal *relative)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 3, MPIU_SCALAR, MPIU_SUM, comm));
  *relative = sum[2] == 0 ? 0 : PetscAbsScalar(sum[0] - PetscConj(sum[1])) / PetscSqrtReal(PetscRealPart(sum[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of row i with two vectors that lie side by side */
static inline void AddProducts(const MICSparse *A, PetscInt i, const PetscScalar x[], PetscScalar y[2])
{
  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++)
    for (int side = 0; side < 2; side++) y[side] += A->val[k] * x[2 * (size_t)A->col[k] + side];
}

PetscErrorCode MICProbeSkew(Mat A, const PetscScalar diagonal[], PetscReal *relative)
{
  PetscScalar sum[3] = {0};
  Vec         in, out;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &in, &out));
  for (int side = 0; side < 2; side++) {
    const PetscScalar *y;
    PetscScalar       *x;

    PetscCall(VecGetArrayWrite(in, &x));
    for (PetscInt i = 0; i < A->rmap->n; i++) x[i] = Probe(diagonal[i], A->rmap->rstart + i, side);
    PetscCall(VecRestoreArrayWrite(in, &x));
    PetscCall(MatMult(A, in, out));
    PetscCall(VecGetArrayRead(out, &y));
    for (PetscInt i = 0; i < A->rmap->n; i++) AddTerm(Probe(diagonal[i], A->rmap->rstart + i, !side) * y[i], side, sum);
    PetscCall(VecRestoreArrayRead(out, &y));
  }
  PetscCall(VecDestroy(&in));
  PetscCall(VecDestroy(&out));
  PetscCall(Compare(PetscObjectComm((PetscObject)A), sum, relative));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const MICRows     *A;
  const PetscScalar *diagonal;
  PetscScalar (*x)[2];   /* of the rows, and then of the ghosts */
  PetscScalar (*sum)[3]; /* of each part */
} Probing;

static void FillPart(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Probing p = *(const Probing *)context;

  for (PetscInt i = first; i < end; i++)
    for (int side = 0; side < 2; side++) p.x[i][side] = Probe(p.diagonal[i], p.A->rowLayout->rstart + i, side);
}

static void ProbePart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Probing p      = *(const Probing *)context;
  PetscScalar   sum[3] = {0};

  for (PetscInt i = first; i < end; i++) {
    PetscScalar y[2] = {0};

    MICSparseReadAhead(&p.A->local, i);
    AddProducts(&p.A->local, i, p.x[0], y);
    if (p.A->remote.rows) AddProducts(&p.A->remote, i, p.x[p.A->local.rows], y);
    for (int side = 0; side < 2; side++) AddTerm(p.x[i][!side] * y[side], side, sum);
  }
  memcpy(p.sum[part], sum, sizeof sum);
}

/* The same from the rows, in one pass, and before anything has been packed */
static PetscErrorCode ProbeRows(const MICSettings *settings, const MICRows *A, const PetscScalar diagonal[],
                                PetscReal *relative)
{
  const PetscInt n      = A->local.rows;
  const double   length = (double)A->local.start[n] / (double)PetscMax(1, n);
  PetscScalar    table[MIC_PARTS][3], sum[3];
  const Probing  probing = {A, diagonal, MICAllocate((size_t)n + (size_t)A->remote.cols, sizeof *probing.x), table};
  MPI_Datatype   unit;

  PetscFunctionBegin;
  MICCheckMemory(probing.x);
  MICRunParts(settings, n, 20, FillPart, &probing);
  PetscCall(MICUnitCreate(2, &unit));
  PetscCall(MICRowsFetch(A, unit, probing.x, probing.x + n));
  PetscCall(MICUnitDestroy(&unit));
  MICSumParts(MICRunParts(settings, n, 4 * length, ProbePart, &probing), 3, table[0], sum);
  MICFree(probing.x);
  PetscCall(Compare(A->rowLayout->comm, sum, relative));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The largest entry of S - S^H, from the Hermitian part H. That has every entry of A or its mirror image. */
static PetscErrorCode LargestSkew(const MICRows *A, const MICRows *H, const PetscScalar diagonal[], PetscReal *largest)
{
  PetscScalar *ghostDiagonal;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(A->remote.cols + 1, &ghostDiagonal));
  PetscCall(MICRowsFetch(A, MPIU_SCALAR, diagonal, ghostDiagonal));
  *largest = 0;
  for (int remote = 0; remote < 2; remote++) {
    const MICSparse   *a = remote ? &A->remote : &A->local, *h = remote ? &H->remote : &H->local;
    const PetscScalar *right = remote ? ghostDiagonal : diagonal;

    for (PetscInt i = 0; i < a->rows; i++)
      for (PetscInt k = a->start[i], at = h->start[i]; k < a->start[i + 1]; k++) {
        while (remote ? H->ghost[h->col[at]] < A->ghost[a->col[k]] : h->col[at] < a->col[k]) at++;
        const PetscReal skew = 2 * PetscAbsScalar(a->val[k] - h->val[at]);
        if (skew > 0) *largest = PetscMax(*largest, skew * InverseRoot(diagonal[i]) * InverseRoot(right[a->col[k]]));
      }
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, largest, 1, MPIU_REAL, MPIU_MAX, A->rowLayout->comm));
  PetscCall(PetscFree(ghostDiagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool SampleIsSkew(const MICSparse *A, const PetscScalar diagonal[])
{
  for (uint64_t s = 0; s < SAMPLES && A->rows; s++) {
    const uint64_t hash = MICMix(s + 1);
    const PetscInt i = (PetscInt)(hash % (uint64_t)A->rows), length = A->start[i + 1] - A->start[i];

    if (!length) continue;
    const PetscInt  k = A->start[i] + (PetscInt)((hash >> 32) % (uint64_t)length), j = A->col[k];
    const PetscReal skew = PetscAbsScalar(A->val[k] - PetscConj(MICSparseEntry(A, j, i)));

    if (skew * InverseRoot(diagonal[i]) * InverseRoot(diagonal[j]) > PLAIN_SKEW) return true;
  }
  return false;
}

/* A few entries tell most matrices, and two products nearly all the rest, which are then spared the transposition */
PetscErrorCode MICIsHermitianToRounding(const MICSettings *settings, const PetscScalar diagonal[], const MICRows *rows,
                                        PetscBool *hermitian)
{
  MICRows   part;
  PetscReal skew  = 1;
  int       plain = SampleIsSkew(&rows->local, diagonal);

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &plain, 1, MPI_INT, MPI_LOR, rows->rowLayout->comm));
  if (!plain) PetscCall(ProbeRows(settings, rows, diagonal, &skew));
  if (skew > ROUNDING_SKEW && skew <= PetscSqrtReal(ROUNDING_SKEW)) {
    PetscCall(MICRowsHermitianPart(rows, settings->threads, &part));
    PetscCall(LargestSkew(rows, &part, diagonal, &skew));
    MICRowsDestroy(&part);
  }
  *hermitian = (PetscBool)(skew <= ROUNDING_SKEW);
  PetscFunctionReturn(PETSC_SUCCESS);
}
