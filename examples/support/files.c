/* Matrices and vectors in files. Rank 0 reads and writes them whole, and tells the others of any refusal. */
#define _XOPEN_SOURCE 700
#include <archive.h>
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>
#include "market.h"
#include "support.h"

void Refuse(const char format[], ...)
{
  va_list arguments;

  va_start(arguments, format);
  if (!PetscGlobalRank) {
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
  }
  va_end(arguments);
  (void)PetscOptionsSetValue(NULL, "-options_left", "0");
  (void)PetscFinalize();
  exit(EXIT_FAILURE);
}

static PetscErrorCode ShareRefusal(const char path[], Market *m)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Bcast(m->error, sizeof m->error, MPI_CHAR, 0, PETSC_COMM_WORLD));
  if (m->error[0] && m->line) Refuse("%s:%ld: %s", path, m->line, m->error);
  if (m->error[0]) Refuse("%s: %s", path, m->error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Note(Market *m, const char cause[])
{
  m->line = 0;
  return PetscStrncpy(m->error, cause, sizeof m->error);
}

/* PETSc's loaders trust a file's sizes and indices, so its primitives are used instead, with checks */
static PetscErrorCode ReadBinary(int file, off_t bytes, PetscInt length, Market *m)
{
  const PetscBool matrix = (PetscBool)(length == MARKET_ANY_SHAPE);
  PetscInt        head[] = {0, 0, 1, 0}, got, next = MAT_FILE_CLASSID;

  PetscFunctionBeginUser;
  PetscCall(PetscBinaryRead(file, head, matrix ? 4 : 2, &got, PETSC_INT));
  if (head[0] != (matrix ? MAT_FILE_CLASSID : VEC_FILE_CLASSID))
    PetscFunctionReturn(Note(m, matrix ? "neither Matrix Market text nor a binary matrix of this build of PETSc"
                                       : "neither Matrix Market text nor a binary vector of this build of PETSc"));
  if (!matrix && head[1] != length) PetscFunctionReturn(Note(m, "the vector's length is not the matrix's"));
  const PetscInt rows = head[1], entries = matrix ? head[3] : rows;
  if (rows < 0 || head[2] < 0 || entries < 0)
    PetscFunctionReturn(Note(m, "the sizes are negative, so this is not a sparse matrix"));
  if ((double)bytes <
      (matrix ? 4 + (double)rows + (double)entries : 2) * sizeof(PetscInt) + (double)entries * sizeof(PetscScalar))
    PetscFunctionReturn(Note(m, "the file is truncated, or was written by a PETSc with other scalars"));
  *m = (Market){.rows  = rows,
                .cols  = head[2],
                .start = calloc((size_t)rows + 1, sizeof *m->start),
                .col   = calloc((size_t)entries + 1, sizeof *m->col),
                .val   = calloc((size_t)entries + 1, sizeof *m->val)};
  if (!m->start || !m->col || !m->val) PetscFunctionReturn(Note(m, "there is no memory for the entries"));
  if (matrix) PetscCall(PetscBinaryRead(file, m->start + 1, rows, NULL, PETSC_INT));
  if (matrix) PetscCall(PetscBinaryRead(file, m->col, entries, NULL, PETSC_INT));
  PetscCall(PetscBinaryRead(file, m->val, entries, NULL, PETSC_SCALAR));
  PetscCall(PetscBinaryRead(file, &next, 1, &got, PETSC_INT));
  if (next / 100 != MAT_FILE_CLASSID / 100)
    PetscFunctionReturn(Note(m, "the file is too long: it may hold complex values"));
  for (PetscInt i = 0; i < rows; i++) {
    const PetscInt begin = m->start[i], count = matrix ? m->start[i + 1] : 1;

    if (count < 0 || count > entries - begin) PetscFunctionReturn(Note(m, "the rows' lengths do not add up"));
    m->start[i + 1] = begin + count;
    for (PetscInt k = begin; k < begin + count; k++)
      if (m->col[k] < 0 || m->col[k] >= m->cols) PetscFunctionReturn(Note(m, "a column index is out of range"));
  }
  if (m->start[rows] != entries) PetscCall(Note(m, "the rows' lengths do not add up"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadHere(const char path[], PetscInt length, Market *m)
{
  struct stat status;
  FILE       *file = fopen(path, "rb");

  PetscFunctionBeginUser;
  if (!file) PetscFunctionReturn(Note(m, strerror(errno)));
  if (fstat(fileno(file), &status) || S_ISDIR(status.st_mode)) PetscCall(Note(m, strerror(EISDIR)));
  else {
    struct archive *archive = MarketArchive();

    archive_read_open_fd(archive, fileno(file), 1 << 16);
    if (!MarketRead(archive, length, m) && m->binary && !lseek(fileno(file), 0, SEEK_SET))
      PetscCall(ReadBinary(fileno(file), status.st_size, length, m));
  }
  (void)fclose(file);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Read(const char path[], PetscInt length, Market *m)
{
  PetscFunctionBeginUser;
  *m = (Market){0};
  if (!PetscGlobalRank) PetscCall(ReadHere(path, length, m));
  PetscCall(ShareRefusal(path, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadMatrix(const char path[], Mat *A)
{
  const PetscInt none = 0;
  Market         m;
  Mat            whole;
  PetscLayout    layout;
  IS             is[2];

  PetscFunctionBeginUser;
  PetscCall(Read(path, MARKET_ANY_SHAPE, &m));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &whole));
  PetscCall(MatSetSizes(whole, m.rows, m.cols, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(whole, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocationCSR(whole, m.start, m.col, m.val));
  PetscCall(MatMPIAIJSetPreallocationCSR(whole, m.start ? m.start : &none, m.col, m.val));
  MarketFree(&m);
  *A = whole;
  if (PetscGlobalSize == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(whole, &m.rows, &m.cols));
  for (int side = 0; side < 2; side++) {
    PetscInt begin, end;

    PetscCall(PetscLayoutCreateFromSizes(PETSC_COMM_WORLD, PETSC_DECIDE, side ? m.cols : m.rows, 1, &layout));
    PetscCall(PetscLayoutGetRange(layout, &begin, &end));
    PetscCall(ISCreateStride(PETSC_COMM_WORLD, end - begin, begin, 1, &is[side]));
    PetscCall(PetscLayoutDestroy(&layout));
  }
  PetscCall(MatCreateSubMatrix(whole, is[0], is[1], MAT_INITIAL_MATRIX, A));
  for (int side = 0; side < 2; side++) PetscCall(ISDestroy(&is[side]));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadVector(const char path[], Vec v)
{
  Market   m;
  PetscInt length;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(v, &length));
  PetscCall(Read(path, length, &m));
  PetscCall(VecZeroEntries(v));
  for (PetscInt i = 0; i < m.rows; i++) /* either i or the column is zero */
    for (PetscInt k = m.start[i]; k < m.start[i + 1]; k++)
      PetscCall(VecSetValue(v, i + m.col[k], m.val[k], INSERT_VALUES));
  MarketFree(&m);
  PetscCall(VecAssemblyBegin(v));
  PetscCall(VecAssemblyEnd(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* So that a long solve is not lost to a mistyped folder */
PetscErrorCode CheckWritable(const char path[])
{
  Market      m = {0};
  char        copy[PETSC_MAX_PATH_LEN];
  struct stat status;

  PetscFunctionBeginUser;
  PetscCall(PetscStrncpy(copy, path, sizeof copy));
  const bool exists = !stat(path, &status);
  if (exists && S_ISDIR(status.st_mode)) PetscCall(Note(&m, strerror(EISDIR)));
  else if (access(exists ? path : dirname(copy), W_OK)) PetscCall(Note(&m, strerror(errno)));
  PetscCall(ShareRefusal(path, &m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Seventeen digits read back exactly */
static bool WriteArray(const char path[], PetscInt n, const PetscScalar x[])
{
  FILE *file = fopen(path, "w");

  if (!file) return false;
  bool ok = fprintf(file, "%%%%MatrixMarket matrix array %s general\n%" PetscInt_FMT " 1\n",
                    PetscDefined(USE_COMPLEX) ? "complex" : "real", n) > 0;
  for (PetscInt i = 0; ok && i < n; i++)
    ok = (PetscDefined(USE_COMPLEX)
              ? fprintf(file, "%.17g %.17g\n", (double)PetscRealPart(x[i]), (double)PetscImaginaryPart(x[i]))
              : fprintf(file, "%.17g\n", (double)PetscRealPart(x[i]))) > 0;
  return !fclose(file) && ok;
}

/* A regular file is replaced only by a whole one; a device or a pipe is written as it is */
static bool Replace(const char path[], PetscInt n, const PetscScalar x[])
{
  char        target[PATH_MAX], draft[PATH_MAX + 32];
  struct stat status;
  const bool  exists = !stat(path, &status);

  if (exists && !S_ISREG(status.st_mode)) return WriteArray(path, n, x);
  if (exists && realpath(path, target)) path = target;
  (void)snprintf(draft, sizeof draft, "%s.%ld.part", path, (long)getpid());
  if (WriteArray(draft, n, x) && (!exists || !chmod(draft, status.st_mode)) && !rename(draft, path)) return true;
  const int cause = errno;
  (void)remove(draft);
  errno = cause;
  return false;
}

PetscErrorCode WriteVector(const char path[], Vec v)
{
  Market             m = {0};
  VecScatter         scatter;
  Vec                whole;
  PetscInt           n;
  const PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(v, &n));
  PetscCall(VecScatterCreateToZero(v, &scatter, &whole));
  PetscCall(VecScatterBegin(scatter, v, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, v, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecGetArrayRead(whole, &x));
  if (!PetscGlobalRank && !Replace(path, n, x)) PetscCall(Note(&m, strerror(errno)));
  PetscCall(VecRestoreArrayRead(whole, &x));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&whole));
  PetscCall(ShareRefusal(path, &m));
  PetscFunctionReturn(PETSC_SUCCESS);
}
