/* What the drivers ask of a matrix, in ways that its scale and a few huge entries do not sway */
#include "support.h"

#define PENALTY   1e4  /* times the usual row and the rest of its own, from which a diagonal is one */
#define EXPONENTS 2200 /* more than a double has */

static PetscErrorCode RowNorm(Mat A, PetscInt i, PetscReal *rest, PetscScalar *diagonal)
{
  const PetscInt    *col;
  const PetscScalar *val;
  PetscInt           length;

  PetscFunctionBeginUser;
  *diagonal = *rest = 0;
  PetscCall(MatGetRow(A, i, &length, &col, &val));
  for (PetscInt k = 0; k < length; k++) {
    if (col[k] == i) *diagonal = val[k];
    else *rest += PetscAbsScalar(val[k]);
  }
  PetscCall(MatRestoreRow(A, i, &length, &col, &val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lower quartile, since in a small mesh most rows may be on the boundary */
PetscErrorCode UsualRowNorm(Mat A, PetscReal *usual)
{
  enum { COUNTED = EXPONENTS, NOT_FINITE };
  PetscInt    count[EXPONENTS + 2] = {0}, begin, end;
  PetscReal   rest;
  PetscScalar diagonal;
  int         exponent = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  for (PetscInt i = begin; i < end; i++) {
    PetscCall(RowNorm(A, i, &rest, &diagonal));
    const double norm = (double)(rest + PetscAbsScalar(diagonal));
    if (!isfinite(norm)) count[NOT_FINITE]++;
    else if (rest > 0) {
      count[ilogb(norm) + EXPONENTS / 2]++;
      count[COUNTED]++;
    }
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, count, EXPONENTS + 2, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  for (PetscInt below = 0; below <= count[COUNTED] / 4 && exponent < EXPONENTS; exponent++) below += count[exponent];
  if (count[NOT_FINITE]) *usual = NAN;
  else if (count[COUNTED]) *usual = (PetscReal)ldexp(1, exponent - EXPONENTS / 2);
  else PetscCall(MatNorm(A, NORM_INFINITY, usual)); /* it is diagonal */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal SafeFactor(PetscReal size)
{
  const bool extreme =
      size > 0 && size <= PETSC_MAX_REAL && abs(ilogb((double)size)) > ilogb((double)PETSC_MAX_REAL) / 8;

  return extreme ? (PetscReal)ldexp(1, -ilogb((double)PetscMax(size, 4 / PETSC_MAX_REAL))) : 1;
}

/* b -= (A - D) x. With the diagonal in, what rounding leaves on a penalty row would still outweigh all other rows. */
static PetscErrorCode SubtractProduct(Mat A, Vec x, Vec b)
{
  Mat hollow;
  Vec zeros;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &hollow));
  PetscCall(MatSetOption(hollow, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatCreateVecs(A, NULL, &zeros));
  PetscCall(MatDiagonalSet(hollow, zeros, INSERT_VALUES));
  PetscCall(MatScale(hollow, -1));
  PetscCall(MatMultAdd(hollow, x, b, b));
  PetscCall(VecDestroy(&zeros));
  PetscCall(MatDestroy(&hollow));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LiftPenalties(Mat A, Vec b, Vec x, PetscReal *factor)
{
  PetscInt    begin, end;
  PetscReal   usual, rest, size;
  PetscScalar diagonal, *fixed, *source;

  PetscFunctionBeginUser;
  PetscCall(UsualRowNorm(A, &usual));
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  PetscCall(VecGetArray(x, &fixed));
  PetscCall(VecGetArray(b, &source));
  for (PetscInt i = 0; i < end - begin; i++) {
    PetscCall(RowNorm(A, begin + i, &rest, &diagonal));
    fixed[i] = PetscAbsScalar(diagonal) > PENALTY * PetscMax(usual, rest) ? source[i] / diagonal : 0;
    if (fixed[i] != 0) source[i] = 0;
  }
  PetscCall(VecRestoreArray(b, &source));
  PetscCall(VecRestoreArray(x, &fixed));
  PetscCall(VecNorm(x, NORM_INFINITY, &size));
  if (size > 0) PetscCall(SubtractProduct(A, x, b));
  PetscCall(VecNorm(b, NORM_INFINITY, &size));
  *factor = SafeFactor(size);
  PetscCall(VecScale(b, *factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those so large that the square of their inverse is lost in rounding */
static PetscErrorCode FindPenalties(Mat A, IS *penalties)
{
  PetscInt    begin, end, count = 0, *row;
  PetscReal   usual, rest;
  PetscScalar diagonal;

  PetscFunctionBeginUser;
  PetscCall(UsualRowNorm(A, &usual));
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  PetscCall(PetscMalloc1(end - begin, &row));
  for (PetscInt i = begin; i < end; i++) {
    PetscCall(RowNorm(A, i, &rest, &diagonal));
    if (PetscAbsScalar(diagonal) * PETSC_SQRT_MACHINE_EPSILON > PetscMax(usual, rest)) row[count++] = i;
  }
  PetscCall(ISCreateGeneral(PETSC_COMM_WORLD, count, row, PETSC_OWN_POINTER, penalties));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Among themselves the penalty rows are their diagonal, to rounding in the result */
PetscErrorCode EliminatePenalties(Mat *A)
{
  PetscInt begin, end, count;
  IS       held, kept;
  Mat      block[2][2], schur;

  PetscFunctionBeginUser;
  PetscCall(FindPenalties(*A, &held));
  PetscCall(ISGetSize(held, &count));
  if (!count) PetscFunctionReturn(ISDestroy(&held));
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  PetscCall(ISComplement(held, begin, end, &kept));
  for (int k = 0; k < 4; k++)
    PetscCall(
        MatCreateSubMatrix(*A, k / 2 ? kept : held, k % 2 ? kept : held, MAT_INITIAL_MATRIX, &block[k / 2][k % 2]));
  PetscCall(MatCreateSchurComplementPmat(block[0][0], block[0][1], block[1][0], block[1][1],
                                         MAT_SCHUR_COMPLEMENT_AINV_DIAG, MAT_INITIAL_MATRIX, &schur));
  PetscCall(MatDestroy(A));
  *A = schur;
  for (int k = 0; k < 4; k++) PetscCall(MatDestroy(&block[k / 2][k % 2]));
  PetscCall(ISDestroy(&held));
  PetscCall(ISDestroy(&kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a square matrix is Hermitian, by a probe with rows and columns scaled by the roots of the rows' largest
   entries, and has a diagonal of one sign. Marks it if it is Hermitian. */
PetscErrorCode SuitsCG(Mat A, PetscBool *suits)
{
  Vec       x, y, z, root;
  PetscReal size, gap, least, most;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(MatCreateVecs(A, &root, &z));
  PetscCall(MatGetDiagonal(A, root));
  PetscCall(VecMin(root, NULL, &least));
  PetscCall(VecMax(root, NULL, &most));
  PetscCall(MatGetRowMaxAbs(A, root, NULL));
  PetscCall(VecSqrtAbs(root));
  PetscCall(VecReciprocal(root));
  PetscCall(FillUniform(x, 2));
  PetscCall(VecPointwiseMult(x, x, root));
  PetscCall(MatMult(A, x, y));
  PetscCall(MatMultHermitianTranspose(A, x, z));
  PetscCall(VecPointwiseMult(y, y, root));
  PetscCall(VecPointwiseMult(z, z, root));
  PetscCall(VecAXPY(z, -1, y));
  PetscCall(VecNorm(y, NORM_2, &size));
  PetscCall(VecNorm(z, NORM_2, &gap));
  if (gap <= 1e3 * PETSC_MACHINE_EPSILON * size) PetscCall(MatSetOption(A, MAT_HERMITIAN, PETSC_TRUE));
  *suits = (PetscBool)(gap <= 1e3 * PETSC_MACHINE_EPSILON * size && (least > 0 || most < 0));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&z));
  PetscCall(VecDestroy(&root));
  PetscFunctionReturn(PETSC_SUCCESS);
}
