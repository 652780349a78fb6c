/* What MATMICCSR needs to know of AIJ, its base */
#pragma once

#include <petscmic.h>
#include "compat.h"

PetscErrorCode        MatMICCSRLearnBase(PetscBool parallel);
PetscBool             MatMICCSRIsLearning(void); /* from the matrix that is being made, which no hook may change */
const struct _MatOps *MatMICCSRBaseOfKind(PetscBool parallel); /* AIJ's operations, once they are learnt */
PetscErrorCode        MatMICCSRMakePlain(Mat);                 /* strips any subclass of AIJ, in place */

typedef PetscErrorCode (*MICConverter)(Mat, MatType, MatReuse, Mat *);
PetscErrorCode MICFindConverter(Mat, const char from[], const char to[], MICConverter *);

extern PetscErrorCode (*MatRetrieveValues_Base)(Mat);

/* Our duplicate operation. Each of PETSc's sequential subclasses replaces that, and each parallel one the name. */
extern PetscErrorCode (*MatMICCSRMark)(Mat, MatDuplicateOption, Mat *);

static inline PetscBool MatIsMICCSR(Mat A)
{
  const char *type = ((PetscObject)A)->type_name;

  if (A->ops->duplicate != MatMICCSRMark || !type) return PETSC_FALSE;
  return (PetscBool)(!strcmp(type, MATSEQMICCSR) || !strcmp(type, MATMPIAIJ) || !strcmp(type, MATSEQAIJ));
}

static inline PetscBool MatIsParallelAIJ(Mat A)
{
  return (PetscBool)(((PetscObject)A)->type_name[0] == 'm');
}

static inline const char *MatPlainName(Mat A)
{
  return MatIsParallelAIJ(A) ? MATMPIAIJ : MATSEQAIJ;
}

static inline const struct _MatOps *MatMICCSRBase(Mat A)
{
  return MatMICCSRBaseOfKind(MatIsParallelAIJ(A));
}
