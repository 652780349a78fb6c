#include "hooks/retype.h"
#include <petscmic.h>

#include "mat/body.h"
#include "mat/product.h"

typedef PetscErrorCode Constructor(Mat);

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

/* A constructor is not told its type, so each of the others needs a wrapper of its own. They are numbered in octal. */
/* clang-format off */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
  EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define ALL(X)     SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01)
#define DEFINE(k)  static PetscErrorCode MatCreate_Other##k(Mat A) { return CreateOther(A, k); }
#define LIST(k)    MatCreate_Other##k,
#define MOST_TYPES 128

static Constructor *other[MOST_TYPES];

static PetscErrorCode CreateOther(Mat A, int k)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRDropBody(A));
  PetscCall(other[k](A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

ALL(DEFINE)
static Constructor *const wrapper[MOST_TYPES] = {ALL(LIST)};
/* clang-format on */

PetscErrorCode MICHookRetype(void)
{
  const char **type;
  int          types;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListGet(MatList, &type, &types));
  for (int k = 0; k < PetscMin(types, MOST_TYPES) && type[k]; k++) {
    if (!strcmp(type[k], MATSEQAIJ) || !strcmp(type[k], MATMPIAIJ) || strstr(type[k], MATMICCSR)) continue;
    PetscCall(PetscFunctionListFind(MatList, type[k], &other[k]));
    PetscCall(MatRegister(type[k], wrapper[k]));
  }
  PetscCall(PetscFree(type));
  PetscCall(MatRegister(MATSEQAIJ, MatCreate_WatchedSeqAIJ));
  PetscCall(MatRegister(MATMPIAIJ, MatCreate_WatchedMPIAIJ));
  PetscFunctionReturn(PETSC_SUCCESS);
}
