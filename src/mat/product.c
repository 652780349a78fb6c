#include "mat/product.h"
#include "mat/copy.h"
#include "mat/sparseproduct.h"

static PetscErrorCode MultiplyDense(Mat A, PetscBool transpose, Mat B, Mat C)
{
  const PetscScalar *b;
  PetscScalar       *c;
  PetscInt           ldb, ldc;
  MICPacked         *packed;

  PetscFunctionBegin;
  packed = NULL; /* the operand may have been converted or replaced since the symbolic phase */
  if (MatIsMICCSR(A)) PetscCall(MatMICCSRPack(A, transpose, &packed));
  for (PetscInt j = 0; !packed && j < B->cmap->n; j++) {
    Vec x, y;

    PetscCall(MatDenseGetColumnVecRead(B, j, &x));
    PetscCall(MatDenseGetColumnVecWrite(C, j, &y));
    PetscCall((transpose ? MatMultTranspose : MatMult)(A, x, y));
    PetscCall(MatDenseRestoreColumnVecWrite(C, j, &y));
    PetscCall(MatDenseRestoreColumnVecRead(B, j, &x));
  }
  PetscCall(MatDenseGetLDA(B, &ldb));
  PetscCall(MatDenseGetLDA(C, &ldc));
  PetscCall(MatDenseGetArrayRead(B, &b));
  PetscCall(MatDenseGetArray(C, &c));
  for (PetscInt j = 0; packed && C->rmap->n && j < B->cmap->n; j += MIC_COLUMNS) {
    const int count = (int)PetscMin(MIC_COLUMNS, B->cmap->n - j);
    MICUpdate u[MIC_COLUMNS];

    for (int k = 0; k < count; k++)
      u[k] = (MICUpdate){
          .x = b ? b + (size_t)(j + k) * (size_t)ldb : NULL, .y = c + (size_t)(j + k) * (size_t)ldc, .alpha = 1};
    PetscCall(MatMICCSRApply(A, transpose, count, u));
  }
  PetscCall(MatDenseRestoreArray(C, &c));
  PetscCall(MatDenseRestoreArrayRead(B, &b));
  if (!C->assembled) {
    PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMatMultNumeric_SeqMICCSR_SeqDense(Mat A, Mat B, Mat C)
{
  return MultiplyDense(A, PETSC_FALSE, B, C);
}

static PetscErrorCode MatTransposeMatMultNumeric_SeqMICCSR_SeqDense(Mat A, Mat B, Mat C)
{
  return MultiplyDense(A, PETSC_TRUE, B, C);
}

static PetscErrorCode MatProductNumeric_SeqMICCSR_SeqDense(Mat C)
{
  return MultiplyDense(C->product->A, (PetscBool)(C->product->type == MATPRODUCT_AtB), C->product->B, C);
}

/* PETSc builds the triple products that it lacks from these, and calls their numeric phases by the older hooks */
static PetscErrorCode MatProductSymbolic_SeqMICCSR_SeqDense(Mat C)
{
  const Mat      A = C->product->A;
  const PetscInt m = C->product->type == MATPRODUCT_AtB ? A->cmap->n : A->rmap->n, n = C->product->B->cmap->n;
  PetscBool      dense;

  PetscFunctionBegin;
  PetscCall(MatSetSizes(C, m, n, m, n));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)C, MATSEQDENSE, &dense));
  if (!dense) PetscCall(MatSetType(C, MATSEQDENSE));
  PetscCall(MatSetUp(C));
  C->ops->productnumeric = MatProductNumeric_SeqMICCSR_SeqDense;
  if (C->product->type == MATPRODUCT_AB) C->ops->matmultnumeric = MatMatMultNumeric_SeqMICCSR_SeqDense;
  else C->ops->transposematmultnumeric = MatTransposeMatMultNumeric_SeqMICCSR_SeqDense;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the program or its options name one of PETSc's algorithms */
static PetscErrorCode NamesAlgorithm(Mat C, PetscBool *named)
{
  static const char *const via[]   = {[MATPRODUCT_AB]   = "-matmatmult_via",
                                      [MATPRODUCT_AtB]  = "-mattransposematmult_via",
                                      [MATPRODUCT_PtAP] = "-matptap_via"};
  const Mat_Product       *product = C->product;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(((PetscObject)C)->options, ((PetscObject)C)->prefix,
                                product->api_user ? via[product->type] : "-mat_product_algorithm", named));
  if (product->alg && strcmp(product->alg, MATPRODUCTALGORITHMDEFAULT) != 0) *named = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode QueryOperands(Mat operand[3], const char name[], PetscErrorCode (**handler)(Mat))
{
  PetscFunctionBegin;
  *handler = NULL;
  for (int k = 0; k < 3 && operand[k] && !*handler; k++) {
    PetscCall(PetscObjectQueryFunction((PetscObject)operand[k], name, handler));
    if (*handler == MatProductSetFromOptions_MICCSR) *handler = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Repeats PETSc's search as it would go if the operands that are ours were plain AIJ */
static PetscErrorCode SearchAsAIJ(Mat C, Mat operand[3])
{
  PetscErrorCode (*handler)(Mat) = NULL;
  PetscBool shared               = PETSC_TRUE;
  char      name[256]            = "MatProductSetFromOptions_";

  PetscFunctionBegin;
  for (int k = 0; k < 3 && operand[k]; k++) {
    const bool ours            = operand[k]->ops->productsetfromoptions == MatProductSetFromOptions_MICCSR;
    PetscErrorCode (*own)(Mat) = (ours ? MatMICCSRBase(operand[k]) : operand[k]->ops)->productsetfromoptions;

    if (k && own != handler) shared = PETSC_FALSE;
    handler = own;
    PetscCall(PetscStrlcat(
        name, MatIsMICCSR(operand[k]) ? MatPlainName(operand[k]) : ((PetscObject)operand[k])->type_name, sizeof name));
    PetscCall(PetscStrlcat(name, "_", sizeof name));
  }
  PetscCall(PetscStrlcat(name, "C", sizeof name));
  if (shared && handler) PetscCall(handler(C));
  for (int anyType = 0; anyType < 2 && !C->ops->productsymbolic; anyType++) {
    PetscCall(QueryOperands(operand, anyType ? "MatProductSetFromOptions_anytype_C" : name, &handler));
    if (handler) PetscCall(handler(C));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc calls this when all operands are ours, and as the last resort for any mixture */
PetscErrorCode MatProductSetFromOptions_MICCSR(Mat C)
{
  const Mat_Product   *product   = C->product;
  const MatProductType type      = product->type;
  Mat                  operand[] = {product->A, product->B, type == MATPRODUCT_ABC ? product->C : NULL}, blocks[2];
  PetscBool sparse = (PetscBool)(type == MATPRODUCT_AB || type == MATPRODUCT_AtB || type == MATPRODUCT_PtAP), dense,
            named  = PETSC_FALSE;

  PetscFunctionBegin;
  for (int k = 0; k < 3 && operand[k]; k++) {
    PetscBool plain;

    PetscCall(PetscObjectTypeCompareAny((PetscObject)operand[k], &plain, MATSEQAIJ, MATMPIAIJ, MATSEQMICCSR, ""));
    if (!plain || MatIsParallelAIJ(operand[k]) != MatIsParallelAIJ(operand[0])) sparse = PETSC_FALSE;
    if (MatIsMICCSR(operand[k]) && MatIsParallelAIJ(operand[k]) && operand[k]->assembled)
      PetscCall(MatMICCSRGetBlocks(operand[k], blocks));
  }
  if (!MatIsMICCSR(operand[0]) && !MatIsMICCSR(operand[1])) sparse = PETSC_FALSE;
  if (sparse) PetscCall(NamesAlgorithm(C, &named));
  PetscCall(PetscObjectTypeCompare((PetscObject)product->B, MATSEQDENSE, &dense));
  if (dense && product->A && MatIsMICCSR(product->A) && !MatIsParallelAIJ(product->A) &&
      (type == MATPRODUCT_AB || type == MATPRODUCT_AtB))
    C->ops->productsymbolic = MatProductSymbolic_SeqMICCSR_SeqDense;
  else if (sparse && !named) C->ops->productsymbolic = MatProductSymbolic_MICCSR;
  else PetscCall(SearchAsAIJ(C, operand));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a mixed pair of parallel matrices PETSc asks each operand by their names, which are both AIJ's */
PetscErrorCode MatMICCSRClaimProducts(Mat A)
{
  return PetscObjectComposeFunction((PetscObject)A, "MatProductSetFromOptions_mpiaij_mpiaij_C",
                                    MatProductSetFromOptions_MICCSR);
}

static PetscErrorCode (*kron)(Mat, Mat, MatReuse, Mat *);

static PetscErrorCode MatSeqAIJKron_Disguised(Mat A, Mat B, MatReuse reuse, Mat *C)
{
  PetscBool renamed;

  PetscFunctionBegin;
  PetscCall(MatMICCSRDisguise(B, &renamed));
  const PetscErrorCode error = kron(A, B, reuse, C);
  PetscCall(MatMICCSRReveal(B, renamed));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRClaimKron(Mat A)
{
  PetscFunctionBegin;
  if (!kron) PetscCall(PetscObjectQueryFunction((PetscObject)A, "MatSeqAIJKron_C", &kron));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, "MatSeqAIJKron_C", MatSeqAIJKron_Disguised));
  PetscFunctionReturn(PETSC_SUCCESS);
}
