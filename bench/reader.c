/* Our Matrix Market reader against CHOLMOD's, on a plain text copy of the matrix */
#define _POSIX_C_SOURCE 200809L
#include <unistd.h>
#include <suitesparse/cholmod.h>
#include "race.h"

static PetscErrorCode ReadOurs(Runner *r)
{
  PetscFunctionBeginUser;
  PetscCall(ReadMatrix(r->peer, &r->C));
  PetscCall(MatDestroy(&r->C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadCholmod(Runner *r)
{
  cholmod_common common;
  FILE          *file;

  PetscFunctionBeginUser;
  PetscCall(PetscFOpen(PETSC_COMM_SELF, r->peer, "r", &file));
  cholmod_start(&common);
  cholmod_sparse *A = cholmod_read_sparse(file, &common);
  PetscCheck(A, PETSC_COMM_SELF, PETSC_ERR_LIB, "CHOLMOD refused the file");
  cholmod_free_sparse(&A, &common);
  cholmod_finish(&common);
  PetscCall(PetscFClose(PETSC_COMM_SELF, file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char            path[] = "reader-XXXXXX";
  const PetscInt *start, *col;
  PetscScalar    *val;
  PetscInt        rows, cols;
  Mat             A;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &A));
  PetscCall(MatGetSize(A, &rows, &cols));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &start, &col, &val, NULL));
  FILE *file = fdopen(mkstemp(path), "w");
  PetscCheck(file, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "Cannot write in the working folder");
  (void)fprintf(file, "%%%%MatrixMarket matrix coordinate real general\n%ld %ld %ld\n", (long)rows, (long)cols,
                (long)start[rows]);
  for (PetscInt i = 0; i < rows; i++)
    for (PetscInt k = start[i]; k < start[i + 1]; k++)
      (void)fprintf(file, "%ld %ld %.17g\n", (long)i + 1, (long)col[k] + 1, (double)PetscRealPart(val[k]));
  (void)fclose(file);
  PetscCall(Race(2, (Runner[]){{"petscmic", ReadOurs, .peer = path}, {"cholmod", ReadCholmod, .peer = path}}));
  (void)unlink(path);
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
