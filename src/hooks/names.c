/* Each of these takes a subclass of AIJ for something else, so our matrix goes by AIJ's name while it runs. */
#include <petsc/private/pcimpl.h>
#include "hooks/names.h"
#include "mat/subclass.h"

typedef PetscErrorCode GetFactor(Mat, MatFactorType, Mat *);

enum { ILU, CP, GAMG, PRECONDITIONERS };
enum { STRUMPACK, PASTIX, CPARDISO, PACKAGES };

static PetscErrorCode (*createPC[PRECONDITIONERS])(PC), (*setUpPC[PRECONDITIONERS])(PC);
static PetscErrorCode (*createColoring)(MatColoring), (*applyColoring)(MatColoring, ISColoring *);
static PetscErrorCode (*createKAIJ)(Mat), (*setUpKAIJ)(Mat);

static GetFactor *getFactor[PACKAGES][MAT_FACTOR_NUM_TYPES];

static PetscErrorCode MatColoringApply_Disguised(MatColoring coloring, ISColoring *colors)
{
  PetscBool renamed;

  PetscFunctionBegin;
  PetscCall(MatMICCSRDisguise(coloring->mat, &renamed));
  const PetscErrorCode error = applyColoring(coloring, colors);
  PetscCall(MatMICCSRReveal(coloring->mat, renamed));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatColoringCreate_DisguisedJP(MatColoring coloring)
{
  PetscFunctionBegin;
  PetscCall(createColoring(coloring));
  applyColoring        = coloring->ops->apply;
  coloring->ops->apply = MatColoringApply_Disguised;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A parallel KAIJ matrix makes sequential ones of the two blocks, anew whenever they have changed */
static PetscErrorCode MatSetUp_RenamedKAIJ(Mat K)
{
  Mat A;

  PetscFunctionBegin;
  PetscCall(MatKAIJGetAIJ(K, &A));
  PetscCall(MatMICCSRUseAIJName(A));
  PetscCall(setUpKAIJ(K));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_RenamedKAIJ(Mat K)
{
  PetscFunctionBegin;
  PetscCall(createKAIJ(K));
  setUpKAIJ     = K->ops->setup;
  K->ops->setup = MatSetUp_RenamedKAIJ;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpDisguised(PC pc, int which)
{
  PetscBool renamed;

  PetscFunctionBegin;
  PetscCall(MatMICCSRDisguise(pc->pmat, &renamed));
  const PetscErrorCode error = setUpPC[which](pc);
  PetscCall(MatMICCSRReveal(pc->pmat, renamed));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ILU would put another shift in place of this one. The name also selects our solver type. */
static PetscErrorCode PCSetUp_DisguisedILU(PC pc)
{
  MatFactorShiftType shift;
  MatSolverType      solver;

  PetscFunctionBegin;
  PetscCall(PCFactorGetShiftType(pc, &shift));
  if (shift != MAT_SHIFT_NONZERO) PetscFunctionReturn(setUpPC[ILU](pc));
  PetscCall(PCFactorGetMatSolverType(pc, &solver));
  if (!solver && MatIsMICCSR(pc->pmat) && !MatIsParallelAIJ(pc->pmat))
    PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERMIC));
  PetscCall(SetUpDisguised(pc, ILU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_DisguisedCP(PC pc)
{
  return SetUpDisguised(pc, CP);
}

static PetscErrorCode PCSetUp_DisguisedGAMG(PC pc)
{
  PCGAMGType type;

  PetscFunctionBegin;
  PetscCall(PCGAMGGetType(pc, &type));
  PetscCall(type && !strcmp(type, PCGAMGCLASSICAL) ? SetUpDisguised(pc, GAMG) : setUpPC[GAMG](pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(PC pc, int which, PetscErrorCode (*setUp)(PC))
{
  PetscFunctionBegin;
  PetscCall(createPC[which](pc));
  setUpPC[which] = pc->ops->setup;
  pc->ops->setup = setUp;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_DisguisedILU(PC pc)
{
  return Create(pc, ILU, PCSetUp_DisguisedILU);
}

static PetscErrorCode PCCreate_DisguisedCP(PC pc)
{
  return Create(pc, CP, PCSetUp_DisguisedCP);
}

static PetscErrorCode PCCreate_DisguisedGAMG(PC pc)
{
  return Create(pc, GAMG, PCSetUp_DisguisedGAMG);
}

/* These packages look at the name in every phase, and take any other for a parallel matrix's. So it changes for good.
 */
static PetscErrorCode RenameAndGetFactor(int package, Mat A, MatFactorType type, Mat *F)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRUseAIJName(A));
  PetscCall(getFactor[package][type](A, type, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetFactor_RenamedSTRUMPACK(Mat A, MatFactorType type, Mat *F)
{
  return RenameAndGetFactor(STRUMPACK, A, type, F);
}

static PetscErrorCode MatGetFactor_RenamedPaStiX(Mat A, MatFactorType type, Mat *F)
{
  return RenameAndGetFactor(PASTIX, A, type, F);
}

static PetscErrorCode MatGetFactor_RenamedCPardiso(Mat A, MatFactorType type, Mat *F)
{
  return RenameAndGetFactor(CPARDISO, A, type, F);
}

static PetscErrorCode HookPackage(int package, MatSolverType name, GetFactor *wrapper)
{
  PetscFunctionBegin;
  for (MatFactorType type = MAT_FACTOR_LU; type < MAT_FACTOR_NUM_TYPES; type++) {
    PetscCall(MatSolverTypeGet(name, MATSEQAIJ, type, NULL, NULL, &getFactor[package][type]));
    if (getFactor[package][type]) PetscCall(MatSolverTypeRegister(name, MATSEQAIJ, type, wrapper));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HookPC(int which, PCType name, PetscErrorCode (*wrapper)(PC))
{
  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(PCList, name, &createPC[which]));
  PetscCall(PCRegister(name, wrapper));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHookNames(void)
{
  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(MatColoringList, MATCOLORINGJP, &createColoring));
  PetscCall(MatColoringRegister(MATCOLORINGJP, MatColoringCreate_DisguisedJP));
  PetscCall(PetscFunctionListFind(MatList, MATKAIJ, &createKAIJ));
  PetscCall(MatRegister(MATKAIJ, MatCreate_RenamedKAIJ));
  PetscCall(PCInitializePackage());
  PetscCall(HookPC(ILU, PCILU, PCCreate_DisguisedILU));
  PetscCall(HookPC(CP, PCCP, PCCreate_DisguisedCP));
  PetscCall(HookPC(GAMG, PCGAMG, PCCreate_DisguisedGAMG));
  PetscCall(HookPackage(STRUMPACK, MATSOLVERSTRUMPACK, MatGetFactor_RenamedSTRUMPACK));
  PetscCall(HookPackage(PASTIX, MATSOLVERPASTIX, MatGetFactor_RenamedPaStiX));
  PetscCall(HookPackage(CPARDISO, MATSOLVERMKL_CPARDISO, MatGetFactor_RenamedCPardiso));
  PetscFunctionReturn(PETSC_SUCCESS);
}
