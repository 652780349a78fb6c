/* Fused products, with AIJ's two products as the oracle */
#include "check.h"

static const Shape shapes[] = {
    {"constant stencil", ConstantStencil, 70000, 70000, false},
    {"symmetric stencil", SymmetricStencil, 9003, 9003, false},
    {"general stencil", GeneralStencil, 9001, 9001, true},
    {"nodes of mixed sizes", Nodes, 3001, 3001, false},
    {"three unknowns a node", Elastic, 9000, 9000, false},
    {"exact in single precision", Graph, 3000, 3000, false},
    {"columns beyond 16 bits", Scattered, 2000, 250000, false},
    {"tall", Scattered, 40000, 37, true},
    {"fewer columns than ranks", Dense, 40, 1, false},
    {"dense", Dense, 203, 197, false},
    {"long dense rows", Dense, 3, 60001, false},
    {"one dense row", Arrow, 60000, 60000, false},
    {"empty rows and stored zeros", Gappy, 6000, 6000, false},
    {"no columns", Scattered, 5, 0, false},
    {"no rows", Scattered, 0, 5, false},
    {"1 x 1", Diagonal, 1, 1, false},
};

enum { NORMAL, PRODUCT, TRANSPOSED, RESULTS };
static const char *const results[] = {"A^H A x", "A x", "A^T y"};

static PetscErrorCode Multiply(Mat A, bool fused, Vec result[RESULTS])
{
  Vec x, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(FillUniform(x, 1));
  PetscCall(FillUniform(y, 2));
  for (int k = 0; k < RESULTS; k++) {
    PetscCall(VecDuplicate(k == PRODUCT ? y : x, &result[k]));
    PetscCall(VecSet(result[k], 1e30));
  }
  if (fused) {
    PetscCall(MatMICCSRMultNormal(A, x, result[NORMAL]));
    PetscCall(MatMICCSRMultBoth(A, x, result[PRODUCT], y, result[TRANSPOSED]));
  } else {
    PetscCall(MatMult(A, x, result[PRODUCT]));
    PetscCall(MatMultHermitianTranspose(A, result[PRODUCT], result[NORMAL]));
    PetscCall(MatMultTranspose(A, y, result[TRANSPOSED]));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(Vec result[RESULTS])
{
  PetscFunctionBeginUser;
  for (int k = 0; k < RESULTS; k++) PetscCall(VecDestroy(&result[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectResults(Mat A, Mat aij)
{
  Vec got[RESULTS], wanted[RESULTS];

  PetscFunctionBeginUser;
  PetscCall(Multiply(A, true, got));
  PetscCall(Multiply(aij, false, wanted));
  for (int k = 0; k < RESULTS; k++) PetscCall(ExpectClose(got[k], wanted[k], ROUNDING, results[k]));
  PetscCall(Destroy(got));
  PetscCall(Destroy(wanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVariant(Mat aij, MatMICCSRISA isa, MatMICCSRFormat format, MatMICCSRReorder reorder)
{
  Vec           got[2][RESULTS];
  Mat           A;
  MatMICCSRInfo info;

  PetscFunctionBeginUser;
  PetscCall(CreateOurs(aij, &A));
  PetscCall(MatMICCSRSetISA(A, isa));
  PetscCall(MatMICCSRSetFormat(A, format));
  PetscCall(MatMICCSRSetReorder(A, reorder));
  PetscCall(MatMICCSRSetThreads(A, 1));
  PetscCall(ExpectResults(A, aij));
  PetscCall(MatMICCSRGetInfo(A, &info));
  Expect(info.products >= 2 && info.analyses == PetscMin(2, PetscGlobalSize), "%d copies were packed",
         (int)info.analyses);
  PetscCall(Multiply(A, true, got[0]));
  PetscCall(MatMICCSRSetThreads(A, 3));
  PetscCall(Multiply(A, true, got[1]));
  for (int k = 0; k < RESULTS; k++) PetscCall(ExpectSameBits(got[1][k], got[0][k], results[k]));
  for (int k = 0; k < 2; k++) PetscCall(Destroy(got[k]));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckShape(const Shape *shape)
{
  Mat aij;

  PetscFunctionBeginUser;
  PetscCall(CreateShape(WORLD, shape, &aij));
  for (MatMICCSRFormat format = MAT_MICCSR_FORMAT_ROWS; format <= MAT_MICCSR_FORMAT_BLOCKS; format++) {
    Case("%s, format %d", shape->name, format);
    PetscCall(CheckVariant(aij, MAT_MICCSR_ISA_AUTO, format, MAT_MICCSR_REORDER_NEVER));
  }
  for (MatMICCSRISA isa = MAT_MICCSR_ISA_AVX512; isa <= MAT_MICCSR_ISA_PORTABLE; isa++) {
    Case("%s, instruction set %d", shape->name, isa);
    if (HasISA(isa)) PetscCall(CheckVariant(aij, isa, MAT_MICCSR_FORMAT_AUTO, MAT_MICCSR_REORDER_NEVER));
  }
  Case("%s, reordered", shape->name);
  PetscCall(CheckVariant(aij, MAT_MICCSR_ISA_AUTO, MAT_MICCSR_FORMAT_AUTO, MAT_MICCSR_REORDER_ALWAYS));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckChanges(void)
{
  Mat A[2];
  Vec x, y, other;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(GeneralStencil, 3000, &A[1]));
  PetscCall(CreateOurs(A[1], &A[0]));
  Case("another type is multiplied twice");
  PetscCall(ExpectResults(A[1], A[1]));
  Case("new values, and new columns on other ranks");
  PetscCall(ExpectResults(A[0], A[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatSetOption(A[k], MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(MatScale(A[k], 3));
    if (!PetscGlobalRank) PetscCall(MatSetValue(A[k], 0, 2999, 5, ADD_VALUES));
    PetscCall(Assemble(A[k]));
  }
  PetscCall(ExpectResults(A[0], A[1]));
  Case("vectors that do not fit are refused");
  PetscCall(MatCreateVecs(A[0], &x, &y));
  PetscCall(VecCreateMPI(WORLD, 7, PETSC_DECIDE, &other));
  ExpectError(MatMICCSRMultNormal(A[0], x, x), "different vectors");
  ExpectError(MatMICCSRMultNormal(A[0], x, other), "3000 and");
  ExpectError(MatMICCSRMultBoth(A[0], x, y, x, y), "must differ");
  ExpectError(MatMICCSRMultBoth(A[0], x, y, x, other), "Vector v");
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&other));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestFused(void)
{
  PetscFunctionBeginUser;
  for (int s = 0; s < COUNT(shapes); s++) PetscCall(CheckShape(&shapes[s]));
  PetscCall(CheckChanges());
  PetscFunctionReturn(PETSC_SUCCESS);
}
