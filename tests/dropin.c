/* What a program may do to an AIJ matrix behind a subclass's back, or by AIJ's name */
#include "check.h"

#define ROWS 2496 /* whole slices on each rank, or PETSc 3.18 transposes SELL wrongly */

static PetscErrorCode CreateTwins(RowMaker *make, Mat twin[2])
{
  PetscFunctionBeginUser;
  PetscCall(CreateSquare(make, ROWS, &twin[0]));
  PetscCall(CreateOurs(twin[0], &twin[1]));
  PetscCall(ExpectSameProducts(twin[1], twin[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyTwins(Mat twin[2])
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&twin[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both twins are made from the same arrays: a line on each rank, with no links between the ranks */
static PetscErrorCode CheckBorrowedArrays(const char options[])
{
  static PetscInt    start[ROWS + 1], col[3 * ROWS], none[ROWS + 1];
  static PetscScalar val[3 * ROWS];
  Mat                twin[2];

  PetscFunctionBeginUser;
  Case("products follow writes to the program's arrays, with '%s'", options);
  PetscCall(UseOptions("%s", options));
  for (PetscInt i = 0, k = 0; i < ROWS; start[++i] = k)
    for (PetscInt j = PetscMax(i - 1, 0); j <= PetscMin(i + 1, ROWS - 1); j++, k++) {
      col[k] = j;
      val[k] = i == j ? 3 : -1;
    }
  for (int k = 0; k < 2; k++)
    PetscCall(PetscGlobalSize > 1 ? MatCreateMPIAIJWithSplitArrays(WORLD, ROWS, ROWS, PETSC_DECIDE, PETSC_DECIDE, start,
                                                                   col, val, none, none, val, &twin[k])
                                  : MatCreateSeqAIJWithArrays(WORLD, ROWS, ROWS, start, col, val, &twin[k]));
  PetscCall(MatConvert(twin[1], MATMICCSR, MAT_INPLACE_MATRIX, &twin[1]));
  for (int round = 0; round < 3; round++) {
    PetscCall(ExpectSameProducts(twin[1], twin[0]));
    for (int k = round; k < 3 * ROWS; k += 3) val[k] *= 2;
  }
  PetscCall(ExpectInView((PetscObject)twin[1], "the program owns the arrays"));
  PetscCall(DestroyTwins(twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own subclasses take over some operations of whatever they are given, and leave the rest */
static PetscErrorCode CheckTakeOver(MatType type)
{
  Mat twin[2], square[2];
  Vec b, x[2];

  PetscFunctionBeginUser;
  Case("%s takes over a packed matrix, and gives it back", type);
  PetscCall(CreateTwins(GeneralStencil, twin));
  PetscCall(PetscGlobalSize > 1 ? MatConvert(twin[1], type + strlen("seq"), MAT_INPLACE_MATRIX, &twin[1])
                                : MatSeqAIJSetType(twin[1], type));
  PetscCall(Assemble(twin[1]));
  Expect(!IsOurs(twin[1]), "it is still ours");
  PetscCall(MatCreateVecs(twin[0], &b, NULL));
  PetscCall(FillUniform(b, 1));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatScale(twin[k], 3));
    PetscCall(VecDuplicate(b, &x[k]));
    PetscCall(MatSOR(twin[k], b, 1, (MatSORType)(SOR_LOCAL_SYMMETRIC_SWEEP | SOR_ZERO_INITIAL_GUESS), 0, 1, 1, x[k]));
    PetscCall(MatMatMult(twin[k], twin[k], MAT_INITIAL_MATRIX, PETSC_DEFAULT, &square[k]));
  }
  PetscCall(ExpectClose(x[1], x[0], ROUNDING, "a sweep of SOR"));
  PetscCall(ExpectSameProducts(twin[1], twin[0]));
  PetscCall(ExpectSameProducts(square[1], square[0]));
  PetscCall(MatConvert(twin[1], MATMICCSR, MAT_INPLACE_MATRIX, &twin[1]));
  PetscCall(ExpectSameProducts(twin[1], twin[0]));
  Expect(IsOurs(twin[1]), "it is not ours again");
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscCall(VecDestroy(&b));
  PetscCall(DestroyTwins(square));
  PetscCall(DestroyTwins(twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckKronecker(MatType first)
{
  const PetscScalar S[] = {1, 2, 3, 4}, T[] = {0, 1, -1, 2};
  Mat               twin[2], small, product[2];
  Vec               x, y[2];

  PetscFunctionBeginUser;
  Case("Kronecker products, with a first factor of type %s", first);
  PetscCall(CreateTwins(GeneralStencil, twin));
  PetscCall(MatCreate(PETSC_COMM_SELF, &small));
  PetscCall(MatSetSizes(small, 2, 2, 2, 2));
  PetscCall(MatSetType(small, first));
  PetscCall(MatSeqAIJSetPreallocation(small, 2, NULL));
  PetscCall(MatSetValues(small, 2, (PetscInt[]){0, 1}, 2, (PetscInt[]){0, 1}, S, INSERT_VALUES));
  PetscCall(Assemble(small));
  for (int k = 0; k < 2; k++)
    PetscCall(PetscGlobalSize > 1 ? MatCreateKAIJ(twin[k], 2, 2, S, T, &product[k])
                                  : MatSeqAIJKron(small, twin[k], MAT_INITIAL_MATRIX, &product[k]));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreateVecs(product[k], &x, &y[k]));
    PetscCall(FillUniform(x, 1));
    PetscCall(MatMult(product[k], x, y[k]));
    PetscCall(VecDestroy(&x));
  }
  PetscCall(ExpectClose(y[1], y[0], ROUNDING, "the product"));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&y[k]));
  PetscCall(MatDestroy(&small));
  PetscCall(DestroyTwins(product));
  PetscCall(DestroyTwins(twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBlockOptions(const char options[],
                                        PetscErrorCode (*getBlocks)(PC, PetscInt *, PetscInt *, KSP **))
{
  MatMICCSRISA isa;
  PetscInt     count, threads;
  Mat          aij, A, block;
  KSP          ksp, *sub;
  PC           pc;

  PetscFunctionBeginUser;
  Case("the matrix's options reach the blocks of %s", options);
  PetscCall(UseOptions("-mat_miccsr_isa portable -mat_miccsr_threads 3 -own_sub_mat_miccsr_threads 2 -own_pc_type %s",
                       options));
  PetscCall(CreateSquare(GeneralStencil, ROWS, &aij));
  PetscCall(CreateOurs(aij, &A));
  PetscCall(CreateSolver(A, "own_", KSPGMRES, PCNONE, &ksp));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPSetUpOnBlocks(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(getBlocks(pc, &count, NULL, &sub));
  PetscCall(KSPGetOperators(sub[0], NULL, &block));
  PetscCall(MatMICCSRGetISA(block, &isa));
  PetscCall(MatMICCSRGetThreads(block, &threads));
  Expect(isa == MAT_MICCSR_ISA_PORTABLE, "the block has instruction set %d", (int)isa);
  Expect(threads == 2, "the block's own option gave it %d threads", (int)threads);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The suite runs under -fp_trap. One Inf makes no invalid operation in AIJ's product. */
static PetscErrorCode CheckInfinity(RowMaker *make, const char format[])
{
  Mat twin[2];
  Vec x, y[2];

  PetscFunctionBeginUser;
  Case("an Inf in x does not trap in format %s", format);
  PetscCall(UseOptions("-mat_miccsr_format %s -mat_miccsr_threads 2", format));
  PetscCall(CreateTwins(make, twin));
  PetscCall(MatCreateVecs(twin[0], &x, &y[0]));
  PetscCall(VecDuplicate(x, &y[1]));
  for (PetscInt at = 0; at < ROWS; at += 111) {
    const PetscScalar *entry[2];
    PetscInt           n, wrong = 0;

    PetscCall(VecSet(x, 1));
    PetscCall(VecSetValue(x, at, INFINITY, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(x));
    PetscCall(VecAssemblyEnd(x));
    PetscCall(VecGetLocalSize(x, &n));
    for (int k = 0; k < 2; k++) PetscCall((at % 2 ? MatMultTranspose : MatMult)(twin[k], x, y[k]));
    for (int k = 0; k < 2; k++) PetscCall(VecGetArrayRead(y[k], &entry[k]));
    for (PetscInt i = 0; i < n; i++)
      wrong += !isfinite(PetscRealPart(entry[0][i])) != !isfinite(PetscRealPart(entry[1][i]));
    for (int k = 0; k < 2; k++) PetscCall(VecRestoreArrayRead(y[k], &entry[k]));
    Expect(!wrong, "%d rows differ", (int)wrong);
  }
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&y[k]));
  PetscCall(VecDestroy(&x));
  PetscCall(DestroyTwins(twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDropIn(void)
{
  PetscFunctionBeginUser;
  PetscCall(CheckBorrowedArrays("-mat_miccsr_format diagonals -mat_miccsr_reorder always"));
  PetscCall(CheckBorrowedArrays(""));
  PetscCall(CheckTakeOver(MATSEQAIJPERM));
  PetscCall(CheckTakeOver(MATSEQAIJSELL));
  PetscCall(CheckKronecker(MATAIJ));
  PetscCall(CheckKronecker(MATMICCSR));
  PetscCall(CheckBlockOptions("bjacobi", PCBJacobiGetSubKSP));
  PetscCall(CheckBlockOptions("bjacobi -own_pc_bjacobi_local_blocks 2", PCBJacobiGetSubKSP));
  PetscCall(CheckBlockOptions("asm", PCASMGetSubKSP));
  if (PetscDefined(USE_COMPLEX)) PetscFunctionReturn(PETSC_SUCCESS); /* where any product with an Inf is invalid */
  PetscCall(CheckInfinity(Scattered, "slices"));
  PetscCall(CheckInfinity(GeneralStencil, "diagonals"));
  PetscCall(CheckInfinity(GeneralStencil, "blocks"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
