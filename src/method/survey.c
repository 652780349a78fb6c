#include "method/survey.h"
#include "dist/transpose.h"
#include "dist/parts.h"
#include "method/symmetry.h"
#include "method/constants.h"

#define GOLDEN   0x9e3779b97f4a7c15u                                     /* 2^64 over the golden ratio */
#define IN_RANGE (PetscSqrtReal(PETSC_MAX_REAL) * PETSC_MACHINE_EPSILON) /* whose squares can be summed */

/* Each is reduced by one MPI operation, as an array */
enum {
  ENTRIES,
  ZEROS,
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
  double   sum[SUMS], most[MAXIMA];
  uint64_t asymmetry, pattern;
} Tally;

/* Equal for an entry and its mirror's conjugate, and 0 for a zero of either sign */
static inline uint64_t Digest(bool upper, PetscScalar value)
{
  const double part[] = {(double)PetscRealPart(value) + 0.0,
                         (double)(upper ? PetscImaginaryPart(value) : -PetscImaginaryPart(value)) + 0.0};
  uint64_t     bits[2];

  memcpy(bits, part, sizeof bits);
  if (PetscDefined(USE_COMPLEX)) bits[0] += (bits[1] ^ bits[1] >> 32) * GOLDEN;
  return bits[0] ^ bits[0] >> 32;
}

/* Two vectors u and v of hashes, and the matrix D of digests, give u^T D v - v^T D u modulo 2^64. That is zero for a
   Hermitian matrix, wherever its rows live, and almost surely not for any other (Freivalds's test). */
static inline uint64_t U(PetscInt j)
{
  const uint64_t product = ((uint64_t)j + 1) * GOLDEN;

  return product ^ product >> 32;
}

static inline uint64_t V(uint64_t u)
{
  return u >> 23;
}

typedef struct {
  PetscScalar diagonal, total;
  PetscReal   size, squares; /* the second only of entries in range */
  PetscInt    zeros;
  uint64_t    Du, Dv, pattern;
} Row;

MIC_INLINE void AddEntry(Row *row, PetscInt i, PetscInt j, PetscScalar value, bool mirrors)
{
  const uint64_t u = U(j), digest = Digest(i < j, value);

  row->total += value;
  row->size += PetscAbsScalar(value);
  row->squares += PetscSqr(PetscMin(PetscAbsScalar(value), IN_RANGE));
  row->zeros += !digest;
  row->pattern += u;
  if (!mirrors) return;
  row->Du += digest * u;
  row->Dv += digest * V(u);
}

MIC_INLINE Row ReadRow(const MICRows *rows, PetscInt first, PetscInt i, bool mirrors)
{
  const MICSparse *local = &rows->local, *remote = &rows->remote;
  const PetscInt   end      = local->start[i + 1];
  PetscInt         diagonal = local->start[i];
  Row              row      = {0};

  for (PetscInt k = diagonal; k < end; k++) {
    AddEntry(&row, first + i, first + local->col[k], local->val[k], mirrors);
    diagonal += local->col[k] < i;
  }
  if (diagonal < end && local->col[diagonal] == i) row.diagonal = local->val[diagonal];
  if (remote->rows)
    for (PetscInt k = remote->start[i]; k < remote->start[i + 1]; k++)
      AddEntry(&row, first + i, rows->ghost[remote->col[k]], remote->val[k], mirrors);
  return row;
}

/* Of the entries times the unit, which keeps them in range */
static PetscReal SumSquares(const MICSparse *A, PetscInt i, PetscReal unit)
{
  PetscReal sum = 0;

  if (!A->rows) return 0;
  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) sum += PetscSqr(unit * PetscAbsScalar(A->val[k]));
  return sum;
}

/* Row i's sum of |C|^2. It is at most 1, so that a few wild rows do not speak for all. */
static inline PetscReal Coupling(const MICRows *rows, PetscInt i, const Row *row)
{
  const PetscReal diagonal = PetscAbsScalar(row->diagonal);

  if (!(diagonal > PetscMax(PETSC_MACHINE_EPSILON * row->size, 8 / PETSC_MAX_REAL))) return 1;
  if (row->size < IN_RANGE && diagonal > 1 / IN_RANGE) return PetscMin(1, row->squares / (diagonal * diagonal) - 1);
  return PetscMin(1, SumSquares(&rows->local, i, 1 / diagonal) + SumSquares(&rows->remote, i, 1 / diagonal) - 1);
}

/* A row of zeros is left out: it is harmless in a semidefinite matrix, and its diagonal is taken as 1 */
static inline void AddDiagonal(Tally *t, PetscInt row, PetscScalar diagonal, PetscReal size)
{
  const PetscReal modulus = PetscAbsScalar(diagonal);

  if (!(size <= PETSC_MAX_REAL)) t->most[LAST_NOT_FINITE] = (double)row + 1;
  else if (modulus > 1 / PETSC_MAX_REAL * 8 && size / modulus <= PETSC_MAX_REAL) {
    t->sum[POSITIVE] += PetscRealPart(diagonal) > 0;
    t->sum[NEGATIVE] += PetscRealPart(diagonal) <= 0;
    t->sum[COMPLEX] += PetscImaginaryPart(diagonal) != 0;
    t->most[RADIUS]               = PetscMax(t->most[RADIUS], size / modulus - 1);
    t->most[MOST_DIAGONAL]        = PetscMax(t->most[MOST_DIAGONAL], modulus);
    t->most[MINUS_LEAST_DIAGONAL] = PetscMax(t->most[MINUS_LEAST_DIAGONAL], -modulus);
  } else if (size > 0) t->most[LAST_ZERO] = (double)row + 1;
}

static Tally EmptyTally(void)
{
  return (Tally){.most[MINUS_LEAST_DIAGONAL] = -HUGE_VAL};
}

static bool OneSign(const Tally *t)
{
  return t->sum[POSITIVE] == 0 || t->sum[NEGATIVE] == 0;
}

/* Reduces over the ranks, and fails on what no method can scale */
static PetscErrorCode Conclude(PetscLayout layout, Tally *t, MICSurvey *s, MICFailure *failure)
{
  MPI_Comm comm = layout->comm;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, t->sum, SUMS, MPI_DOUBLE, MPI_SUM, comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, t->most, MAXIMA, MPI_DOUBLE, MPI_MAX, comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &t->asymmetry, 1, MPI_UINT64_T, MPI_SUM, comm));
  PetscCallMPI(MPI_Allreduce(&t->pattern, &s->pattern, 1, MPI_UINT64_T, MPI_SUM, comm));
  if (t->most[LAST_NOT_FINITE] > 0)
    MICFail(failure, "row %.0f of the matrix holds a NaN or an Inf. Check its assembly, with -fp_trap for example",
            t->most[LAST_NOT_FINITE] - 1);
  s->lastZero      = (PetscInt)t->most[LAST_ZERO] - 1;
  s->ranks         = layout->size;
  s->rows          = (PetscReal)layout->N;
  s->entries       = t->sum[ENTRIES];
  s->zeros         = t->sum[ZEROS];
  s->coupling      = t->sum[SQUARES] / PetscMax(1, t->sum[COUPLED]);
  s->radius        = t->most[RADIUS];
  s->rowSum        = t->sum[TOTAL] / PetscMax(1, t->sum[COUPLED]);
  s->leastDiagonal = -t->most[MINUS_LEAST_DIAGONAL];
  s->mostDiagonal  = t->most[MOST_DIAGONAL];
  s->sign          = t->sum[NEGATIVE] > 0 ? -1 : 1;
  s->mixed         = (PetscBool)(t->sum[COUPLED_POSITIVE] > 0 && t->sum[COUPLED_POSITIVE] < t->sum[COUPLED]);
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
  PetscScalar      ofZero; /* the scale of a row without a diagonal */
  Tally           *tally;  /* of each part */
} Pass;

static void ScalePart(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Pass  *pass      = context;
  const bool   hermitian = pass->system->survey.hermitian;
  PetscScalar *d         = pass->system->scale;

  for (PetscInt i = first; i < end; i++) {
    if (PetscAbsScalar(d[i]) <= 8 / PETSC_MAX_REAL) d[i] = pass->ofZero;
    else d[i] = hermitian ? 1 / PetscSqrtReal(PetscAbsScalar(d[i])) : 1 / d[i];
  }
}

/* Turns the diagonal into the scale, once symmetry is known */
static void SetScale(MICSystem *system, PetscScalar ofZero)
{
  if (!system->survey.hermitian) system->survey.sign = 1;
  MICRunParts(&system->settings, system->layout->n, 10, ScalePart, &(Pass){.system = system, .ofZero = ofZero});
}

/* Leaves the diagonal in the scale. A system without a Mat inherits its symmetry. */
static void TallyPart(const void *context, int part, PetscInt begin, PetscInt end)
{
  const MICSystem *system = ((const Pass *)context)->system;
  const MICRows   *rows   = &system->rows;
  const PetscInt   first  = rows->rowLayout->rstart;
  Tally            t      = EmptyTally();

  for (PetscInt i = begin; i < end; i++) {
    const Row      row = system->mat ? ReadRow(rows, first, i, true) : ReadRow(rows, first, i, false);
    const uint64_t u   = U(first + i);

    AddDiagonal(&t, first + i, row.diagonal, row.size);
    t.sum[ENTRIES] += (double)(MICRowsCount(rows, i, i + 1) - row.zeros);
    t.sum[ZEROS] += (double)row.zeros;
    t.asymmetry += u * row.Dv - V(u) * row.Du;
    system->scale[i]   = row.diagonal;
    system->settled[i] = (1 + MICUnder(SETTLED)) * PetscAbsScalar(row.diagonal) >= MICUnder(SETTLED) * row.size;
    t.pattern += MICMix(row.pattern + ((uint64_t)(first + i) << 33) + system->settled[i]);
    /* Fixed unknowns and inactive cells are solved at once, and would make the rest look easy */
    if (row.size == PetscAbsScalar(row.diagonal)) continue;
    t.sum[COUPLED]++;
    const PetscReal coupling = Coupling(rows, i, &row);

    t.sum[COUPLED_POSITIVE] += PetscRealPart(row.diagonal) > 0;
    t.sum[SQUARES] += coupling;
    const PetscScalar total = row.diagonal != 0 ? row.total / row.diagonal : 0;
    t.sum[TOTAL] += PetscMin(1, PetscRealPart(total));
    if (system->settled[i] || row.diagonal == 0) continue;
    const PetscReal mass = PetscAbsScalar(row.diagonal), defect = PetscMin(1, PetscAbsScalar(total));
    t.sum[BREADTH] += PetscMin(WILD_BREADTH, row.size / mass - 1);
    t.sum[DEFECT] += defect;
    t.sum[ROOT_DEFECT] += PetscSqrtReal(defect);
    t.sum[ENERGY] += defect * mass;
    t.sum[MASS] += mass;
    t.sum[CROSSED] += row.size > (1 + CROSSED_BREADTH) * mass && coupling > CROSSED_COUPLING;
    t.sum[UNSETTLED]++;
  }
  ((const Pass *)context)->tally[part] = t;
}

static Tally TallyAll(const MICSystem *system)
{
  const PetscInt n      = system->layout->n;
  const double   length = (double)MICRowsCount(&system->rows, 0, n) / (double)PetscMax(1, n);
  Tally          part[MIC_PARTS], all = EmptyTally();
  const int parts = MICRunParts(&system->settings, n, 5 * length, TallyPart, &(Pass){.system = system, .tally = part});

  for (int p = 0; p < parts; p++) {
    for (int k = 0; k < SUMS; k++) all.sum[k] += part[p].sum[k];
    for (int k = 0; k < MAXIMA; k++) all.most[k] = PetscMax(all.most[k], part[p].most[k]);
    all.asymmetry += part[p].asymmetry;
    all.pattern += part[p].pattern;
  }
  return all;
}

static PetscErrorCode SurveyEntries(MICSystem *system, MICFailure *failure)
{
  MICSurvey *s = &system->survey;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(system->mat, &system->rows));
  PetscCall(MICCheckSorted(&system->rows.local, system->settings.threads));
  Tally all = TallyAll(system);
  PetscCall(Conclude(system->layout, &all, s, failure));
  if (MICFailed(failure) || !OneSign(&all) || s->lastZero >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  s->hermitian = (PetscBool)(all.sum[COMPLEX] == 0 && !all.asymmetry);
  if (s->hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICIsHermitianToRounding(system->scale, &system->rows, &s->hermitian));
  system->rounded = s->hermitian;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some types have the operation and refuse it, as a product of matrices does */
PetscErrorCode MICMatGetDiagonalOrOnes(Mat A, Vec diagonal)
{
  PetscBool has;

  PetscFunctionBegin;
  PetscCall(MatHasOperation(A, MATOP_GET_DIAGONAL, &has));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode code = has ? MatGetDiagonal(A, diagonal) : PETSC_ERR_SUP;
  PetscCall(PetscPopErrorHandler());
  PetscCall(code == PETSC_ERR_SUP || code == PETSC_ERR_ARG_WRONGSTATE ? VecSet(diagonal, 1) : code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that only multiplies, and perhaps gives its diagonal; else that is taken as 1 */
static PetscErrorCode SurveyShell(MICSystem *system, MICFailure *failure)
{

  PetscReal          skew = 1;
  Tally              all  = EmptyTally();
  Vec                diagonal;
  const PetscScalar *d;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(system->mat, NULL, &diagonal));
  PetscCall(MICMatGetDiagonalOrOnes(system->mat, diagonal));
  PetscCall(VecGetArrayRead(diagonal, &d));
  PetscCall(PetscArraycpy(system->scale, d, system->layout->n));
  for (PetscInt i = 0; i < system->layout->n; i++)
    AddDiagonal(&all, system->layout->rstart + i, d[i], PetscAbsScalar(d[i]));
  PetscCall(VecRestoreArrayRead(diagonal, &d));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(Conclude(system->layout, &all, &system->survey, failure));
  system->survey.radius = HUGE_VAL;
  if (!MICFailed(failure) && OneSign(&all)) PetscCall(MICProbeSkew(system->mat, system->scale, &skew));
  system->survey.hermitian = (PetscBool)(skew <= SHELL_SKEW);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Allocate(PetscInt n, const MICSettings *settings, MICSystem *system)
{
  PetscFunctionBegin;
  *system = (MICSystem){.settings = *settings,
                        .null     = NULL_ENERGY,
                        .settled  = MICAllocate((size_t)n, sizeof(bool)),
                        .scale    = MICAllocate((size_t)n, sizeof(PetscScalar))};
  MICCheckMemory(system->settled && system->scale);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsStored(Mat A, PetscBool *stored)
{
  return PetscObjectBaseTypeCompareAny((PetscObject)A, stored, MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ,
                                       MATSEQSBAIJ, MATMPISBAIJ, MATSEQSELL, MATMPISELL, MATSEQDENSE, MATMPIDENSE,
                                       MATIS, MATHYPRE, "");
}

/* A square nest has entries if all its blocks give their rows, or are the transposes of such */
PetscErrorCode MICMatHasEntries(Mat A, PetscBool *has)
{
  PetscInt  rows, cols;
  PetscBool nested, turned;
  Mat     **block;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATNEST, &nested));
  if (!nested) PetscFunctionReturn(IsStored(A, has));
  PetscCall(MatNestGetSubMats(A, &rows, &cols, &block));
  *has = (PetscBool)(rows == cols);
  for (PetscInt k = 0; k < rows * cols && *has; k++) {
    Mat B = block[k / cols][k % cols];

    if (!B) continue;
    PetscCall(PetscObjectTypeCompare((PetscObject)B, MATTRANSPOSEVIRTUAL, &turned));
    if (turned) PetscCall(MatTransposeGetMat(B, &B));
    PetscCall(IsStored(B, has));
    if (*has) PetscCall(MatHasOperation(B, MATOP_GET_ROW, has));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSystemCreate(Mat A, const MICSettings *settings, MICSystem *system, MICFailure *failure)
{
  PetscBool aij, stored;

  PetscFunctionBegin;
  PetscCall(MICMatIsAIJ(A, &aij));
  PetscCall(MICMatHasEntries(A, &stored));
  int assembled = A->assembled || !stored;

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &assembled, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)A)));
  PetscCheck(assembled, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "Not for unassembled matrix. Call MatAssemblyBegin() and MatAssemblyEnd() first");
  PetscCall(Allocate(A->rmap->n, settings, system));
  system->mat = A;
  PetscCall(stored && !aij ? MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &system->mat)
                           : PetscObjectReference((PetscObject)A));
  system->layout            = MICLiveLayout(system->mat, system->mat->rmap);
  system->survey.hasEntries = stored;
  PetscCall(stored ? SurveyEntries(system, failure) : SurveyShell(system, failure));
  if (!MICFailed(failure)) SetScale(system, 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ZeroRow(const MICSparse *A, PetscInt i)
{
  if (A->rows) memset(A->val + A->start[i], 0, (size_t)(A->start[i + 1] - A->start[i]) * sizeof *A->val);
}

PetscErrorCode MICSystemCreateLike(const MICSystem *fine, MICRows *rows, const PetscScalar mass[], MICSystem *system,
                                   PetscBool *sound)
{
  MICSurvey *s       = &system->survey;
  MICFailure failure = {{0}};

  PetscFunctionBegin;
  PetscCall(Allocate(rows->local.rows, &fine->settings, system));
  system->layout    = rows->rowLayout;
  system->rows      = *rows;
  system->reordered = fine->reordered;
  system->null      = fine->null;
  for (PetscInt i = 0; i < rows->local.rows && mass; i++)
    if (PetscAbsScalar(MICSparseEntry(&rows->local, i, i)) <= fine->null * PetscRealPart(mass[i])) {
      ZeroRow(&rows->local, i);
      ZeroRow(&rows->remote, i);
    }
  Tally all = TallyAll(system);
  PetscCall(Conclude(system->layout, &all, s, &failure));
  s->hasEntries = PETSC_TRUE;
  s->hermitian  = fine->survey.hermitian;
  s->crossed    = fine->survey.crossed; /* sums over aggregates hide it, but keep the links that cancel */
  s->sign       = fine->survey.sign;
  *sound        = (PetscBool)(!MICFailed(&failure) && s->lastZero < 0 &&
                       !(s->hermitian && all.sum[s->sign > 0 ? NEGATIVE : POSITIVE] > 0));
  SetScale(system, mass ? 0 : 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSystemSymmetrize(MICSystem *system)
{
  MICRows rounded = system->rows;

  PetscFunctionBegin;
  if (!system->rounded) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRowsHermitianPart(&rounded, &system->rows));
  MICRowsDestroy(&rounded);
  system->rounded = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether many rows are stored with the pattern of the next, as those of one cell or one face are */
static PetscErrorCode HasTwins(const MICSystem *system, PetscBool *has)
{
  const PetscLayout layout = system->layout;
  int               votes  = 0;

  PetscFunctionBegin;
  for (int s = 0; s < VOTERS; s++) {
    const PetscInt i = MICVoter(layout, s) - layout->rstart;

    votes += i >= 0 && i + 1 < layout->n && MICSparseRowsAlike(&system->rows.local, i);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &votes, 1, MPI_INT, MPI_SUM, layout->comm));
  *has = (PetscBool)(3 * votes > VOTERS);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSystemDropZeros(MICSystem *system, PetscInt node)
{
  MICSurvey      *s     = &system->survey;
  MICRows         with  = system->rows;
  uint64_t        hash  = 0;
  const PetscReal zeros = s->zeros / PetscMax(1, s->zeros + s->entries);
  PetscBool       twins = PETSC_FALSE;

  PetscFunctionBegin;
  if (zeros <= FEW_ZEROS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HasTwins(system, &twins));
  if (zeros <= (node > 1 ? ZEROS_IN_BLOCKS : twins ? ZEROS_IN_CELLS : FEW_ZEROS)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRowsDropZeros(&with, &system->rows));
  MICRowsDestroy(&with);
  for (PetscInt i = 0; i < system->layout->n; i++)
    hash += MICMix(ReadRow(&system->rows, system->layout->rstart, i, false).pattern +
                   ((uint64_t)(system->layout->rstart + i) << 33));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &hash, 1, MPI_UINT64_T, MPI_SUM, system->layout->comm));
  s->pattern += hash;
  s->zeros = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICReleasePages(const MICSystem *system)
{
  if (MICRowsCount(&system->rows, 0, system->layout->n) > MANY_ENTRIES) MICReleaseFreePages();
}

PetscErrorCode MICSystemDestroy(MICSystem *system)
{
  PetscFunctionBegin;
  MICRowsDestroy(&system->rows);
  MICFree(system->scale);
  MICFree(system->settled);
  MICFree(system->index);
  PetscCall(MatDestroy(&system->mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}
