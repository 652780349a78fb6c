#include "dist/transpose.h"
#include "dist/exchange.h"

/* The two blocks of the transpose, the remote one with global columns */
static PetscErrorCode TransposeBlocks(const MICRows *A, PetscBool conjugate, MICSparse block[2])
{
  MICSparse sent;

  PetscFunctionBegin;
  MICCheckMemory(MICSparseTranspose(&A->local, &block[0]));
  block[1] = (MICSparse){0};
  if (A->colLayout->size > 1) {
    MICCheckMemory(MICSparseTranspose(&A->remote, &sent));
    for (PetscInt k = 0; k < sent.start[sent.rows]; k++) ((PetscInt *)sent.col)[k] += A->rowLayout->rstart;
    PetscCall(MICSendRows(A->colLayout, A->ghost, &sent, &block[1]));
    MICSparseFree(&sent);
  }
  for (int b = 0; b < 2 && conjugate && PetscDefined(USE_COMPLEX) && block[b].rows; b++)
    for (PetscInt k = 0; k < block[b].start[block[b].rows]; k++)
      ((PetscScalar *)block[b].val)[k] = PetscConj(block[b].val[k]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsTranspose(const MICRows *A, PetscBool conjugate, MICRows *T)
{
  MICSparse block[2];

  PetscFunctionBegin;
  PetscCall(TransposeBlocks(A, conjugate, block));
  PetscCall(MICRowsCreateSplit(A->colLayout, A->rowLayout, &block[0], &block[1], T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsHermitianPart(const MICRows *A, MICRows *H)
{
  MICSparse adjoint[2], mean[2] = {{0}}, remote = A->remote;
  PetscInt *global;

  PetscFunctionBegin;
  PetscCall(TransposeBlocks(A, PETSC_TRUE, adjoint));
  MICCheckMemory(MICSparseMean(&A->local, &adjoint[0], &mean[0]));
  if (A->colLayout->size > 1) {
    PetscCall(PetscMalloc1(remote.start[remote.rows] + 1, &global));
    for (PetscInt k = 0; k < remote.start[remote.rows]; k++) global[k] = A->ghost[remote.col[k]];
    remote.col = global;
    MICCheckMemory(MICSparseMean(&remote, &adjoint[1], &mean[1]));
    PetscCall(PetscFree(global));
  }
  for (int b = 0; b < 2; b++) MICSparseFree(&adjoint[b]);
  PetscCall(MICRowsCreateSplit(A->rowLayout, A->colLayout, &mean[0], &mean[1], H));
  PetscFunctionReturn(PETSC_SUCCESS);
}
