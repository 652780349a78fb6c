/* micauto runs on the KSP's own PC. It calls a singular matrix singular, but inverse iteration counts on what a
   factorisation makes of one. So where it diverges, the program gets the factorisation that it has asked for. */
#include "hooks/replaced.h"
#include <petsc/private/pcimpl.h>
#include "dist/attach.h"
#include "ksp/auto/standin.h"
#include "mat/residual.h"

#define STATE "petscmic_stand_in"

typedef struct {
  KSP              automatic, own; /* the second, once the first has failed */
  PetscObjectId    id;             /* on this matrix, */
  PetscObjectState state;          /* as it was */
} StandIn;

static PetscErrorCode Destroy(void *argument)
{
  StandIn *s = MICContainerData(argument);

  PetscFunctionBegin;
  PetscCall(KSPDestroy(&s->automatic));
  PetscCall(KSPDestroy(&s->own));
  PetscCall(PetscFree(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(KSP ksp)
{
  StandIn *s;

  PetscFunctionBegin;
  PetscCall(PetscNew(&s));
  PetscCall(MICAttach((PetscObject)ksp, STATE, s, Destroy));
  PetscCall(MICStandInCreate((PetscObject)ksp->pc, ksp->pc, PETSC_TRUE, &s->automatic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own factorisations are sequential, so without a package every rank makes the whole */
static PetscErrorCode CreateOwn(KSP ksp, PCType type, KSP *own)
{
  const Mat P = ksp->pc->pmat;
  PetscBool available;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)ksp), own));
  PetscCall(KSPSetType(*own, KSPPREONLY));
  PetscCall(KSPSetOperators(*own, P, P));
  PetscCall(KSPGetPC(*own, &pc));
  PetscCall(PCSetOptionsPrefix(pc, ((PetscObject)ksp->pc)->prefix));
  PetscCall(MatGetFactorAvailable(P, NULL, strcmp(type, PCLU) ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU, &available));
  PetscCall(PCSetType(pc, available ? type : PCREDUNDANT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveBy(KSP ksp, KSP by, Vec b, Vec x, KSPConvergedReason *reason)
{
  const Mat A = ksp->pc->mat;

  PetscFunctionBegin;
  ksp->pc->mat               = ksp->pc->pmat;
  const PetscErrorCode error = MICStandInSolve(by, ksp->transpose_solve, b, x);

  ksp->pc->mat = A;
  PetscCall(error);
  PetscCall(KSPGetConvergedReason(by, reason));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICReplacedSolve(KSP ksp, PCType factorisation, Vec b, Vec x)
{
  const PetscObject  P      = (PetscObject)ksp->pc->pmat;
  KSPConvergedReason reason = KSP_DIVERGED_NULL;
  PetscBool          sized;

  PetscFunctionBegin;
  if (!MICAttached((PetscObject)ksp, STATE)) PetscCall(Create(ksp));
  StandIn *s = MICAttached((PetscObject)ksp, STATE);

  if (s->id != P->id || s->state != P->state) PetscCall(KSPDestroy(&s->own));
  s->id    = P->id;
  s->state = P->state;
  PetscCall(KSPSetPC(s->automatic, ksp->pc));
  PetscCall(MICMatHasRowSizes(ksp->pc->pmat, &sized));
  if (sized && !s->own) PetscCall(SolveBy(ksp, s->automatic, b, x, &reason));
  if (reason > 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->own) PetscCall(CreateOwn(ksp, factorisation, &s->own));
  PetscCall(SolveBy(ksp, s->own, b, x, &reason));
  if (reason < 0) ksp->reason = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICReplacedView(KSP ksp, PetscViewer viewer)
{
  const StandIn *s = MICAttached((PetscObject)ksp, STATE);

  PetscFunctionBegin;
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "  " PCMONTECARLO " has replaced a factorisation, so solves go through " KSPMICAUTO "%s\n",
      s->own ? ", which has handed this matrix back to that" : ""));
  PetscUseTypeMethod(s->automatic, view, viewer);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its vectors and its factor are for the old operators */
PetscErrorCode MICReplacedReset(KSP ksp)
{
  return PetscObjectCompose((PetscObject)ksp, STATE, NULL);
}
