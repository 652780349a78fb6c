/* Matrices and vectors in files. Rank 0 reads and writes them whole, and tells the others of any refusal. */
#define _XOPEN_SOURCE 700
#include <archive.h>
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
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

static PetscErrorCode RefuseError(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                                  PETSC_UNUSED const char *file, PETSC_UNUSED PetscErrorCode code,
                                  PETSC_UNUSED PetscErrorType type, const char *message, PETSC_UNUSED void *context)
{
  (void)PetscPopErrorHandler();
  Refuse("%.*s", (int)strcspn(message, "\n"), message);
}

PetscErrorCode RefuseErrors(PetscBool refuse)
{
  return refuse ? PetscPushErrorHandler(RefuseError, NULL) : PetscPopErrorHandler();
}

PetscErrorCode GetFileOption(const char name[], char path[PETSC_MAX_PATH_LEN])
{
  PetscBool given;

  PetscFunctionBeginUser;
  path[0] = 0;
  PetscCall(PetscOptionsGetString(NULL, NULL, name, path, PETSC_MAX_PATH_LEN, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, name, &given));
  if (given && !path[0]) Refuse("%s needs the name of a file", name);
  PetscFunctionReturn(PETSC_SUCCESS);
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

/* zlib passes on what is not gzip's, and checks the checksum of what is, as libarchive does not */
static la_ssize_t Gunzip(struct archive *archive, void *file, const void **data)
{
  static char buffer[1 << 16];
  const int   got = gzread(file, buffer, sizeof buffer);
  int         code;
  const char *cause = gzerror(file, &code);

  *data = buffer;
  if (code == Z_OK) return got;
  archive_set_error(archive, EIO, "%s", strrchr(cause, ':') ? strrchr(cause, ':') + 2 : cause); /* without the path */
  return ARCHIVE_FATAL;
}

static bool ReadBy(bool (*read)(struct archive *, PetscInt, Market *), gzFile file, PetscInt length, Market *m)
{
  struct archive *archive = MarketArchive();

  archive_read_open(archive, file, NULL, Gunzip, NULL);
  const bool ok = read(archive, length, m);
  archive_read_free(archive);
  return ok;
}

static PetscErrorCode ReadHere(const char path[], PetscInt length, Market *m)
{
  PetscBool   triangular = PETSC_FALSE;
  struct stat status;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-triangular", &triangular, NULL));
  if (!stat(path, &status) && S_ISDIR(status.st_mode)) PetscFunctionReturn(Note(m, strerror(EISDIR)));
  gzFile file = gzopen(path, "rb");
  if (!file) PetscFunctionReturn(Note(m, strerror(errno)));
  const bool binary =
      !ReadBy(MarketRead, file, length, m) && m->binary && !gzrewind(file) && ReadBy(MarketReadBinary, file, length, m);
  (void)gzclose(file);
  if (binary && length == MARKET_ANY_SHAPE && !triangular && MarketCompleteTriangle(m))
    (void)fprintf(stderr,
                  "%s holds one triangle, as sbaij saves it, and is read as symmetric. If it is not, add -triangular\n",
                  path);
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
