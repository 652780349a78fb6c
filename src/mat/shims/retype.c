#include "mat/shims/retype.h"
#include "mat/body.h"

static PetscErrorCode MatCreate_WatchedSeqAIJ(Mat A)
{
  return MatMICCSRCreateAIJ(A, PETSC_FALSE);
}

static PetscErrorCode MatCreate_WatchedMPIAIJ(Mat A)
{
  return MatMICCSRCreateAIJ(A, PETSC_TRUE);
}

PetscErrorCode MICShimRetype(void)
{
  PetscFunctionBegin;
  PetscCall(MatRegister(MATSEQAIJ, MatCreate_WatchedSeqAIJ));
  PetscCall(MatRegister(MATMPIAIJ, MatCreate_WatchedMPIAIJ));
  PetscFunctionReturn(PETSC_SUCCESS);
}
