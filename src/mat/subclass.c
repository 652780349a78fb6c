/*
  AIJ's arrays stay the truth. A sequential matrix adds packed copies. A parallel one makes its two blocks sequential
  MICCSR matrices and keeps AIJ's halo exchange, which overlaps the product of the diagonal block. So whatever one rank
  decides about its copies, no rank makes a collective call that AIJ would not.
*/
#include "mat/subclass.h"
#include "kernels/packed/pack.h"

static MICHooks hooks;

void MatMICCSRSetHooks(MICHooks given)
{
  hooks = given;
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
  PetscCall(MICGhostsDestroy(&mic->ghosts));
  PetscCall(VecDestroy(&mic->between));
  MICColorsDestroy(mic->colors);
  MICPackedDestroy(mic->copy[0].packed);
  MICPackedDestroy(mic->copy[1].packed);
  PetscCall(PetscFree(A->spptr));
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
    PetscCall(hooks.compose(A, PETSC_TRUE)); /* a merged header may have brought a plain AIJ body */
  }
  *mic = A->spptr;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Subclass(Mat A)
{
  const PetscBool parallel = MatIsParallelAIJ(A);

  PetscFunctionBegin;
  PetscCall(MatMICCSRMakePlain(A));
  PetscCheck(!MICMatIsHashing(A), PetscObjectComm((PetscObject)A), PETSC_ERR_ORDER,
             "Assemble or preallocate the matrix before converting it to " MATMICCSR);
  PetscCall(MatMICCSRLearnBase(parallel));
  struct _MatOps ours = *MatMICCSRBase(A);
  hooks.override(&ours, parallel);
  CopyHooks(&ours, A->ops);
  A->spptr = NULL;
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, parallel ? MATMPIMICCSR : MATSEQMICCSR));
  PetscCall(hooks.compose(A, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRAdopt(Mat A, const MICOptions *options)
{
  MICOptions older;
  PetscBool  merged;

  PetscFunctionBegin;
  if (!MatIsMICCSR(A)) PetscCall(Subclass(A));
  if (!options) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Unpark(A, &older, &merged));
  if (merged) PetscCall(hooks.compose(A, PETSC_TRUE));
  Mat_MICCSR *mic = A->spptr;
  if (!mic) PetscCall(MakeData(A, options));
  else if (!MICOptionsEqual(options, &mic->options)) {
    mic->options = *options;
    MatMICCSRInvalidate(A);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRInherit(Mat from, Mat to)
{
  Mat_MICCSR *mic = NULL;

  PetscFunctionBegin;
  if (!MatIsMICCSR(from)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetData(from, &mic));
  MICOptions options = mic->options;

  options.transfer = PETSC_FALSE;
  PetscCall(MatMICCSRAdopt(to, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRDisown(Mat A)
{
  PetscFunctionBegin;
  PetscCall(FreeData(A));
  if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS); /* the header is being merged, and keeps our operations */
  PetscCall(hooks.compose(A, PETSC_FALSE));
  CopyHooks(MatMICCSRBase(A), A->ops);
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, MatPlainName(A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MICLoan lent; /* the latest */

PetscErrorCode MatMICCSRLend(Mat A, MICLoan *loan)
{
  PetscFunctionBegin;
  *loan = (MICLoan){0};
  if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetOptions(A, &loan->options));
  PetscCall(MatMICCSRDisown(A));
  loan->A = A;
  lent    = *loan;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRReclaim(const MICLoan *loan)
{
  if (loan->A == lent.A) lent.A = NULL;
  return loan->A ? MatMICCSRAdopt(loan->A, &loan->options) : PETSC_SUCCESS;
}

PetscErrorCode MatMICCSRGetOptions(Mat A, MICOptions *options)
{
  Mat_MICCSR *mic = NULL;

  PetscFunctionBegin;
  if (MatIsMICCSR(A)) PetscCall(MatMICCSRGetData(A, &mic));
  if (mic || A == lent.A) *options = mic ? mic->options : lent.options;
  else PetscCall(MICOptionsLoad(A, options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRGetSettings(Mat A, MICSettings *settings)
{
  MICOptions options;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetOptions(A, &options));
  *settings = MICOptionsResolve(&options);
  PetscFunctionReturn(PETSC_SUCCESS);
}
