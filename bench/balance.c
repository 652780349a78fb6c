/* The product on several ranks with the heaviest rows first: shared evenly by rows, and by nonzeros */
#include "race.h"

static PetscErrorCode Multiply(Runner *r)
{
  return MatMult(r->A, r->x, r->y);
}

static PetscErrorCode PutHeavyRowsFirst(Mat A, Mat *sorted)
{
  PetscInt rows, begin, end, *length, *order;
  IS       is;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &rows, NULL));
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  PetscCall(PetscCalloc2(rows, &length, rows, &order));
  for (PetscInt i = begin, n; i < end; i++) {
    PetscCall(MatGetRow(A, i, &n, NULL, NULL));
    length[i] = -n;
    PetscCall(MatRestoreRow(A, i, &n, NULL, NULL));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, length, (int)rows, MPIU_INT, MPI_SUM, WORLD));
  for (PetscInt i = 0; i < rows; i++) order[i] = i;
  PetscCall(PetscIntSortSemiOrderedWithArray(rows, length, order)); /* stable, so equal rows keep their locality */
  PetscCall(ISCreateGeneral(WORLD, end - begin, order + begin, PETSC_USE_POINTER, &is));
  PetscCall(MatCreateSubMatrix(A, is, NULL, MAT_INITIAL_MATRIX, sorted));
  PetscCall(ISDestroy(&is));
  PetscCall(PetscFree2(length, order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Runner  runner[] = {{.name = "by rows", .run = Multiply}, {.name = "by nonzeros", .run = Multiply}};
  Mat     A;
  MatInfo most, all;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &A));
  PetscCall(PutHeavyRowsFirst(A, &runner[0].A));
  PetscCall(TypeFromOptions(&runner[0].A));
  PetscCall(MatMICCSRCreateBalanced(runner[0].A, &runner[1].A));
  for (Runner *r = runner; r < runner + 2; r++) {
    PetscCall(MatCreateVecs(r->A, &r->x, &r->y));
    PetscCall(FillUniform(r->x, 1));
    PetscCall(MatGetInfo(r->A, MAT_GLOBAL_MAX, &most));
    PetscCall(MatGetInfo(r->A, MAT_GLOBAL_SUM, &all));
    PetscCall(Record(r->name, "imbalance", most.nz_used * PetscGlobalSize / all.nz_used));
  }
  PetscCall(Race(2, runner));
  for (Runner *r = runner; r < runner + 2; r++) {
    PetscCall(VecDestroy(&r->x));
    PetscCall(VecDestroy(&r->y));
    PetscCall(MatDestroy(&r->A));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
