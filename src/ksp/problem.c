#include "ksp/problem.h"
#include "dist/rows.h"
#include "dist/threads.h"
#include "mat/multiply.h"
#include "mat/options.h"
#include "mat/subclass.h"
#include "pc/montecarlo.h"

static PetscErrorCode FindDiagonal(KSP ksp, MICProblem *p)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp->pc, &p->scales, PCNONE, PCJACOBI, ""));
  p->scales = (PetscBool)((p->scales || PCMonteCarloIsDiagonal(ksp->pc)) && !MICPCRescales(ksp->pc) && !p->A->nullsp &&
                          !p->A->transnullsp && ksp->pc_side != PC_SYMMETRIC);
  if (!p->scales) PetscFunctionReturn(PETSC_SUCCESS);
  if (!p->diagonal) PetscCall(VecDuplicate(ksp->work[0], &p->diagonal));
  PetscCall(VecSet(ksp->work[0], 1));
  PetscCall(PCApply(ksp->pc, ksp->work[0], p->diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICSolve(KSP ksp, MICProblem *p, MICWork *basis, PetscErrorCode (*solve)(KSP))
{
  Mat P;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(ksp->pc, &p->A, &P));
  PetscCall(VecGetLayout(ksp->work[0], &p->layout));
  p->layout = MICLiveLayout(ksp->work[0], p->layout);
  PetscCall(MatMICCSRGetSettings(MatIsMICCSR(p->A) ? p->A : P, &p->settings));
  /* Anything amiss is for MatMult() to report */
  const bool sound =
      p->A->assembled && !p->A->factortype && p->A->rmap->n == p->layout->n && p->A->cmap->n == p->layout->n;
  p->ours = (PetscBool)(MatMICCSRMultiplies(p->A) && sound && !ksp->transpose_solve);
  PetscCall(FindDiagonal(ksp, p));
  PetscCall(KSPMICBeginOffload(ksp, p->settings.device, p->ours, p->scales ? p->diagonal : NULL, basis, &p->offload));
  PetscCall(MICBLASSerialize(PETSC_TRUE));
  const PetscErrorCode error = solve(ksp);

  PetscCall(MICBLASSerialize(PETSC_FALSE));
  PetscCall(KSPMICEndOffload(ksp, &p->offload));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICView(const MICProblem *p, PetscViewer viewer)
{
  PetscFunctionBegin;
  if (!p->settings.threads) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  instruction set: %s, threads: at most %d%s\n",
                                   MatMICCSRISAs[p->settings.isa], p->settings.threads,
                                   p->scales ? ", with the diagonal preconditioner fused in" : ""));
  PetscCall(MICOffloadView(&p->offload, "solve", viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICReset(MICProblem *p)
{
  PetscFunctionBegin;
  MICOffloadFree(&p->offload);
  PetscCall(VecDestroy(&p->diagonal));
  PetscCall(MICStoppingDestroy(&p->stopping));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICRefuse(KSP ksp, PetscBool asked, const char name[])
{
  const PetscObject object = (PetscObject)ksp;

  PetscFunctionBegin;
  PetscCheck(!asked, object->comm, PETSC_ERR_SUP, "KSP %s does not offer %s. Drop it, or use -ksp_type %s",
             object->type_name, name, object->type_name + strlen("mic"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICRefuseOptions(KSP ksp, const char *const names[])
{
  PetscFunctionBegin;
  for (; *names; names++) {
    PetscBool given;

    PetscCall(PetscOptionsHasName(((PetscObject)ksp)->options, ((PetscObject)ksp)->prefix, *names, &given));
    PetscCall(KSPMICRefuse(ksp, given, *names));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICStop(KSP ksp, KSPConvergedReason reason, const char cause[])
{
  PetscFunctionBegin;
  PetscCheck(reason > 0 || !ksp->errorifnotconverged, PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED,
             "Diverged, because %s", cause);
  PetscCall(PetscInfo(ksp, "Stopping, because %s\n", cause));
  ksp->reason = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPMICUpdate(const MICProblem *p, Vec x, Vec y, MICUpdate u)
{
  PetscFunctionBegin;
  if (y) PetscCall(x == y ? MICVecGetArray(y, &u.y) : MICVecGetArrayWrite(y, &u.y));
  if (x && x == y) u.x = u.y;
  else if (x) PetscCall(MICVecGetArrayRead(x, &u.x));
  PetscCall(MICVectorUpdate(&p->settings, p->layout->n, &u));
  if (x && x != y) PetscCall(VecRestoreArrayRead(x, &u.x));
  if (y) PetscCall(x == y ? VecRestoreArray(y, &u.y) : VecRestoreArrayWrite(y, &u.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
