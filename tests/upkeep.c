/* The life of the packed copy: when it is made, what it costs, and the options that steer it */
#define _GNU_SOURCE
#include <malloc.h>
#include <petsc/private/petscimpl.h>
#include "check.h"

static PetscErrorCode CheckRefreshes(Mat A, Mat aij)
{
  MatMICCSRInfo    before, after;
  struct mallinfo2 heap[2];
  Vec              x, y;

  PetscFunctionBeginUser;
  Case("a thousand rounds of new values need no analysis, and no more memory");
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(ExpectSameProducts(A, aij));
  PetscCall(MatMICCSRGetInfo(A, &before));
  for (int round = 0; round < 1100; round++) {
    if (round == 100) heap[0] = mallinfo2();
    PetscCall(MatScale(A, round % 2 ? 2 : 0.5));
    PetscCall(MatMult(A, x, y));
  }
  heap[1] = mallinfo2();
  PetscCall(MatMICCSRGetInfo(A, &after));
  Expect(after.analyses == before.analyses && after.refreshes >= before.refreshes + 1100, "%d analyses",
         (int)(after.analyses - before.analyses));
  Expect(heap[1].uordblks + heap[1].hblkhd < heap[0].uordblks + heap[0].hblkhd + 16000, "the heap has grown");
  Case("an unchanged matrix is not packed again");
  PetscCall(MatMult(A, x, y));
  PetscCall(MatMICCSRGetInfo(A, &before));
  Expect(before.refreshes == after.refreshes, "it was");
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBrokenConstants(void)
{
  PetscFunctionBeginUser;
  for (PetscInt row = 1000; row < 1100; row += 3) { /* inner rows and boundary rows, at all places of a strip */
    Mat twin[2];

    Case("row %d of a constant stencil changes alone", (int)row);
    PetscCall(CreateSquare(ConstantStencil, 2000, &twin[0]));
    PetscCall(CreateOurs(twin[0], &twin[1]));
    PetscCall(ExpectSameProducts(twin[1], twin[0]));
    for (int k = 0; k < 2; k++) {
      PetscCall(MatSetValue(twin[k], row, row, 9, INSERT_VALUES));
      PetscCall(Assemble(twin[k]));
    }
    PetscCall(ExpectSameProducts(twin[1], twin[0]));
    for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&twin[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRowsOnly(Mat aij)
{
  static const char *const causes[] = {"-mat_miccsr_format rows", "-mat_miccsr_expected_products 3", "no memory"};
  MatMICCSRInfo            info;
  Mat                      A;

  PetscFunctionBeginUser;
  for (int c = 0; c < COUNT(causes); c++) {
    Case("%s leaves the rows in place", causes[c]);
    PetscCall(UseOptions("%s", c < 2 ? causes[c] : ""));
    PetscCall(CreateOurs(aij, &A));
    largestAllocation = c < 2 ? SIZE_MAX : 300 * sizeof(PetscScalar) / sizeof(PetscReal);
    PetscCall(ExpectSameProducts(A, aij));
    largestAllocation = SIZE_MAX;
    PetscCall(MatMICCSRGetInfo(A, &info));
    Expect(info.tiles[MAT_MICCSR_FORMAT_ROWS] && !info.tiles[MAT_MICCSR_FORMAT_DIAGONALS] && info.products,
           "the matrix was packed");
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVerify(void)
{
  enum { N = 400 };
  PetscScalar *lent;
  Mat          A;
  Vec          x, y;

  PetscFunctionBeginUser;
  Case("verify sees a write through a pointer that was given back, and its cure works");
  PetscCall(UseOptions("-mat_miccsr_verify"));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, N, N, 1, NULL, &A));
  for (PetscInt i = 0; i < N; i++) PetscCall(MatSetValue(A, i, i, (PetscReal)i + 1, INSERT_VALUES));
  PetscCall(Assemble(A));
  PetscCall(MatConvert(A, MATMICCSR, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatSeqAIJGetArray(A, &lent));
  PetscScalar *val = lent;
  PetscCall(MatSeqAIJRestoreArray(A, &lent));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, y));
  val[N / 2] = -1;
  PetscCall(Assemble(A));
  PetscCall(MatMult(A, x, y));
  val[N / 2] = -2;
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  PetscCall(MatMult(A, x, y));
  val[N / 2] = -3;
  ExpectError(MatMult(A, x, y), "call MatAssemblyBegin() and MatAssemblyEnd()");
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOddMatrices(void)
{
  PetscInt    start[] = {0, 0, 2, 4}, col[] = {1, 2, 0, 2};
  PetscScalar val[] = {1, 2, 3, 4};
  Mat         A;
  Vec         x, y;

  PetscFunctionBeginUser;
  Case("a repeated column is refused");
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 3, 3, start, col, val, &A));
  PetscCall(MatConvert(A, MATMICCSR, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatCreateVecs(A, &x, &y));
  col[2] = 2;
  ExpectError(MatMult(A, x, y), "unsorted or repeated");
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  Case("a matrix with no values can be viewed");
  if (PetscGlobalSize > 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreate(WORLD, &A));
  PetscCall(MatSetSizes(A, 9000, 9000, 9000, 9000));
  PetscCall(MatSetType(A, MATMICCSR));
  PetscCall(MatSetOption(A, MAT_STRUCTURE_ONLY, PETSC_TRUE));
  PetscCall(MatSeqAIJSetPreallocation(A, 1, NULL));
  for (PetscInt i = 0; i < 9000; i++) PetscCall(MatSetValues(A, 1, &i, 1, &i, NULL, INSERT_VALUES));
  PetscCall(Assemble(A));
  PetscCall(ExpectInView((PetscObject)A, MATSEQMICCSR));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBalance(void)
{
  Mat         sorted, A, B;
  MatInfo     most[2], all;
  Vec         x, y;
  PetscScalar sum[2];

  PetscFunctionBeginUser;
  Case("balancing evens the nonzeros and keeps the matrix");
  PetscCall(CreateShape(WORLD, &(Shape){NULL, PowerLaw, 30000, 30000, true}, &sorted));
  PetscCall(CreateOurs(sorted, &A));
  PetscCall(MatMICCSRCreateBalanced(A, &B));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatGetInfo(k ? B : A, MAT_GLOBAL_MAX, &most[k]));
    PetscCall(MatCreateVecs(k ? B : A, &x, &y));
    PetscCall(FillUniform(x, 1));
    PetscCall(MatMult(k ? B : A, x, y));
    PetscCall(VecDot(x, y, &sum[k]));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&y));
  }
  PetscCall(MatGetInfo(B, MAT_GLOBAL_SUM, &all));
  Expect(IsOurs(B) && most[1].nz_used * PetscGlobalSize <= 1.02 * all.nz_used, "the fullest rank has %g of %g",
         most[1].nz_used, all.nz_used);
  Expect(PetscAbsScalar(sum[0] - sum[1]) <= 1e3 * ROUNDING * PetscAbsScalar(sum[0]), "the matrix has changed");
  PetscCall(
      ExpectInView((PetscObject)B, PetscGlobalSize > 1 ? "imbalance among ranks: 1.0" : "imbalance among threads"));
  PetscCall(MatDestroy(&sorted));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define ROUND_TRIP(Name, Type, value)                                                                                  \
  do {                                                                                                                 \
    Type got;                                                                                                          \
    PetscCall(MatMICCSRSet##Name(A, value));                                                                           \
    PetscCall(MatMICCSRSet##Name(aij, value));                                                                         \
    PetscCall(MatMICCSRGet##Name(A, &got));                                                                            \
    Expect(got == (value), #Name " is not kept");                                                                      \
  } while (0)

static PetscErrorCode CheckAccessors(Mat A, Mat aij)
{
  MatMICCSRInfo info;

  PetscFunctionBeginUser;
  Case("setters and getters");
  ROUND_TRIP(ISA, MatMICCSRISA, MAT_MICCSR_ISA_PORTABLE);
  ROUND_TRIP(Format, MatMICCSRFormat, MAT_MICCSR_FORMAT_SLICES);
  ROUND_TRIP(Threads, PetscInt, 3);
  ROUND_TRIP(Tune, MatMICCSRTune, MAT_MICCSR_TUNE_MEASURE);
  ROUND_TRIP(ExpectedProducts, PetscInt, 1000);
  ROUND_TRIP(HaloDepth, PetscInt, 3);
  ROUND_TRIP(Device, MatMICCSRDevice, MAT_MICCSR_DEVICE_CPU);
  ROUND_TRIP(Device, MatMICCSRDevice, MAT_MICCSR_DEVICE_NONE);
  ROUND_TRIP(SOR, MatMICCSRSOR, MAT_MICCSR_SOR_MULTICOLOR);
  ROUND_TRIP(Verify, PetscBool, PETSC_TRUE);
  PetscCall(ExpectSameProducts(A, aij));
  PetscCall(MatMICCSRGetInfo(A, &info));
  Expect(info.isa == MAT_MICCSR_ISA_PORTABLE && info.tiles[MAT_MICCSR_FORMAT_SLICES],
         "the copy ignores its new options");
  ExpectError(MatMICCSRSetThreads(A, 0), "between 1 and");
  ExpectError(MatMICCSRSetExpectedProducts(A, -5), "negative");
  ExpectError(MatMICCSRSetHaloDepth(A, 0), "between 1 and 32");
  ExpectError(MatMICCSRGetInfo(aij, &info), "not of type miccsr");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestUpkeep(void)
{
  MatMICCSRInfo info;
  Mat           aij, A;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(GeneralStencil, 3000, &aij));
  PetscCall(CreateOurs(aij, &A));
  PetscCall(CheckRefreshes(A, aij));
  PetscCall(CheckBrokenConstants());
  PetscCall(CheckAccessors(A, aij));
  PetscCall(MatDestroy(&A));
  if (PetscGlobalSize == 1) PetscCall(CheckRowsOnly(aij));
  PetscCall(MatDestroy(&aij));
  PetscCall(CheckVerify());
  PetscCall(CheckOddMatrices());
  PetscCall(CheckBalance());
  Case("a small matrix takes one thread");
  PetscCall(UseOptions("-mat_miccsr_threads 4"));
  PetscCall(CreateSquare(GeneralStencil, 600, &aij));
  PetscCall(CreateOurs(aij, &A));
  PetscCall(ExpectSameProducts(A, aij));
  PetscCall(MatMICCSRGetInfo(A, &info));
  Expect(info.threads == 1, "it took %d", (int)info.threads);
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}
