#include "method/symmetry.h"
#include "dist/exchange.h"
#include "dist/transpose.h"
#include "kernels/base/hash.h"

/* Of S = |D|^-1/2 A |D|^-1/2, whose entries are at most about 1 */
#define ROUNDING PetscMax(1e-12, 100 * PETSC_MACHINE_EPSILON)

static PetscReal InverseRoot(PetscScalar diagonal)
{
  return diagonal == 0 ? 1 : 1 / PetscSqrtReal(PetscAbsScalar(diagonal));
}

PetscErrorCode MCProbeSkew(Mat A, const PetscScalar diagonal[], PetscReal *relative)
{
  PetscScalar sum[3] = {0}; /* the two forms, and the squared sizes of their terms */
  Vec         in, out;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &in, &out));
  for (int side = 0; side < 2; side++) {
    const PetscScalar *y;
    PetscScalar       *x;

    PetscCall(VecGetArrayWrite(in, &x));
    for (PetscInt i = 0; i < A->rmap->n; i++)
      x[i] = InverseRoot(diagonal[i]) * (MICUniform(2 * (uint64_t)(A->rmap->rstart + i) + side) - 0.5);
    PetscCall(VecRestoreArrayWrite(in, &x));
    PetscCall(MatMult(A, in, out));
    PetscCall(VecGetArrayRead(out, &y));
    for (PetscInt i = 0; i < A->rmap->n; i++) {
      const PetscScalar term =
          InverseRoot(diagonal[i]) * (MICUniform(2 * (uint64_t)(A->rmap->rstart + i) + !side) - 0.5) * y[i];

      sum[side] += term;
      sum[2] += term * PetscConj(term);
    }
    PetscCall(VecRestoreArrayRead(out, &y));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 3, MPIU_SCALAR, MPIU_SUM, PetscObjectComm((PetscObject)A)));
  PetscCall(VecDestroy(&in));
  PetscCall(VecDestroy(&out));
  *relative = sum[2] == 0 ? 0 : PetscAbsScalar(sum[0] - PetscConj(sum[1])) / PetscSqrtReal(PetscRealPart(sum[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The largest entry of S - S^H, from the Hermitian part H. That has every entry of A or its mirror image. */
static PetscErrorCode LargestSkew(const MICRows *A, const MICRows *H, const PetscScalar diagonal[], PetscReal *largest)
{
  PetscScalar *ghostDiagonal;
  PetscSF      halo;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(A->remote.cols + 1, &ghostDiagonal));
  PetscCall(MICHaloCreate(A->colLayout, A->remote.cols, A->ghost, &halo));
  PetscCall(MICHaloFetch(halo, MPIU_SCALAR, diagonal, ghostDiagonal));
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
  PetscCall(PetscSFDestroy(&halo));
  PetscCall(PetscFree(ghostDiagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two products tell most matrices, which are then spared the transposition */
PetscErrorCode MCIsHermitianToRounding(Mat A, const PetscScalar diagonal[], const MICRows *rows, PetscBool *hermitian)
{
  MICRows   part;
  PetscReal skew;

  PetscFunctionBegin;
  PetscCall(MCProbeSkew(A, diagonal, &skew));
  if (skew > ROUNDING && skew <= PetscSqrtReal(ROUNDING)) {
    PetscCall(MICRowsHermitianPart(rows, &part));
    PetscCall(LargestSkew(rows, &part, diagonal, &skew));
    MICRowsDestroy(&part);
  }
  *hermitian = (PetscBool)(skew <= ROUNDING);
  PetscFunctionReturn(PETSC_SUCCESS);
}
