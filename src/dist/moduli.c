#include "dist/moduli.h"
#include "dist/exchange.h"
#include "dist/parts.h"

typedef struct {
  const MICRows     *rows;
  const PetscScalar *x, *ghosts; /* NULL for ones */
  PetscScalar       *y;
} Product;

static inline PetscReal SumRow(const MICSparse *A, PetscInt i, const PetscScalar x[])
{
  PetscReal sum = 0;

  if (!A->rows) return 0;
  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++)
    sum += PetscAbsScalar(x ? A->val[k] * x[A->col[k]] : A->val[k]);
  return sum;
}

static void SumPart(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Product *p = context;

  for (PetscInt i = first; i < end; i++)
    p->y[i] = SumRow(&p->rows->local, i, p->x) + SumRow(&p->rows->remote, i, p->ghosts);
}

static void SumColumns(const MICSparse *A, const PetscScalar x[], PetscScalar y[])
{
  for (PetscInt j = 0; j < A->cols; j++) y[j] = 0;
  for (PetscInt i = 0; i < A->rows; i++)
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++)
      y[A->col[k]] += PetscAbsScalar(x ? A->val[k] * x[i] : A->val[k]);
}

PetscErrorCode MICRowsMultiplyModuli(const MICRows *rows, const MICSettings *settings, PetscBool transpose,
                                     PetscBool ones, const PetscScalar x[], PetscScalar y[])
{
  const PetscInt n    = rows->local.rows;
  PetscSF        halo = NULL;
  PetscScalar   *ghosts;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(rows->remote.cols + 1, &ghosts));
  if (transpose || !ones) PetscCall(MICHaloCreate(rows->colLayout, rows->remote.cols, rows->ghost, &halo));
  if (transpose) {
    SumColumns(&rows->local, x, y);
    SumColumns(&rows->remote, x, ghosts);
    PetscCall(MICHaloReduce(halo, MPIU_SCALAR, MPIU_SUM, ghosts, y));
  } else {
    PetscCall(MICHaloFetch(halo, MPIU_SCALAR, x, ghosts));
    MICRunParts(settings, n, (double)MICRowsCount(rows, 0, n) / (double)PetscMax(1, n), SumPart,
                &(Product){rows, x, ones ? NULL : ghosts, y});
  }
  PetscCall(PetscSFDestroy(&halo));
  PetscCall(PetscFree(ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}
