#include "mat/residual.h"
#include "dist/moduli.h"
#include "mat/subclass.h"

#define ROW_OVER_LARGEST 10 /* a guess at a row's sum, for types that give only its largest entry */

PetscErrorCode MICMatHasRowSizes(Mat A, PetscBool *has)
{
  PetscFunctionBegin;
  PetscCall(MICMatIsAIJ(A, has));
  if (!*has)
    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)A, has, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ,
                                            MATSEQDENSE, ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = |A| |x|, where NULL stands for ones */
static PetscErrorCode MultiplyModuli(const MICResidual *s, Vec X, Vec Y)
{
  const PetscScalar *x = NULL;
  PetscScalar       *y;
  MICRows            rows;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(s->A, &rows));
  if (X) PetscCall(VecGetArrayRead(X, &x));
  PetscCall(VecGetArrayWrite(Y, &y));
  PetscCall(MICRowsMultiplyModuli(&rows, &s->settings, s->transposed, (PetscBool)!X, x, y));
  PetscCall(VecRestoreArrayWrite(Y, &y));
  if (X) PetscCall(VecRestoreArrayRead(X, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICResidualSet(MICResidual *s, Mat A, PetscBool transposed)
{
  const PetscObject object = (PetscObject)A;
  int               same = s->weight && s->id == object->id && s->state == object->state && s->transposed == transposed;
  PetscScalar      *weight;
  PetscBool         aij;
  Mat               turned = NULL;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, object->comm));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICResidualDestroy(s));
  *s = (MICResidual){.A = A, .transposed = transposed, .id = object->id, .state = object->state};
  PetscCall(MatMICCSRGetSettings(A, &s->settings));
  PetscCall(MatCreateVecs(A, &s->weight, &s->r));
  PetscCall(MICMatIsAIJ(A, &aij));
  PetscCall(MICMatHasRowSizes(A, &s->sized));
  if (!s->sized) PetscFunctionReturn(VecSet(s->weight, 1));
  if (!aij && transposed) PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &turned));
  PetscCall(aij ? MultiplyModuli(s, NULL, s->weight) : MatGetRowMaxAbs(turned ? turned : A, s->weight, NULL));
  PetscCall(MatDestroy(&turned));
  PetscCall(VecGetArray(s->weight, &weight));
  for (PetscInt i = 0; i < A->rmap->n; i++)
    weight[i] = PetscRealPart(weight[i]) > 8 / PETSC_MAX_REAL ? 1 / PetscRealPart(weight[i]) : 1;
  PetscCall(VecRestoreArray(s->weight, &weight));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICResidualDestroy(MICResidual *s)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&s->weight));
  PetscCall(VecDestroy(&s->r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICResidualCompute(MICResidual *s, Vec b, Vec x)
{
  PetscFunctionBegin;
  if (!s->transposed) PetscFunctionReturn(MatResidual(s->A, b, x, s->r));
  PetscCall(MatMultTranspose(s->A, x, s->r));
  PetscCall(VecAYPX(s->r, -1, b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICResidualNorm(const MICResidual *s, Vec V, PetscReal *norm)
{
  const PetscScalar *v, *weight;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(V, &v));
  PetscCall(VecGetArrayRead(s->weight, &weight));
  PetscCall(MICVectorScaledNorm(&s->settings, MICLiveLayout(s->A, s->A->rmap), weight, v, norm));
  PetscCall(VecRestoreArrayRead(s->weight, &weight));
  PetscCall(VecRestoreArrayRead(V, &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICResidualBound(const MICResidual *s, Vec x, Vec bound)
{
  PetscBool aij;

  PetscFunctionBegin;
  PetscCall(MICMatIsAIJ(s->A, &aij));
  if (aij) PetscFunctionReturn(MultiplyModuli(s, x, bound));
  PetscCall(VecPointwiseDivide(bound, x, s->weight));
  PetscCall(VecAbs(bound));
  PetscCall(VecScale(bound, ROW_OVER_LARGEST));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICResidualNoise(const MICResidual *s, Vec b, Vec x, PetscReal *noise)
{
  PetscReal ofProduct;
  Vec       product;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(s->r, &product));
  PetscCall(MICResidualBound(s, x, product));
  PetscCall(MICResidualNorm(s, product, &ofProduct));
  PetscCall(VecDestroy(&product));
  PetscCall(MICResidualNorm(s, b, noise));
  *noise += ofProduct;
  PetscFunctionReturn(PETSC_SUCCESS);
}
