/*
  A B, A^T B and P^T A P for sparse operands.

  Most are made in one pass, by the symbolic phase, and the numeric phase that follows at once has nothing left to do.
  A sequential product of two factors is often larger than its operands, so a second copy of it would cost more than a
  second pass. Its pattern and then its values are written in place, for as long as nobody has changed that pattern.
  On meshes one pass measures up to 1.5 times as fast for a first A A, but takes 2.6 to 3.7 times as long for new
  values.
*/
#include "mat/sparseproduct.h"
#include "kernels/base/hash.h"
#include "kernels/base/transpose.h"
#include "kernels/spgemm/numeric.h"
#include "kernels/spgemm/symbolic.h"
#include "mat/result.h"
#include "mat/subclass.h"

typedef struct {
  MatProductType   type;
  PetscBool        fresh;      /* the numeric phase follows the symbolic one at once, with the same values */
  PetscObjectState states;     /* of the operands in the symbolic phase, summed */
  PetscBool        inPlace;    /* it has two phases, and the rest is for those */
  MICSparse        transposed; /* A^T, between them */
  PetscObjectState pattern;    /* of C */
  PetscInt         entries;
  MICReplay        replay;   /* of P^T A P, from its first reuse on */
  Mat              early;    /* its values, between an explicit symbolic phase and the numeric one, */
  uint64_t         operands; /* and a hash of what they were made from */
} Plan;

static PetscErrorCode MatProductDestroy_MICCSR(void *argument)
{
  Plan *plan = MICProductData(argument);

  PetscFunctionBegin;
  MICSparseFree(&plan->transposed);
  MICReplayFree(&plan->replay);
  PetscCall(MatDestroy(&plan->early));
  PetscCall(PetscFree(plan));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetSettings(Mat A, Mat B, MICSettings *settings)
{
  return MatMICCSRGetSettings(MatIsMICCSR(A) ? A : B, settings);
}

/* The sequential factors, with their present values */
static PetscErrorCode GetFactors(Mat A, Mat B, Plan *plan, MICProduct *p)
{
  MICSettings settings;
  MICRows     a, b;

  PetscFunctionBegin;
  PetscCall(GetSettings(A, B, &settings));
  PetscCall(MICMatGetRows(A, &a));
  PetscCall(MICMatGetRows(B, &b));
  /* Anew each time: the operand may have been replaced, or changed without raising its state */
  if (plan->type == MATPRODUCT_AtB && !plan->fresh) {
    MICSparseFree(&plan->transposed);
    MICCheckMemory(MICSparseTranspose(&a.local, settings.threads, &plan->transposed));
  }
  *p = (MICProduct){plan->type == MATPRODUCT_AtB ? plan->transposed : a.local, b.local, settings.threads, NULL};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetValuesInPlace(Mat A, Mat B, Plan *plan, const MICSparse *pattern, Mat C)
{
  MICProduct   p;
  PetscScalar *val;
  double       flops;

  PetscFunctionBegin;
  PetscCall(GetFactors(A, B, plan, &p));
  PetscCall(MatSeqAIJGetArrayWrite(C, &val));
  MICCheckMemory(MICProductValues(&p, pattern, val, &flops));
  PetscCall(MatSeqAIJRestoreArrayWrite(C, &val));
  PetscCall(PetscLogFlops(flops));
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No state tells of writes to arrays that a program has lent */
static PetscErrorCode HashOperands(Mat A, Mat B, uint64_t *hash)
{
  MICRows rows;

  PetscFunctionBegin;
  *hash = 0;
  for (int k = 0; k < 2; k++) {
    PetscCall(MICMatGetRows(k ? B : A, &rows));
    *hash = MICSparseHash(&rows.remote, true, MICSparseHash(&rows.local, true, *hash));
    if (rows.remote.cols) *hash = MICHashBytes(rows.ghost, (size_t)rows.remote.cols * sizeof *rows.ghost, *hash);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepEarlyValues(Mat A, Mat B, Plan *plan, Mat C)
{
  PetscFunctionBegin;
  PetscCall(MatDuplicate(C, MAT_COPY_VALUES, &plan->early));
  PetscCall(HashOperands(A, B, &plan->operands));
  plan->pattern = C->nonzerostate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeEarlyValues(Mat A, Mat B, Plan *plan, Mat C, int *taken)
{
  uint64_t operands;

  PetscFunctionBegin;
  PetscCall(HashOperands(A, B, &operands));
  *taken = operands == plan->operands && plan->pattern == C->nonzerostate && C->assembled;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, taken, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)C)));
  if (*taken) PetscCall(MatCopy(plan->early, C, SAME_NONZERO_PATTERN));
  PetscCall(MatDestroy(&plan->early));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Numeric(Mat A, Mat B, Mat C)
{
  Plan           *plan = C->product->data;
  MICRows         rows;
  MICSettings     settings;
  MICLocalProduct p;
  int             fresh = plan->fresh && plan->states == ((PetscObject)A)->state + ((PetscObject)B)->state;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &fresh, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)C)));
  if (plan->early) PetscCall(TakeEarlyValues(A, B, plan, C, &fresh));
  plan->fresh = (PetscBool)fresh;
  PetscCall(MICMatGetRows(C, &rows));
  if (plan->inPlace && plan->pattern == C->nonzerostate && plan->entries == rows.local.start[rows.local.rows])
    PetscCall(SetValuesInPlace(A, B, plan, &rows.local, C));
  else if (plan->inPlace || !fresh) {
    PetscCall(GetSettings(A, B, &settings));
    PetscCall(MICLocalProductCreate(plan->type, A, B, &settings, &plan->replay, &p));
    PetscCall(MatMICCSRReplaceResult(&p, C));
  }
  MICSparseFree(&plan->transposed);
  plan->fresh = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_MICCSR(Mat C)
{
  return Numeric(C->product->A, C->product->B, C);
}

static PetscErrorCode SetShape(Mat A, Mat B, MatProductType type, Mat C)
{
  PetscLayout rows = type == MATPRODUCT_AB ? A->rmap : type == MATPRODUCT_AtB ? A->cmap : B->cmap;
  PetscInt    bs[2];

  PetscFunctionBegin;
  PetscCall(MatSetSizes(C, rows->n, B->cmap->n, rows->N, B->cmap->N));
  PetscCall(PetscLayoutGetBlockSize(rows, &bs[0]));
  PetscCall(PetscLayoutGetBlockSize(B->cmap, &bs[1]));
  if (bs[0] > 1 || bs[1] > 1) PetscCall(MatSetBlockSizes(C, bs[0], bs[1]));
  PetscCall(MatSetType(C, MatIsParallelAIJ(A) ? MATMPIMICCSR : MATSEQMICCSR));
  PetscCall(MatMICCSRInherit(MatIsMICCSR(A) ? A : B, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lengths of the result's rows, and their sum, if PetscInt can hold it */
static PetscErrorCode Count(MICProduct *p, PetscInt length[], PetscInt *sum)
{
  PetscInt64 entries = 0;

  PetscFunctionBegin;
  MICCheckMemory(MICProductCount(p, length));
  for (PetscInt i = 0; i < p->A.rows; i++) entries += length[i];
  if (entries >= PETSC_MAX_INT) MICProductRelease(p);
  PetscCall(MICCheckEntries(PETSC_COMM_SELF, entries));
  *sum = (PetscInt)entries;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetPatternInPlace(Mat A, Mat B, Plan *plan, Mat C)
{
  MICProduct p;
  MICRows    rows;
  PetscInt  *length;

  PetscFunctionBegin;
  PetscCall(GetFactors(A, B, plan, &p));
  PetscCall(MICCheckSorted(&p.B, p.threads));
  PetscCall(PetscMalloc1(p.A.rows + 1, &length));
  const PetscErrorCode error = Count(&p, length, &plan->entries);

  if (!error) PetscCall(SetShape(A, B, plan->type, C));
  if (!error) PetscCall(MatSeqAIJSetPreallocation(C, 0, length));
  PetscCall(PetscFree(length));
  PetscCall(error);
  PetscCall(MatMICCSRGetEmptyRows(C, &rows));
  MICCheckMemory(MICProductColumns(&p, rows.local.start, rows.local.col));
  PetscCall(MatSeqAIJSetColumnIndices(C, rows.local.col));
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  plan->pattern = C->nonzerostate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetInOnePass(Mat A, Mat B, MatProductType type, Mat C)
{
  MICSettings     settings;
  MICLocalProduct p;

  PetscFunctionBegin;
  PetscCall(GetSettings(A, B, &settings));
  PetscCall(MICLocalProductCreate(type, A, B, &settings, NULL, &p));
  PetscCall(SetShape(A, B, type, C));
  PetscCall(MatMICCSRCreateResult(&p, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A prolongator is used twice in each iteration of a multigrid solve, and there are few of those */
static PetscErrorCode MarkTransfer(Mat M)
{
  MICMatOptions options;

  PetscFunctionBegin;
  if (!MatIsMICCSR(M)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetOptions(M, &options));
  options.transfer = PETSC_TRUE;
  PetscCall(MatMICCSRAdopt(M, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatProductSymbolic_MICCSR(Mat C)
{
  Mat_Product *product = C->product;
  Mat          A = product->A, B = product->B;
  Plan        *plan;

  PetscFunctionBegin;
  if (C->force_diagonals || A->structure_only || B->structure_only) {
    PetscCall(PetscInfo(C, "MAT_FORCE_DIAGONAL_ENTRIES or MAT_STRUCTURE_ONLY is set; falling back to AIJ's product\n"));
    PetscCall(MatMICCSRBase(MatIsMICCSR(A) ? A : B)->productsetfromoptions(C));
    PetscUseTypeMethod(C, productsymbolic);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCheck((product->type == MATPRODUCT_AtB ? A->rmap : A->cmap)->n == B->rmap->n &&
                 (product->type != MATPRODUCT_PtAP || A->rmap->n == B->rmap->n),
             PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "Matrix local dimensions are incompatible");
  PetscCall(PetscNew(&plan));
  product->data    = plan;
  product->destroy = MatProductDestroy_MICCSR;
  plan->type       = product->type;
  plan->inPlace    = (PetscBool)(!MatIsParallelAIJ(A) && plan->type != MATPRODUCT_PtAP);
  PetscCall(plan->inPlace ? SetPatternInPlace(A, B, plan, C) : SetInOnePass(A, B, plan->type, C));
  /* The API's users go straight on to the numeric phase; others may read the values first */
  if (!product->api_user && plan->type == MATPRODUCT_PtAP) PetscCall(KeepEarlyValues(A, B, plan, C));
  if (!product->api_user) PetscCall(MatZeroEntries(C));
  plan->fresh  = product->api_user;
  plan->states = ((PetscObject)A)->state + ((PetscObject)B)->state;
  if (plan->type == MATPRODUCT_PtAP && B->cmap->N < B->rmap->N) PetscCall(MarkTransfer(B));
  PetscCall(MatSetOption(C, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  C->ops->productsymbolic = MatProductSymbolic_MICCSR; /* MatSetType() clears it */
  C->ops->productnumeric  = MatProductNumeric_MICCSR;
  C->ops->matmultnumeric = C->ops->transposematmultnumeric = Numeric; /* for the triple products that PETSc composes */
  PetscFunctionReturn(PETSC_SUCCESS);
}
