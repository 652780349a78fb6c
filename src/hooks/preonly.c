/*
  A program that pairs preonly with lu or cholesky counts on exact solves, as SLEPc's shift-and-invert does. Those that
  want one application, as LOBPCG, smoothers and blocks do, never had a factorisation. So the two constructors leave a
  mark on the PC, which outlives a change of its type.
*/
#include <petscmic.h>
#include "hooks/preonly.h"
#include "dist/attach.h"
#include "hooks/replaced.h"
#include "pc/setup.h"

#define MARK "petscmic_factorisation"

static PetscErrorCode (*createLU)(PC), (*createCholesky)(PC), (*createPreonly)(KSP);
static struct _KSPOps base;

static PetscErrorCode Keep(PETSC_UNUSED void *name)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode PCCreate_MarkedLU(PC pc)
{
  static char name[] = PCLU;

  PetscFunctionBegin;
  PetscCall(createLU(pc));
  PetscCall(MICAttach((PetscObject)pc, MARK, name, Keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_MarkedCholesky(PC pc)
{
  static char name[] = PCCHOLESKY;

  PetscFunctionBegin;
  PetscCall(createCholesky(pc));
  PetscCall(MICAttach((PetscObject)pc, MARK, name, Keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The factorisation that montecarlo has replaced, or NULL */
static PCType Replaced(KSP ksp)
{
  const char *type = ((PetscObject)ksp->pc)->type_name;

  return type && !strcmp(type, PCMONTECARLO) && ksp->guess_zero ? MICAttached((PetscObject)ksp->pc, MARK) : NULL;
}

/* This comes before PCSetUp(), so that micauto gets to say what is built */
static PetscErrorCode KSPSetUp_ExactPreonly(KSP ksp)
{
  PetscFunctionBegin;
  if (ksp->pc && Replaced(ksp)) (void)PCMonteCarloSteer(ksp->pc);
  PetscCall(base.setup(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_ExactPreonly(KSP ksp)
{
  PetscFunctionBegin;
  if (!Replaced(ksp)) PetscFunctionReturn(base.solve(ksp));
  ksp->its    = 1;
  ksp->reason = KSP_CONVERGED_ITS;
  PetscCall(MICReplacedSolve(ksp, Replaced(ksp), ksp->vec_rhs, ksp->vec_sol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPMatSolve_ExactPreonly(KSP ksp, Mat B, Mat X)
{
  PetscFunctionBegin;
  if (!Replaced(ksp)) PetscFunctionReturn(base.matsolve(ksp, B, X));
  MICKSPBeginMatSolve(ksp);
  ksp->its    = 1;
  ksp->reason = KSP_CONVERGED_ITS;
  for (PetscInt j = 0; j < B->cmap->N; j++) {
    Vec b, x;

    PetscCall(MatDenseGetColumnVecRead(B, j, &b));
    PetscCall(MatDenseGetColumnVecWrite(X, j, &x));
    PetscCall(MICReplacedSolve(ksp, Replaced(ksp), b, x));
    PetscCall(MatDenseRestoreColumnVecWrite(X, j, &x));
    PetscCall(MatDenseRestoreColumnVecRead(B, j, &b));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_ExactPreonly(KSP ksp, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  if (base.view) PetscCall(base.view(ksp, viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (ascii && ksp->pc && Replaced(ksp)) PetscCall(MICReplacedView(ksp, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_ExactPreonly(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(MICReplacedReset(ksp));
  PetscCall(base.destroy(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPCreate_ExactPreonly(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(createPreonly(ksp));
  base               = *ksp->ops;
  ksp->ops->setup    = KSPSetUp_ExactPreonly;
  ksp->ops->reset    = MICReplacedReset;
  ksp->ops->solve    = KSPSolve_ExactPreonly;
  ksp->ops->matsolve = KSPMatSolve_ExactPreonly;
  ksp->ops->view     = KSPView_ExactPreonly;
  ksp->ops->destroy  = KSPDestroy_ExactPreonly;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHookPreonly(void)
{
  PetscFunctionBegin;
  PetscCall(KSPInitializePackage());
  PetscCall(PetscFunctionListFind(PCList, PCLU, &createLU));
  PetscCall(PetscFunctionListFind(PCList, PCCHOLESKY, &createCholesky));
  PetscCall(PetscFunctionListFind(KSPList, KSPPREONLY, &createPreonly));
  PetscCall(PCRegister(PCLU, PCCreate_MarkedLU));
  PetscCall(PCRegister(PCCHOLESKY, PCCreate_MarkedCholesky));
  PetscCall(KSPRegister(KSPPREONLY, KSPCreate_ExactPreonly));
  PetscCall(KSPRegister(KSPNONE, KSPCreate_ExactPreonly));
  PetscFunctionReturn(PETSC_SUCCESS);
}
