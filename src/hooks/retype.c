#include "hooks/retype.h"
#include <petscmic.h>
#include "hooks/constructors.h"
#include "mat/body.h"
#include "mat/product.h"

static PetscErrorCode MatCreate_WatchedSeqAIJ(Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRCreateAIJ(A, PETSC_FALSE));
  PetscCall(MatMICCSRClaimKron(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_WatchedMPIAIJ(Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRCreateAIJ(A, PETSC_TRUE));
  PetscCall(MatMICCSRClaimProducts(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_Other(PetscObject A, MICConstructor *create)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRDropBody((Mat)A));
  PetscCall(create(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsOther(const char type[])
{
  return strcmp(type, MATSEQAIJ) != 0 && strcmp(type, MATMPIAIJ) != 0 && !strstr(type, MATMICCSR);
}

PetscErrorCode MICHookRetype(void)
{
  PetscFunctionBegin;
  PetscCall(MICWrapConstructors(&MatList, IsOther, MatCreate_Other));
  PetscCall(MatRegister(MATSEQAIJ, MatCreate_WatchedSeqAIJ));
  PetscCall(MatRegister(MATMPIAIJ, MatCreate_WatchedMPIAIJ));
  PetscFunctionReturn(PETSC_SUCCESS);
}
