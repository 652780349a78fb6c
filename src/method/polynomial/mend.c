/*
  A constraint's row takes sum_j |a_ij|^2 / |a_jj|, the diagonal of the Schur complement that Jacobi would give. If its
  neighbours have no diagonal either, it takes its largest entry.
*/
#include "method/polynomial/mend.h"
#include "dist/exchange.h"
#include "method/constants.h"

typedef struct {
  PetscReal size, largest, schur;
} Row;

/* The inverse goes on over the ghosts, and may be NULL */
static Row ReadRow(const MICRows *rows, PetscInt i, const PetscReal inverse[])
{
  Row row = {0};

  for (int remote = 0; remote < 2; remote++) {
    const MICSparse *A = remote ? &rows->remote : &rows->local;

    for (PetscInt k = A->rows ? A->start[i] : 0; A->rows && k < A->start[i + 1]; k++) {
      const PetscReal modulus = PetscAbsScalar(A->val[k]);

      row.size += modulus;
      row.largest = PetscMax(row.largest, modulus);
      if (inverse) row.schur += modulus * (modulus * inverse[remote * rows->local.cols + A->col[k]]);
    }
  }
  return row;
}

static PetscErrorCode MendRows(MICSystem *system)
{
  const MICRows *rows = &system->rows;
  const PetscInt n    = system->layout->n;
  PetscReal     *inverse;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n + rows->remote.cols + 1, &inverse));
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal diagonal = PetscAbsScalar(MICSparseEntry(&rows->local, i, i));

    inverse[i] = diagonal > ReadRow(rows, i, NULL).size / MICUnder(NEGLIGIBLE) ? 1 / diagonal : 0;
  }
  PetscCall(MICRowsFetch(rows, MPIU_REAL, inverse, inverse + n));
  for (PetscInt i = 0; i < n; i++) {
    if (inverse[i] > 0) continue;
    const Row row = ReadRow(rows, i, inverse);
    if (row.largest > 0) system->scale[i] = 1 / (row.schur > 0 ? row.schur : row.largest);
  }
  PetscCall(PetscFree(inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICMendDiagonal(MICSystem *system, PetscBool definite)
{
  MICSurvey *s = &system->survey;

  PetscFunctionBegin;
  if (s->hasEntries && !s->hermitian) PetscCall(MendRows(system));
  if (!definite) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt i = 0; i < system->layout->n && !s->hermitian; i++)
    system->scale[i] = PetscSqrtReal(PetscAbsScalar(system->scale[i]));
  s->hermitian = PETSC_TRUE;
  s->sign      = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}
