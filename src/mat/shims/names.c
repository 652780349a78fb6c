/*
  Some graph algorithms and preconditioners of PETSc compare a matrix's type with AIJ's by its whole name, and take a
  subclass for something else. They are found through PETSc's registries, so they can be wrapped: our matrix is plain
  AIJ while they run.
*/
#include <strings.h>
#include <petscmatcoarsen.h>
#include <petsc/private/pcimpl.h>
#include "mat/shims/names.h"
#include "mat/subclass.h"

typedef PetscErrorCode Ordering(Mat, MatOrderingType, IS *, IS *);

static const char *const orderings[] = {MATORDERINGNATURAL, MATORDERINGND,        MATORDERING1WD, MATORDERINGRCM,
                                        MATORDERINGQMD,     MATORDERINGROWLENGTH, MATORDERINGWBM, MATORDERINGSPECTRAL,
                                        MATORDERINGAMD,     MATORDERINGMETISND};
static const char *const colorings[] = {MATCOLORINGJP, MATCOLORINGGREEDY};

static Ordering *order[PETSC_STATIC_ARRAY_LENGTH(orderings)];
static PetscErrorCode (*createColoring[PETSC_STATIC_ARRAY_LENGTH(colorings)])(MatColoring);
static PetscErrorCode (*applyColoring[PETSC_STATIC_ARRAY_LENGTH(colorings)])(MatColoring, ISColoring *);
static PetscErrorCode (*createMatching)(MatCoarsen), (*applyMatching)(MatCoarsen);

static PetscErrorCode (*createILU)(PC), (*setUpILU)(PC);

static size_t Position(const char *const names[], size_t count, const char name[])
{
  size_t k = 0;

  while (k + 1 < count && strcasecmp(names[k], name) != 0) k++;
  return k;
}

static PetscErrorCode MatGetOrdering_Plain(Mat A, MatOrderingType type, IS *rows, IS *columns)
{
  MICLoan loan;

  PetscFunctionBegin;
  if (!MatIsMICCSR(A) || !MatIsParallelAIJ(A))
    PetscCall(order[Position(orderings, PETSC_STATIC_ARRAY_LENGTH(orderings), type)](A, type, rows, columns));
  else {
    PetscCall(MatMICCSRLend(A, &loan));
    PetscCall(MatGetOrdering(A, type, rows, columns));
    PetscCall(MatMICCSRReclaim(&loan));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatColoringApply_Plain(MatColoring coloring, ISColoring *colors)
{
  MICLoan loan;

  PetscFunctionBegin;
  PetscCall(MatMICCSRLend(coloring->mat, &loan));
  PetscCall(
      applyColoring[Position(colorings, PETSC_STATIC_ARRAY_LENGTH(colorings), ((PetscObject)coloring)->type_name)](
          coloring, colors));
  PetscCall(MatMICCSRReclaim(&loan));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateColoring(MatColoring coloring, size_t k)
{
  PetscFunctionBegin;
  PetscCall(createColoring[k](coloring));
  applyColoring[k]     = coloring->ops->apply;
  coloring->ops->apply = MatColoringApply_Plain;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatColoringCreate_PlainJP(MatColoring coloring)
{
  return CreateColoring(coloring, 0);
}

static PetscErrorCode MatColoringCreate_PlainGreedy(MatColoring coloring)
{
  return CreateColoring(coloring, 1);
}

static PetscErrorCode MatCoarsenApply_PlainHEM(MatCoarsen coarsen)
{
  MICLoan loan;

  PetscFunctionBegin;
  PetscCall(MatMICCSRLend(coarsen->graph, &loan));
  PetscCall(applyMatching(coarsen));
  PetscCall(MatMICCSRReclaim(&loan));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCoarsenCreate_PlainHEM(MatCoarsen coarsen)
{
  PetscFunctionBegin;
  PetscCall(createMatching(coarsen));
  applyMatching       = coarsen->ops->apply;
  coarsen->ops->apply = MatCoarsenApply_PlainHEM;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ILU would put another shift in place of this one. A loan costs the packed copy, so other shifts make none. */
static PetscErrorCode PCSetUp_PlainILU(PC pc)
{
  MatFactorShiftType shift;
  MatSolverType      solver;
  MICLoan            loan = {0};

  PetscFunctionBegin;
  PetscCall(PCFactorGetShiftType(pc, &shift));
  PetscCall(PCFactorGetMatSolverType(pc, &solver));
  if (shift == MAT_SHIFT_NONZERO && !solver && MatIsMICCSR(pc->pmat) && !MatIsParallelAIJ(pc->pmat))
    PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERMIC));
  if (shift == MAT_SHIFT_NONZERO) PetscCall(MatMICCSRLend(pc->pmat, &loan));
  PetscCall(setUpILU(pc));
  PetscCall(MatMICCSRReclaim(&loan));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_PlainILU(PC pc)
{
  PetscFunctionBegin;
  PetscCall(createILU(pc));
  setUpILU       = pc->ops->setup;
  pc->ops->setup = PCSetUp_PlainILU;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICShimNames(void)
{
  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(orderings); k++) {
    PetscCall(PetscFunctionListFind(MatOrderingList, orderings[k], &order[k]));
    if (order[k]) PetscCall(MatOrderingRegister(orderings[k], MatGetOrdering_Plain));
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(colorings); k++) {
    PetscCall(PetscFunctionListFind(MatColoringList, colorings[k], &createColoring[k]));
    PetscCall(MatColoringRegister(colorings[k], k ? MatColoringCreate_PlainGreedy : MatColoringCreate_PlainJP));
  }
  PetscCall(PetscFunctionListFind(MatCoarsenList, MATCOARSENHEM, &createMatching));
  PetscCall(MatCoarsenRegister(MATCOARSENHEM, MatCoarsenCreate_PlainHEM));
  PetscCall(PCInitializePackage());
  PetscCall(PetscFunctionListFind(PCList, PCILU, &createILU));
  PetscCall(PCRegister(PCILU, PCCreate_PlainILU));
  PetscFunctionReturn(PETSC_SUCCESS);
}
