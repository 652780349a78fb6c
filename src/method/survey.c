#include "method/survey.h"
#include "dist/transpose.h"
#include "dist/parts.h"
#include "method/symmetry.h"
#include "method/tally.h"
#include "method/constants.h"

typedef struct {
  const MICSystem   *system;
  PetscScalar        ofZero; /* the scale of a row without a diagonal */
  const PetscScalar *mass;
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

static PetscErrorCode SurveyEntries(MICSystem *system, MICFailure *failure)
{
  MICSurvey *s = &system->survey;
  MICForm    form;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(system->mat, &system->rows));
  PetscCall(MICCheckSorted(&system->rows.local, system->settings.threads));
  PetscCall(MICTallyRows(system, &form, failure));
  if (MICFailed(failure) || (form.positive && form.negative) || s->lastZero >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  s->hermitian = (PetscBool)form.hermitian;
  if (s->hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICIsHermitianToRounding(&system->settings, system->scale, &system->rows, &s->hermitian));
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
  MICForm            form;
  Vec                diagonal;
  const PetscScalar *d;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(system->mat, NULL, &diagonal));
  PetscCall(MICMatGetDiagonalOrOnes(system->mat, diagonal));
  PetscCall(VecGetArrayRead(diagonal, &d));
  PetscCall(PetscArraycpy(system->scale, d, system->layout->n));
  PetscCall(VecRestoreArrayRead(diagonal, &d));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(MICTallyDiagonal(system, &form, failure));
  system->survey.radius = HUGE_VAL;
  if (!MICFailed(failure) && !(form.positive && form.negative))
    PetscCall(MICProbeSkew(system->mat, system->scale, &skew));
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

/* A coarse row whose energy is only rounding stands for a null vector */
static void ZeroNullRows(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Pass    *pass = context;
  const MICRows *rows = &pass->system->rows;

  for (PetscInt i = first; i < end; i++)
    if (PetscAbsScalar(MICSparseEntry(&rows->local, i, i)) <= pass->system->null * PetscRealPart(pass->mass[i])) {
      ZeroRow(&rows->local, i);
      ZeroRow(&rows->remote, i);
    }
}

PetscErrorCode MICSystemCreateLike(const MICSystem *fine, MICRows *rows, const PetscScalar mass[], MICSystem *system,
                                   PetscBool *sound)
{
  MICSurvey *s       = &system->survey;
  MICFailure failure = {{0}};
  MICForm    form;

  PetscFunctionBegin;
  PetscCall(Allocate(rows->local.rows, &fine->settings, system));
  system->layout    = rows->rowLayout;
  system->rows      = *rows;
  system->reordered = fine->reordered;
  system->null      = fine->null;
  if (mass) MICRunParts(&fine->settings, rows->local.rows, 20, ZeroNullRows, &(Pass){.system = system, .mass = mass});
  PetscCall(MICTallyRows(system, &form, &failure));
  s->hasEntries = PETSC_TRUE;
  s->hermitian  = fine->survey.hermitian;
  s->crossed    = fine->survey.crossed; /* sums over aggregates hide it, but keep the links that cancel */
  s->sign       = fine->survey.sign;
  *sound        = (PetscBool)(!MICFailed(&failure) && s->lastZero < 0 &&
                       !(s->hermitian && (s->sign > 0 ? form.negative : form.positive)));
  SetScale(system, mass ? 0 : 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSystemSymmetrize(MICSystem *system)
{
  MICRows rounded = system->rows;

  PetscFunctionBegin;
  if (!system->rounded) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRowsHermitianPart(&rounded, system->settings.threads, &system->rows));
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
  const PetscReal zeros = s->zeros / PetscMax(1, s->zeros + s->entries);
  PetscBool       twins = PETSC_FALSE;

  PetscFunctionBegin;
  if (zeros <= FEW_ZEROS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HasTwins(system, &twins));
  if (zeros <= (node > 1 ? ZEROS_IN_BLOCKS : twins ? ZEROS_IN_CELLS : FEW_ZEROS)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRowsDropZeros(&with, &system->rows));
  MICRowsDestroy(&with);
  const MICRows *rows = &system->rows;
  uint64_t       hash =
      MICHashBytes(rows->ghost, (size_t)rows->remote.cols * sizeof *rows->ghost, (uint64_t)system->layout->rstart);

  hash = MICSparseHash(&rows->remote, false, MICSparseHash(&rows->local, false, hash));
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
  *system = (MICSystem){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
