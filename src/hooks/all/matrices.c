#include "hooks/all/matrices.h"
#include "hooks/all/rules.h"
#include "hooks/constructors.h"
#include "mat/subclass.h"

static PetscErrorCode MatAssemblyEnd_Adopting(Mat, MatAssemblyType);

PetscErrorCode MICAdoptMatrix(Mat A)
{
  MICMatOptions options;
  PetscBool     plain;

  PetscFunctionBegin;
  if (MICIsSmall(A) || A->factortype || A->structure_only || MICMatIsHashing(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompareAny((PetscObject)A, &plain, MATSEQAIJ, MATMPIAIJ, ""));
  if (!plain || A->ops->assemblyend != MatAssemblyEnd_Adopting || MatMICCSRWouldOverride(A))
    PetscFunctionReturn(PETSC_SUCCESS);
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
