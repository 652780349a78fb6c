/*
  To a program that preallocates and then calls MatSetFromOptions(), or that calls MatSetType(A, MATAIJ) late, the call
  does nothing. With -mat_type miccsr it becomes a change of type, and PETSc destroys the old body before it runs the
  new constructor: the preallocation, the options and any values are lost, and 3.18 then crashes in MatSetValues().
  Nothing of ours runs early enough, so AIJ's two constructors are wrapped, and the destructor that they install sets
  the body aside on the matrix. If the next constructor is AIJ's or ours, it takes the body back. Otherwise the body
  goes with the matrix; an assembled AIJ body, which would hold real memory, is destroyed at once as ever.
*/
#include "mat/body.h"
#include "mat/aij.h"

#define BODY "petscmic_body"

static PetscErrorCode (*create[2])(Mat), (*destroy[2])(Mat);

#define SWAP(type, field)                                                                                              \
  do {                                                                                                                 \
    type held = A->field;                                                                                              \
    A->field  = B->field;                                                                                              \
    B->field  = held;                                                                                                  \
  } while (0)

static void SwapBodies(Mat A, Mat B)
{
  SWAP(void *, data);
  SWAP(struct _MatOps, ops[0]);
  SWAP(MatStash, stash);
  SWAP(MatStash, bstash);
  SWAP(MatNullSpace, nullsp);
  SWAP(MatNullSpace, nearnullsp);
  SWAP(PetscBool, preallocated);
  SWAP(PetscBool, assembled);
  SWAP(PetscBool, was_assembled);
}

/* Runs AIJ's constructor, without the subtype that -mat_seqaij_type may add */
static PetscErrorCode CreatePlain(Mat A, PetscBool parallel)
{
  PetscFunctionBegin;
  PetscCall(create[parallel](A));
  PetscCall(MatMICCSRMakePlain(A));
  A->ops->destroy = destroy[parallel];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRDestroyAIJ(Mat A, PetscBool parallel, PetscBool keepAssembled)
{
  PetscObject object = (PetscObject)A;
  Mat         body   = NULL;

  PetscFunctionBegin;
  /* MatDestroy() has dropped the last reference and MatHeaderMerge() the name, so this is MatSetType() */
  if (object->refct > 0 && object->type_name && !A->factortype && !MICMatIsHashing(A) &&
      (keepAssembled || !A->assembled)) {
    PetscCall(MatCreate(PetscObjectComm(object), &body));
    PetscCall(MatSetLayouts(body, A->rmap, A->cmap));
    PetscCall(CreatePlain(body, parallel));
    PetscCall(PetscObjectListDuplicate(object->olist, &((PetscObject)body)->olist));
    SwapBodies(A, body);
    body->ops->destroy         = destroy[parallel];
    ((PetscObject)body)->state = object->state;
  }
  PetscCall(destroy[parallel](A));
  if (body) PetscCall(PetscObjectCompose(object, BODY, (PetscObject)body));
  PetscCall(MatDestroy(&body));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_WatchedSeqAIJ(Mat A)
{
  return MatMICCSRDestroyAIJ(A, PETSC_FALSE, PETSC_FALSE);
}

static PetscErrorCode MatDestroy_WatchedMPIAIJ(Mat A)
{
  return MatMICCSRDestroyAIJ(A, PETSC_TRUE, PETSC_FALSE);
}

PetscErrorCode MatMICCSRCreateAIJ(Mat A, PetscBool parallel)
{
  PetscObject object = (PetscObject)A;
  Mat         body;
  PetscBool   plain;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery(object, BODY, (PetscObject *)&body));
  if (body && MatIsParallelAIJ(body) == parallel && ((PetscObject)body)->state + 1 == object->state) {
    PetscCall(CreatePlain(A, parallel));
    SwapBodies(A, body);
    A->nonzerostate--; /* MatSetType() took the pattern for lost */
    PetscCall(PetscObjectListDuplicate(((PetscObject)body)->olist, &object->olist));
  } else {
    PetscCall(create[parallel](A));
  }
  if (body) PetscCall(PetscObjectCompose(object, BODY, NULL));
  PetscCall(PetscObjectTypeCompareAny(object, &plain, MATSEQAIJ, MATMPIAIJ, ""));
  if (plain) {
    destroy[parallel] = A->ops->destroy;
    A->ops->destroy   = parallel ? MatDestroy_WatchedMPIAIJ : MatDestroy_WatchedSeqAIJ;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRFindAIJ(void)
{
  PetscFunctionBegin;
  PetscCall(MatInitializePackage());
  PetscCall(PetscFunctionListFind(MatList, MATSEQAIJ, &create[0]));
  PetscCall(PetscFunctionListFind(MatList, MATMPIAIJ, &create[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
