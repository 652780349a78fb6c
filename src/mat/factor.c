/* The factor is PETSc's own matrix, with a few operations wrapped. Each of PETSc's stages installs the next one's. */
#include "mat/factor.h"
#include "dist/operator.h"
#include "kernels/factors/factors.h"
#include "mat/copy.h"
#include "mat/triangles.h"

/* Packing costs about half as many of PETSc's solves, and saves half of each. */
#define SOLVES_TO_PAY 20

/* For the solves with the matrix, or for those with its transpose */
typedef struct {
  PetscErrorCode (*solve)(Mat, Vec, Vec); /* PETSc's */
  MICFactors *packed;
  PetscBool   current, checked;
  const char *refusal;      /* why PETSc's solves stay, or NULL */
  PetscInt    solves, wait; /* with these values so far, and before packing them */
} Copy;

typedef struct {
  struct _MatOps base;
  MICSettings    settings;
  IS             order[2]; /* of the rows and the columns */
  Copy           copy[2];
  PetscLogDouble entries;
} Mat_MIC;

static PetscErrorCode Refuse(Mat F, Copy *copy, const char why[])
{
  MICFactorsDestroy(copy->packed);
  copy->packed  = NULL;
  copy->refusal = why;
  return PetscInfo(F, "The triangular solves are left to PETSc, because %s\n", why);
}

static PetscErrorCode Analyse(const Mat_MIC *mic, PetscBool transpose, MICTriangles T, MICFactors **packed)
{
  PetscBool natural[2];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(ISIdentity(mic->order[k], &natural[k]));
  if (!natural[0] || !natural[1]) {
    PetscCall(ISGetIndices(mic->order[transpose], &T.source));
    PetscCall(ISGetIndices(mic->order[!transpose], &T.target));
  }
  *packed = MICFactorsCreate(&T, &mic->settings, 0);
  if (T.source) PetscCall(ISRestoreIndices(mic->order[transpose], &T.source));
  if (T.target) PetscCall(ISRestoreIndices(mic->order[!transpose], &T.target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pack(Mat F, PetscBool transpose)
{
  Mat_MIC   *mic  = F->spptr;
  Copy      *copy = &mic->copy[transpose];
  MICReading reading;
  PetscBool  sound;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Pack, F, 0, 0, 0));
  PetscCall(MICReadingCreate(F, transpose, mic->settings.threads, &reading, &sound));
  if (sound && copy->packed) sound = (PetscBool)MICFactorsFill(copy->packed, &reading.triangles);
  else if (sound) PetscCall(Analyse(mic, transpose, reading.triangles, &copy->packed));
  MICReadingDestroy(&reading);
  if (!sound) PetscCall(Refuse(F, copy, "the factor has an unknown layout, or memory is short"));
  else if (!copy->packed) PetscCall(Refuse(F, copy, "packing would not pay, or memory is short"));
  copy->current = PETSC_TRUE;
  PetscCall(PetscLogEventEnd(MIC_Pack, F, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolvePacked(const Mat_MIC *mic, const Copy *copy, Vec B, Vec X)
{
  const PetscScalar *b;
  PetscScalar       *x;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(B, &b));
  PetscCall(VecGetArrayWrite(X, &x));
  MICFactorsSolve(copy->packed, b, x);
  PetscCall(VecRestoreArrayWrite(X, &x));
  PetscCall(VecRestoreArrayRead(B, &b));
  PetscCall(PetscLogFlops(2 * mic->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves both ways, and gives the packed factor up if they differ. A result of zeros or Infs decides nothing. */
static PetscErrorCode SolveAndCheck(Mat F, Copy *copy, Vec b, Vec x)
{
  const Mat_MIC  *mic       = F->spptr;
  const PetscReal tolerance = mic->settings.single ? 1e-3 : PETSC_SQRT_MACHINE_EPSILON;
  PetscReal       size, gap;
  Vec             other;

  PetscFunctionBegin;
  PetscCall(copy->solve(F, b, x));
  PetscCall(PetscObjectStateIncrease((PetscObject)x));
  PetscCall(VecNorm(x, NORM_INFINITY, &size));
  if (!(size > 0 && size <= PETSC_MAX_REAL)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(x, &other));
  PetscCall(SolvePacked(mic, copy, b, other));
  PetscCall(VecAYPX(x, -1, other));
  PetscCall(VecNorm(x, NORM_INFINITY, &gap));
  copy->checked = (PetscBool)(gap <= tolerance * size);
  PetscCall(copy->checked ? VecCopy(other, x) : copy->solve(F, b, x));
  if (!copy->checked) PetscCall(Refuse(F, copy, "the packed factor gave another result"));
  PetscCall(VecDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Mat F, PetscBool transpose, Vec b, Vec x)
{
  Mat_MIC *mic  = F->spptr;
  Copy    *copy = &mic->copy[transpose];

  PetscFunctionBegin;
  if (!copy->refusal && !copy->current && copy->solves >= copy->wait) PetscCall(Pack(F, transpose));
  copy->solves = PetscMin(copy->solves + 1, 2 * SOLVES_TO_PAY);
  if (copy->refusal || !copy->current) PetscCall(copy->solve(F, b, x));
  else PetscCall(copy->checked ? SolvePacked(mic, copy, b, x) : SolveAndCheck(F, copy, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSolve_MIC(Mat F, Vec b, Vec x)
{
  return Solve(F, PETSC_FALSE, b, x);
}

static PetscErrorCode MatSolveTranspose_MIC(Mat F, Vec b, Vec x)
{
  return Solve(F, PETSC_TRUE, b, x);
}

/* Values that follow others which were used for long, or for which the program vouches, are packed at once */
static PetscErrorCode TakeValues(Mat F, Mat A)
{
  Mat_MIC      *mic = F->spptr;
  MICMatOptions options;
  MatInfo       info;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetOptions(A, &options));
  PetscCall(MatGetInfo(F, MAT_LOCAL, &info));
  if (mic->entries == 0) PetscCall(MatMICCSRExpectFactor(A));
  MICSettings settings = MICMatOptionsResolve(&options);

  settings.single = options.singleFactors;
  for (Copy *copy = mic->copy; copy < mic->copy + 2; copy++) {
    if (settings.isa != mic->settings.isa || settings.threads != mic->settings.threads ||
        settings.single != mic->settings.single) {
      MICFactorsDestroy(copy->packed);
      *copy = (Copy){.solve = copy->solve};
    }
    const bool pays = copy->solves >= SOLVES_TO_PAY || options.expectedProducts >= SOLVES_TO_PAY;

    copy->wait    = pays || settings.single ? 0 : SOLVES_TO_PAY;
    copy->solves  = 0;
    copy->current = PETSC_FALSE;
    if (settings.single) copy->checked = PETSC_FALSE; /* the new values may leave its range */
  }
  mic->settings = settings;
  mic->entries  = info.nz_used;
  if (F->ops->solve != MatSolve_MIC) mic->copy[0].solve = F->ops->solve;
  if (F->ops->solvetranspose != MatSolveTranspose_MIC) mic->copy[1].solve = F->ops->solvetranspose;
  if (F->ops->solve) F->ops->solve = MatSolve_MIC;
  if (F->ops->solvetranspose) F->ops->solvetranspose = MatSolveTranspose_MIC;
  F->ops->matsolve = F->ops->matsolvetranspose = NULL; /* PETSc then solves for each column */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatLUFactorNumeric_MIC(Mat F, Mat A, const MatFactorInfo *info)
{
  PetscFunctionBegin;
  PetscCall(((Mat_MIC *)F->spptr)->base.lufactornumeric(F, A, info));
  PetscCall(TakeValues(F, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCholeskyFactorNumeric_MIC(Mat F, Mat A, const MatFactorInfo *info)
{
  PetscFunctionBegin;
  PetscCall(((Mat_MIC *)F->spptr)->base.choleskyfactornumeric(F, A, info));
  PetscCall(TakeValues(F, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Forgets the last pattern, and takes the order of the next */
static PetscErrorCode Restart(Mat_MIC *mic, IS rows, IS columns)
{
  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscObjectReference((PetscObject)(k ? columns : rows)));
    PetscCall(ISDestroy(&mic->order[k]));
    mic->order[k] = k ? columns : rows;
    MICFactorsDestroy(mic->copy[k].packed);
    mic->copy[k] = (Copy){.solve = mic->copy[k].solve};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatILUFactorSymbolic_MIC(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info)
{
  Mat_MIC *mic = F->spptr;

  PetscFunctionBegin;
  PetscCall(mic->base.ilufactorsymbolic(F, A, rows, columns, info));
  PetscCall(Restart(mic, rows, columns));
  mic->base.lufactornumeric = F->ops->lufactornumeric;
  F->ops->lufactornumeric   = MatLUFactorNumeric_MIC;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatICCFactorSymbolic_MIC(Mat F, Mat A, IS order, const MatFactorInfo *info)
{
  Mat_MIC *mic = F->spptr;

  PetscFunctionBegin;
  PetscCall(mic->base.iccfactorsymbolic(F, A, order, info));
  PetscCall(Restart(mic, order, order));
  mic->base.choleskyfactornumeric = F->ops->choleskyfactornumeric;
  F->ops->choleskyfactornumeric   = MatCholeskyFactorNumeric_MIC;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewCopy(const Mat_MIC *mic, const Copy *copy, const char name[], PetscViewer viewer)
{
  const MICFactors *f = copy->packed;

  if (copy->refusal) return PetscViewerASCIIPrintf(viewer, "%s: PETSc's, because %s\n", name, copy->refusal);
  if (!copy->current)
    return PetscViewerASCIIPrintf(viewer, "%s: PETSc's for the first %" PetscInt_FMT "\n", name, copy->wait);
  return PetscViewerASCIIPrintf(
      viewer, "%s: packed as %s, instruction set: %s, threads: %d, precision: %s, extra bytes: %.0f\n", name,
      f->sweep->abreast ? "a level schedule" : "nodes", MatMICCSRISAs[mic->settings.isa],
      PetscMax(f->sweep[0].threads, f->sweep[1].threads), mic->settings.single ? "single" : "full", MICFactorsBytes(f));
}

static PetscErrorCode MatView_MIC(Mat F, PetscViewer viewer)
{
  const Mat_MIC    *mic = F->spptr;
  PetscViewerFormat format;
  PetscBool         ascii;

  PetscFunctionBegin;
  PetscCall(mic->base.view(F, viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (!ascii || (format != PETSC_VIEWER_ASCII_INFO && format != PETSC_VIEWER_ASCII_INFO_DETAIL))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ViewCopy(mic, &mic->copy[0], "triangular solves", viewer));
  if (mic->copy[1].solves) PetscCall(ViewCopy(mic, &mic->copy[1], "transposed ones", viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_MIC(Mat F)
{
  PetscFunctionBegin;
  PetscCall(Restart(F->spptr, NULL, NULL));
  F->ops->destroy = ((Mat_MIC *)F->spptr)->base.destroy;
  PetscCall(PetscFree(F->spptr));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", NULL));
  PetscCall(F->ops->destroy(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatFactorGetSolverType_MIC(PETSC_UNUSED Mat F, MatSolverType *type)
{
  *type = MATSOLVERMIC;
  return PETSC_SUCCESS;
}

/*MC
  MATSOLVERMIC - "mic", PETSc's own ILU and ICC factors, with vectorised and threaded triangular solves

  Options Database Keys:
+ -pc_factor_mat_solver_type <mic,petsc> - it is the default for `MATMICCSR`, and may be chosen for `MATSEQAIJ`
- -mat_miccsr_single_factors             - store the packed factors in single precision

  Level: intermediate

  Note:
  The first solves with a factor are PETSc's, so that one which is used a few times costs no packing.

.seealso: `PCILU`, `PCICC`, `PCFactorSetMatSolverType()`, `MATMICCSR`, `MatMICCSRSetSingleFactors()`
M*/
static PetscErrorCode MatGetFactor_MIC(Mat A, MatFactorType type, Mat *factor)
{
  Mat_MIC *mic;

  PetscFunctionBegin;
  PetscCall(MatGetFactor(A, MATSOLVERPETSC, type, factor));
  Mat F = *factor;

  if (type == MAT_FACTOR_ILU) PetscCall(MatMICCSRMakePlain(F)); /* -mat_seqaij_type reaches factors too */
  PetscCall(PetscNew(&mic));
  mic->base = *F->ops;
  F->spptr  = mic;
  if (type == MAT_FACTOR_ILU) F->ops->ilufactorsymbolic = MatILUFactorSymbolic_MIC;
  else F->ops->iccfactorsymbolic = MatICCFactorSymbolic_MIC;
  F->ops->view    = MatView_MIC;
  F->ops->destroy = MatDestroy_MIC;
  PetscCall(PetscFree(F->solvertype));
  PetscCall(PetscStrallocpy(MATSOLVERMIC, &F->solvertype));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", MatFactorGetSolverType_MIC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes the first solver that names a matrix's very type, so AIJ keeps its own by default */
PetscErrorCode MatSolverTypeRegister_MIC(void)
{
  PetscFunctionBegin;
  for (int plain = 0; plain < 2; plain++) {
    PetscCall(MatSolverTypeRegister(MATSOLVERMIC, plain ? MATSEQAIJ : MATSEQMICCSR, MAT_FACTOR_ILU, MatGetFactor_MIC));
    PetscCall(MatSolverTypeRegister(MATSOLVERMIC, plain ? MATSEQAIJ : MATSEQMICCSR, MAT_FACTOR_ICC, MatGetFactor_MIC));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
