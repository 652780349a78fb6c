/* MatMult against aij, sell and MKL. With -all also packing, the transpose, the residual and several vectors. */
#include "race.h"

#define VECTORS 8

static PetscErrorCode Multiply(Runner *r)
{
  return MatMult(r->A, r->x, r->y);
}

static PetscErrorCode MultiplyTranspose(Runner *r)
{
  return MatMultTranspose(r->A, r->y, r->x);
}

static PetscErrorCode Residual(Runner *r)
{
  return MatResidual(r->A, r->peer, r->x, r->y);
}

static PetscErrorCode MultiplyDense(Runner *r)
{
  return MatMatMult(r->A, r->B, r->C ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, &r->C);
}

/* The conversion in place costs nothing beside the packing */
static PetscErrorCode MultiplyFresh(Runner *r, int products)
{
  PetscFunctionBeginUser;
  PetscCall(MatConvert(r->A, MATMICCSR, MAT_INPLACE_MATRIX, &r->A));
  for (int k = 0; k < products; k++) PetscCall(Multiply(r));
  PetscCall(MatConvert(r->A, MATAIJ, MAT_INPLACE_MATRIX, &r->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pack(Runner *r)
{
  return MultiplyFresh(r, 1);
}

static PetscErrorCode PackForTen(Runner *r)
{
  return MultiplyFresh(r, 10);
}

static PetscErrorCode Refresh(Runner *r)
{
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(MatSeqAIJGetArray(r->A, &values));
  PetscCall(MatSeqAIJRestoreArray(r->A, &values));
  PetscCall(Multiply(r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MKL stands in for the diagonal block's product, so that it has PETSc's halo exchange on several ranks */
static struct {
  Mat   block;
  void *handle;
} standIn[2];

static PetscErrorCode MatMult_MKL(Mat block, Vec x, Vec y)
{
  return MKLMultiply(standIn[block == standIn[1].block].handle, x, 0, y);
}

static PetscErrorCode CreateMKL(Mat aij, bool symmetric, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, A));
  PetscCall(MatGetDiagonalBlock(*A, &standIn[symmetric].block));
  PetscCall(MKLCreate(standIn[symmetric].block, symmetric, true, &standIn[symmetric].handle));
  PetscCall(standIn[symmetric].handle
                ? MatSetOperation(standIn[symmetric].block, MATOP_MULT, (void (*)(void))MatMult_MKL)
                : MatDestroy(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Reads 256 MB in eight streams a thread, which is the most that a core draws */
enum { STREAMS = 8, STREAM = (4 << 20) + 72 };
static PetscErrorCode Stream(Runner *r)
{
  const double *data = r->peer;
  double        sum  = 0;

#pragma omp parallel for simd reduction(+ : sum)
  for (int i = 0; i < STREAM; i += 8)
    for (int s = 0; s < STREAMS; s++) sum += data[(size_t)s * STREAM + (size_t)i];
  return sum > 0 ? PETSC_SUCCESS : PETSC_ERR_PLIB;
}

/* What the thesis's equation 4.4 needs: the entries of a row, and its gaps of more than two columns, on average */
static PetscErrorCode RecordShape(Mat A)
{
  const PetscInt *start, *col;
  PetscInt        rows;
  double          gaps = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &rows, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &start, &col, NULL, NULL));
  for (PetscInt i = 0; i < rows; i++)
    for (PetscInt k = start[i] + 1; k < start[i + 1]; k++) gaps += col[k] - col[k - 1] > 2;
  PetscCall(Record("matrix", "gaps", gaps / (double)rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RecordPacking(const char name[], Mat A)
{
  MatMICCSRInfo info;

  PetscFunctionBeginUser;
  PetscCall(MatMICCSRGetInfo(A, &info));
  double sum[] = {info.memory, info.traffic, info.cycles};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, COUNT(sum), MPI_DOUBLE, MPI_SUM, WORLD));
  for (int k = 0; k < COUNT(sum); k++)
    PetscCall(Record(name, (const char *[]){"memory", "traffic", "cycles"}[k], sum[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A peer that is fast and wrong must not count, and neither must we */
static PetscErrorCode CheckAgainst(Vec wanted, Runner *r)
{
  PetscReal error, size;

  PetscFunctionBeginUser;
  PetscCall(Multiply(r));
  PetscCall(VecAXPY(r->y, -1, wanted));
  PetscCall(VecNorm(r->y, NORM_2, &error));
  PetscCall(VecNorm(wanted, NORM_2, &size));
  PetscCheck(error <= 1e-10 * size, WORLD, PETSC_ERR_PLIB, "The product of %s is off by %g", r->name,
             (double)(error / size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  enum { AIJ, OURS, SELL, MKL, MKL_SYMMETRIC, DENSE, ROWS, AVX2, SPARE, MATRICES };
  static const char *const names[] = {"aij", "miccsr", "sell", "mkl", "mkl symmetric", "dgemv", "rows", "miccsr avx2"};
  Mat                      A[MATRICES] = {NULL}, X = NULL;
  Runner                   runner[20];
  Vec                      x, y, wanted, back;
  MatInfo                  stored, fullest;
  PetscInt                 rows, cols;
  PetscBool                all = PETSC_FALSE, avx2 = PETSC_FALSE, known = PETSC_FALSE, symmetric = PETSC_FALSE;
  double                  *data;
  int                      n = 0;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &A[AIJ]));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-all", &all, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-avx2", &avx2, NULL));
  PetscCall(MatGetSize(A[AIJ], &rows, &cols));
  PetscCall(MatGetInfo(A[AIJ], MAT_GLOBAL_SUM, &stored));
  PetscCall(MatGetInfo(A[AIJ], MAT_GLOBAL_MAX, &fullest));
  PetscCall(Record("matrix", "nonzeros", stored.nz_used));
  PetscCall(Record("matrix", "imbalance", fullest.nz_used * PetscGlobalSize / stored.nz_used));
  if (rows == cols) PetscCall(SuitsCG(A[AIJ], &known));
  PetscCall(MatIsHermitianKnown(A[AIJ], &known, &symmetric));
  PetscCall(MatConvert(A[AIJ], MATMICCSR, MAT_INITIAL_MATRIX, &A[OURS]));
  if (avx2) PetscCall(MatDuplicate(A[OURS], MAT_COPY_VALUES, &A[AVX2]));
  if (avx2) PetscCall(MatMICCSRSetISA(A[AVX2], MAT_MICCSR_ISA_AVX2));
  PetscCall(MatConvert(A[AIJ], MATSELL, MAT_INITIAL_MATRIX, &A[SELL]));
  PetscCall(CreateMKL(A[AIJ], false, &A[MKL]));
  if (known && symmetric) PetscCall(CreateMKL(A[AIJ], true, &A[MKL_SYMMETRIC]));
  if (stored.nz_used == (double)rows * (double)cols)
    PetscCall(MatConvert(A[AIJ], MATDENSE, MAT_INITIAL_MATRIX, &A[DENSE]));
  if (all) PetscCall(MatDuplicate(A[OURS], MAT_COPY_VALUES, &A[ROWS]));
  if (all) PetscCall(MatMICCSRSetFormat(A[ROWS], MAT_MICCSR_FORMAT_ROWS));
  PetscCall(MatCreateVecs(A[AIJ], &x, &y));
  PetscCall(MatCreateVecs(A[AIJ], &back, &wanted));
  PetscCall(FillUniform(x, 1));
  PetscCall(MatMult(A[AIJ], x, wanted));
  for (int k = 0; k < SPARE; k++) {
    if (!A[k]) continue;
    runner[n] = (Runner){names[k], Multiply, A[k], .x = x, .y = y};
    PetscCall(CheckAgainst(wanted, &runner[n++]));
    if (k == OURS || k == ROWS) PetscCall(RecordPacking(names[k], A[k]));
  }
  PetscCall(PetscMalloc1((size_t)STREAMS * STREAM, &data));
  for (size_t i = 0; i < (size_t)STREAMS * STREAM; i++) data[i] = 1;
  if (CSRBytes(A[AIJ]) > 5e7) runner[n++] = (Runner){"stream", Stream, .peer = data};
  PetscCall(Record("stream", "traffic", (double)PetscGlobalSize * STREAMS * STREAM * sizeof *data));
  if (all) {
    PetscCall(RecordShape(A[AIJ]));
    PetscCall(MatDuplicate(A[AIJ], MAT_COPY_VALUES, &A[SPARE]));
    PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, cols, VECTORS, NULL, &X));
    PetscCall(MatSetRandom(X, NULL));
    runner[n++] = (Runner){"transpose", MultiplyTranspose, A[OURS], .x = back, .y = wanted};
    runner[n++] = (Runner){"residual", Residual, A[OURS], .x = x, .y = y, .peer = wanted};
    runner[n++] = (Runner){"aij x 8", MultiplyDense, A[AIJ], .B = X};
    runner[n++] = (Runner){"miccsr x 8", MultiplyDense, A[OURS], .B = X};
    runner[n++] = (Runner){"pack", Pack, A[SPARE], .x = x, .y = y};
    runner[n++] = (Runner){"ten", PackForTen, A[SPARE], .x = x, .y = y};
  }
  PetscCall(Race(n, runner));
  if (all)
    PetscCall(Race(
        2, (Runner[]){{"refresh", Refresh, A[OURS], .x = x, .y = y}, {"aij again", Multiply, A[AIJ], .x = x, .y = y}}));
  for (int k = 0; k < n; k++) PetscCall(MatDestroy(&runner[k].C));
  for (int k = 0; k < MATRICES; k++) PetscCall(MatDestroy(&A[k]));
  for (int k = 0; k < 2; k++) MKLDestroy(standIn[k].handle);
  PetscCall(MatDestroy(&X));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&back));
  PetscCall(VecDestroy(&wanted));
  PetscCall(PetscFree(data));
  PetscCall(PetscFinalize());
  return 0;
}
