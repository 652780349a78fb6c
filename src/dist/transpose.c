#include "dist/transpose.h"
#include "dist/mail.h"
#include "kernels/base/transpose.h"

/* The transpose's remote block, with global columns */
static PetscErrorCode TransposeRemote(const MICRows *A, MICSparse *remote)
{
  MICSparse sent;

  PetscFunctionBegin;
  *remote = (MICSparse){0};
  if (A->colLayout->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  MICCheckMemory(MICSparseTranspose(&A->remote, 1, &sent));
  for (PetscInt k = 0; k < sent.start[sent.rows]; k++) sent.col[k] += A->rowLayout->rstart;
  PetscCall(MICSendRows(A->colLayout, A->ghost, &sent, remote));
  MICSparseFree(&sent);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsTranspose(const MICRows *A, PetscBool conjugate, int threads, MICRows *T)
{
  MICSparse block[2];

  PetscFunctionBegin;
  MICCheckMemory(MICSparseTranspose(&A->local, threads, &block[0]));
  PetscCall(TransposeRemote(A, &block[1]));
  for (int b = 0; b < 2 && conjugate; b++) MICSparseConjugate(&block[b]);
  PetscCall(MICRowsCreateSplit(A->colLayout, A->rowLayout, &block[0], &block[1], T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsHermitianPart(const MICRows *A, int threads, MICRows *H)
{
  MICSparse adjoint[2] = {{0}}, mean[2] = {{0}}, remote = A->remote;
  PetscInt *global;

  PetscFunctionBegin;
  if (!MICSparseMirrorMean(&A->local, threads, &mean[0])) {
    MICCheckMemory(MICSparseTranspose(&A->local, threads, &adjoint[0]));
    MICSparseConjugate(&adjoint[0]);
    MICCheckMemory(MICSparseAdd(0.5, &A->local, 0.5, &adjoint[0], &mean[0]));
  }
  PetscCall(TransposeRemote(A, &adjoint[1]));
  MICSparseConjugate(&adjoint[1]);
  if (A->colLayout->size > 1) {
    PetscCall(PetscMalloc1(remote.start[remote.rows] + 1, &global));
    for (PetscInt k = 0; k < remote.start[remote.rows]; k++) global[k] = A->ghost[remote.col[k]];
    remote.col = global;
    MICCheckMemory(MICSparseAdd(0.5, &remote, 0.5, &adjoint[1], &mean[1]));
    PetscCall(PetscFree(global));
  }
  for (int b = 0; b < 2; b++) MICSparseFree(&adjoint[b]);
  PetscCall(MICRowsCreateSplit(A->rowLayout, A->colLayout, &mean[0], &mean[1], H));
  PetscFunctionReturn(PETSC_SUCCESS);
}
