/* The fused products against two products. With -tall, on a matrix of that many rows for each of the given one's. */
#include "race.h"

/* x and y have the columns' layout, and the peer holds two vectors with the rows' */
static PetscErrorCode Normal(Runner *r)
{
  return MatMICCSRMultNormal(r->A, r->x, r->y);
}

static PetscErrorCode Both(Runner *r)
{
  const Vec *tall = r->peer;

  return MatMICCSRMultBoth(r->A, r->x, tall[0], tall[1], r->y);
}

static PetscErrorCode Twice(Runner *r)
{
  const Vec *tall = r->peer;

  PetscFunctionBeginUser;
  PetscCall(MatMult(r->A, r->x, tall[0]));
  PetscCall(MatMultTranspose(r->A, tall[0], r->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As in a fit to many measurements: each row has some of the given row's columns, with values of its own */
static PetscErrorCode Stretch(PetscInt each, Mat *A)
{
  PetscInt rows, length;
  Mat      tall;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(*A, &rows, NULL));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, each * rows, rows, 27, NULL, &tall));
  for (PetscInt i = 0; i < rows; i++) {
    const PetscInt *col;

    PetscCall(MatGetRow(*A, i, &length, &col, NULL));
    for (PetscInt r = each * i; r < each * (i + 1); r++)
      for (PetscInt k = 0; k < PetscMin(length, 27); k++)
        if (rand() % 2)
          PetscCall(MatSetValue(tall, r, col[k], 1.0 / (1 + rand()), INSERT_VALUES)); /* NOLINT: any will do */
    PetscCall(MatRestoreRow(*A, i, &length, &col, NULL));
  }
  PetscCall(MatAssemblyBegin(tall, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(tall, MAT_FINAL_ASSEMBLY));
  PetscCall(MatDestroy(A));
  *A = tall;
  PetscCall(Record("matrix", "bytes", CSRBytes(tall)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Mat      aij, ours;
  Vec      x, y, tall[2];
  PetscInt each = 1;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &aij));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-tall", &each, NULL));
  if (each > 1) PetscCall(Stretch(each, &aij));
  PetscCall(MatConvert(aij, MATMICCSR, MAT_INITIAL_MATRIX, &ours));
  PetscCall(MatCreateVecs(aij, &x, &tall[0]));
  PetscCall(MatCreateVecs(aij, &y, &tall[1]));
  PetscCall(FillUniform(x, 1));
  PetscCall(FillUniform(tall[1], 2));
  PetscCall(Race(4, (Runner[]){{"normal", Normal, ours, .x = x, .y = y, .peer = tall},
                               {"both", Both, ours, .x = x, .y = y, .peer = tall},
                               {"miccsr", Twice, ours, .x = x, .y = y, .peer = tall},
                               {"aij", Twice, aij, .x = x, .y = y, .peer = tall}}));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&tall[k]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&ours));
  PetscCall(MatDestroy(&aij));
  PetscCall(PetscFinalize());
  return 0;
}
