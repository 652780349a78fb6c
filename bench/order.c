/* What reordering gains and costs, against -mat_miccsr_reorder never. -fields numbers so many unknowns field by field.
   With -solve, where the order changes, also a whole solve, and the same on the matrix in RCM order. */
#include "race.h"

static PetscBool symmetric;

static PetscErrorCode Multiply(Runner *r)
{
  return MatMult(r->A, r->x, r->y);
}

/* Runs on the AIJ matrix B as a fresh one of ours, with the setting of A */
static PetscErrorCode RunFresh(Runner *r, bool solve)
{
  MatMICCSRReorder reorder;
  Outcome          outcome;
  KSP              ksp;

  PetscFunctionBeginUser;
  PetscCall(MatMICCSRGetReorder(r->A, &reorder));
  PetscCall(MatConvert(r->B, MATMICCSR, MAT_INPLACE_MATRIX, &r->B));
  PetscCall(MatMICCSRSetReorder(r->B, reorder));
  PetscCall(MatMult(r->B, r->x, r->y));
  if (solve) {
    PetscCall(CreateSolver(r->B, NULL, symmetric ? KSPCG : KSPGMRES, PCMONTECARLO, &ksp));
    PetscCall(TimeSolve(ksp, r->y, r->peer, &outcome));
    PetscCheck(outcome.converged, WORLD, PETSC_ERR_NOT_CONVERGED, "%s did not converge", r->name);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(MatConvert(r->B, MATAIJ, MAT_INPLACE_MATRIX, &r->B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pack(Runner *r)
{
  return RunFresh(r, false);
}

static PetscErrorCode Solve(Runner *r)
{
  return RunFresh(r, true);
}

static PetscErrorCode NumberByFields(PetscInt fields, Mat *A)
{
  PetscInt rows, *old;
  IS       order;
  Mat      permuted;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(*A, &rows, NULL));
  PetscCall(PetscMalloc1(rows, &old));
  for (PetscInt i = 0; i < rows; i++) old[i] = i % (rows / fields) * fields + i / (rows / fields);
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, rows, old, PETSC_OWN_POINTER, &order));
  PetscCall(ISSetPermutation(order));
  PetscCall(MatPermute(*A, order, order, &permuted));
  PetscCall(ISDestroy(&order));
  PetscCall(MatDestroy(A));
  *A = permuted;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateInRCMOrder(Mat A, Mat *B)
{
  IS rows, cols;

  PetscFunctionBeginUser;
  PetscCall(MatGetOrdering(A, MATORDERINGRCM, &rows, &cols));
  PetscCall(MatPermute(A, rows, cols, B));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&cols));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Mat           aij, rcm = NULL, A[2];
  Vec           x, y, solution;
  MatMICCSRInfo info[2];
  PetscInt      fields = 1;
  PetscBool     solve  = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &aij));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-fields", &fields, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-solve", &solve, NULL));
  if (fields > 1) PetscCall(NumberByFields(fields, &aij));
  PetscCall(SuitsCG(aij, &symmetric));
  for (int k = 0; k < 2; k++) PetscCall(MatConvert(aij, MATMICCSR, MAT_INITIAL_MATRIX, &A[k]));
  PetscCall(MatMICCSRSetReorder(A[1], MAT_MICCSR_REORDER_NEVER));
  PetscCall(MatCreateVecs(aij, &x, &y));
  PetscCall(VecDuplicate(x, &solution));
  PetscCall(FillUniform(x, 1));
  PetscCall(Race(3, (Runner[]){{"auto", Multiply, A[0], .x = x, .y = y},
                               {"never", Multiply, A[1], .x = x, .y = y},
                               {"aij", Multiply, aij, .x = x, .y = y}}));
  for (int k = 0; k < 2; k++) PetscCall(MatMICCSRGetInfo(A[k], &info[k]));
  if (info[0].memory == info[1].memory) solve = PETSC_FALSE;
  if (solve) PetscCall(CreateInRCMOrder(aij, &rcm));
  PetscCall(Race(solve ? 5 : 2, (Runner[]){{"pack auto", Pack, A[0], aij, .x = x, .y = y},
                                           {"pack never", Pack, A[1], aij, .x = x, .y = y},
                                           {"solve auto", Solve, A[0], aij, .x = x, .y = y, .peer = solution},
                                           {"solve never", Solve, A[1], aij, .x = x, .y = y, .peer = solution},
                                           {"solve rcm", Solve, A[0], rcm, .x = x, .y = y, .peer = solution}}));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&solution));
  PetscCall(MatDestroy(&rcm));
  PetscCall(MatDestroy(&aij));
  PetscCall(PetscFinalize());
  return 0;
}
