/*
  MATMICCSR as a subclass of AIJ: its hooks, and its life cycle.

  AIJ's arrays stay the truth. A sequential matrix adds packed copies. A parallel one makes its two blocks sequential
  MICCSR matrices and keeps AIJ's halo exchange, which overlaps the product of the diagonal block. So whatever one rank
  decides about its copies, no rank makes a collective call that AIJ would not.
*/
#include "miccsr.h"

static struct _MatOps base[2]; /* AIJ's operations, sequential and parallel */
static PetscErrorCode (*retrieveValues)(Mat);

const struct _MatOps *MatMICCSRBase(Mat A)
{
  return &base[MatIsParallelAIJ(A)];
}

PetscBool MatIsMICCSR(Mat A)
{
  const char *type = ((PetscObject)A)->type_name;

  return (PetscBool)(type && (!strcmp(type, MATSEQMICCSR) || !strcmp(type, MATMPIMICCSR)));
}

void MatMICCSRInvalidate(Mat A)
{
  Mat_MICCSR *mic = MatIsMICCSR(A) ? A->spptr : NULL;

  if (mic) mic->copy[0].valid = mic->copy[1].valid = PETSC_FALSE;
}

/* The blocks of a parallel matrix, as MICCSR matrices with its options. PETSc replaces blocks without notice, and
   changes their values without raising their state, so look at them for each use and keep no pointer. */
PetscErrorCode MatMICCSRGetBlocks(Mat A, Mat blocks[2])
{
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetData(A, &mic));
  PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  MICOptions options = mic->options;
  options.tune       = MAT_MICCSR_TUNE_MODEL; /* the ranks measure together */
  for (int b = 0; b < 2; b++) {
    PetscCall(MatMICCSRAdopt(blocks[b], &options));
    if (mic->stateSeen != ((PetscObject)A)->state) MatMICCSRInvalidate(blocks[b]);
  }
  mic->stateSeen = ((PetscObject)A)->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
  PetscCall(retrieveValues(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyEnd_MICCSR(Mat A, MatAssemblyType type)
{
  Mat blocks[2];

  PetscFunctionBegin;
  MatMICCSRInvalidate(A);
  PetscCall(MatMICCSRBase(A)->assemblyend(A, type));
  /* Solvers take the diagonal block before the first product */
  if (MatIsParallelAIJ(A) && type == MAT_FINAL_ASSEMBLY) PetscCall(MatMICCSRGetBlocks(A, blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDuplicate_MICCSR(Mat A, MatDuplicateOption values, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->duplicate(A, values, B));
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
  if (!MatIsParallelAIJ(A))
    PetscCall(
        PetscObjectComposeFunction(object, "MatRetrieveValues_C", add ? MatRetrieveValues_SeqMICCSR : retrieveValues));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatHeaderMerge() keeps only a matrix's address and operations, so its options wait here until they are needed */
typedef struct Parked {
  Mat            owner;
  MICOptions     options;
  struct Parked *next;
} Parked;
static Parked *parked;

static PetscErrorCode Unpark(Mat A, MICOptions *options, PetscBool *found)
{
  Parked **link = &parked;

  PetscFunctionBegin;
  while (*link && (*link)->owner != A) link = &(*link)->next;
  Parked *entry = *link;
  *found        = (PetscBool)(entry != NULL);
  if (!entry) PetscFunctionReturn(PETSC_SUCCESS);
  *options = entry->options;
  *link    = entry->next;
  PetscCall(PetscFree(entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeData(Mat A)
{
  Mat_MICCSR *mic = A->spptr;
  MICOptions  options;
  PetscBool   found;

  PetscFunctionBegin;
  PetscCall(Unpark(A, &options, &found));
  if (!((PetscObject)A)->type_name) {
    Parked *entry;

    if (!found && !mic) PetscCall(MICOptionsLoad(A, &options));
    PetscCall(PetscNew(&entry));
    *entry = (Parked){A, found || !mic ? options : mic->options, parked};
    parked = entry;
  }
  if (!mic) PetscFunctionReturn(PETSC_SUCCESS);
  MICColorsDestroy(mic->colors);
  MICBlockDestroy(mic->copy[0].block);
  MICBlockDestroy(mic->copy[1].block);
  PetscCall(PetscFree(A->spptr));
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

/* Copies the operations that we override. Those that PETSc compares between operands, axpy and copy, stay AIJ's. */
static void CopyHooks(const struct _MatOps *from, struct _MatOps *to)
{
  to->mult                  = from->mult;
  to->multadd               = from->multadd;
  to->multtranspose         = from->multtranspose;
  to->multtransposeadd      = from->multtransposeadd;
  to->residual              = from->residual;
  to->sor                   = from->sor;
  to->productsetfromoptions = from->productsetfromoptions;
  to->diagonalscale         = from->diagonalscale;
  to->conjugate             = from->conjugate;
  to->realpart              = from->realpart;
  to->imaginarypart         = from->imaginarypart;
  to->assemblyend           = from->assemblyend;
  to->duplicate             = from->duplicate;
  to->setfromoptions        = from->setfromoptions;
  to->view                  = from->view;
  to->destroy               = from->destroy;
}

/* Takes AIJ's operations from a new matrix, whose table no program has changed */
static PetscErrorCode LearnBase(PetscBool parallel)
{
  PetscOptions none;
  Mat          plain;

  PetscFunctionBegin;
  if (base[parallel].mult) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsCreate(&none));
  PetscCall(MatCreate(PETSC_COMM_SELF, &plain));
  PetscCall(PetscOptionsPush(none)); /* hides -mat_seqaij_type */
  PetscCall(MatSetType(plain, parallel ? MATMPIAIJ : MATSEQAIJ));
  PetscCall(PetscOptionsPop());
  base[parallel] = *plain->ops;
  if (!parallel) PetscCall(PetscObjectQueryFunction((PetscObject)plain, "MatRetrieveValues_C", &retrieveValues));
  PetscCall(MatDestroy(&plain));
  PetscCall(PetscOptionsDestroy(&none));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeData(Mat A, const MICOptions *options)
{
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  PetscCall(PetscNew(&mic));
  mic->options = *options;
  A->spptr     = mic;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Options are read at the first need, since most ways to get the type never call MatSetFromOptions() */
PetscErrorCode MatMICCSRGetData(Mat A, Mat_MICCSR **mic)
{
  MICOptions options;
  PetscBool  merged;

  PetscFunctionBegin;
  PetscCall(Unpark(A, &options, &merged));
  if (merged || !A->spptr) {
    if (!merged) PetscCall(MICOptionsLoad(A, &options));
    PetscCall(FreeData(A));
    PetscCall(MakeData(A, &options));
    PetscCall(Compose(A, PETSC_TRUE)); /* a merged header may have brought a plain AIJ body */
  }
  *mic = A->spptr;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes an AIJ matrix ours in place if it is not, and gives it the options unless they are NULL */
PetscErrorCode MatMICCSRAdopt(Mat A, const MICOptions *options)
{
  PetscFunctionBegin;
  if (!MatIsMICCSR(A)) {
    const PetscBool parallel = MatIsParallelAIJ(A);

    PetscCall(MatMICCSRMakePlain(A));
    PetscCheck(!MICMatIsHashing(A), PetscObjectComm((PetscObject)A), PETSC_ERR_ORDER,
               "Assemble or preallocate the matrix before converting it to " MATMICCSR);
    PetscCall(LearnBase(parallel));
    struct _MatOps ours = base[parallel];
    MatMICCSRSetProducts(&ours);
    if (!parallel) ours.sor = MatSOR_SeqMICCSR;
    ours.productsetfromoptions = MatProductSetFromOptions_MICCSR;
    ours.diagonalscale         = MatDiagonalScale_MICCSR;
    ours.conjugate             = MatConjugate_MICCSR;
    ours.realpart              = MatRealPart_MICCSR;
    ours.imaginarypart         = MatImaginaryPart_MICCSR;
    ours.assemblyend           = MatAssemblyEnd_MICCSR;
    ours.duplicate             = MatDuplicate_MICCSR;
    ours.setfromoptions        = MatSetFromOptions_MICCSR;
    ours.view                  = MatView_MICCSR;
    ours.destroy               = parallel ? MatDestroy_MPIMICCSR : MatDestroy_SeqMICCSR;
    CopyHooks(&ours, A->ops);
    A->spptr = NULL;
    PetscCall(PetscObjectChangeTypeName((PetscObject)A, parallel ? MATMPIMICCSR : MATSEQMICCSR));
    PetscCall(Compose(A, PETSC_TRUE));
  }
  MICOptions older;
  PetscBool  merged = PETSC_FALSE;
  if (options) PetscCall(Unpark(A, &older, &merged));
  if (merged) PetscCall(Compose(A, PETSC_TRUE));
  Mat_MICCSR *mic = A->spptr;
  if (options && !mic) PetscCall(MakeData(A, options));
  else if (options && !MICOptionsEqual(options, &mic->options)) {
    mic->options = *options;
    MatMICCSRInvalidate(A);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If from is ours, makes to ours with the same options */
PetscErrorCode MatMICCSRInherit(Mat from, Mat to)
{
  Mat_MICCSR *mic = NULL;

  PetscFunctionBegin;
  if (!MatIsMICCSR(from)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetData(from, &mic));
  PetscCall(MatMICCSRAdopt(to, &mic->options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes a matrix plain AIJ again, in place */
PetscErrorCode MatMICCSRDisown(Mat A)
{
  PetscFunctionBegin;
  PetscCall(FreeData(A));
  if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS); /* the header is being merged, and keeps our operations */
  const PetscBool parallel = MatIsParallelAIJ(A);
  PetscCall(Compose(A, PETSC_FALSE));
  CopyHooks(&base[parallel], A->ops);
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, parallel ? MATMPIAIJ : MATSEQAIJ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  MATMICCSR - "miccsr", AIJ with vectorised and threaded products, from a packed copy of its rows

  Options Database Keys:
+ -mat_miccsr_isa <auto,avx512,avx2,portable>             - the instruction set
. -mat_miccsr_format <auto,rows,slices,diagonals,blocks>  - the format of the tiles that it can hold
. -mat_miccsr_threads <n>                                 - OpenMP threads of each rank
. -mat_miccsr_tune <model,measure>                        - how the format is chosen
. -mat_miccsr_expected_products <n>                       - products between changes; few skip the packing
. -mat_miccsr_sor <aij,multicolor>                        - the order of the rows in MatSOR()
- -mat_miccsr_verify                                      - compare each product with AIJ's arrays

.seealso: `MATAIJ`, `MatMICCSRGetInfo()`, `PCMONTECARLO`
M*/
static PetscErrorCode MatCreate_MICCSR(Mat A, PetscBool parallel)
{
  PetscFunctionBegin;
  PetscCall(LearnBase(parallel));
  MICMatForgetHashing(A);
  PetscCall(MatMICCSRCreateAIJ(A, parallel));
  PetscCheck(A->preallocated || A->insertmode == NOT_SET_VALUES, PETSC_COMM_SELF, PETSC_ERR_ORDER,
             "The change to " MATMICCSR
             " would lose the values that have been set. Set the type first, or preallocate");
  PetscCall(MatMICCSRAdopt(A, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_SeqMICCSR(Mat A)
{
  return MatCreate_MICCSR(A, PETSC_FALSE);
}

static PetscErrorCode MatCreate_MPIMICCSR(Mat A)
{
  return MatCreate_MICCSR(A, PETSC_TRUE);
}

/* PETSc knows AIJ's subclasses by the prefixes seqaij and mpiaij, so the shorter names are only root names */
PetscErrorCode MatMICCSRRegister_Private(void)
{
  PetscFunctionBegin;
  PetscCall(MatRegister(MATSEQMICCSR, MatCreate_SeqMICCSR));
  PetscCall(MatRegister(MATMPIMICCSR, MatCreate_MPIMICCSR));
  PetscCall(MatRegisterRootName(MATMICCSR, MATSEQMICCSR, MATMPIMICCSR));
  PetscCall(MatRegisterRootName("seq" MATMICCSR, MATSEQMICCSR, MATSEQMICCSR));
  PetscCall(MatRegisterRootName("mpi" MATMICCSR, MATMPIMICCSR, MATMPIMICCSR));
  PetscCall(MatSeqAIJRegister(MATSEQMICCSR, MatConvert_AIJ_MICCSR));
  PetscCall(MatMICCSRWatchAIJ());
  PetscCall(MatMICCSRWrapNameChecks());
  PetscFunctionReturn(PETSC_SUCCESS);
}
