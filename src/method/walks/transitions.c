/*
  The steps of a walk, with the almost-optimal probabilities P(s -> t) = |C(t, s)| / sum_k |C(k, s)| (Algorithm 5).

  Walks follow the columns of C = I - D^-1 A. The thesis's listings read rows, which is the same only if C is symmetric,
  and it is not where the diagonal varies.
*/
#include "method/walks/transitions.h"
#include "dist/transpose.h"
#include "kernels/base/team.h"

static int ByProbability(const void *a, const void *b)
{
  const MICTransition *p = a, *q = b;

  if (p->probability != q->probability) return p->probability > q->probability ? -1 : 1;
  return (p->target > q->target) - (p->target < q->target);
}

static bool SortSteps(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const MICTransitions *t = context;

  for (PetscInt s = first; s < end; s++)
    qsort(t->step + t->start[s], (size_t)(t->start[s + 1] - t->start[s]), sizeof *t->step, ByProbability);
  return true;
}

/* Drops the steps that no walk takes, so that a dense column leads nowhere. The diagonal, which is no step, is given
   the sum of all the steps' moduli. */
static void DropUnlikely(PetscInt first, PetscReal threshold, MICSparse *T)
{
  for (PetscInt s = 0, k = 0, kept = 0; s < T->rows; s++) {
    PetscReal total = 0;

    for (PetscInt j = k; j < T->start[s + 1]; j++) total += T->col[j] == first + s ? 0 : PetscAbsScalar(T->val[j]);
    for (; k < T->start[s + 1]; k++) {
      const bool diagonal = T->col[k] == first + s;

      if (!diagonal && PetscAbsScalar(T->val[k]) < threshold / 2 * total) continue;
      T->col[kept]   = T->col[k];
      T->val[kept++] = diagonal ? total : T->val[k];
    }
    T->start[s + 1] = kept;
  }
}

/* The columns of D^-1 A, as rows */
static PetscErrorCode ScaledColumns(const MICSystem *system, PetscReal threshold, MICRows *T)
{
  MICRows   scaled;
  MICSparse joined;

  PetscFunctionBegin;
  PetscCall(MICRowsJoin(&system->rows, &joined));
  for (PetscInt i = 0; i < joined.rows; i++)
    for (PetscInt k = joined.start[i]; k < joined.start[i + 1]; k++) joined.val[k] *= MICInverseDiagonal(system, i);
  PetscCall(MICRowsCreate(system->layout, system->layout, &joined, &scaled));
  PetscCall(MICRowsTranspose(&scaled, PETSC_FALSE, system->settings.threads, T));
  MICRowsDestroy(&scaled);
  PetscCall(MICRowsJoin(T, &joined));
  MICRowsDestroy(T);
  DropUnlikely(system->layout->rstart, threshold, &joined);
  PetscCall(MICRowsCreate(system->layout, system->layout, &joined, T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICTransitionsCreate(const MICSystem *system, PetscInt steps, PetscReal threshold, MICTransitions *t)
{
  MICRows T;

  PetscFunctionBegin;
  PetscCall(ScaledColumns(system, threshold, &T));
  PetscCall(MICNeighbourhoodCreate(&T, steps, &t->near));
  const MICSparse *columns = &t->near.csr;
  PetscCall(PetscMalloc2(columns->rows + 1, &t->start, columns->start[columns->rows] + 1, &t->step));
  t->start[0] = 0;
  for (PetscInt s = 0, n = 0; s < columns->rows; s++) {
    PetscReal total = 0;

    for (PetscInt k = columns->start[s]; k < columns->start[s + 1]; k++) {
      if (columns->col[k] == s || columns->val[k] == 0) continue;
      t->step[n] = (MICTransition){columns->col[k], PetscAbsScalar(columns->val[k]), -columns->val[k]};
      total += t->step[n++].probability;
    }
    total = PetscMax(total, PetscRealPart(MICSparseEntry(columns, s, s))); /* a row of zeros has no diagonal */
    for (PetscInt k = t->start[s]; k < n; k++) t->step[k].probability /= total;
    t->start[s + 1] = n;
  }
  MICDeal(MICThreadsFor(system->settings.threads, 50.0 * (double)t->start[columns->rows]), columns->rows, 256,
          SortSteps, t);
  MICNeighbourhoodDropEntries(&t->near);
  MICRowsDestroy(&T);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICTransitionsDestroy(MICTransitions *t)
{
  PetscFunctionBegin;
  PetscCall(MICNeighbourhoodDestroy(&t->near));
  PetscCall(PetscFree2(t->start, t->step));
  PetscFunctionReturn(PETSC_SUCCESS);
}
