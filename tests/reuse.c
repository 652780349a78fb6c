/* Operations that write into a result of ours under MAT_REUSE_MATRIX must not leave its packed copy stale */
#include "changes.h"

typedef enum {
  TRANSPOSE,
  SUBMATRIX,
  CONVERT,
  SQUARE,
  GRAM,
  GALERKIN,
  REDUNDANT,
  LOCAL,
  SUBMATRICES,
  OPERATIONS
} Operation;

static PetscErrorCode Derive(Operation op, Mat A, IS is, MatReuse reuse, Mat **list, Mat *B)
{
  PetscFunctionBeginUser;
  if (op == TRANSPOSE) PetscCall(MatTranspose(A, reuse, B));
  if (op == SUBMATRIX) PetscCall(MatCreateSubMatrix(A, is, is, reuse, B));
  if (op == CONVERT) PetscCall(MatConvert(A, MATMICCSR, reuse, B));
  if (op == SQUARE) PetscCall(MatMatMult(A, A, reuse, PETSC_DEFAULT, B));
  if (op == GRAM) PetscCall(MatTransposeMatMult(A, A, reuse, PETSC_DEFAULT, B));
  if (op == GALERKIN) PetscCall(MatPtAP(A, A, reuse, PETSC_DEFAULT, B));
  if (op == REDUNDANT) PetscCall(MatCreateRedundantMatrix(A, PetscGlobalSize, MPI_COMM_NULL, reuse, B));
  if (op == LOCAL) PetscCall(PetscGlobalSize > 1 ? MatMPIAIJGetLocalMat(A, reuse, B) : MatConvert(A, MATAIJ, reuse, B));
  if (op == SUBMATRICES) PetscCall(MatCreateSubMatrices(A, 1, &is, &is, reuse, list));
  if (op == SUBMATRICES) *B = (*list)[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectFresh(Mat B)
{
  Mat plain;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(B, MATAIJ, MAT_INITIAL_MATRIX, &plain));
  PetscCall(ExpectSameProducts(B, plain));
  PetscCall(MatDestroy(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReuseResult(Mat *A, uint64_t *seed)
{
  const Operation op = (Operation)Draw(seed, OPERATIONS);
  PetscInt        begin, end;
  IS              is;
  Mat             B, *list = NULL;

  PetscFunctionBeginUser;
  if (!IsOurs(*A)) PetscFunctionReturn(MatScale(*A, 0.75));
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  PetscCall(ISCreateStride(op == SUBMATRIX ? WORLD : PETSC_COMM_SELF, (end - begin) / 2, begin, 2, &is));
  PetscCall(UseOptions("-mat_seqaij_type seqaijmiccsr")); /* so that sequential results are ours too */
  PetscCall(Derive(op, *A, is, MAT_INITIAL_MATRIX, &list, &B));
  PetscCall(UseOptions("%s", ""));
  PetscCall(ExpectFresh(B));
  PetscCall(MatScale(*A, 0.75));
  PetscCall(Derive(op, *A, is, MAT_REUSE_MATRIX, &list, &B));
  PetscCall(ExpectFresh(B));
  PetscCall(list ? MatDestroySubMatrices(1, &list) : MatDestroy(&B));
  PetscCall(ISDestroy(&is));
  PetscFunctionReturn(PETSC_SUCCESS);
}
