#include "mat/verify.h"
#include "dist/rows.h"
#include "kernels/base/transpose.h"
#include "kernels/packed/apply.h"

/* The first row whose product is farther from the plain sum than any order of summation could put it, or -1 */
static PetscInt FindWrongRow(const MICSparse *A, const PetscScalar x[], const PetscScalar product[])
{
  for (PetscInt i = 0; i < A->rows; i++) {
    PetscScalar sum  = 0;
    PetscReal   size = 0;

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      sum += A->val[k] * x[A->col[k]];
      size += PetscAbsScalar(A->val[k] * x[A->col[k]]);
    }
    const PetscReal bound = 4 * (PetscReal)(A->start[i + 1] - A->start[i] + 1) * (PETSC_MACHINE_EPSILON * size);
    if (!PetscIsInfOrNanReal(size) && !(PetscAbsScalar(product[i] - sum) <= bound)) return i;
  }
  return -1;
}

PetscErrorCode MICVerify(const MICCopy *copy, PetscBool transpose, const PetscScalar x[])
{
  MICSparse csr = copy->csr;
  MICUpdate u   = {.x = x, .alpha = 1};

  PetscFunctionBegin;
  if (transpose) MICCheckMemory(MICSparseTranspose(&copy->csr, 1, &csr));
  PetscCall(PetscMalloc1(csr.rows, &u.y));
  MICPackedApply(copy->packed, 1, &u);
  const PetscInt row = FindWrongRow(&csr, x, u.y);
  PetscCall(PetscFree(u.y));
  if (transpose) MICSparseFree(&csr);
  PetscCheck(row < 0, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The packed copy differs from the AIJ arrays in local row %" PetscInt_FMT
             ". If values were written through a raw pointer, "
             "call MatAssemblyBegin() and MatAssemblyEnd(), or PetscObjectStateIncrease(), after the write",
             row);
  PetscFunctionReturn(PETSC_SUCCESS);
}
