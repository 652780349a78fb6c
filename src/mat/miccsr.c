/* MATMICCSR as a PETSc type: its hooks, its constructor and its names */
#include "mat/miccsr.h"
#include "mat/accessors.h"
#include "mat/body.h"
#include "mat/convert.h"
#include "mat/multiply.h"
#include "mat/product.h"
#include "mat/sor.h"
#include "mat/subclass.h"
#include "mat/view.h"

/* The next six operations change values and, on some version or path, raise no state of the matrix that holds them */
static PetscErrorCode MatTouch(Mat A)
{
  Mat blocks[2] = {A, A};

  PetscFunctionBegin;
  if (MatIsParallelAIJ(A)) PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  for (int b = 0; b < 2; b++) MatMICCSRInvalidate(blocks[b]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDiagonalScale_MICCSR(Mat A, Vec left, Vec right)
{
  PetscFunctionBegin;
  PetscCall(MatTouch(A));
  PetscCall(MatMICCSRBase(A)->diagonalscale(A, left, right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatConjugate_MICCSR(Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatTouch(A));
  PetscCall(MatMICCSRBase(A)->conjugate(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatRealPart_MICCSR(Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatTouch(A));
  PetscCall(MatMICCSRBase(A)->realpart(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatImaginaryPart_MICCSR(Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatTouch(A));
  PetscCall(MatMICCSRBase(A)->imaginarypart(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatRetrieveValues_SeqMICCSR(Mat A)
{
  PetscFunctionBegin;
  MatMICCSRInvalidate(A);
  PetscCall(MatRetrieveValues_Base(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyEnd_MICCSR(Mat A, MatAssemblyType type)
{
  Mat         blocks[2];
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  MatMICCSRInvalidate(A);
  PetscCall(MatMICCSRBase(A)->assemblyend(A, type));
  /* Solvers take the diagonal block, and change prefixes, before the first product */
  if (type != MAT_FINAL_ASSEMBLY || !MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatIsParallelAIJ(A) ? MatMICCSRGetBlocks(A, blocks) : MatMICCSRGetData(A, &mic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDuplicate_MICCSR(Mat A, MatDuplicateOption values, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->duplicate(A, values, B));
  PetscCall(MatMICCSRInherit(A, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc makes the results of the next four by the type's name. That has no options in it, and in parallel is AIJ's. */

static PetscErrorCode MatCreateSubMatrix_MICCSR(Mat A, IS rows, IS columns, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->createsubmatrix(A, rows, columns, reuse, B));
  if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatMICCSRInherit(A, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreateSubMatrices_MICCSR(Mat A, PetscInt count, const IS rows[], const IS columns[],
                                                  MatReuse reuse, Mat *B[])
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->createsubmatrices(A, count, rows, columns, reuse, B));
  for (PetscInt k = 0; k < count && reuse == MAT_INITIAL_MATRIX; k++)
    if (MatIsMICCSR((*B)[k])) PetscCall(MatMICCSRInherit(A, (*B)[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatTranspose_MICCSR(Mat A, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->transpose(A, reuse, B));
  if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatMICCSRInherit(A, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatPermute_MICCSR(Mat A, IS rows, IS columns, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->permute(A, rows, columns, B));
  PetscCall(MatMICCSRInherit(A, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compose(Mat A, PetscBool add)
{
  PetscObject object = (PetscObject)A;

  PetscFunctionBegin;
  PetscCall(MatMICCSRComposeConverters(A, add));
  PetscCall(PetscObjectComposeFunction(object, "MatProductSetFromOptions_anytype_C",
                                       add ? MatProductSetFromOptions_MICCSR : NULL));
  PetscCall(MatIsParallelAIJ(A) ? MatMICCSRClaimProducts(A) : MatMICCSRClaimKron(A));
  if (!MatIsParallelAIJ(A))
    PetscCall(PetscObjectComposeFunction(object, "MatRetrieveValues_C",
                                         add ? MatRetrieveValues_SeqMICCSR : MatRetrieveValues_Base));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* There is one for each kind, because MatHeaderMerge() hides the type's name from it */
static PetscErrorCode MatDestroy_SeqMICCSR(Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRDisown(A));
  PetscCall(MatMICCSRDestroyAIJ(A, PETSC_FALSE, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_MPIMICCSR(Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRDisown(A));
  PetscCall(MatMICCSRDestroyAIJ(A, PETSC_TRUE, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Override(struct _MatOps *ops, PetscBool parallel)
{
  MatMICCSRSetProducts(ops);
  if (!parallel) ops->sor = MatSOR_SeqMICCSR;
  if (parallel) ops->createsubmatrix = MatCreateSubMatrix_MICCSR;
  ops->createsubmatrices     = MatCreateSubMatrices_MICCSR;
  ops->transpose             = MatTranspose_MICCSR;
  ops->permute               = MatPermute_MICCSR;
  ops->productsetfromoptions = MatProductSetFromOptions_MICCSR;
  ops->diagonalscale         = MatDiagonalScale_MICCSR;
  ops->conjugate             = MatConjugate_MICCSR;
  ops->realpart              = MatRealPart_MICCSR;
  ops->imaginarypart         = MatImaginaryPart_MICCSR;
  ops->assemblyend           = MatAssemblyEnd_MICCSR;
  ops->duplicate             = MatDuplicate_MICCSR;
  ops->setfromoptions        = MatSetFromOptions_MICCSR;
  ops->view                  = MatView_MICCSR;
  ops->destroy               = parallel ? MatDestroy_MPIMICCSR : MatDestroy_SeqMICCSR;
}

/*MC
  MATMICCSR - "miccsr", AIJ with vectorised and threaded products, from a packed copy of its rows

  Options Database Keys:
+ -mat_miccsr_isa <auto,avx512,avx2,portable>             - the instruction set
. -mat_miccsr_loads <auto,gather,scalar>                  - how indexed entries of a vector are loaded
. -mat_miccsr_format <auto,rows,slices,diagonals,blocks>  - the format of the tiles that it can hold
. -mat_miccsr_threads <n>                                 - OpenMP threads of each rank
. -mat_miccsr_tune <model,measure>                        - how the format is chosen
. -mat_miccsr_expected_products <n>                       - products between changes; few skip the packing
. -mat_miccsr_halo_depth <n>                              - products of a recurrence for one exchange of the halo
. -mat_miccsr_device <none,gpu,cpu>                       - the kind of OpenCL device that solves run on
. -mat_miccsr_sor <aij,multicolor>                        - the order of the rows in MatSOR()
. -mat_miccsr_reorder <auto,always,never>                 - whether packed copies take a better order of the rows
. -mat_miccsr_single_factors                              - pack ILU and ICC factors in single precision
- -mat_miccsr_verify                                      - compare each product with AIJ's arrays

  Level: beginner

  Note:
  It is `MATSEQMICCSR` on one rank and `MATMPIMICCSR` on several. Every operation of AIJ works on it.

.seealso: `MATAIJ`, `MatMICCSRGetInfo()`, `PCMONTECARLO`
M*/
static PetscErrorCode MatCreate_MICCSR(Mat A, PetscBool parallel)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRLearnBase(parallel));
  MICMatForgetHashing(A);
  PetscCall(MatMICCSRCreateAIJ(A, parallel));
  PetscCheck(A->preallocated || A->insertmode == NOT_SET_VALUES, PETSC_COMM_SELF, PETSC_ERR_ORDER,
             "The change to " MATMICCSR
             " would lose the values that have been set. Set the type first, or preallocate");
  PetscCall(MatMICCSRAdopt(A, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  MATSEQMICCSR - "seqaijmiccsr", `MATMICCSR` on one rank; -mat_seqaij_type seqaijmiccsr makes one of every `MATSEQAIJ`

  Level: intermediate

.seealso: `MATMICCSR`
M*/
static PetscErrorCode MatCreate_SeqMICCSR(Mat A)
{
  return MatCreate_MICCSR(A, PETSC_FALSE);
}

/*MC
  MATMPIMICCSR - "mpiaijmiccsr", `MATMICCSR` on several ranks: a `MATMPIAIJ` whose two blocks are `MATSEQMICCSR`

  Level: intermediate

  Note:
  `MatGetType()` gives `MATMPIAIJ`, so that all of PETSc takes it for one. `MatView()` names the subtype.

.seealso: `MATMICCSR`
M*/
static PetscErrorCode MatCreate_MPIMICCSR(Mat A)
{
  return MatCreate_MICCSR(A, PETSC_TRUE);
}

/* PETSc knows AIJ's subclasses by the prefixes seqaij and mpiaij, so the shorter names are only root names */
PetscErrorCode MatMICCSRRegister_Private(void)
{
  PetscFunctionBegin;
  MatMICCSRSetHooks((MICHooks){Override, Compose});
  PetscCall(MatMICCSRFindAIJ());
  PetscCall(MatRegister(MATSEQMICCSR, MatCreate_SeqMICCSR));
  PetscCall(MatRegister(MATMPIMICCSR, MatCreate_MPIMICCSR));
  PetscCall(MatRegisterRootName(MATMICCSR, MATSEQMICCSR, MATMPIMICCSR));
  PetscCall(MatRegisterRootName("seq" MATMICCSR, MATSEQMICCSR, MATSEQMICCSR));
  PetscCall(MatRegisterRootName("mpi" MATMICCSR, MATMPIMICCSR, MATMPIMICCSR));
  PetscCall(MatSeqAIJRegister(MATSEQMICCSR, MatConvert_AIJ_MICCSR));
  PetscFunctionReturn(PETSC_SUCCESS);
}
