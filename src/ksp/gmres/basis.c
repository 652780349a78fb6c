/*
  TSQR: R of the rows so far is stacked on the next chunk, and the stack is factored while the chunk is in L1. Those of
  the parts and of the ranks are merged in the same way. Only R is kept, and one more pass gives Q = W R^-1.

  Reference: the Berkeley BeBOP group's slides on communication-avoiding GMRES.
*/
#include "ksp/gmres/basis.h"
#include "dist/offload/blocks.h"
#include "dist/parts.h"
#include "kernels/simd/isa.h"

#define CHUNK 256 /* rows of a block that stay in L1 with their copy */

typedef struct {
  const MICKernels  *kernels;
  MICBlock           q, w;
  const PetscScalar *c;
  int                ld;
  PetscScalar        keep, *dots; /* a table, with a row for each part */
  MICUpper          *R;           /* one for each part, or the divisor */
} Job;

static MICBlock From(MICBlock block, PetscInt row)
{
  return (MICBlock){block.at + row, block.stride, block.count};
}

static MICBlock Columns(MICBlock block, int first, int count)
{
  return (MICBlock){block.at + first * block.stride, block.stride, count};
}

static int ChunkRows(PetscInt first, PetscInt end)
{
  return (int)MICRoundUp((size_t)PetscMin(CHUNK, end - first), MIC_LANES);
}

static Job JobOf(const MICBasis *basis, int m, int first, int count)
{
  const MICBlock all = {basis->work.at, (ptrdiff_t)basis->work.stride, m};

  return (Job){.kernels = MICKernelsGet(basis->settings.isa), .q = all, .w = Columns(all, first, count)};
}

static PetscErrorCode LogFlops(const MICBasis *basis, int count, int others)
{
  return PetscLogFlops(2.0 * (double)basis->layout->n * count * others);
}

static int Run(const MICBasis *basis, MICPartJob *run, const Job *job)
{
  return MICRunParts(&basis->settings, basis->layout->n, 0.3 * job->w.count * (job->q.count + 6), run, job);
}

static MICDevice DeviceOf(const MICBasis *basis)
{
  return MICDeviceOf(basis->work.at);
}

static MICVectors Vectors(const MICBasis *basis, int first, int count)
{
  return (MICVectors){MICWorkVector(&basis->work, (size_t)first), basis->work.stride, count};
}

PetscScalar *MICBasisOpen(const MICBasis *basis, int k)
{
  PetscScalar *v = MICWorkVector(&basis->work, (size_t)k);

  memset(v + basis->layout->n, 0, MIC_LANES * sizeof *v);
  return v;
}

static void DotPart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Job   *job  = context;
  PetscScalar *dots = job->dots + (size_t)part * job->q.count * job->w.count;

  memset(dots, 0, (size_t)job->q.count * job->w.count * sizeof *dots);
  for (; first < end; first += CHUNK)
    job->kernels->blockDots(ChunkRows(first, end), From(job->q, first), From(job->w, first), dots, job->q.count);
}

PetscErrorCode MICBasisDots(const MICBasis *basis, int m, int first, int count, PetscScalar c[], int ld)
{
  const size_t width = (size_t)m * count;
  Job          job   = JobOf(basis, m, first, count);

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((MIC_PARTS + 1) * width, &job.dots));
  PetscScalar *sum = job.dots + MIC_PARTS * width;

  PetscCall(LogFlops(basis, count, m));
  if (DeviceOf(basis))
    PetscCall(MICDeviceBlockDots(DeviceOf(basis), basis->layout->n, Vectors(basis, 0, m), Vectors(basis, first, count),
                                 sum, m));
  else MICSumParts(Run(basis, DotPart, &job), width, job.dots, sum);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, m * count, MPIU_SCALAR, MPIU_SUM, basis->layout->comm));
  for (int i = 0; i < count; i++) PetscCall(PetscArraycpy(c + i * ld, sum + i * m, m));
  PetscCall(PetscFree(job.dots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* R becomes that of R stacked on n rows of w, by modified Gram-Schmidt, whose R is as accurate as Householder's */
static void Absorb(const MICKernels *kernels, int n, MICBlock w, MICUpper *R)
{
  PetscScalar    storage[MIC_BLOCK][MIC_BLOCK + CHUNK] __attribute__((aligned(MIC_LINE)));
  const MICBlock stack = {storage[0], MIC_BLOCK + CHUNK, w.count};

  for (int i = 0; i < w.count; i++) {
    memcpy(storage[i], R->at[i], sizeof R->at[i]);
    memcpy(storage[i] + MIC_BLOCK, w.at + i * w.stride, (size_t)n * sizeof *w.at);
  }
  for (int k = 0; k < w.count; k++) {
    PetscScalar dot[MIC_BLOCK] = {0};

    kernels->blockDots(MIC_BLOCK + n, Columns(stack, k, 1), Columns(stack, k, w.count - k), dot + k, 1);
    const PetscReal norm = PetscSqrtReal(PetscRealPart(dot[k]));

    for (int i = k; i < w.count; i++) {
      R->at[i][k] = norm == 0 ? 0 : dot[i] / norm;
      dot[i]      = norm == 0 ? 0 : -R->at[i][k] / norm;
    }
    kernels->updateBlock(MIC_BLOCK + n, Columns(stack, k, 1), dot + k + 1, 1, 1,
                         Columns(stack, k + 1, w.count - k - 1));
  }
}

static void AddPart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Job *job = context;

  if (job->R) job->R[part] = (MICUpper){{{0}}};
  for (; first < end; first += CHUNK) {
    const int n = ChunkRows(first, end);

    if (job->q.count)
      job->kernels->updateBlock(n, From(job->q, first), job->c, job->ld, job->keep, From(job->w, first));
    if (job->R) Absorb(job->kernels, n, From(job->w, first), &job->R[part]);
  }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature */
static void MergeRanks(void *in, void *inout, PetscMPIInt *length, PETSC_UNUSED MPI_Datatype *type)
{
  for (PetscMPIInt k = 0; k < *length; k++)
    Absorb(MICKernelsGet(MAT_MICCSR_ISA_PORTABLE), MIC_BLOCK,
           (MICBlock){((MICUpper *)in)[k].at[0], MIC_BLOCK, MIC_BLOCK}, (MICUpper *)inout + k);
}

/* W = keep W + Q C, and this rank's R unless that is NULL */
static PetscErrorCode Add(const MICBasis *basis, int m, int first, int count, const PetscScalar c[], int ld,
                          PetscReal keep, MICUpper *R)
{
  const MICDevice  device = DeviceOf(basis);
  const MICVectors W      = Vectors(basis, first, count);
  MICUpper         part[MIC_PARTS];
  Job              job = JobOf(basis, m, first, count);

  PetscFunctionBegin;
  PetscCall(LogFlops(basis, count, m + (R ? count : 0)));
  if (R) *R = (MICUpper){{{0}}};
  if (device) {
    PetscCall(MICDeviceBlockCombine(device, basis->layout->n, Vectors(basis, 0, m), c, ld, keep, W));
    if (R) PetscCall(MICDeviceBlockFactor(device, basis->layout->n, W, (PetscScalar *)R->at));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  job.c           = c;
  job.ld          = ld;
  job.keep        = keep;
  job.R           = R ? part : NULL;
  const int parts = Run(basis, AddPart, &job);

  if (R && parts) *R = part[0];
  for (int p = 1; R && p < parts; p++) Absorb(job.kernels, MIC_BLOCK, (MICBlock){part[p].at[0], MIC_BLOCK, count}, R);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBasisAdd(const MICBasis *basis, int m, int first, int count, const PetscScalar c[], int ld,
                           MICUpper *R)
{
  MPI_Datatype type;
  MPI_Op       merge;

  PetscFunctionBegin;
  PetscCall(Add(basis, m, first, count, c, ld, 1, R));
  if (!R || basis->layout->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Type_contiguous(MIC_BLOCK * MIC_BLOCK, MPIU_SCALAR, &type));
  PetscCallMPI(MPI_Type_commit(&type));
  PetscCallMPI(MPI_Op_create(MergeRanks, 0, &merge)); /* not commutative, so all ranks get the same bits */
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, R, 1, type, merge, basis->layout->comm));
  PetscCallMPI(MPI_Op_free(&merge));
  PetscCallMPI(MPI_Type_free(&type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes each column of R over minus its diagonal, whose own place holds its inverse */
static void DividePart(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Job *job = context;

  for (; first < end; first += CHUNK)
    for (int i = 0; i < job->w.count; i++) {
      const MICBlock w = From(job->w, first);

      job->kernels->updateBlock(ChunkRows(first, end), Columns(w, 0, i), job->R->at[i], 0, job->R->at[i][i],
                                Columns(w, i, 1));
    }
}

PetscErrorCode MICBasisDivide(const MICBasis *basis, int first, int count, const MICUpper *R)
{
  Job      job    = JobOf(basis, 0, first, count);
  MICUpper scaled = {{{0}}};

  PetscFunctionBegin;
  for (int i = 0; i < count; i++) {
    scaled.at[i][i] = R->at[i][i] == 0 ? 0 : 1 / R->at[i][i];
    for (int k = 0; k < i; k++) scaled.at[i][k] = -R->at[i][k] * scaled.at[i][i];
  }
  job.R = &scaled;
  PetscCall(LogFlops(basis, count, count));
  if (DeviceOf(basis))
    PetscCall(MICDeviceBlockDivide(DeviceOf(basis), basis->layout->n, (PetscScalar *)scaled.at,
                                   Vectors(basis, first, count)));
  else Run(basis, DividePart, &job);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBasisCombine(const MICBasis *basis, int m, const PetscScalar c[], int to)
{
  return Add(basis, m, to, 1, c, 0, 0, NULL);
}
