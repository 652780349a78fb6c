/* Symmetry up to rounding, which is all that most assembled matrices have. PETSc's flags are often unset or wrong. */
#include "montecarlo.h"

/* Of S = |D|^-1/2 A |D|^-1/2, whose entries are at most about 1 */
#define ROUNDING PetscMax(1e-12, 100 * PETSC_MACHINE_EPSILON)

static PetscReal InverseRoot(PetscScalar diagonal)
{
  return diagonal == 0 ? 1 : 1 / PetscSqrtReal(PetscAbsScalar(diagonal));
}

/* Compares u^H S v with (v^H S u)^*, for two vectors hashed from the global indices */
PetscErrorCode MCProbeSymmetry(PC pc, Mat A, PetscReal tolerance, PetscBool *symmetric)
{
  PC_MonteCarlo *mc     = pc->data;
  PetscScalar    sum[3] = {0}; /* the two forms, and the squared sizes of their terms */

  PetscFunctionBegin;
  for (int side = 0; side < 2; side++) {
    const PetscScalar *y;
    PetscScalar       *x;

    PetscCall(VecGetArrayWrite(mc->liveIn, &x));
    for (PetscInt i = 0; i < mc->n; i++)
      x[i] = InverseRoot(mc->scale[i]) * (MCUniform(2 * (uint64_t)(A->rmap->rstart + i) + side) - 0.5);
    PetscCall(VecRestoreArrayWrite(mc->liveIn, &x));
    PetscCall(MatMult(A, mc->liveIn, mc->liveOut));
    PetscCall(VecGetArrayRead(mc->liveOut, &y));
    for (PetscInt i = 0; i < mc->n; i++) {
      const PetscScalar term =
          InverseRoot(mc->scale[i]) * (MCUniform(2 * (uint64_t)(A->rmap->rstart + i) + !side) - 0.5) * y[i];

      sum[side] += term;
      sum[2] += term * PetscConj(term);
    }
    PetscCall(VecRestoreArrayRead(mc->liveOut, &y));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 3, MPIU_SCALAR, MPIU_SUM, PetscObjectComm((PetscObject)pc)));
  *symmetric =
      (PetscBool)(PetscAbsScalar(sum[0] - PetscConj(sum[1])) <= tolerance * PetscSqrtReal(PetscRealPart(sum[2])));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LargestScaledEntry(PC pc, Mat A, PetscReal *largest)
{
  PC_MonteCarlo *mc = pc->data;
  PetscScalar   *s;
  MICRankRows    rows;

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(mc->liveIn, &s));
  for (PetscInt i = 0; i < mc->n; i++) s[i] = InverseRoot(mc->scale[i]);
  PetscCall(VecRestoreArrayWrite(mc->liveIn, &s));
  PetscCall(MatDiagonalScale(A, mc->liveIn, mc->liveIn));
  PetscCall(MICMatGetRows(A, &rows));
  *largest = 0;
  for (const MICCSR *block = &rows.local; block; block = block == &rows.local ? &rows.remote : NULL)
    for (PetscInt k = 0; k < block->start[block->rows]; k++)
      *largest = PetscMax(*largest, PetscAbsScalar(block->val[k]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, largest, 1, MPIU_REAL, MPIU_MAX, PetscObjectComm((PetscObject)pc)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If S is Hermitian to rounding, replaces the reference in *A by one to (A + A^H) / 2, which is exactly so */
PetscErrorCode MCSymmetrize(PC pc, Mat *A, PetscBool *hermitian)
{
  Mat       sum, difference;
  PetscReal largest;

  PetscFunctionBegin;
  /* Most nonsymmetric matrices are known by two products, and are spared the transposition */
  PetscCall(MCProbeSymmetry(pc, *A, PetscSqrtReal(ROUNDING), hermitian));
  if (!*hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatHermitianTranspose(*A, MAT_INITIAL_MATRIX, &sum));
  PetscCall(MatDuplicate(sum, MAT_COPY_VALUES, &difference));
  PetscCall(MatAXPY(difference, -1, *A, UNKNOWN_NONZERO_PATTERN));
  PetscCall(LargestScaledEntry(pc, difference, &largest));
  PetscCall(MatDestroy(&difference));
  *hermitian = (PetscBool)(largest <= ROUNDING);
  if (*hermitian) {
    PetscCall(MatAXPY(sum, 1, *A, UNKNOWN_NONZERO_PATTERN));
    PetscCall(MatScale(sum, 0.5));
    PetscCall(MatDestroy(A));
    *A = sum;
  } else PetscCall(MatDestroy(&sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}
