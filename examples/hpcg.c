/* HPCG's problem and method from PETSc's own parts. Nothing here names our types: options choose them. */
#include <petscdmda.h>
#include "support/support.h"

static const char help[] =
    "HPCG's 27-point problem, by CG with a 4-level V-cycle of symmetric Gauss-Seidel, timed to a\n"
    "true relative residual of 1e-8. This is not the official benchmark, and gives no rating.\n"
    "  hpcg [-n EDGE] [-dm_mat_type miccsr -mat_miccsr_sor multicolor]\n\n";

#define LEVELS 4

/* Every level has the same stencil: 26 on the diagonal, and -1 for each neighbour */
static PetscErrorCode CreateOperator(DM grid, Mat *A)
{
  DMDALocalInfo g;

  PetscFunctionBeginUser;
  PetscCall(DMCreateMatrix(grid, A));
  PetscCall(DMDAGetLocalInfo(grid, &g));
  for (PetscInt p = 0; p < g.xm * g.ym * g.zm; p++) {
    const MatStencil row = {.i = g.xs + p % g.xm, .j = g.ys + p / g.xm % g.ym, .k = g.zs + p / g.xm / g.ym};
    MatStencil       col[27];
    PetscScalar      val[27];
    PetscInt         n = 0;

    for (int s = 0; s < 27; s++) {
      col[n] = (MatStencil){.i = row.i + s % 3 - 1, .j = row.j + s / 3 % 3 - 1, .k = row.k + s / 9 - 1};
      val[n] = s == 13 ? 26 : -1;
      n += col[n].i >= 0 && col[n].i < g.mx && col[n].j >= 0 && col[n].j < g.my && col[n].k >= 0 && col[n].k < g.mz;
    }
    PetscCall(MatSetValuesStencil(*A, 1, &row, n, col, val, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* HPCG restricts by injection, and prolongs by its transpose */
static PetscErrorCode CreateTransfer(DM coarse, DM fine, Mat *R)
{
  DMDALocalInfo c, f;
  AO            ordering;
  PetscInt      begin, *col;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(coarse, &c));
  PetscCall(DMDAGetLocalInfo(fine, &f));
  const PetscInt n = c.xm * c.ym * c.zm;
  PetscCall(PetscMalloc1(n, &col));
  for (PetscInt p = 0; p < n; p++)
    col[p] = 2 * (c.xs + p % c.xm + f.mx * (c.ys + p / c.xm % c.ym + f.my * (c.zs + p / c.xm / c.ym)));
  PetscCall(DMDAGetAO(fine, &ordering));
  PetscCall(AOApplicationToPetsc(ordering, n, col));
  PetscCall(
      MatCreateAIJ(PETSC_COMM_WORLD, n, f.xm * f.ym * f.zm, PETSC_DETERMINE, PETSC_DETERMINE, 1, NULL, 1, NULL, R));
  PetscCall(MatGetOwnershipRange(*R, &begin, NULL));
  for (PetscInt p = 0; p < n; p++) PetscCall(MatSetValue(*R, begin + p, col[p], 1, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*R, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*R, MAT_FINAL_ASSEMBLY));
  PetscCall(PetscFree(col));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a solution of all ones. A product here would take the packing out of the timed solve. */
static PetscErrorCode SetRightHandSide(Mat A, Vec b)
{
  PetscInt     begin, end, length;
  PetscScalar *sum;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  PetscCall(VecGetArrayWrite(b, &sum));
  for (PetscInt i = begin; i < end; i++) {
    PetscCall(MatGetRow(A, i, &length, NULL, NULL));
    sum[i - begin] = (PetscReal)(27 - length);
    PetscCall(MatRestoreRow(A, i, &length, NULL, NULL));
  }
  PetscCall(VecRestoreArrayWrite(b, &sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One symmetric sweep, on the coarsest level too */
static PetscErrorCode SetSmoother(PC mg, PetscInt level, Mat A)
{
  KSP smoother;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(PCMGGetSmoother(mg, level, &smoother));
  PetscCall(KSPSetOperators(smoother, A, A));
  PetscCall(KSPSetType(smoother, KSPRICHARDSON));
  PetscCall(KSPSetNormType(smoother, KSP_NORM_NONE));
  PetscCall(KSPSetTolerances(smoother, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 1));
  PetscCall(KSPGetPC(smoother, &pc));
  PetscCall(PCSetType(pc, PCSOR));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt n = 65;
  DM       grid[LEVELS];
  Mat      A[LEVELS], R;
  MatType  type;
  Mat      block;
  Vec      x, b;
  KSP      ksp;
  PC       mg;
  Outcome  out;

  PetscFunctionBeginUser;
  CheckAddressSpace();
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscMICInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  if (n < 17 || n > 425 || n % 8 != 1)
    Refuse("-n must be 1 more than a multiple of 8, from 17 to 425, so that the grid halves three times");
  const PetscInt edge = n / 8 + 1;
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, edge,
                         edge, edge, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid[0]));
  PetscCall(DMSetFromOptions(grid[0]));
  PetscCall(DMSetUp(grid[0]));
  for (int l = 1; l < LEVELS; l++) PetscCall(DMRefine(grid[l - 1], PETSC_COMM_WORLD, &grid[l]));
  for (int l = 0; l < LEVELS; l++) PetscCall(CreateOperator(grid[l], &A[l]));

  PetscCall(CreateSolver(A[LEVELS - 1], NULL, KSPCG, PCMG, &ksp));
  PetscCall(KSPGetPC(ksp, &mg));
  PetscCall(PCMGSetLevels(mg, LEVELS, NULL));
  for (int l = 0; l < LEVELS; l++) {
    PetscCall(SetSmoother(mg, l, A[l]));
    if (!l) continue;
    PetscCall(CreateTransfer(grid[l - 1], grid[l], &R));
    PetscCall(PCMGSetRestriction(mg, l, R));
    PetscCall(MatDestroy(&R));
  }
  PetscCall(MatCreateVecs(A[LEVELS - 1], &x, &b));
  PetscCall(SetRightHandSide(A[LEVELS - 1], b));
  PetscCall(TimeSolve(ksp, b, x, &out));
  PetscCall(MatGetDiagonalBlock(A[LEVELS - 1], &block));
  PetscCall(MatGetType(block, &type));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%s: %" PetscInt_FMT " iterations, true residual %.2e, %.4f s (not an official HPCG result)\n",
                        type, out.iterations, (double)out.residual, out.setUp + out.solve));

  for (int l = 0; l < LEVELS; l++) {
    PetscCall(MatDestroy(&A[l]));
    PetscCall(DMDestroy(&grid[l]));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(PetscFinalize());
  return out.converged ? EXIT_SUCCESS : 2;
}
