#include "mat/accessors.h"
#include "mat/subclass.h"

static PetscErrorCode Set(Mat A, const MICMatOptions *options)
{
  PetscFunctionBegin;
  PetscCall(MICMatOptionsCheck(A, options));
  PetscCall(MatMICCSRAdopt(A, options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetFromOptions_MICCSR(Mat A, MICOptionItems PetscOptionsObject)
{
  const Mat_MICCSR *mic     = MatMICCSRData(A);
  MICMatOptions     options = mic ? mic->options : MICMatDefaults;

  PetscFunctionBegin;
  if (MatMICCSRBase(A)->setfromoptions) PetscCall(MatMICCSRBase(A)->setfromoptions(A, PetscOptionsObject));
  if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICMatOptionsRead(A, PetscOptionsObject, &options));
  PetscCall(Set(A, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The value comes once more as a number, which all ranks must agree on */
static PetscErrorCode SetField(Mat A, size_t offset, const void *value, size_t size, PETSC_UNUSED PetscReal number)
{
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscValidLogicalCollectiveReal(A, number, 2);
  if (!MatIsMICCSR(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetData(A, &mic));
  MICMatOptions options = mic->options;
  memcpy((char *)&options + offset, value, size);
  PetscCall(Set(A, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetField(Mat A, size_t offset, void *value, size_t size)
{
  Mat_MICCSR *mic;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscAssertPointer(value, 2);
  PetscCheck(MatIsMICCSR(A), PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "The matrix is not of type " MATMICCSR);
  PetscCall(MatMICCSRGetData(A, &mic));
  memcpy(value, (const char *)&mic->options + offset, size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatMICCSRSetISA - Sets the instruction set of the kernels

  Logically Collective

  Input Parameters:
+ A   - the matrix
- isa - `MAT_MICCSR_ISA_AUTO` (the default) takes the widest that the processor has

  Options Database Key:
. -mat_miccsr_isa <auto,avx512,avx2,portable> - the instruction set

  Level: advanced

  Note:
  One that the processor lacks is an error. Each instruction set rounds in its own way.

.seealso: `MATMICCSR`, `MatMICCSRGetISA()`
@*/
PetscErrorCode MatMICCSRSetISA(Mat A, MatMICCSRISA isa)
{
  return SetField(A, offsetof(MICMatOptions, isa), &isa, sizeof isa, (PetscReal)isa);
}

/*@
  MatMICCSRGetISA - Gets the setting of `MatMICCSRSetISA()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. isa - the instruction set of the kernels

  Level: advanced

.seealso: `MATMICCSR`, `MatMICCSRSetISA()`
@*/
PetscErrorCode MatMICCSRGetISA(Mat A, MatMICCSRISA *isa)
{
  return GetField(A, offsetof(MICMatOptions, isa), isa, sizeof *isa);
}

/*@
  MatMICCSRSetLoads - Sets how indexed entries of a vector are loaded

  Logically Collective

  Input Parameters:
+ A     - the matrix
- loads - `MAT_MICCSR_LOADS_AUTO` (the default) takes whichever way measures faster

  Options Database Key:
. -mat_miccsr_loads <auto,gather,scalar> - the way

  Level: advanced

  Note:
  Both ways give the same bits.

.seealso: `MATMICCSR`, `MatMICCSRGetLoads()`
@*/
PetscErrorCode MatMICCSRSetLoads(Mat A, MatMICCSRLoads loads)
{
  return SetField(A, offsetof(MICMatOptions, loads), &loads, sizeof loads, (PetscReal)loads);
}

/*@
  MatMICCSRGetLoads - Gets the setting of `MatMICCSRSetLoads()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. loads - how indexed entries of a vector are loaded

  Level: advanced

.seealso: `MATMICCSR`, `MatMICCSRSetLoads()`
@*/
PetscErrorCode MatMICCSRGetLoads(Mat A, MatMICCSRLoads *loads)
{
  return GetField(A, offsetof(MICMatOptions, loads), loads, sizeof *loads);
}

/*@
  MatMICCSRSetFormat - Sets the format of the packed copy's tiles

  Logically Collective

  Input Parameters:
+ A      - the matrix
- format - `MAT_MICCSR_FORMAT_AUTO` (the default) leaves each tile to a cost model

  Options Database Key:
. -mat_miccsr_format <auto,rows,slices,diagonals,blocks> - the format

  Level: intermediate

  Note:
  A tile that the format cannot hold within the size of its CSR takes another. `MAT_MICCSR_FORMAT_ROWS` needs no copy.

.seealso: `MATMICCSR`, `MatMICCSRGetFormat()`
@*/
PetscErrorCode MatMICCSRSetFormat(Mat A, MatMICCSRFormat format)
{
  return SetField(A, offsetof(MICMatOptions, format), &format, sizeof format, (PetscReal)format);
}

/*@
  MatMICCSRGetFormat - Gets the setting of `MatMICCSRSetFormat()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. format - the format of the packed copy's tiles

  Level: intermediate

.seealso: `MATMICCSR`, `MatMICCSRSetFormat()`
@*/
PetscErrorCode MatMICCSRGetFormat(Mat A, MatMICCSRFormat *format)
{
  return GetField(A, offsetof(MICMatOptions, format), format, sizeof *format);
}

/*@
  MatMICCSRSetThreads - Sets the most OpenMP threads that each rank uses

  Logically Collective

  Input Parameters:
+ A       - the matrix
- threads - from 1 to 1024, or `PETSC_DECIDE` (the default) to follow the environment

  Options Database Key:
. -mat_miccsr_threads <n> - the threads

  Level: beginner

  Note:
  They also serve `PCMONTECARLO`, `KSPMICCG` and `KSPMICGMRES` on this matrix, and change no result's bits but those of
  random walks.

.seealso: `MATMICCSR`, `MatMICCSRGetThreads()`
@*/
PetscErrorCode MatMICCSRSetThreads(Mat A, PetscInt threads)
{
  return SetField(A, offsetof(MICMatOptions, threads), &threads, sizeof threads, (PetscReal)threads);
}

/*@
  MatMICCSRGetThreads - Gets the setting of `MatMICCSRSetThreads()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. threads - the most OpenMP threads that each rank uses

  Level: beginner

.seealso: `MATMICCSR`, `MatMICCSRSetThreads()`
@*/
PetscErrorCode MatMICCSRGetThreads(Mat A, PetscInt *threads)
{
  return GetField(A, offsetof(MICMatOptions, threads), threads, sizeof *threads);
}

/*@
  MatMICCSRSetTune - Sets how the automatic format is chosen

  Logically Collective

  Input Parameters:
+ A    - the matrix
- tune - by the cost model (the default), or by timing each format

  Options Database Key:
. -mat_miccsr_tune <model,measure> - the way

  Level: advanced

  Note:
  Timing may choose differently from run to run, so it prints the options that replay its choice.

.seealso: `MATMICCSR`, `MatMICCSRGetTune()`
@*/
PetscErrorCode MatMICCSRSetTune(Mat A, MatMICCSRTune tune)
{
  return SetField(A, offsetof(MICMatOptions, tune), &tune, sizeof tune, (PetscReal)tune);
}

/*@
  MatMICCSRGetTune - Gets the setting of `MatMICCSRSetTune()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. tune - how the automatic format is chosen

  Level: advanced

.seealso: `MATMICCSR`, `MatMICCSRSetTune()`
@*/
PetscErrorCode MatMICCSRGetTune(Mat A, MatMICCSRTune *tune)
{
  return GetField(A, offsetof(MICMatOptions, tune), tune, sizeof *tune);
}

/*@
  MatMICCSRSetExpectedProducts - Sets the number of products to expect between changes of the matrix

  Logically Collective

  Input Parameters:
+ A                - the matrix
- expectedProducts - the number, or `PETSC_DECIDE` (the default) for many

  Options Database Key:
. -mat_miccsr_expected_products <n> - the number

  Level: intermediate

  Note:
  Below 16 the matrix is not packed, and below 100 it is not reordered. From 20 on, its incomplete factors are packed
  at once.

.seealso: `MATMICCSR`, `MatMICCSRGetExpectedProducts()`
@*/
PetscErrorCode MatMICCSRSetExpectedProducts(Mat A, PetscInt expectedProducts)
{
  return SetField(A, offsetof(MICMatOptions, expectedProducts), &expectedProducts, sizeof expectedProducts,
                  (PetscReal)expectedProducts);
}

/*@
  MatMICCSRGetExpectedProducts - Gets the setting of `MatMICCSRSetExpectedProducts()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. expectedProducts - the number of products to expect between changes of the matrix

  Level: intermediate

.seealso: `MATMICCSR`, `MatMICCSRSetExpectedProducts()`
@*/
PetscErrorCode MatMICCSRGetExpectedProducts(Mat A, PetscInt *expectedProducts)
{
  return GetField(A, offsetof(MICMatOptions, expectedProducts), expectedProducts, sizeof *expectedProducts);
}

/*@
  MatMICCSRSetHaloDepth - Sets the number of products in a recurrence that one exchange of the halo serves

  Logically Collective

  Input Parameters:
+ A     - the matrix
- depth - from 1 to 32, or `PETSC_DECIDE` (the default) to choose it from the sizes of the ranks' rows and halos

  Options Database Key:
. -mat_miccsr_halo_depth <n> - the depth

  Level: advanced

  Note:
  It holds for the polynomials and smoothers of `PCMONTECARLO` on the diagonal, and for the basis of `KSPMICGMRES`
  under a diagonal preconditioner. Each rank copies the rows within that many steps of its own, and repeats their
  owners' work. The depth falls back to 1 where those rows would outnumber the largest rank's own.

.seealso: `MATMICCSR`, `MatMICCSRGetHaloDepth()`
@*/
PetscErrorCode MatMICCSRSetHaloDepth(Mat A, PetscInt depth)
{
  return SetField(A, offsetof(MICMatOptions, haloDepth), &depth, sizeof depth, (PetscReal)depth);
}

/*@
  MatMICCSRGetHaloDepth - Gets the setting of `MatMICCSRSetHaloDepth()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. depth - the number of products that one exchange of the halo may serve

  Level: advanced

.seealso: `MATMICCSR`, `MatMICCSRSetHaloDepth()`
@*/
PetscErrorCode MatMICCSRGetHaloDepth(Mat A, PetscInt *depth)
{
  return GetField(A, offsetof(MICMatOptions, haloDepth), depth, sizeof *depth);
}

/*@
  MatMICCSRSetDevice - Sets the kind of OpenCL device on which systems with the matrix are solved

  Logically Collective

  Input Parameters:
+ A      - the matrix
- device - none (the default), a GPU, or a CPU

  Options Database Key:
. -mat_miccsr_device <none,gpu,cpu> - the kind

  Level: intermediate

  Note:
  `KSPMICCG`, `KSPMICGMRES` and `KSPMICAUTO` then iterate there, under `PCMONTECARLO` or a diagonal preconditioner.
  `KSPView()` says why a solve has stayed on the host. Without such a device, the first product or set-up fails.

.seealso: `MATMICCSR`, `MatMICCSRDevice`, `MatMICCSRGetDevice()`
@*/
PetscErrorCode MatMICCSRSetDevice(Mat A, MatMICCSRDevice device)
{
  return SetField(A, offsetof(MICMatOptions, device), &device, sizeof device, (PetscReal)device);
}

/*@
  MatMICCSRGetDevice - Gets the setting of `MatMICCSRSetDevice()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. device - the kind of OpenCL device on which systems with it are solved

  Level: intermediate

.seealso: `MATMICCSR`, `MatMICCSRSetDevice()`
@*/
PetscErrorCode MatMICCSRGetDevice(Mat A, MatMICCSRDevice *device)
{
  return GetField(A, offsetof(MICMatOptions, device), device, sizeof *device);
}

/*@
  MatMICCSRSetSOR - Sets the order in which `MatSOR()` relaxes the rows

  Logically Collective

  Input Parameters:
+ A   - the matrix
- sor - AIJ's (the default), or by colours

  Options Database Key:
. -mat_miccsr_sor <aij,multicolor> - the order

  Level: intermediate

  Note:
  Colours are vectorised and threaded, but change the iterations. They rule out Eisenstat's trick, and reordering.

.seealso: `MATMICCSR`, `MatMICCSRGetSOR()`
@*/
PetscErrorCode MatMICCSRSetSOR(Mat A, MatMICCSRSOR sor)
{
  return SetField(A, offsetof(MICMatOptions, sor), &sor, sizeof sor, (PetscReal)sor);
}

/*@
  MatMICCSRGetSOR - Gets the setting of `MatMICCSRSetSOR()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. sor - the order in which `MatSOR()` relaxes the rows

  Level: intermediate

.seealso: `MATMICCSR`, `MatMICCSRSetSOR()`
@*/
PetscErrorCode MatMICCSRGetSOR(Mat A, MatMICCSRSOR *sor)
{
  return GetField(A, offsetof(MICMatOptions, sor), sor, sizeof *sor);
}

/*@
  MatMICCSRSetVerify - Sets whether each product is compared with AIJ's arrays

  Logically Collective

  Input Parameters:
+ A      - the matrix
- verify - `PETSC_TRUE` to compare, which is slow

  Options Database Key:
. -mat_miccsr_verify - compare each product

  Level: developer

  Note:
  It finds values that were written through a raw pointer, with no assembly after them.

.seealso: `MATMICCSR`, `MatMICCSRGetVerify()`
@*/
PetscErrorCode MatMICCSRSetVerify(Mat A, PetscBool verify)
{
  return SetField(A, offsetof(MICMatOptions, verify), &verify, sizeof verify, (PetscReal)verify);
}

/*@
  MatMICCSRGetVerify - Gets the setting of `MatMICCSRSetVerify()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. verify - whether each product is compared with AIJ's arrays

  Level: developer

.seealso: `MATMICCSR`, `MatMICCSRSetVerify()`
@*/
PetscErrorCode MatMICCSRGetVerify(Mat A, PetscBool *verify)
{
  return GetField(A, offsetof(MICMatOptions, verify), verify, sizeof *verify);
}

/*@
  MatMICCSRSetSingleFactors - Sets whether ILU and ICC factors are packed in single precision

  Logically Collective

  Input Parameters:
+ A      - the matrix
- single - `PETSC_TRUE` to round them

  Options Database Key:
. -mat_miccsr_single_factors - round the factors

  Level: advanced

  Note:
  Leave it off for `KSPPREONLY`, where the factors must be exact.

.seealso: `MATMICCSR`, `MatMICCSRGetSingleFactors()`
@*/
PetscErrorCode MatMICCSRSetSingleFactors(Mat A, PetscBool single)
{
  return SetField(A, offsetof(MICMatOptions, singleFactors), &single, sizeof single, (PetscReal)single);
}

/*@
  MatMICCSRGetSingleFactors - Gets the setting of `MatMICCSRSetSingleFactors()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. single - whether ILU and ICC factors are packed in single precision

  Level: advanced

.seealso: `MATMICCSR`, `MatMICCSRSetSingleFactors()`
@*/
PetscErrorCode MatMICCSRGetSingleFactors(Mat A, PetscBool *single)
{
  return GetField(A, offsetof(MICMatOptions, singleFactors), single, sizeof *single);
}

/*@
  MatMICCSRSetReorder - Sets whether packed copies take a better order of a rank's rows

  Logically Collective

  Input Parameters:
+ A       - the matrix
- reorder - `MAT_MICCSR_REORDER_AUTO` (the default) reorders where a sample says that it pays

  Options Database Key:
. -mat_miccsr_reorder <auto,always,never> - when to reorder

  Level: intermediate

  Note:
  It applies to square matrices, and to the snapshots of `PCMONTECARLO`. The program's numbering never changes.

.seealso: `MATMICCSR`, `MatMICCSRGetReorder()`
@*/
PetscErrorCode MatMICCSRSetReorder(Mat A, MatMICCSRReorder reorder)
{
  return SetField(A, offsetof(MICMatOptions, reorder), &reorder, sizeof reorder, (PetscReal)reorder);
}

/*@
  MatMICCSRGetReorder - Gets the setting of `MatMICCSRSetReorder()`

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. reorder - whether packed copies take a better order of a rank's rows

  Level: intermediate

.seealso: `MATMICCSR`, `MatMICCSRSetReorder()`
@*/
PetscErrorCode MatMICCSRGetReorder(Mat A, MatMICCSRReorder *reorder)
{
  return GetField(A, offsetof(MICMatOptions, reorder), reorder, sizeof *reorder);
}
