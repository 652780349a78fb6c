/*
  The steps of a walk, with the almost-optimal probabilities P(s -> t) = |C(t, s)| / sum_k |C(k, s)| (Algorithm 5).

  Walks follow the columns of C = I - D^-1 A. The thesis's listings read rows, which is the same only if C is symmetric,
  and it is not where the diagonal varies.
*/
#include "montecarlo.h"

static int ByProbability(const void *a, const void *b)
{
  const MCStep *p = a, *q = b;

  if (p->probability != q->probability) return p->probability > q->probability ? -1 : 1;
  return (p->target > q->target) - (p->target < q->target);
}

/* For all states within so many steps of this rank's, numbered as in t->near */
PetscErrorCode MCTransitionsCreate(PC pc, Mat A, PetscInt steps, MCTransitions *t)
{
  PC_MonteCarlo *mc = pc->data;
  PetscScalar   *inverse;
  Mat            T;

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(mc->liveIn, &inverse));
  for (PetscInt i = 0; i < mc->n; i++) inverse[i] = MCInverseDiagonal(mc, i);
  PetscCall(VecRestoreArrayWrite(mc->liveIn, &inverse));
  PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &T));
  PetscCall(MatDiagonalScale(T, NULL, mc->liveIn));
  PetscCall(MICNeighbourhoodCreate(T, steps, &t->near));
  const MICCSR *columns = &t->near.csr;
  PetscCall(PetscMalloc2(columns->rows + 1, &t->start, columns->start[columns->rows] + 1, &t->step));
  t->start[0] = 0;
  for (PetscInt s = 0, n = 0; s < columns->rows; t->start[++s] = n) {
    PetscReal total = 0;

    for (PetscInt k = columns->start[s]; k < columns->start[s + 1]; k++) {
      if (columns->col[k] == s || columns->val[k] == 0) continue;
      t->step[n] = (MCStep){columns->col[k], PetscAbsScalar(columns->val[k]), -columns->val[k]};
      total += t->step[n++].probability;
    }
    for (PetscInt k = t->start[s]; k < n; k++) t->step[k].probability /= total;
  }
#pragma omp parallel for schedule(dynamic, 256)                                                                        \
    num_threads(MICThreadsFor(mc->how.threads, 50.0 * (double)t->start[columns->rows]))
  for (PetscInt s = 0; s < columns->rows; s++)
    qsort(t->step + t->start[s], (size_t)(t->start[s + 1] - t->start[s]), sizeof *t->step, ByProbability);
  t->near.csr = (MICCSR){.rows = columns->rows}; /* the arrays go with T */
  PetscCall(MatDestroy(&T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCTransitionsDestroy(MCTransitions *t)
{
  PetscFunctionBegin;
  PetscCall(MICNeighbourhoodDestroy(&t->near));
  PetscCall(PetscFree2(t->start, t->step));
  PetscFunctionReturn(PETSC_SUCCESS);
}
