#include "hooks/all/matrices.h"
#include "hooks/all/rules.h"
#include "hooks/constructors.h"
#include "mat/subclass.h"

static PetscErrorCode MatAssemblyEnd_Adopting(Mat, MatAssemblyType);

/* A program may have put its own operation in the place of one that we would override */
static bool IsAsMade(Mat A)
{
  const struct _MatOps *own = A->ops, *aij = MatMICCSRBase(A);

  return own->mult == aij->mult && own->multadd == aij->multadd && own->multtranspose == aij->multtranspose &&
         own->multtransposeadd == aij->multtransposeadd && own->residual == aij->residual && own->sor == aij->sor &&
         own->duplicate == aij->duplicate && own->view == aij->view && own->createsubmatrix == aij->createsubmatrix &&
         own->createsubmatrices == aij->createsubmatrices && own->assemblyend == MatAssemblyEnd_Adopting;
}

PetscErrorCode MICAdoptMatrix(Mat A)
{
  MICMatOptions options;
  PetscBool     plain;

  PetscFunctionBegin;
  if (MICIsSmall(A) || A->factortype || A->structure_only || MICMatIsHashing(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompareAny((PetscObject)A, &plain, MATSEQAIJ, MATMPIAIJ, ""));
  if (!plain || !IsAsMade(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetOptions(A, &options));
  options.plainName = PETSC_TRUE;
  PetscCall(MatMICCSRAdopt(A, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyEnd_Adopting(Mat A, MatAssemblyType type)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->assemblyend(A, type));
  if (type == MAT_FINAL_ASSEMBLY) PetscCall(MICAdoptMatrix(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_Adopting(PetscObject object, MICConstructor *create)
{
  const Mat A = (Mat)object;

  PetscFunctionBegin;
  PetscCall(create(object));
  if (MatMICCSRIsLearning()) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRLearnBase(MatIsParallelAIJ(A)));
  if (A->ops->assemblyend == MatMICCSRBase(A)->assemblyend) A->ops->assemblyend = MatAssemblyEnd_Adopting;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHookMatrices(void)
{
  PetscFunctionBegin;
  PetscCall(MICWrapConstructor(&MatList, MATSEQAIJ, MatCreate_Adopting));
  PetscCall(MICWrapConstructor(&MatList, MATMPIAIJ, MatCreate_Adopting));
  PetscFunctionReturn(PETSC_SUCCESS);
}
