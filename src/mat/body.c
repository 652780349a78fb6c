/*
  To a program that preallocates and then calls MatSetFromOptions(), or that calls MatSetType(A, MATAIJ) late, the call
  does nothing. With -mat_type miccsr it becomes a change of type, and PETSc destroys the old body before it runs the
  new constructor: the preallocation, the options and any values are lost, and 3.18 then crashes in MatSetValues().
  Nothing of ours runs early enough, so AIJ's two constructors are wrapped, and the destructor that they install sets
  the body aside on the matrix. If the next constructor is AIJ's or ours, it takes the body back. If it is another, no
  hook tells, and what was set aside goes only with the matrix. So an assembled AIJ body is destroyed at once as ever,
  and of one that is only preallocated we keep just the rows' room.
*/
#include <stdbool.h>
#include "mat/body.h"
#include "mat/aij.h"

#define BODY "petscmic_body"
#define ROOM "petscmic_room"

static PetscErrorCode (*create[2])(Mat), (*destroy[2])(Mat), (*setOption[2])(Mat, MatOption, PetscBool);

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

/* Is in place until the program sets an option. Preallocation sets this one. */
static PetscErrorCode MatSetOption_Watched(Mat A, MatOption option, PetscBool value)
{
  PetscErrorCode (*const set)(Mat, MatOption, PetscBool) = setOption[MatIsParallelAIJ(A)];

  if (option != MAT_NEW_NONZERO_ALLOCATION_ERR) A->ops->setoption = set;
  return set(A, option, value);
}

/* The room of each row in each block; or of one, if all rows have the same */
static PetscErrorCode CreateRoom(Mat A, PetscBool parallel, PetscObject *room)
{
  Mat       block[2] = {A, NULL};
  PetscInt *length, rows = A->rmap->n;
  bool      alike = true;

  PetscFunctionBegin;
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(A, &block[0], &block[1], NULL));
  PetscCall(PetscCalloc1(2 * rows + 2, &length));
  for (int b = 0; b < 2 && block[b]; b++) {
    const PetscInt *start;

    PetscCall(MatSeqAIJGetCSRAndMemType(block[b], &start, NULL, NULL, NULL));
    for (PetscInt i = 0; i < rows; i++) {
      length[b * rows + i] = start[i + 1] - start[i];
      alike &= length[b * rows + i] == length[b * rows];
    }
  }
  if (alike) length[1] = length[rows];
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, alike ? 2 : 2 * rows, length, PETSC_COPY_VALUES, (IS *)room));
  PetscCall(PetscFree(length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preallocate(Mat A, IS room)
{
  const PetscInt *length;
  PetscInt        size;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(room, &size));
  PetscCall(ISGetIndices(room, &length));
  const PetscInt *own = size > 2 ? length : NULL, *other = size > 2 ? length + size / 2 : NULL;
  PetscCall(MatSeqAIJSetPreallocation(A, length[0], own));
  PetscCall(MatMPIAIJSetPreallocation(A, length[0], own, length[1], other));
  PetscCall(ISRestoreIndices(room, &length));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE)); /* it may have been a guess */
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

typedef enum { KEEP_NOTHING, KEEP_ROOM, KEEP_BODY, WAS_ASSEMBLED } Keep; /* the ranks agree on the last that any has */

static Keep WhatToKeep(Mat A, PetscBool ours)
{
  if (!ours && (A->assembled || A->was_assembled)) return WAS_ASSEMBLED;
  if (ours || A->insertmode != NOT_SET_VALUES || A->nullsp || A->nearnullsp ||
      A->ops->setoption != MatSetOption_Watched)
    return KEEP_BODY;
  return A->preallocated ? KEEP_ROOM : KEEP_NOTHING;
}

PetscErrorCode MatMICCSRDestroyAIJ(Mat A, PetscBool parallel, PetscBool ours)
{
  PetscObject object = (PetscObject)A, kept = NULL;
  int         keep = KEEP_NOTHING;

  PetscFunctionBegin;
  /* MatDestroy() has dropped the last reference and MatHeaderMerge() the name, so this is MatSetType() */
  if (object->refct > 0 && object->type_name && !A->factortype && !MICMatIsHashing(A)) {
    keep = WhatToKeep(A, ours);
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &keep, 1, MPI_INT, MPI_MAX, PetscObjectComm(object)));
  }
  if (keep == KEEP_ROOM) PetscCall(CreateRoom(A, parallel, &kept));
  if (keep == KEEP_BODY) PetscCall(TakeBody(A, parallel, (Mat *)&kept));
  PetscCall((destroy[parallel] ? destroy[parallel] : MatMICCSRBaseOfKind(parallel)->destroy)(A)); /* without the shim */
  if (!kept) PetscFunctionReturn(PETSC_SUCCESS);
  kept->state = object->state;
  PetscCall(PetscObjectCompose(object, keep == KEEP_ROOM ? ROOM : BODY, kept));
  PetscCall(PetscObjectDereference(kept));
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
  IS          room;
  PetscBool   plain;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery(object, BODY, (PetscObject *)&body));
  PetscCall(PetscObjectQuery(object, ROOM, (PetscObject *)&room));
  const bool hasRoom = room && ((PetscObject)room)->state + 1 == object->state;
  const bool hasBody = body && ((PetscObject)body)->state + 1 == object->state && MatIsParallelAIJ(body) == parallel;
  if (hasBody) {
    PetscCall(CreatePlain(A, parallel));
    SwapBodies(A, body);
    A->nonzerostate--; /* MatSetType() took the pattern for lost */
    PetscCall(PetscObjectListDuplicate(((PetscObject)body)->olist, &object->olist));
  } else {
    PetscCall(create[parallel](A));
  }
  if (hasRoom) PetscCall(Preallocate(A, room));
  if (room) PetscCall(PetscObjectCompose(object, ROOM, NULL));
  if (body) PetscCall(PetscObjectCompose(object, BODY, NULL));
  PetscCall(PetscObjectTypeCompareAny(object, &plain, MATSEQAIJ, MATMPIAIJ, ""));
  if (plain) {
    destroy[parallel] = A->ops->destroy;
    A->ops->destroy   = parallel ? MatDestroy_WatchedMPIAIJ : MatDestroy_WatchedSeqAIJ;
  }
  if (plain && !hasBody) {
    setOption[parallel] = A->ops->setoption;
    A->ops->setoption   = MatSetOption_Watched;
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
