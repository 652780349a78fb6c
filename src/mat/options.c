/* The options of MATMICCSR, with their setters and getters */
#include "miccsr.h"

const char *const MatMICCSRISAs[]    = {"auto", "avx512", "avx2", "portable", "MatMICCSRISA", "MAT_MICCSR_ISA_", NULL};
const char *const MatMICCSRFormats[] = {
    "auto", "rows", "slices", "diagonals", "blocks", "MatMICCSRFormat", "MAT_MICCSR_FORMAT_", NULL};
static const char *const MatMICCSRTunes[] = {"model", "measure", "MatMICCSRTune", "MAT_MICCSR_TUNE_", NULL};
static const char *const MatMICCSRSORs[]  = {"aij", "multicolor", "MatMICCSRSOR", "MAT_MICCSR_SOR_", NULL};

static const MICOptions defaults = {.threads = PETSC_DECIDE, .expectedProducts = PETSC_DECIDE};

#define MOST_THREADS 1024

/* Packing costs about as much as this many AIJ products, and saves about half of each */
#define PRODUCTS_TO_PAY 16

static PetscErrorCode Check(Mat A, const MICOptions *o)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)A);

  PetscFunctionBegin;
  PetscCheck((unsigned)o->isa <= MAT_MICCSR_ISA_PORTABLE && (unsigned)o->format <= MAT_MICCSR_FORMAT_BLOCKS &&
                 (unsigned)o->tune <= MAT_MICCSR_TUNE_MEASURE && (unsigned)o->sor <= MAT_MICCSR_SOR_MULTICOLOR,
             comm, PETSC_ERR_ARG_OUTOFRANGE, "Not a value of the option's enum");
  PetscCheck(
      MICISASupported(o->isa), PETSC_COMM_SELF, PETSC_ERR_SUP,
      "-mat_miccsr_isa %s: this processor lacks the instruction set, or PETSc's scalars are not real doubles. Use auto",
      MatMICCSRISAs[o->isa]);
  PetscCheck(o->threads == PETSC_DECIDE || (o->threads > 0 && o->threads <= MOST_THREADS), comm,
             PETSC_ERR_ARG_OUTOFRANGE, "-mat_miccsr_threads must be between 1 and %d, not %" PetscInt_FMT, MOST_THREADS,
             o->threads);
  PetscCheck(o->expectedProducts >= PETSC_DECIDE, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-mat_miccsr_expected_products cannot be negative: %" PetscInt_FMT, o->expectedProducts);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Read(Mat A, MICOptionItems PetscOptionsObject, MICOptions *o)
{
  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "MICCSR options");
  PetscCall(PetscOptionsEnum("-mat_miccsr_isa", "Instruction set", "MatMICCSRSetISA", MatMICCSRISAs, (PetscEnum)o->isa,
                             (PetscEnum *)&o->isa, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_format", "Format of the tiles that it can hold", "MatMICCSRSetFormat",
                             MatMICCSRFormats, (PetscEnum)o->format, (PetscEnum *)&o->format, NULL));
  PetscCall(PetscOptionsInt("-mat_miccsr_threads", "Threads of each rank", "MatMICCSRSetThreads", o->threads,
                            &o->threads, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_tune", "How the format is chosen", "MatMICCSRSetTune", MatMICCSRTunes,
                             (PetscEnum)o->tune, (PetscEnum *)&o->tune, NULL));
  PetscCall(PetscOptionsInt("-mat_miccsr_expected_products", "Products between changes; few skip the packing",
                            "MatMICCSRSetExpectedProducts", o->expectedProducts, &o->expectedProducts, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_sor", "Order of the rows in SOR", "MatMICCSRSetSOR", MatMICCSRSORs,
                             (PetscEnum)o->sor, (PetscEnum *)&o->sor, NULL));
  PetscCall(PetscOptionsBool("-mat_miccsr_verify", "Compare each product with AIJ's arrays", "MatMICCSRSetVerify",
                             o->verify, &o->verify, NULL));
  PetscOptionsHeadEnd();
  PetscCall(Check(A, o));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The defaults, overridden by the options database under A's prefix */
PetscErrorCode MICOptionsLoad(Mat A, MICOptions *options)
{
  PetscFunctionBegin;
  *options = defaults;
  PetscObjectOptionsBegin((PetscObject)A);
  PetscCall(Read(A, PetscOptionsObject, options));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool MICOptionsEqual(const MICOptions *a, const MICOptions *b)
{
  return (PetscBool)(a->isa == b->isa && a->format == b->format && a->tune == b->tune && a->sor == b->sor &&
                     a->threads == b->threads && a->expectedProducts == b->expectedProducts && a->verify == b->verify);
}

void MICOptionsResolve(const MICOptions *o, MICSource *source)
{
  const PetscBool few = (PetscBool)(o->expectedProducts != PETSC_DECIDE && o->expectedProducts < PRODUCTS_TO_PAY);

  source->isa     = MICISAResolve(o->isa);
  source->format  = o->format == MAT_MICCSR_FORMAT_AUTO && few ? MAT_MICCSR_FORMAT_ROWS : o->format;
  source->threads = o->threads == PETSC_DECIDE ? MICDefaultThreads() : (int)o->threads;
}

static PetscErrorCode Get(Mat A, MICOptions *options)
{
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscCheck(MatIsMICCSR(A), PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "The matrix is not of type " MATMICCSR);
  PetscCall(MatMICCSRGetData(A, &mic));
  *options = mic->options;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Set(Mat A, const MICOptions *options)
{
  Mat blocks[2];

  PetscFunctionBegin;
  PetscCall(Check(A, options));
  PetscCall(MatMICCSRAdopt(A, options));
  if (MatIsParallelAIJ(A) && A->assembled) PetscCall(MatMICCSRGetBlocks(A, blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSourceFromOptions(Mat A, MICSource *source)
{
  MICOptions options;

  PetscFunctionBegin;
  PetscCall(MatIsMICCSR(A) ? Get(A, &options) : MICOptionsLoad(A, &options));
  *source = (MICSource){0};
  MICOptionsResolve(&options, source);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetFromOptions_MICCSR(Mat A, MICOptionItems PetscOptionsObject)
{
  const Mat_MICCSR *mic     = A->spptr;
  MICOptions        options = mic ? mic->options : defaults;

  PetscFunctionBegin;
  if (MatMICCSRBase(A)->setfromoptions) PetscCall(MatMICCSRBase(A)->setfromoptions(A, PetscOptionsObject));
  PetscCall(Read(A, PetscOptionsObject, &options));
  PetscCall(Set(A, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The accessors differ only in the field, so they are generated */
#define ACCESSORS(Name, Type, field)                                                                                   \
  PetscErrorCode MatMICCSRSet##Name(Mat A, Type value)                                                                 \
  {                                                                                                                    \
    MICOptions options;                                                                                                \
    PetscFunctionBegin;                                                                                                \
    PetscValidHeaderSpecific(A, MAT_CLASSID, 1);                                                                       \
    if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS);                                                           \
    PetscCall(Get(A, &options));                                                                                       \
    options.field = value;                                                                                             \
    PetscCall(Set(A, &options));                                                                                       \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  }                                                                                                                    \
  PetscErrorCode MatMICCSRGet##Name(Mat A, Type(*value))                                                               \
  {                                                                                                                    \
    MICOptions options = defaults;                                                                                     \
    PetscFunctionBegin;                                                                                                \
    PetscAssertPointer(value, 2);                                                                                      \
    PetscCall(Get(A, &options));                                                                                       \
    *value = options.field;                                                                                            \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  }

ACCESSORS(ISA, MatMICCSRISA, isa)
ACCESSORS(Format, MatMICCSRFormat, format)
ACCESSORS(Threads, PetscInt, threads)
ACCESSORS(Tune, MatMICCSRTune, tune)
ACCESSORS(ExpectedProducts, PetscInt, expectedProducts)
ACCESSORS(SOR, MatMICCSRSOR, sor)
ACCESSORS(Verify, PetscBool, verify)
