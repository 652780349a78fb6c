/*
  To a program that preallocates and then calls MatSetFromOptions(), or that calls MatSetType(A, MATAIJ) late, the call
  does nothing. With -mat_type miccsr it becomes a change of type, and PETSc destroys the old body before it runs the
  new constructor: the preallocation, the options and any values are lost, and 3.18 then crashes in MatSetValues().
  Nothing of ours runs early enough, so AIJ's two constructors are wrapped, and the destructor that they install sets
  the body aside on the matrix. If the next constructor is AIJ's or ours, it takes the body back; any other drops it.
*/
#include <stdbool.h>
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

static PetscErrorCode TakeBody(Mat A, PetscBool parallel, Mat *body)
{
  PetscFunctionBegin;
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), body));
  PetscCall(MatSetLayouts(*body, A->rmap, A->cmap));
  PetscCall(CreatePlain(*body, parallel));
  PetscCall(PetscObjectListDuplicate(((PetscObject)A)->olist, &((PetscObject)*body)->olist));
  SwapBodies(A, *body);
  (*body)->ops->destroy = destroy[parallel];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An assembled AIJ matrix becomes ours by MatConvert(), and needs no keeping */
PetscErrorCode MatMICCSRDestroyAIJ(Mat A, PetscBool parallel, PetscBool ours)
{
  PetscObject object = (PetscObject)A;
  Mat         body   = NULL;

  PetscFunctionBegin;
  /* MatDestroy() has dropped the last reference and MatHeaderMerge() the name, so this is MatSetType() */
  if (object->refct > 0 && object->type_name && !A->factortype && !MICMatIsHashing(A)) {
    int keep = ours || !(A->assembled || A->was_assembled);

    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &keep, 1, MPI_INT, MPI_LAND, PetscObjectComm(object)));
    if (keep && (A->preallocated || A->nullsp || A->nearnullsp)) PetscCall(TakeBody(A, parallel, &body));
  }
  PetscCall((destroy[parallel] ? destroy[parallel] : MatMICCSRBaseOfKind(parallel)->destroy)(A)); /* without the shim */
  if (!body) PetscFunctionReturn(PETSC_SUCCESS);
  ((PetscObject)body)->state = object->state;
  PetscCall(PetscObjectCompose(object, BODY, (PetscObject)body));
  PetscCall(PetscObjectDereference((PetscObject)body));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRDropBody(Mat A)
{
  return PetscObjectCompose((PetscObject)A, BODY, NULL);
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

  PetscBool plain;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery(object, BODY, (PetscObject *)&body));

  const bool hasBody = body && ((PetscObject)body)->state + 1 == object->state && MatIsParallelAIJ(body) == parallel;
  if (hasBody) {
    PetscCall(CreatePlain(A, parallel));
    SwapBodies(A, body);
    A->nonzerostate--; /* MatSetType() took the pattern for lost */
    PetscCall(PetscObjectListDuplicate(((PetscObject)body)->olist, &object->olist));
  } else {
    PetscCall(create[parallel](A));
  }
  if (body) PetscCall(MatMICCSRDropBody(A));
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
