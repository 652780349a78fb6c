/*
  If A = L B R with diagonal L and R, and B has an even diagonal and small row and column sums, then A's own diagonal
  gives L and R where one of them is I or they are equal. The row sums tell R, and the column sums then tell L.
*/
#include "method/scaling.h"
#include "dist/exchange.h"
#include "dist/parts.h"
#include "method/units.h"
#include "method/constants.h"

#define JUDGED_COLUMNS 65536 /* about so many speak for all */

/* The side that was scaled */
typedef enum { NEITHER, BOTH, COLUMNS, ROWS } Side;

static PetscScalar Right(Side side, PetscScalar inverseDiagonal)
{
  return side == BOTH ? PetscSqrtReal(PetscAbsScalar(inverseDiagonal)) : side == COLUMNS ? inverseDiagonal : 1;
}

/* Over the local columns, and then the ghosts */
static PetscErrorCode InvertDiagonal(const MICSystem *system, PetscSF halo, PetscScalar inverse[])
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < system->layout->n; i++) inverse[i] = MICInverseDiagonal(system, i);
  PetscCall(MICHaloFetch(halo, MPIU_SCALAR, inverse, inverse + system->layout->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscReal defect, breadth; /* as in the survey, but summed */
} Sums;

static void AddRow(const MICSystem *system, const PetscScalar inverse[], Side side, PetscInt i, Sums *sums)
{
  const PetscScalar unit  = inverse[i] / Right(side, inverse[i]);
  PetscScalar       total = 0;
  PetscReal         size  = 0;

  for (int remote = 0; remote < 2; remote++) {
    const MICSparse *A = remote ? &system->rows.remote : &system->rows.local;

    for (PetscInt k = A->rows ? A->start[i] : 0; A->rows && k < A->start[i + 1]; k++) {
      const PetscScalar entry = A->val[k] * Right(side, inverse[remote * system->layout->n + A->col[k]]) * unit;

      total += entry;
      size += PetscAbsScalar(entry);
    }
  }
  sums->defect += PetscMin(1, PetscAbsScalar(total));
  sums->breadth += PetscMin(WILD_BREADTH, size - 1);
}

static PetscErrorCode JudgeRowSums(const MICSystem *system, const PetscScalar inverse[], PetscBool forGrids, Side *best)
{
  const PetscLayout layout     = system->layout;
  Sums              sums[ROWS] = {{0}};

  PetscFunctionBegin;
  for (int s = 0; s < VOTERS; s++) {
    const PetscInt i = MICVoter(layout, s) - layout->rstart;

    if (i < 0 || i >= layout->n || MICRowsCount(&system->rows, i, i + 1) < 2) continue;
    for (Side side = NEITHER; side < ROWS; side++) AddRow(system, inverse, side, i, &sums[side]);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, 2 * ROWS, MPIU_REAL, MPIU_SUM, layout->comm));
  const bool general   = !system->survey.hermitian;
  const Side flattest  = general && sums[COLUMNS].defect < sums[BOTH].defect ? COLUMNS : BOTH;
  const Side narrowest = sums[COLUMNS].breadth < sums[BOTH].breadth ? COLUMNS : BOTH;
  if (forGrids && sums[flattest].defect < MICUnder(BETTER_SUMS) * sums[NEITHER].defect) *best = flattest;
  else if (general && system->survey.radius > MICUnder(WILD_RADIUS) &&
           sums[narrowest].breadth < MICUnder(BETTER_SUMS) * sums[NEITHER].breadth)
    *best = narrowest;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs of a page's length, evenly spread, that make up so much of 2^32 */
static inline bool IsJudged(PetscInt column, uint32_t share)
{
  return (uint32_t)(column >> 9) * 0x9e3779b9u <= share;
}

typedef struct {
  const MICRows *rows;
  uint32_t       share;
  bool          *meets; /* whether a row's local entries have a judged column */
} Search;

static void SearchPart(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Search    s      = *(const Search *)context;
  const MICSparse A      = s.rows->local;
  const PetscInt  offset = s.rows->colLayout->rstart;

  memset(s.meets + first, 0, (size_t)(end - first) * sizeof *s.meets);
  for (PetscInt i = first, k = A.start[first]; k < A.start[end]; k++) {
    if (!IsJudged(offset + A.col[k], s.share)) continue;
    while (A.start[i + 1] <= k) i++;
    s.meets[i] = true;
  }
}

/* Threads find the few rows that count, and one adds them in their order */
static PetscErrorCode JudgeColumnSums(const MICSystem *system, PetscSF halo, Side *best)
{
  const MICRows *rows = &system->rows;
  const PetscInt n = system->layout->n, all = n + rows->remote.cols, first = system->layout->rstart;
  PetscScalar   *plain = MICAllocateZeros(2 * (size_t)all + 1, sizeof *plain), *scaled = plain + all;
  const uint32_t share     = (uint32_t)(UINT32_MAX * PetscMin(1, JUDGED_COLUMNS / (double)system->layout->N));
  const Search   search    = {rows, share, MICAllocate((size_t)n, sizeof *search.meets)};
  PetscReal      defect[2] = {0};

  PetscFunctionBegin;
  MICCheckMemory(plain && search.meets);
  MICRunParts(&system->settings, n, (double)system->survey.entries / (double)system->survey.rows, SearchPart, &search);
  for (int remote = 0; remote < 2; remote++) {
    const MICSparse A = remote ? rows->remote : rows->local;

    for (PetscInt i = 0; i < A.rows; i++) {
      if (!remote && !search.meets[i]) continue;
      for (PetscInt k = A.start[i]; k < A.start[i + 1]; k++) {
        if (!IsJudged(remote ? rows->ghost[A.col[k]] : first + A.col[k], share)) continue;
        plain[remote * n + A.col[k]] += A.val[k];
        scaled[remote * n + A.col[k]] += MICInverseDiagonal(system, i) * A.val[k];
      }
    }
  }
  MICFree(search.meets);
  PetscCall(MICHaloReduce(halo, MPIU_SCALAR, MPIU_SUM, plain + n, plain));
  PetscCall(MICHaloReduce(halo, MPIU_SCALAR, MPIU_SUM, scaled + n, scaled));
  for (PetscInt j = 0; j < n; j++) {
    if (!IsJudged(first + j, share) || system->settled[j]) continue;
    defect[0] += PetscMin(1, PetscAbsScalar(plain[j] * MICInverseDiagonal(system, j)));
    defect[1] += PetscMin(1, PetscAbsScalar(scaled[j]));
  }
  MICFree(plain);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, defect, 2, MPIU_REAL, MPIU_SUM, system->layout->comm));
  *best = defect[1] < MICUnder(BETTER_SUMS) * defect[0] ? ROWS : NEITHER;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateScaled(Mat A, const MICScaling *scaling, Mat *scaled)
{
  const PetscScalar *array[] = {scaling->left, scaling->right};
  Vec                side[2];

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &side[1], &side[0]));
  for (int k = 0; k < 2; k++) PetscCall(VecPlaceArray(side[k], array[k]));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, scaled));
  PetscCall(MatDiagonalScale(*scaled, side[0], side[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecResetArray(side[k]));
    PetscCall(VecDestroy(&side[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Allocate(PetscInt n, MICScaling *scaling)
{
  PetscFunctionBegin;
  *scaling = (MICScaling){MICAllocate((size_t)n, sizeof(PetscScalar)), MICAllocate((size_t)n, sizeof(PetscScalar))};
  MICCheckMemory(scaling->left && scaling->right);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScaleSide(const MICSystem *system, Side side, const PetscScalar inverse[], MICScaling *scaling)
{
  PetscFunctionBegin;
  PetscCall(Allocate(system->layout->n, scaling));
  for (PetscInt i = 0; i < system->layout->n; i++) {
    scaling->right[i] = Right(side, inverse[i]);
    scaling->left[i]  = system->survey.hermitian ? scaling->right[i] : inverse[i] / scaling->right[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScaleByDiagonal(const MICSystem *system, PetscBool forGrids, MICScaling *scaling)
{
  const MICRows   *A = &system->rows;
  const MICSurvey *s = &system->survey;
  const bool       suspect =
      (forGrids && s->defect > MICUnder(NEARLY_NULL)) || (!s->hermitian && s->radius > MICUnder(WILD_RADIUS));
  Side         side = NEITHER;
  PetscSF      halo;
  PetscScalar *inverse = NULL;

  PetscFunctionBegin;
  if (!system->layout->N || !(suspect || (forGrids && !s->hermitian))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICHaloCreate(A->colLayout, A->remote.cols, A->ghost, &halo));
  if (!suspect) PetscCall(JudgeColumnSums(system, halo, &side));
  if (suspect || side != NEITHER) {
    inverse = MICAllocate((size_t)A->local.cols + (size_t)A->remote.cols, sizeof *inverse);
    MICCheckMemory(inverse);
    PetscCall(InvertDiagonal(system, halo, inverse));
  }
  if (suspect) PetscCall(JudgeRowSums(system, inverse, forGrids, &side));
  PetscCall(PetscSFDestroy(&halo));
  if (side != NEITHER) PetscCall(ScaleSide(system, side, inverse, scaling));
  MICFree(inverse);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The modes change their units too. Constants stay constants, but for a factor. */
static PetscErrorCode ScaleByFields(const MICSystem *system, MICModes *modes, MICScaling *scaling)
{
  PetscReal left[MIC_MOST_FIELDS], right[MIC_MOST_FIELDS];
  PetscBool differ;

  PetscFunctionBegin;
  PetscCall(MICFindUnits(system, modes->size, left, right, &differ));
  if (!differ) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Allocate(system->layout->n, scaling));
  for (PetscInt i = 0; i < system->layout->n; i++) {
    const PetscInt field = (system->layout->rstart + i) % modes->size;

    scaling->left[i]  = left[field];
    scaling->right[i] = right[field];
    for (int c = 0; c < modes->count; c++) modes->value[(size_t)i * modes->count + c] *= right[0] / right[field];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the system by that with one more scaling, if there is one, which joins the whole */
static PetscErrorCode Rescale(MICSystem *system, MICScaling *step, MICScaling *whole, MICFailure *failure)
{
  const MICSettings settings = system->settings;
  const PetscReal   null     = system->null;
  Mat               scaled;

  PetscFunctionBegin;
  if (!step->left) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CreateScaled(system->mat, step, &scaled));
  PetscCall(MICSystemDestroy(system));
  PetscCall(MICSystemCreate(scaled, &settings, system, failure));
  PetscCall(MatDestroy(&scaled));
  system->null = null;
  for (PetscInt i = 0; whole->left && i < system->layout->n; i++) {
    step->left[i] *= whole->left[i];
    step->right[i] *= whole->right[i];
  }
  MICScalingFree(whole);
  *whole = *step;
  *step  = (MICScaling){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRescale(MICSystem *system, PetscBool forGrids, MICModes *modes, MICScaling *scaling,
                          MICFailure *failure)
{
  MICScaling step = {0};

  PetscFunctionBegin;
  if (forGrids || !system->survey.hermitian) PetscCall(ScaleByFields(system, modes, &step));
  PetscCall(Rescale(system, &step, scaling, failure));
  if (!modes->given && !MICFailed(failure)) PetscCall(ScaleByDiagonal(system, forGrids, &step));
  PetscCall(Rescale(system, &step, scaling, failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICScalingFree(MICScaling *scaling)
{
  MICFree(scaling->left);
  MICFree(scaling->right);
  *scaling = (MICScaling){0};
}
