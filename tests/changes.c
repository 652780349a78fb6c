#include "changes.h"

#define CHANGE(name) static PetscErrorCode name(Mat *A, PETSC_UNUSED uint64_t *seed)

static PetscInt Size(Mat A)
{
  PetscInt n;

  return MatGetSize(A, &n, NULL) ? 0 : n;
}

static PetscErrorCode CreateVector(Mat A, uint64_t *seed, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, v, NULL));
  PetscCall(FillUniform(*v, Draw(seed, 1000)));
  PetscCall(VecShift(*v, 0.5));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank adds entries anywhere, so most are new and off its rows */
CHANGE(AddNew)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscCall(MatSetOption(*A, MAT_NO_OFF_PROC_ENTRIES, PETSC_FALSE));
  for (int k = 1 + (int)Draw(seed, 5); k > 0; k--) {
    const PetscInt    i = (PetscInt)Draw(seed, (uint64_t)Size(*A)), j = (PetscInt)Draw(seed, (uint64_t)Size(*A));
    const PetscScalar value = DrawScalar(seed);

    if (PetscGlobalRank == PetscGlobalSize - 1) PetscCall(MatSetValue(*A, i, j, value, ADD_VALUES));
  }
  PetscCall(Assemble(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One entry on one rank, which breaks a constant or mirrored diagonal there alone */
CHANGE(SetOld)
{
  const PetscInt    i     = (PetscInt)Draw(seed, (uint64_t)Size(*A));
  const PetscScalar value = DrawScalar(seed);
  const PetscInt   *col;
  PetscInt          begin, end, n, j = -1;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  if (i >= begin && i < end) {
    PetscCall(MatGetRow(*A, i, &n, &col, NULL));
    if (n) j = col[i % n];
    PetscCall(MatRestoreRow(*A, i, &n, &col, NULL));
    PetscCall(MatSetValue(*A, i, j, value, INSERT_VALUES));
  }
  PetscCall(Assemble(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(Scale)
{
  return MatScale(*A, 1 + DrawScalar(seed) / 2);
}

CHANGE(Shift)
{
  return MatShift(*A, DrawScalar(seed));
}

CHANGE(ScaleSides)
{
  const uint64_t sides = 1 + Draw(seed, 3);
  Vec            v;

  PetscFunctionBeginUser;
  PetscCall(CreateVector(*A, seed, &v));
  PetscCall(MatDiagonalScale(*A, sides & 1 ? v : NULL, sides & 2 ? v : NULL));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(SetDiagonal)
{
  Vec v;

  PetscFunctionBeginUser;
  PetscCall(CreateVector(*A, seed, &v));
  PetscCall(MatDiagonalSet(*A, v, Draw(seed, 2) ? INSERT_VALUES : ADD_VALUES));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(Zero)
{
  return MatZeroEntries(*A);
}

CHANGE(ZeroRows)
{
  const PetscInt row = (PetscInt)Draw(seed, (uint64_t)Size(*A));

  PetscFunctionBeginUser;
  PetscCall(MatSetOption(*A, MAT_KEEP_NONZERO_PATTERN, (PetscBool)Draw(seed, 2)));
  PetscCall((Draw(seed, 2) ? MatZeroRows : MatZeroRowsColumns)(*A, !PetscGlobalRank, &row, 0, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Another operand for the pattern flag, which is AIJ half of the time */
static PetscErrorCode CreateOperand(Mat A, uint64_t *seed, MatStructure *flag, Mat *X)
{
  *flag = (MatStructure[]){SAME_NONZERO_PATTERN, SUBSET_NONZERO_PATTERN, DIFFERENT_NONZERO_PATTERN,
                           UNKNOWN_NONZERO_PATTERN}[Draw(seed, 4)];
  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, X));
  PetscCall(ScaleSides(X, seed));
  if (*flag == DIFFERENT_NONZERO_PATTERN || (*flag == UNKNOWN_NONZERO_PATTERN && Draw(seed, 2)))
    PetscCall(AddNew(X, seed));
  if (Draw(seed, 2)) PetscCall(MatConvert(*X, MATAIJ, MAT_INPLACE_MATRIX, X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(Combine)
{
  MatStructure flag;
  Mat          X;

  PetscFunctionBeginUser;
  PetscCall(CreateOperand(*A, seed, &flag, &X));
  PetscCall((Draw(seed, 2) ? MatAXPY : MatAYPX)(*A, 0.5, X, flag));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix is the source of an AXPY, and then the target of a copy */
CHANGE(Copy)
{
  MatStructure flag;
  Mat          X;

  PetscFunctionBeginUser;
  PetscCall(CreateOperand(*A, seed, &flag, &X));
  PetscCall(MatAXPY(X, -0.25, *A, flag));
  PetscCall(MatCopy(X, *A, flag));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(WriteArray)
{
  const uint64_t which     = Draw(seed, 2);
  Mat            blocks[2] = {*A, *A};
  MatInfo        info;
  PetscScalar   *val;

  PetscFunctionBeginUser;
  if (PetscGlobalSize > 1) PetscCall(MatMPIAIJGetSeqAIJ(*A, &blocks[0], &blocks[1], NULL));
  PetscCall(MatGetInfo(blocks[which], MAT_LOCAL, &info));
  PetscCall(MatSeqAIJGetArray(blocks[which], &val));
  for (PetscInt k = 0; k < (PetscInt)info.nz_used; k += 3) val[k] += 0.1;
  PetscCall(MatSeqAIJRestoreArray(blocks[which], &val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pack(Mat A)
{
  Vec x, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(MatMult(A, x, y));
  PetscCall(MatMultTranspose(A, y, x));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Three entries in each local row, at ascending columns that depend on the seed */
static PetscErrorCode ListEntries(Mat A, uint64_t *seed, PetscInt *n, PetscInt **row, PetscInt **col, PetscScalar **val)
{
  const PetscInt third = Size(A) / 3, offset = (PetscInt)Draw(seed, 50);
  uint64_t       own = *seed;
  PetscInt       begin, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  *n = 3 * (end - begin);
  PetscCall(PetscMalloc3(*n + 1, row, *n + 1, col, *n + 1, val));
  for (PetscInt k = 0; k < *n; k++) {
    (*row)[k] = begin + k / 3;
    (*col)[k] = ((*row)[k] + offset) % third + k % 3 * third;
    (*val)[k] = DrawScalar(&own);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Before 3.22, a growing MPIAIJ matrix frees its remote block by the local block's flags. COO's arrays make the flags
   diverge, and then plain AIJ corrupts the heap. Copies of the blocks are allocated in the usual way. */
static PetscErrorCode ReallocateBlocks(Mat A)
{
  Mat block[2], copy;

  PetscFunctionBeginUser;
  if (PETSC_VERSION_GE(3, 22, 0) || PetscGlobalSize == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMPIAIJGetSeqAIJ(A, &block[0], &block[1], NULL));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDuplicate(block[k], MAT_COPY_VALUES, &copy));
    PetscCall(MatHeaderReplace(block[k], &copy));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(SetCOO)
{
  PetscInt     n, *row, *col;
  PetscScalar *val;

  PetscFunctionBeginUser;
  PetscCall(ListEntries(*A, seed, &n, &row, &col, &val));
  PetscCall(MatSetPreallocationCOO(*A, n, row, col));
  PetscCall(MatSetValuesCOO(*A, val, INSERT_VALUES));
  PetscCall(ReallocateBlocks(*A));
  PetscCall(Pack(*A));
  PetscCall(MatSetValuesCOO(*A, val, ADD_VALUES));
  PetscCall(PetscFree3(row, col, val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(Preallocate)
{
  PetscInt     n, *row, *col;
  PetscScalar *val;

  PetscFunctionBeginUser;
  PetscCall(ListEntries(*A, seed, &n, &row, &col, &val));
  PetscCall(MatSeqAIJSetPreallocation(*A, 3, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*A, 3, NULL, 3, NULL));
  for (PetscInt k = 0; k < n; k++) PetscCall(MatSetValue(*A, row[k], col[k], val[k], INSERT_VALUES));
  PetscCall(Assemble(*A));
  PetscCall(PetscFree3(row, col, val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(UpdateArrays)
{
  PetscInt     n, *start, *col;
  PetscScalar *val;

  PetscFunctionBeginUser;
  PetscCall(ListEntries(*A, seed, &n, &start, &col, &val));
  for (PetscInt i = 0; i <= n / 3; i++) start[i] = 3 * i;
  PetscCall(MatSeqAIJSetPreallocationCSR(*A, start, col, val));
  PetscCall(MatMPIAIJSetPreallocationCSR(*A, start, col, val));
  PetscCall(Pack(*A));
  for (PetscInt k = 0; k < n; k++) val[k] += 1;
  if (PetscGlobalSize > 1) PetscCall(MatUpdateMPIAIJWithArray(*A, val));
  PetscCall(PetscFree3(start, col, val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a duplicate, since PETSc keeps the stored values' room when the pattern grows */
CHANGE(Retrieve)
{
  Mat B;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(*A, MAT_COPY_VALUES, &B));
  PetscCall(MatSetOption(B, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(MatStoreValues(B));
  PetscCall(MatScale(B, 3));
  PetscCall(Pack(B));
  PetscCall(MatRetrieveValues(B));
  PetscCall(ExpectSameProducts(B, *A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Double(PETSC_UNUSED void *solver, Vec x, Vec f, PETSC_UNUSED void *context)
{
  return VecAXPBY(f, 2, 0, x);
}

/* Twice the identity, whatever the colours */
CHANGE(Difference)
{
  MatColoring   coloring;
  ISColoring    colors;
  MatFDColoring differences;
  Vec           x;

  PetscFunctionBeginUser;
  PetscCall(MatShift(*A, 1));
  PetscCall(Pack(*A));
  PetscCall(MatCreateVecs(*A, &x, NULL));
  PetscCall(MatColoringCreate(*A, &coloring));
  PetscCall(MatColoringSetType(coloring, MATCOLORINGSL));
  PetscCall(MatColoringApply(coloring, &colors));
  PetscCall(MatFDColoringCreate(*A, colors, &differences));
  PetscCall(MatFDColoringSetFunction(differences, __extension__(void *) Double, NULL));
  PetscCall(MatFDColoringSetUp(*A, colors, differences));
  PetscCall(MatFDColoringApply(*A, differences, x, NULL));
  PetscCall(MatFDColoringDestroy(&differences));
  PetscCall(ISColoringDestroy(&colors));
  PetscCall(MatColoringDestroy(&coloring));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(Conjugate)
{
  const uint64_t which = Draw(seed, 4);

  return (which > 1 ? MatConjugate : which ? MatRealPart : MatImaginaryPart)(*A);
}

CHANGE(Filter)
{
#if PETSC_VERSION_LT(3, 20, 0)
  return MatChop(*A, 0.3);
#else
  return MatFilter(*A, 0.3, (PetscBool)Draw(seed, 2), PETSC_TRUE);
#endif
}

CHANGE(Load)
{
  MatStructure flag;
  Mat          X;
  PetscViewer  viewer;

  PetscFunctionBeginUser;
  PetscCall(CreateOperand(*A, seed, &flag, &X));
  for (int reading = 0; reading < 2; reading++) {
    PetscCall(PetscViewerBinaryOpen(WORLD, "twin.petsc", reading ? FILE_MODE_READ : FILE_MODE_WRITE, &viewer));
    PetscCall(reading ? MatLoad(*A, viewer) : MatView(X, viewer));
    PetscCall(PetscViewerDestroy(&viewer));
  }
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(Transpose)
{
  return (Draw(seed, 2) ? MatTranspose : MatHermitianTranspose)(*A, MAT_INPLACE_MATRIX, A);
}

CHANGE(ReplaceHeader)
{
  Mat X;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(*A, MAT_COPY_VALUES, &X));
  PetscCall(AddNew(&X, seed));
  PetscCall(Pack(X));
  PetscCall(MatHeaderReplace(*A, &X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To AIJ, where the matrix changes out of our sight, and back */
CHANGE(ConvertBack)
{
  const bool ours = IsOurs(*A);

  PetscFunctionBeginUser;
  PetscCall(MatConvert(*A, MATAIJ, MAT_INPLACE_MATRIX, A));
  PetscCall(SetOld(A, seed));
  if (ours) PetscCall(MatConvert(*A, MATMICCSR, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CHANGE(Randomize)
{
  PetscRandom random;

  PetscFunctionBeginUser;
  PetscCall(PetscRandomCreate(WORLD, &random));
  PetscCall(MatSetRandom(*A, random));
  PetscCall(PetscRandomDestroy(&random));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Change changes[] = {
    {"new entries", AddNew},
    {"old entry", SetOld},
    {"scale", Scale},
    {"shift", Shift},
    {"diagonal scale", ScaleSides},
    {"diagonal set", SetDiagonal},
    {"zero", Zero},
    {"zero rows", ZeroRows},
    {"axpy", Combine},
    {"copy", Copy},
    {"array", WriteArray},
    {"coo", SetCOO},
    {"preallocate", Preallocate},
    {"update arrays", UpdateArrays},
    {"retrieve", Retrieve},
    {"differences", Difference},
    {"conjugate", Conjugate},
    {"filter", Filter},
    {"load", Load},
    {"transpose", Transpose},
    {"header", ReplaceHeader},
    {"convert", ConvertBack},
    {"random", Randomize},
    {"reuse", ReuseResult},
    {"reuse", ReuseResult},
};
const int changeCount = COUNT(changes);
