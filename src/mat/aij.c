#include "mat/aij.h"

static struct _MatOps base[2];
static PetscBool      learning;
PetscErrorCode (*MatRetrieveValues_Base)(Mat);
PetscErrorCode (*MatMICCSRMark)(Mat, MatDuplicateOption, Mat *);

/* Takes AIJ's operations from a new matrix, whose table no program has changed */
PetscErrorCode MatMICCSRLearnBase(PetscBool parallel)
{
  PetscOptions none;
  Mat          plain;

  PetscFunctionBegin;
  if (base[parallel].mult) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsCreate(&none));
  PetscCall(MatCreate(PETSC_COMM_SELF, &plain));
  PetscCall(PetscOptionsPush(none)); /* hides -mat_seqaij_type */
  learning = PETSC_TRUE;
  PetscCall(MatSetType(plain, parallel ? MATMPIAIJ : MATSEQAIJ));
  learning = PETSC_FALSE;
  PetscCall(PetscOptionsPop());
  base[parallel] = *plain->ops;
  if (!parallel)
    PetscCall(PetscObjectQueryFunction((PetscObject)plain, "MatRetrieveValues_C", &MatRetrieveValues_Base));
  PetscCall(MatDestroy(&plain));
  PetscCall(PetscOptionsDestroy(&none));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool MatMICCSRIsLearning(void)
{
  return learning;
}

const struct _MatOps *MatMICCSRBaseOfKind(PetscBool parallel)
{
  return &base[parallel];
}

PetscErrorCode MICFindConverter(Mat A, const char from[], const char to[], MICConverter *convert)
{
  char name[128];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "MatConvert_%s_%s_C", from, to));
  PetscCall(PetscObjectQueryFunction((PetscObject)A, name, convert));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRMakePlain(Mat A)
{
  const char  *type = ((PetscObject)A)->type_name;
  MICConverter convert;

  PetscFunctionBegin;
  if (!strcmp(type, MatPlainName(A))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICFindConverter(A, type, MatPlainName(A), &convert));
  PetscCheck(convert, PetscObjectComm((PetscObject)A), PETSC_ERR_SUP,
             MATMICCSR " cannot be built on %s. Drop -mat_seqaij_type", type);
  PetscCall(convert(A, MatPlainName(A), MAT_INPLACE_MATRIX, &A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
