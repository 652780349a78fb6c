/*
  If A = L B R with diagonal L and R, and B has an even diagonal and small row and column sums, then A's own diagonal
  gives L and R where one of them is I or they are equal. The row sums tell R, and the column sums then tell L.
*/
#include "method/scaling.h"
#include "dist/exchange.h"
#include "kernels/base/hash.h"

#define SAMPLES 256
#define BETTER  0.2499 /* of the sums as they are, which a scaling must reach */

/* The side that was scaled */
typedef enum { NEITHER, BOTH, COLUMNS, ROWS } Side;

static PetscScalar Right(Side side, PetscScalar inverseDiagonal)
{
  return side == BOTH ? PetscSqrtReal(PetscAbsScalar(inverseDiagonal)) : side == COLUMNS ? inverseDiagonal : 1;
}

/* Over the local columns, and then the ghosts */
static PetscErrorCode InvertDiagonal(const MCSystem *system, PetscSF halo, PetscScalar inverse[])
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < system->layout->n; i++) inverse[i] = MCInverseDiagonal(system, i);
  PetscCall(MICHaloFetch(halo, MPIU_SCALAR, inverse, inverse + system->layout->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode JudgeRowSums(const MCSystem *system, const PetscScalar inverse[], Side *best)
{
  const PetscLayout layout = system->layout;
  const MICSparse  *local = &system->rows.local, *remote = &system->rows.remote;
  PetscReal         defect[ROWS] = {0};

  PetscFunctionBegin;
  for (int s = 0; s < SAMPLES; s++) {
    const PetscInt i = (PetscInt)(MICMix((uint64_t)s + 1) % (uint64_t)layout->N) - layout->rstart;

    for (Side side = NEITHER; side < ROWS && i >= 0 && i < layout->n; side++) {
      PetscScalar sum = 0;

      for (PetscInt k = local->start[i]; k < local->start[i + 1]; k++)
        sum += local->val[k] * Right(side, inverse[local->col[k]]);
      for (PetscInt k = remote->rows ? remote->start[i] : 0; remote->rows && k < remote->start[i + 1]; k++)
        sum += remote->val[k] * Right(side, inverse[layout->n + remote->col[k]]);
      if (MICRowsCount(&system->rows, i, i + 1) > 1)
        defect[side] += PetscMin(1, PetscAbsScalar(sum * inverse[i] / Right(side, inverse[i])));
    }
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, defect, ROWS, MPIU_REAL, MPIU_SUM, layout->comm));
  *best = !system->survey.hermitian && defect[COLUMNS] < defect[BOTH] ? COLUMNS : BOTH;
  if (!(defect[*best] < BETTER * defect[NEITHER])) *best = NEITHER;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode JudgeColumnSums(const MCSystem *system, PetscSF halo, const PetscScalar inverse[], Side *best)
{
  const PetscInt n = system->layout->n, all = n + system->rows.remote.cols;
  PetscScalar   *plain = MICAllocateZeros(2 * (size_t)all + 1, sizeof *plain), *scaled = plain + all;
  PetscReal      defect[2] = {0};

  PetscFunctionBegin;
  MICCheckMemory(plain);
  for (int remote = 0; remote < 2; remote++) {
    const MICSparse *A = remote ? &system->rows.remote : &system->rows.local;

    for (PetscInt i = 0; i < A->rows; i++)
      for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
        plain[remote * n + A->col[k]] += A->val[k];
        scaled[remote * n + A->col[k]] += inverse[i] * A->val[k];
      }
  }
  PetscCall(MICHaloAdd(halo, MPIU_SCALAR, plain + n, plain));
  PetscCall(MICHaloAdd(halo, MPIU_SCALAR, scaled + n, scaled));
  for (PetscInt j = 0; j < n; j++) {
    if (system->settled[j]) continue;
    defect[0] += PetscMin(1, PetscAbsScalar(plain[j] * inverse[j]));
    defect[1] += PetscMin(1, PetscAbsScalar(scaled[j]));
  }
  MICFree(plain);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, defect, 2, MPIU_REAL, MPIU_SUM, system->layout->comm));
  *best = defect[1] < BETTER * defect[0] ? ROWS : NEITHER;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Rescale(const MCSystem *system, Side side, const PetscScalar inverse[], MCRescaled *result)
{
  const PetscInt n = system->layout->n;
  PetscBool      sound;
  MICSparse      copy;
  MICRows        rows;

  PetscFunctionBegin;
  result->left  = MICAllocate((size_t)n, sizeof *result->left);
  result->right = MICAllocate((size_t)n, sizeof *result->right);
  MICCheckMemory(result->left && result->right);
  for (PetscInt i = 0; i < n; i++) {
    result->right[i] = Right(side, inverse[i]);
    result->left[i]  = system->survey.hermitian ? result->right[i] : inverse[i] / result->right[i];
  }
  PetscCall(MICRowsJoin(&system->rows, &copy));
  PetscCall(MICRowsCreate(system->layout, system->layout, &copy, &rows));
  for (int remote = 0; remote < 2; remote++) {
    const MICSparse *A = remote ? &rows.remote : &rows.local;

    for (PetscInt i = 0; i < A->rows; i++)
      for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
        const PetscInt j =
            remote ? n + MICLowerBound(system->rows.ghost, 0, system->rows.remote.cols, rows.ghost[A->col[k]])
                   : A->col[k];

        ((PetscScalar *)A->val)[k] *= result->left[i] * Right(side, inverse[j]);
      }
  }
  PetscCall(MCSystemCreateLike(system, &rows, NULL, &result->system, &sound));
  if (!sound) PetscCall(MCRescaledDestroy(result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCRescaledCreate(const MCSystem *system, MCRescaled *result)
{
  const MICRows *A       = &system->rows;
  const bool     suspect = system->survey.defect > MC_NEARLY_NULL, general = !system->survey.hermitian;
  Side           side = NEITHER;
  PetscSF        halo;

  PetscFunctionBegin;
  *result = (MCRescaled){0};
  if (!suspect && !general) PetscFunctionReturn(PETSC_SUCCESS);
  PetscScalar *inverse = MICAllocate((size_t)A->local.cols + (size_t)A->remote.cols, sizeof *inverse);
  MICCheckMemory(inverse);
  PetscCall(MICHaloCreate(A->colLayout, A->remote.cols, A->ghost, &halo));
  PetscCall(InvertDiagonal(system, halo, inverse));
  PetscCall(suspect ? JudgeRowSums(system, inverse, &side) : JudgeColumnSums(system, halo, inverse, &side));
  if (side != NEITHER) PetscCall(Rescale(system, side, inverse, result));
  PetscCall(PetscSFDestroy(&halo));
  MICFree(inverse);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCRescaledDestroy(MCRescaled *rescaled)
{
  PetscFunctionBegin;
  PetscCall(MCSystemDestroy(&rescaled->system));
  MICFree(rescaled->left);
  MICFree(rescaled->right);
  *rescaled = (MCRescaled){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
