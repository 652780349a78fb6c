#include "method/glance.h"
#include "method/constants.h"
#include "method/survey.h"
#include "method/symmetry.h"

#define SAMPLES 64 /* rows */

enum { NEGATIVE, POSITIVE, UNFIT, NOT_FINITE, LENGTHS, SQUARES, SAMPLED, COUPLING, SMOOTH, SUMS };

/* A link to another rank counts as if that row had the same diagonal */
static void SampleRow(const MICRows *rows, const PetscScalar diagonal[], PetscInt i, double sum[SUMS])
{
  const PetscReal own      = PetscAbsScalar(diagonal[i]);
  PetscScalar     total    = 0;
  PetscReal       coupling = -1;

  for (int remote = 0; remote < (rows->remote.rows ? 2 : 1); remote++) {
    const MICSparse *A = remote ? &rows->remote : &rows->local;

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      const PetscReal size = PetscAbsScalar(A->val[k]), other = remote ? own : PetscAbsScalar(diagonal[A->col[k]]);

      total += A->val[k];
      coupling += size / own * (size / other);
    }
  }
  if (coupling == 0) return;
  sum[SAMPLED]++;
  sum[COUPLING] += fmin(1, coupling);
  sum[SMOOTH] += PetscAbsScalar(total) < NEARLY_NULL * own;
}

PetscErrorCode MICTakeGlance(const MICRows *rows, MICGlance *glance)
{
  const PetscLayout layout    = rows->rowLayout;
  double            sum[SUMS] = {0};
  PetscScalar      *diagonal;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(layout->n + 1, &diagonal));
  for (PetscInt i = 0; i < layout->n; i++) {
    const double length = (double)MICRowsCount(rows, i, i + 1);

    diagonal[i] = MICSparseEntry(&rows->local, i, i);
    if (!isfinite(PetscAbsScalar(diagonal[i]))) sum[NOT_FINITE] = sum[UNFIT] = 1;
    else if (PetscAbsScalar(diagonal[i]) <= 8 / PETSC_MAX_REAL) sum[UNFIT] = 1;
    else sum[PetscRealPart(diagonal[i]) > 0 ? POSITIVE : NEGATIVE] = 1;
    sum[LENGTHS] += length;
    sum[SQUARES] += length * length;
  }
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  for (int s = 0; s < SAMPLES && layout->n && sum[UNFIT] == 0; s++) {
    const PetscInt i = MICVoter(layout, s) - layout->rstart;

    if (i >= 0 && i < layout->n) SampleRow(rows, diagonal, i, sum);
  }
  PetscCall(PetscFPTrapPop());
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, SUMS, MPI_DOUBLE, MPI_SUM, layout->comm));
  *glance = (MICGlance){.fullDiagonal = (PetscBool)(sum[UNFIT] == 0),
                        .oneSign      = (PetscBool)(sum[NEGATIVE] == 0 || sum[POSITIVE] == 0),
                        .crowding     = sum[SQUARES] * (double)layout->N / fmax(1, PetscSqr(sum[LENGTHS])),
                        .coupling     = sum[COUPLING] / fmax(1, sum[SAMPLED]),
                        .smooth       = sum[SMOOTH] / fmax(1, sum[SAMPLED])};
  if (sum[NOT_FINITE] == 0)
    PetscCall(MICIsHermitianToRounding(&(MICSettings){.threads = 1}, diagonal, rows, &glance->hermitian));
  PetscCall(PetscFree(diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}
