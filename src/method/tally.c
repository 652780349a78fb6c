/* One pass over the rows, for the sums and the extremes that a survey is made of */
#include "method/tally.h"
#include "dist/parts.h"
#include "kernels/simd/isa.h"
#include "method/constants.h"

#define BATCH 256 /* rows whose sums are taken before any is judged */

/* Each is reduced by one MPI operation, as an array */
enum {
  STORED,
  COUPLED,
  SQUARES,
  POSITIVE,
  NEGATIVE,
  COMPLEX,
  TOTAL,
  BREADTH,
  DEFECT,
  ROOT_DEFECT,
  ENERGY,
  MASS,
  UNSETTLED,
  CROSSED,
  COUPLED_POSITIVE,
  SUMS
};
enum { RADIUS, MOST_DIAGONAL, MINUS_LEAST_DIAGONAL, LAST_NOT_FINITE, LAST_ZERO, MAXIMA }; /* rows count from 1 */

typedef struct {
  double    sum[SUMS], most[MAXIMA];
  MICDigest digest;
} Tally;

/* Of the entries times the unit, which keeps them in range */
static PetscReal SumSquares(const MICSparse *A, PetscInt i, PetscReal unit)
{
  PetscReal sum = 0;

  if (!A->rows) return 0;
  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) sum += PetscSqr(unit * PetscAbsScalar(A->val[k]));
  return sum;
}

/* Row i's sum of |C|^2, given 1 / |a_ii|. It is at most 1, so that a few wild rows do not speak for all. */
static inline PetscReal Coupling(const MICRows *rows, PetscInt i, const MICRowSums *row, PetscReal inverse)
{
  if (row->size * inverse > 1 / PETSC_MACHINE_EPSILON) return 1;
  if (row->size < MIC_IN_RANGE && inverse < MIC_IN_RANGE) return PetscMin(1, row->squares * (inverse * inverse) - 1);
  return PetscMin(1, SumSquares(&rows->local, i, inverse) + SumSquares(&rows->remote, i, inverse) - 1);
}

/* Returns 1 / |a_ii|, or 0 if the row cannot be scaled. A row of zeros is left out: it is harmless in a semidefinite
   matrix, and its diagonal is taken as 1. */
static inline PetscReal AddDiagonal(Tally *t, PetscInt row, PetscScalar diagonal, PetscReal size)
{
  const PetscReal modulus = PetscAbsScalar(diagonal), inverse = modulus > 8 / PETSC_MAX_REAL ? 1 / modulus : 0;

  if (!(size <= PETSC_MAX_REAL)) t->most[LAST_NOT_FINITE] = (double)row + 1;
  else if (inverse > 0 && size * inverse <= PETSC_MAX_REAL) {
    t->sum[PetscRealPart(diagonal) > 0 ? POSITIVE : NEGATIVE]++;
    if (PetscImaginaryPart(diagonal) != 0) t->sum[COMPLEX]++;
    t->most[RADIUS]               = PetscMax(t->most[RADIUS], (size - modulus) * inverse);
    t->most[MOST_DIAGONAL]        = PetscMax(t->most[MOST_DIAGONAL], modulus);
    t->most[MINUS_LEAST_DIAGONAL] = PetscMax(t->most[MINUS_LEAST_DIAGONAL], -modulus);
    return inverse;
  } else if (size > 0) t->most[LAST_ZERO] = (double)row + 1;
  return 0;
}

static Tally EmptyTally(void)
{
  return (Tally){.most[MINUS_LEAST_DIAGONAL] = -HUGE_VAL};
}

/* Reduces over the ranks, and fails on what no method can scale */
static PetscErrorCode Conclude(PetscLayout layout, Tally *t, MICSurvey *s, MICForm *form, MICFailure *failure)
{
  MPI_Comm comm = layout->comm;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, t->sum, SUMS, MPI_DOUBLE, MPI_SUM, comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, t->most, MAXIMA, MPI_DOUBLE, MPI_MAX, comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &t->digest, 3, MPI_UINT64_T, MPI_SUM, comm));
  if (t->most[LAST_NOT_FINITE] > 0)
    MICFail(failure, "row %.0f of the matrix holds a NaN or an Inf. Check its assembly, with -fp_trap for example",
            t->most[LAST_NOT_FINITE] - 1);
  s->lastZero      = (PetscInt)t->most[LAST_ZERO] - 1;
  s->ranks         = layout->size;
  s->rows          = (PetscReal)layout->N;
  s->pattern       = t->digest.pattern;
  s->zeros         = (PetscReal)t->digest.zeros;
  s->entries       = t->sum[STORED] - s->zeros;
  s->coupling      = t->sum[SQUARES] / PetscMax(1, t->sum[COUPLED]);
  s->radius        = t->most[RADIUS];
  s->rowSum        = t->sum[TOTAL] / PetscMax(1, t->sum[COUPLED]);
  s->leastDiagonal = -t->most[MINUS_LEAST_DIAGONAL];
  s->mostDiagonal  = t->most[MOST_DIAGONAL];
  s->sign          = t->sum[NEGATIVE] > 0 ? -1 : 1;
  s->mixed         = (PetscBool)(t->sum[COUPLED_POSITIVE] > 0 && t->sum[COUPLED_POSITIVE] < t->sum[COUPLED]);
  *form     = (MICForm){t->sum[POSITIVE] > 0, t->sum[NEGATIVE] > 0, t->sum[COMPLEX] == 0 && !t->digest.asymmetry};
  s->defect = s->least = 1;
  if (2 * t->sum[UNSETTLED] <= t->sum[COUPLED]) PetscFunctionReturn(PETSC_SUCCESS);
  s->breadth = t->sum[BREADTH] / t->sum[UNSETTLED];
  s->crossed = t->sum[CROSSED] / t->sum[UNSETTLED];
  s->defect  = t->sum[DEFECT] / t->sum[UNSETTLED];
  /* The first is right both for a shift of all rows, and for a boundary around rows that sum to zero. The second is
     the constant's Rayleigh quotient, which sees heavy parts that float in light ones. */
  s->least = PetscMin(PetscSqr(t->sum[ROOT_DEFECT] / t->sum[UNSETTLED]), t->sum[ENERGY] / t->sum[MASS]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const MICSystem *system;
  Tally           *tally; /* of each part */
} Pass;

/* Leaves the diagonal in the scale */
static inline void AddRow(const MICSystem *system, PetscInt i, const MICRowSums *row, Tally *t)
{
  const PetscInt  global = system->rows.rowLayout->rstart + i;
  const PetscReal mass = PetscAbsScalar(row->diagonal), inverse = AddDiagonal(t, global, row->diagonal, row->size);
  const bool      settled = (1 + MICUnder(SETTLED)) * mass >= MICUnder(SETTLED) * row->size;

  system->scale[i]   = row->diagonal;
  system->settled[i] = settled;
  if (settled) t->digest.pattern += MICMix((uint64_t)global + 1);
  /* Fixed unknowns and inactive cells are solved at once, and would make the rest look easy */
  if (row->size == mass) return;
  const PetscReal   coupling = inverse > 0 ? Coupling(&system->rows, i, row, inverse) : 1;
  const PetscScalar total    = (row->total * inverse) * (PetscConj(row->diagonal) * inverse);

  t->sum[COUPLED]++;
  if (PetscRealPart(row->diagonal) > 0) t->sum[COUPLED_POSITIVE]++;
  t->sum[SQUARES] += coupling;
  t->sum[TOTAL] += PetscMin(1, PetscRealPart(total));
  if (settled || inverse == 0) return;
  const PetscReal defect = PetscMin(1, PetscAbsScalar(total)), breadth = (row->size - mass) * inverse;

  t->sum[BREADTH] += PetscMin(WILD_BREADTH, breadth);
  t->sum[DEFECT] += defect;
  t->sum[ROOT_DEFECT] += PetscSqrtReal(defect);
  t->sum[ENERGY] += defect * mass;
  t->sum[MASS] += mass;
  t->sum[CROSSED] += (breadth > CROSSED_BREADTH) & (coupling > CROSSED_COUPLING);
  t->sum[UNSETTLED]++;
}

static void TallyPart(const void *context, int part, PetscInt begin, PetscInt end)
{
  const MICSystem   system = *((const Pass *)context)->system; /* a copy, which the stores cannot change */
  const MICRows    *rows   = &system.rows;
  const MICRowBlock local  = {rows->local, rows->rowLayout->rstart, NULL},
                    remote = {rows->remote, local.first, rows->ghost};
  MICRowSumKernel *sumRows = MICKernelsGet(system.settings.isa)->sumRows;
  Tally            t       = EmptyTally();

  t.sum[STORED] = (double)MICRowsCount(rows, begin, end);
  for (PetscInt first = begin; first < end; first += BATCH) {
    const PetscInt stop        = PetscMin(end, first + BATCH);
    MICRowSums     sums[BATCH] = {{0}};
    MICDigest      digest      = t.digest;

    sumRows(&local, first, stop, sums, &digest);
    if (rows->remote.rows) sumRows(&remote, first, stop, sums, &digest);
    t.digest = digest;
    for (PetscInt i = first; i < stop; i++) AddRow(&system, i, &sums[i - first], &t);
  }
  ((const Pass *)context)->tally[part] = t;
}

PetscErrorCode MICTallyRows(MICSystem *system, MICForm *form, MICFailure *failure)
{
  const PetscInt n      = system->layout->n;
  const double   length = (double)MICRowsCount(&system->rows, 0, n) / (double)PetscMax(1, n);
  Tally          part[MIC_PARTS], all = EmptyTally();
  const int parts = MICRunParts(&system->settings, n, 5 * length, TallyPart, &(Pass){.system = system, .tally = part});

  for (int p = 0; p < parts; p++) {
    for (int k = 0; k < SUMS; k++) all.sum[k] += part[p].sum[k];
    for (int k = 0; k < MAXIMA; k++) all.most[k] = PetscMax(all.most[k], part[p].most[k]);
    all.digest.zeros += part[p].digest.zeros;
    all.digest.pattern += part[p].digest.pattern;
    all.digest.asymmetry += part[p].digest.asymmetry;
  }
  return Conclude(system->layout, &all, &system->survey, form, failure);
}

PetscErrorCode MICTallyDiagonal(MICSystem *system, MICForm *form, MICFailure *failure)
{
  Tally all = EmptyTally();

  for (PetscInt i = 0; i < system->layout->n; i++)
    AddDiagonal(&all, system->layout->rstart + i, system->scale[i], PetscAbsScalar(system->scale[i]));
  return Conclude(system->layout, &all, &system->survey, form, failure);
}
