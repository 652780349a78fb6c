#include "mat/options.h"
#include "dist/deep.h"
#include "dist/offload/device.h"
#include "dist/threads.h"
#include "kernels/simd/isa.h"

const char *const MatMICCSRFormats[] = {
    "auto", "rows", "slices", "diagonals", "blocks", "MatMICCSRFormat", "MAT_MICCSR_FORMAT_", NULL};
static const char *const MatMICCSRLoadings[] = {"auto", "gather", "scalar", "MatMICCSRLoads", "MAT_MICCSR_LOADS_",
                                                NULL};
static const char *const MatMICCSRTunes[]    = {"model", "measure", "MatMICCSRTune", "MAT_MICCSR_TUNE_", NULL};
static const char *const MatMICCSRSORs[]     = {"aij", "multicolor", "MatMICCSRSOR", "MAT_MICCSR_SOR_", NULL};
static const char *const MatMICCSRReorders[] = {"auto", "always", "never", "MatMICCSRReorder", "MAT_MICCSR_REORDER_",
                                                NULL};

const MICMatOptions MICMatDefaults = {
    .threads = PETSC_DECIDE, .expectedProducts = PETSC_DECIDE, .haloDepth = PETSC_DECIDE};

/* Packing costs about as much as this many AIJ products, and saves about half of each */
#define PRODUCTS_TO_PAY 16
/* A new order costs as much again, and saves less */
#define PRODUCTS_TO_REORDER 100

PetscErrorCode MICMatOptionsCheck(Mat A, const MICMatOptions *o)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)A);

  PetscFunctionBegin;
  PetscCheck((unsigned)o->isa <= MAT_MICCSR_ISA_PORTABLE && (unsigned)o->loads <= MAT_MICCSR_LOADS_SCALAR &&
                 (unsigned)o->format <= MAT_MICCSR_FORMAT_BLOCKS && (unsigned)o->tune <= MAT_MICCSR_TUNE_MEASURE &&
                 (unsigned)o->sor <= MAT_MICCSR_SOR_MULTICOLOR && (unsigned)o->reorder <= MAT_MICCSR_REORDER_NEVER &&
                 (unsigned)o->device <= MAT_MICCSR_DEVICE_CPU,
             comm, PETSC_ERR_ARG_OUTOFRANGE, "Not a value of the option's enum");
  PetscCheck(
      MICISASupported(o->isa), PETSC_COMM_SELF, PETSC_ERR_SUP,
      "-mat_miccsr_isa %s: this processor lacks the instruction set, or PETSc's scalars are not real doubles. Use auto",
      MatMICCSRISAs[o->isa]);
  PetscCheck(o->threads == PETSC_DECIDE || (o->threads > 0 && o->threads <= MIC_MOST_THREADS), comm,
             PETSC_ERR_ARG_OUTOFRANGE, "-mat_miccsr_threads must be between 1 and %d, not %" PetscInt_FMT,
             MIC_MOST_THREADS, o->threads);
  PetscCheck(o->expectedProducts >= PETSC_DECIDE, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-mat_miccsr_expected_products cannot be negative: %" PetscInt_FMT, o->expectedProducts);
  PetscCheck(o->haloDepth == PETSC_DECIDE || (o->haloDepth > 0 && o->haloDepth <= MIC_MOST_HALO_DEPTH), comm,
             PETSC_ERR_ARG_OUTOFRANGE, "-mat_miccsr_halo_depth must be between 1 and %d, not %" PetscInt_FMT,
             MIC_MOST_HALO_DEPTH, o->haloDepth);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICMatOptionsRead(Mat A, MICOptionItems PetscOptionsObject, MICMatOptions *o)
{
  PetscFunctionBegin;
  if (!o->device) /* with no prefix it holds for all matrices, since programs make up prefixes that no user can know */
    PetscCall(PetscOptionsGetEnum(((PetscObject)A)->options, NULL, "-mat_miccsr_device", MatMICCSRDevices,
                                  (PetscEnum *)&o->device, NULL));
  PetscOptionsHeadBegin(PetscOptionsObject, "MICCSR options");
  PetscCall(PetscOptionsEnum("-mat_miccsr_isa", "Instruction set", "MatMICCSRSetISA", MatMICCSRISAs, (PetscEnum)o->isa,
                             (PetscEnum *)&o->isa, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_loads", "How indexed entries are loaded", "MatMICCSRSetLoads",
                             MatMICCSRLoadings, (PetscEnum)o->loads, (PetscEnum *)&o->loads, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_format", "Format of the tiles that it can hold", "MatMICCSRSetFormat",
                             MatMICCSRFormats, (PetscEnum)o->format, (PetscEnum *)&o->format, NULL));
  PetscCall(PetscOptionsInt("-mat_miccsr_threads", "Threads of each rank", "MatMICCSRSetThreads", o->threads,
                            &o->threads, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_tune", "How the format is chosen", "MatMICCSRSetTune", MatMICCSRTunes,
                             (PetscEnum)o->tune, (PetscEnum *)&o->tune, NULL));
  PetscCall(PetscOptionsInt("-mat_miccsr_expected_products", "Products between changes; few skip the packing",
                            "MatMICCSRSetExpectedProducts", o->expectedProducts, &o->expectedProducts, NULL));
  PetscCall(PetscOptionsInt("-mat_miccsr_halo_depth", "Products of a recurrence for one exchange of the halo",
                            "MatMICCSRSetHaloDepth", o->haloDepth, &o->haloDepth, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_sor", "Order of the rows in SOR", "MatMICCSRSetSOR", MatMICCSRSORs,
                             (PetscEnum)o->sor, (PetscEnum *)&o->sor, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_reorder", "Whether packed copies take a better order", "MatMICCSRSetReorder",
                             MatMICCSRReorders, (PetscEnum)o->reorder, (PetscEnum *)&o->reorder, NULL));
  PetscCall(PetscOptionsEnum("-mat_miccsr_device", "Kind of OpenCL device that solves run on", "MatMICCSRSetDevice",
                             MatMICCSRDevices, (PetscEnum)o->device, (PetscEnum *)&o->device, NULL));
  PetscCall(PetscOptionsBool("-mat_miccsr_verify", "Compare each product with AIJ's arrays", "MatMICCSRSetVerify",
                             o->verify, &o->verify, NULL));
  PetscCall(PetscOptionsBool("-mat_miccsr_single_factors", "Pack ILU and ICC factors in single precision",
                             "MatMICCSRSetSingleFactors", o->singleFactors, &o->singleFactors, NULL));
  PetscOptionsHeadEnd();
  PetscCall(MICMatOptionsCheck(A, o));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadUnder(Mat A, const char prefix[], MICMatOptions *options)
{
  PetscFunctionBegin;
  PetscOptionsBegin(PETSC_COMM_SELF, prefix, "Matrix (Mat) options", "Mat");
  PetscOptionsObject->options = ((PetscObject)A)->options;
  PetscCall(MICMatOptionsRead(A, PetscOptionsObject, options));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* bjacobi and asm append sub_ to the prefix of a block, which may be the program's own matrix */
PetscErrorCode MICMatOptionsLoad(Mat A, MICMatOptions *options)
{
  static const char sub[]  = "sub_";
  const char       *prefix = ((PetscObject)A)->prefix;
  char             *outer, *tail;
  PetscBool         isBlock;

  PetscFunctionBegin;
  PetscCall(PetscStrendswith(prefix ? prefix : "", sub, &isBlock));
  if (isBlock) {
    PetscCall(PetscStrallocpy(prefix, &outer));
    tail  = outer + strlen(outer) - strlen(sub);
    *tail = 0;
    PetscCall(LoadUnder(A, outer[0] ? outer : NULL, options));
    PetscCall(PetscFree(outer));
  }
  PetscCall(LoadUnder(A, prefix, options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool MICMatOptionsEqual(const MICMatOptions *a, const MICMatOptions *b)
{
  return (PetscBool)(a->isa == b->isa && a->loads == b->loads && a->format == b->format && a->tune == b->tune &&
                     a->sor == b->sor && a->threads == b->threads && a->expectedProducts == b->expectedProducts &&
                     a->verify == b->verify && a->singleFactors == b->singleFactors && a->reorder == b->reorder &&
                     a->haloDepth == b->haloDepth && a->device == b->device && a->transfer == b->transfer &&
                     a->plainName == b->plainName);
}

MICSettings MICMatOptionsResolve(const MICMatOptions *o)
{
  const PetscInt products =
      o->expectedProducts == PETSC_DECIDE ? (o->transfer ? 0 : PETSC_MAX_INT) : o->expectedProducts;
  const bool few   = products < PRODUCTS_TO_PAY,
             stays = o->reorder == MAT_MICCSR_REORDER_AUTO && products < PRODUCTS_TO_REORDER;

  return (MICSettings){.isa       = MICISAResolve(o->isa),
                       .loads     = o->loads,
                       .format    = o->format == MAT_MICCSR_FORMAT_AUTO && few ? MAT_MICCSR_FORMAT_ROWS : o->format,
                       .reorder   = stays ? MAT_MICCSR_REORDER_NEVER : o->reorder,
                       .device    = o->device,
                       .threads   = o->threads == PETSC_DECIDE ? MICDefaultThreads() : (int)o->threads,
                       .haloDepth = o->haloDepth == PETSC_DECIDE ? 0 : (int)o->haloDepth};
}
