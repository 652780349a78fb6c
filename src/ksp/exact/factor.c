#include "ksp/exact/factor.h"
#include <omp.h>
#include "dist/rows.h"

/* The matrix as its package needs it */
typedef struct {
  Mat           mat;
  MICSparse     arrays; /* of a copy */
  MatFactorInfo info;
} Input;

/* The upper triangle, negated if need be. From AIJ, PETSc would make such a copy itself, and lose it if CHOLMOD fails.
 */
static PetscErrorCode CopyUpper(Mat A, PetscReal *sign, Input *in)
{
  const PetscInt n = A->rmap->n;
  MICSparse     *U = &in->arrays;
  MICRows        rows;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(A, &rows));
  const MICSparse *S = &rows.local;

  *sign = PetscRealPart(MICSparseEntry(S, 0, 0)) < 0 ? -1 : 1;
  *U    = (MICSparse){.rows = n, .cols = n, .start = MICAllocateZeros((size_t)n + 1, sizeof *U->start)};
  MICCheckMemory(U->start);
  for (PetscInt i = 0; i < n; i++)
    U->start[i + 1] = U->start[i] + S->start[i + 1] - MICLowerBound(S->col, S->start[i], S->start[i + 1], i);
  MICCheckMemory(MICSparseAllocateEntries(U));
  for (PetscInt i = 0; i < n; i++)
    for (PetscInt k = U->start[i], shift = S->start[i + 1] - U->start[i + 1]; k < U->start[i + 1]; k++) {
      U->col[k] = S->col[k + shift];
      U->val[k] = *sign * S->val[k + shift];
    }
  PetscCall(MatCreateSeqSBAIJWithArrays(PETSC_COMM_SELF, 1, n, n, U->start, U->col, U->val, &in->mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own LU needs each diagonal entry stored. It does not pivot, so a zero pivot is made a small one. */
static PetscErrorCode PrepareOwnLU(Mat A, Input *in)
{
  const PetscInt n      = A->rmap->n;
  PetscInt       stored = 0;
  MICRows        rows;
  Mat            zero;

  PetscFunctionBegin;
  in->info.shifttype = (PetscReal)MAT_SHIFT_INBLOCKS;
  PetscCall(MatNorm(A, NORM_INFINITY, &in->info.shiftamount));
  in->info.shiftamount *= PETSC_SQRT_MACHINE_EPSILON;
  PetscCall(MICMatGetRows(A, &rows));
  while (stored < n && MICSparseEntry(&rows.local, stored, stored) != 0) stored++;
  if (stored == n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 1, NULL, &zero));
  for (PetscInt i = 0; i < n; i++) PetscCall(MatSetValue(zero, i, i, 0, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(zero, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(zero, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAXPY(zero, 1, A, DIFFERENT_NONZERO_PATTERN));
  in->mat = zero;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InputCreate(MICFactor *f, Mat A, Input *in)
{
  PetscFunctionBegin;
  *in = (Input){0};
  PetscCall(MatFactorInfoInitialize(&in->info));
  f->sign = 1;
  if (f->package == MIC_CHOLMOD) PetscCall(CopyUpper(A, &f->sign, in));
  if (f->package == MIC_OWN_LU) PetscCall(PrepareOwnLU(A, in));
  if (in->mat) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectReference((PetscObject)A));
  in->mat = A;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InputDestroy(Input *in)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&in->mat));
  MICSparseFree(&in->arrays);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs the symbolic or the numeric phase, and keeps its errors from the program. The numeric one is called past PETSc's
   interface, whose event an error would leave open. CHOLMOD would wake four threads for each small loop, however many
   cores the rank has, and take up to twice as long. */
static PetscErrorCode RunPhase(MICFactor *f, const Input *in, PetscBool numeric, IS order)
{
  const Mat       A = in->mat, F = f->F;
  const PetscBool strict = A->erroriffailure;
  const int       levels = omp_get_max_active_levels();
  PetscErrorCode  code;

  PetscFunctionBegin;
  PetscCall(MatFactorClearError(F));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  A->erroriffailure = PETSC_FALSE;
  omp_set_max_active_levels(0);
  if (numeric) code = (f->cholesky ? F->ops->choleskyfactornumeric : F->ops->lufactornumeric)(F, A, &in->info);
  else if (f->cholesky) code = MatCholeskyFactorSymbolic(F, A, order, &in->info);
  else code = MatLUFactorSymbolic(F, A, order, order, &in->info);
  omp_set_max_active_levels(levels);
  A->erroriffailure = strict;
  PetscCall(PetscPopErrorHandler());
  PetscCall(PetscFPTrapPop());
  if (code == PETSC_ERR_MAT_CH_ZRPVT) f->failure = "the matrix is not definite";
  else if (code == PETSC_ERR_MEM || F->factorerrortype == MAT_FACTOR_OUTMEMORY) f->failure = "it ran out of memory";
  else if (code || F->factorerrortype == MAT_FACTOR_OTHER) f->failure = "its package reported an error";
  else f->failure = F->factorerrortype ? "it met a zero pivot" : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsMUMPS(const MICFactor *f)
{
  return f->package == MIC_MUMPS || f->package == MIC_SHARED_MUMPS;
}

/* With null pivots set aside, a singular system is solved if it can be. Left to itself MUMPS dissects any large graph,
   which on a flat mesh takes longer than the factorisation. */
static PetscErrorCode TellMUMPS(PETSC_UNUSED const MICFactor *f, PETSC_UNUSED PetscBool dissects,
                                PETSC_UNUSED PetscInt slack)
{
  PetscFunctionBegin;
#if defined(PETSC_HAVE_MUMPS)
  enum { MINIMUM_DEGREE = 6 };

  if (!dissects) PetscCall(MatMumpsSetIcntl(f->F, 7, MINIMUM_DEGREE));
  PetscCall(MatMumpsSetIcntl(f->F, 14, slack));
  PetscCall(MatMumpsSetIcntl(f->F, 24, 1));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AskMUMPS(PETSC_UNUSED MICFactor *f, PETSC_UNUSED PetscBool numeric)
{
  PetscFunctionBegin;
#if defined(PETSC_HAVE_MUMPS)
  const double triangles = f->cholesky ? 1 : 2;
  PetscInt     megabytes, entries;
  PetscReal    flops;

  if (numeric) PetscFunctionReturn(MatMumpsGetInfog(f->F, 28, &f->nullPivots));
  PetscCall(MatMumpsGetInfog(f->F, 16, &megabytes));
  PetscCall(MatMumpsGetInfog(f->F, 20, &entries)); /* in millions, if it is negative */
  PetscCall(MatMumpsGetRinfog(f->F, 1, &flops));
  f->bytes = 1e6 * (double)megabytes;
  f->fill  = (MICFill){(double)entries * (entries < 0 ? -1e6 : 1) / triangles, (double)flops / triangles};
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only options keep CHOLMOD from printing, and from trying its own orders after the one that it is given */
static PetscErrorCode AnalyseByCHOLMOD(MICFactor *f, const Input *in, const MICFacts *facts, IS order)
{
  MICFacts     analysed = *facts;
  PetscOptions options;
  MatInfo      info;

  PetscFunctionBegin;
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsSetValue(options, "-mat_cholmod_print", "0"));
  if (order) PetscCall(PetscOptionsSetValue(options, "-mat_cholmod_nmethods", "1"));
  PetscCall(PetscOptionsPush(options));
  PetscCall(RunPhase(f, in, PETSC_FALSE, order));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscCall(MatGetInfo(f->F, MAT_LOCAL, &info));
  analysed.fill.entries = info.nz_used;
  analysed.counted      = PETSC_FALSE;
  f->bytes              = MICPackageQuote(MIC_CHOLMOD, &analysed).bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFactorAnalyse(MICFactor *f, MICPackage package, Mat A, const MICFacts *facts, IS order,
                                PetscInt slack)
{
  Input in;

  PetscFunctionBegin;
  *f = (MICFactor){.package = package, .cholesky = MICPackageTakesCholesky(package, facts)};
  PetscCall(InputCreate(f, A, &in));
  in.info.fill = PetscMax(1, 2 * facts->fill.entries / PetscMax(1, facts->size.entries));
  PetscCall(MatGetFactor(in.mat, MICPackageName(package), f->cholesky ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU, &f->F));
  if (IsMUMPS(f)) PetscCall(TellMUMPS(f, MICPackageQuote(package, facts).dissects, slack));
  PetscCall(package == MIC_CHOLMOD ? AnalyseByCHOLMOD(f, &in, facts, order) : RunPhase(f, &in, PETSC_FALSE, order));
  if (IsMUMPS(f) && !f->failure) PetscCall(AskMUMPS(f, PETSC_FALSE));
  PetscCall(InputDestroy(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFactorCompute(MICFactor *f, Mat A)
{
  Input in;

  PetscFunctionBegin;
  PetscCall(InputCreate(f, A, &in));
  PetscCall(RunPhase(f, &in, PETSC_TRUE, NULL));
  if (IsMUMPS(f) && !f->failure) PetscCall(AskMUMPS(f, PETSC_TRUE));
  PetscCall(InputDestroy(&in));
  f->cramped = (PetscBool)(IsMUMPS(f) && f->F->factorerrortype == MAT_FACTOR_OUTMEMORY);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFactorSolve(const MICFactor *f, PetscBool transpose, Vec b, Vec x)
{
  PetscFunctionBegin;
  PetscCall((transpose && !f->cholesky ? MatSolveTranspose : MatSolve)(f->F, b, x));
  if (f->sign < 0) PetscCall(VecScale(x, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFactorMatSolve(const MICFactor *f, Mat B, Mat X)
{
  PetscFunctionBegin;
  PetscCall(MatMatSolve(f->F, B, X));
  if (f->sign < 0) PetscCall(MatScale(X, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFactorDestroy(MICFactor *f)
{
  return MatDestroy(&f->F);
}
