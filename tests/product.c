/* Products with vectors and dense matrices: shape x format x threads for one instruction set, with AIJ as the oracle */
#include "check.h"

static const Shape shapes[] = {
    {"constant stencil", ConstantStencil, 19000, 19000, false},
    {"symmetric stencil", SymmetricStencil, 19003, 19003, false},
    {"general stencil", GeneralStencil, 9001, 9001, true},
    {"nodes of mixed sizes", Nodes, 3001, 3001, false},
    {"three unknowns a node", Elastic, 4500, 4500, false},
    {"scattered", Scattered, 9000, 9000, false},
    {"exact in single precision", Graph, 3000, 3000, false},
    {"columns beyond 16 bits", Scattered, 2000, 250000, false},
    {"nodes beyond 16 bits", Nodes, 700, 500, false},
    {"tall", Scattered, 5000, 37, true},
    {"power law", PowerLaw, 5000, 90000, false},
    {"dense", Dense, 203, 197, false},
    {"long dense rows", Dense, 5, 60001, false},
    {"one dense row", Arrow, 60000, 60000, false},
    {"empty rows and stored zeros", Gappy, 6000, 6000, false},
    {"no columns", Scattered, 5, 0, false},
    {"no rows", Scattered, 0, 5, false},
    {"0 x 0", Scattered, 0, 0, false},
    {"1 x 1", Diagonal, 1, 1, false},
};
static const char *const formats[] = {"auto", "rows", "slices", "diagonals", "blocks"};

typedef enum { MULT, ADD, ADD_IN_PLACE, RESIDUAL, TRANSPOSE, TRANSPOSE_ADD, OPERATIONS } Operation;
static const char *const operations[] = {"MatMult",     "MatMultAdd",       "MatMultAdd in place",
                                         "MatResidual", "MatMultTranspose", "MatMultTransposeAdd"};

static PetscErrorCode Apply(Mat A, Operation op, Vec *result)
{
  Vec x, y, b;

  PetscFunctionBeginUser;
  PetscCall(op < TRANSPOSE ? MatCreateVecs(A, &x, &y) : MatCreateVecs(A, &y, &x));
  PetscCall(VecDuplicate(y, &b));
  PetscCall(FillUniform(x, 1));
  PetscCall(FillUniform(b, 2));
  PetscCall(FillUniform(y, 3));
  if (op == MULT || op == TRANSPOSE) PetscCall((op == MULT ? MatMult : MatMultTranspose)(A, x, y));
  else if (op == RESIDUAL) PetscCall(MatResidual(A, b, x, y));
  else PetscCall((op == TRANSPOSE_ADD ? MatMultTransposeAdd : MatMultAdd)(A, x, op == ADD_IN_PLACE ? y : b, y));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  *result = y;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Promise 1: a row is finite, or a NaN, in our product exactly if it is in AIJ's */
static PetscErrorCode CheckPoison(Mat A, Mat aij)
{
  Vec                x, y[2];
  PetscScalar       *in;
  const PetscScalar *out[2];
  PetscInt           n, wrong = 0;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y[0]));
  PetscCall(VecDuplicate(y[0], &y[1]));
  PetscCall(FillUniform(x, 1));
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetArray(x, &in));
  for (PetscInt j = 0; j < n; j += 97) in[j] = in[n - 1] = j % 2 ? NAN : INFINITY;
  PetscCall(VecRestoreArray(x, &in));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatMult(k ? aij : A, x, y[k]));
    PetscCall(VecGetArrayRead(y[k], &out[k]));
  }
  PetscCall(VecGetLocalSize(y[0], &n));
  for (PetscInt i = 0; i < n; i++) {
    wrong += PetscIsInfOrNanScalar(out[0][i]) != PetscIsInfOrNanScalar(out[1][i]);
    if (!PetscDefined(USE_COMPLEX)) wrong += PetscIsNanScalar(out[0][i]) != PetscIsNanScalar(out[1][i]);
  }
  PetscCall(PetscFPTrapPop());
  Expect(!wrong, "%d rows differ from AIJ's in being finite", (int)wrong);
  for (int k = 0; k < 2; k++) {
    PetscCall(VecRestoreArrayRead(y[k], &out[k]));
    PetscCall(VecDestroy(&y[k]));
  }
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same for an infinite value of the matrix */
static PetscErrorCode CheckPoisonedMatrix(Mat aij, MatMICCSRISA isa, MatMICCSRFormat format)
{
  Mat B[2];
  Vec scale;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(aij, NULL, &scale));
  PetscCall(VecSet(scale, 1));
  PetscCall(VecSetValue(scale, 500, INFINITY, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(scale));
  PetscCall(VecAssemblyEnd(scale));
  PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, &B[1]));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(MatDiagonalScale(B[1], scale, NULL));
  PetscCall(PetscFPTrapPop());
  PetscCall(CreateOurs(B[1], &B[0]));
  PetscCall(MatMICCSRSetISA(B[0], isa));
  PetscCall(MatMICCSRSetFormat(B[0], format));
  PetscCall(CheckPoison(B[0], B[1]));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&B[k]));
  PetscCall(VecDestroy(&scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Eleven columns, so that the kernel for several vectors has a remainder */
static PetscErrorCode CheckColumns(Mat A, Mat aij)
{
  enum { COLUMNS = 11 };
  PetscInt n, N;
  Mat      X, Y = NULL;
  Vec      x, y, wanted;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, NULL, &n));
  PetscCall(MatGetSize(A, NULL, &N));
  PetscCall(MatCreateDense(WORLD, n, PETSC_DECIDE, N, COLUMNS, NULL, &X));
  PetscCall(MatCreateVecs(A, NULL, &wanted));
  for (int reuse = 0; reuse < 2; reuse++) {
    for (int j = 0; j < COLUMNS; j++) {
      PetscCall(MatDenseGetColumnVecWrite(X, j, &x));
      PetscCall(FillUniform(x, (uint64_t)(j + reuse)));
      PetscCall(MatDenseRestoreColumnVecWrite(X, j, &x));
    }
    PetscCall(Assemble(X));
    PetscCall(MatMatMult(A, X, reuse ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, &Y));
  }
  for (int j = 0; j < COLUMNS; j++) {
    PetscCall(MatDenseGetColumnVecRead(X, j, &x));
    PetscCall(MatDenseGetColumnVecRead(Y, j, &y));
    PetscCall(MatMult(aij, x, wanted));
    PetscCall(ExpectClose(y, wanted, ROUNDING, "a column of the product with a dense matrix"));
    PetscCall(MatDenseRestoreColumnVecRead(Y, j, &y));
    PetscCall(MatDenseRestoreColumnVecRead(X, j, &x));
  }
  PetscCall(VecDestroy(&wanted));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After one product: our kernel ran in each block, from a copy no larger than the CSR */
static PetscErrorCode CheckPacking(Mat A, MatMICCSRISA isa, MatMICCSRFormat format, PetscInt tiles[])
{
  Mat blocks[2] = {A, A};

  PetscFunctionBeginUser;
  if (PetscGlobalSize > 1) PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  for (int b = 0; b < 2; b++) {
    MatMICCSRInfo info;
    MatInfo       stored;
    PetscInt      rows;

    PetscCall(MatMICCSRGetInfo(blocks[b], &info));
    PetscCall(MatGetInfo(blocks[b], MAT_LOCAL, &stored));
    PetscCall(MatGetLocalSize(blocks[b], &rows, NULL));
    const double csr =
        stored.nz_used * (sizeof(PetscScalar) + sizeof(PetscInt)) + (double)(rows + 1) * sizeof(PetscInt);
    Expect(info.products == 1 && info.isa == isa, "block %d ran our kernel %d times", b, (int)info.products);
    Expect(info.memory <= csr || rows < 16, "the copy has %.0f bytes, and the CSR %.0f", info.memory, csr);
    if (format != MAT_MICCSR_FORMAT_AUTO) tiles[format] += info.tiles[format];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckShape(const Shape *shape, MatMICCSRISA isa, PetscInt tiles[], PetscInt *mostThreads)
{
  Mat aij, A;
  Vec wanted[OPERATIONS], first[OPERATIONS], got;

  PetscFunctionBeginUser;
  PetscCall(CreateShape(WORLD, shape, &aij));
  for (Operation op = MULT; op < OPERATIONS; op++) PetscCall(Apply(aij, op, &wanted[op]));
  for (MatMICCSRFormat format = MAT_MICCSR_FORMAT_AUTO; format <= MAT_MICCSR_FORMAT_BLOCKS; format++) {
    for (int threads = 1; threads <= 4; threads += threads > 1 || format ? 2 : 1) {
      const bool    gathers = threads > 1 && isa != MAT_MICCSR_ISA_PORTABLE; /* which must not change the bits either */
      MatMICCSRInfo info;

      Case("%s, format %s, %d threads", shape->name, formats[format], threads);
      PetscCall(CreateOurs(aij, &A));
      PetscCall(MatMICCSRSetISA(A, isa));
      PetscCall(MatMICCSRSetFormat(A, format));
      PetscCall(MatMICCSRSetThreads(A, threads));
      PetscCall(MatMICCSRSetLoads(A, gathers ? MAT_MICCSR_LOADS_GATHER : MAT_MICCSR_LOADS_SCALAR));
      for (Operation op = MULT; op < OPERATIONS; op++) {
        PetscCall(Apply(A, op, threads == 1 ? &first[op] : &got));
        if (op == MULT) PetscCall(CheckPacking(A, isa, format, tiles));
        PetscCall(threads == 1 ? ExpectClose(first[op], wanted[op], ROUNDING, operations[op])
                               : ExpectSameBits(got, first[op], operations[op]));
        if (threads > 1) PetscCall(VecDestroy(&got));
      }
      PetscCall(MatMICCSRGetInfo(A, &info));
      if (shape->rows > 500 && isa != MAT_MICCSR_ISA_PORTABLE)
        PetscCall(ExpectInView((PetscObject)A, gathers ? "indexed loads: gather" : "indexed loads: scalar"));
      *mostThreads = PetscMax(*mostThreads, info.threads);
      if (threads == 1) PetscCall(CheckPoison(A, aij));
      else if (shape->rows && shape->cols && shape->cols < 100000) PetscCall(CheckColumns(A, aij));
      PetscCall(MatDestroy(&A));
    }
    if (shape->rows > 500) PetscCall(CheckPoisonedMatrix(aij, isa, format));
    for (Operation op = MULT; op < OPERATIONS; op++) PetscCall(VecDestroy(&first[op]));
  }
  for (Operation op = MULT; op < OPERATIONS; op++) PetscCall(VecDestroy(&wanted[op]));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestProduct(void)
{
  static const char *const isas[] = {"auto", "avx512", "avx2", "portable"};
  PetscInt                 isa = MAT_MICCSR_ISA_PORTABLE, tiles[COUNT(formats)] = {0}, mostThreads = 0;
  Mat                      aij, A;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-isa", isas, COUNT(isas), &isa, NULL));
  if (!HasISA((MatMICCSRISA)isa)) {
    Case("an instruction set that is lacking is refused");
    PetscCall(CreateSquare(Diagonal, 4, &aij));
    PetscCall(CreateOurs(aij, &A));
    ExpectError(MatMICCSRSetISA(A, (MatMICCSRISA)isa), "lacks the instruction set");
    Skip("this instruction set, which the processor or the build lacks");
  } else {
    for (int s = 0; s < COUNT(shapes); s++) PetscCall(CheckShape(&shapes[s], (MatMICCSRISA)isa, tiles, &mostThreads));
    Case("the table reaches every format, and threads");
    for (int f = 1; f < COUNT(formats); f++) Expect(tiles[f] > 0, "no tile had format %s", formats[f]);
    Expect(mostThreads > 2, "at most %d threads ran", (int)mostThreads);
    Case("one dense row among a million short ones");
    PetscCall(CreateSquare(Arrow, 1000000, &aij));
    PetscCall(CreateOurs(aij, &A));
    PetscCall(MatMICCSRSetISA(A, (MatMICCSRISA)isa));
    PetscCall(ExpectSameProducts(A, aij));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}
