#include "dist/vectors.h"
#include "dist/offload/passes.h"
#include "dist/parts.h"
#include "kernels/base/hash.h"
#include "kernels/simd/isa.h"

#define GROUP 8 /* vectors that meet a chunk of w while that is in L1 */

typedef struct {
  const MICKernels *kernels;
  const void       *what;
  PetscScalar (*sum)[GROUP];
} Job;

static void UpdatePart(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Job *job = context;

  job->kernels->updateVector(job->what, first, end);
}

PetscErrorCode MICVectorUpdate(const MICSettings *settings, PetscInt n, const MICUpdate *u)
{
  MICDevice device = MICDeviceOf(u->y);

  PetscFunctionBegin;
  PetscCall(MICDeviceUpdate(&device, n, u));
  if (!device) MICRunParts(settings, n, 2, UpdatePart, &(Job){MICKernelsGet(settings->isa), u, NULL});
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the first count sums of a job */
static void Sum(const MICSettings *settings, PetscInt n, double cycles, MICPartJob *job, const void *what, int count,
                PetscScalar sum[])
{
  PetscScalar table[MIC_PARTS][GROUP] = {{0}}, all[GROUP];
  const int   parts = MICRunParts(settings, n, cycles, job, &(Job){MICKernelsGet(settings->isa), what, table});

  MICSumParts(parts, GROUP, table[0], all);
  memcpy(sum, all, (size_t)count * sizeof *sum);
}

typedef struct {
  int                       count;
  const PetscScalar *const *v, *w;
} Dots;

static void DotPart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Job  *job = context;
  const Dots *d   = job->what;

  for (; first < end; first += MIC_CHUNK)
    for (int k = 0; k < d->count; k++)
      job->sum[part][k] += job->kernels->dot(PetscMin(MIC_CHUNK, end - first), d->v[k] + first, d->w + first);
}

PetscErrorCode MICVectorLocalDots(const MICSettings *settings, PetscInt n, PetscInt count, const PetscScalar *const v[],
                                  const PetscScalar w[], PetscScalar dot[])
{
  MICDevice device = MICDeviceOf(w);

  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++)
    if (MICDeviceOf(v[k]) != device) device = NULL;
  for (PetscInt k = 0; k < count; k++) PetscCall(MICDeviceDot(&device, n, v[k], w, dot + k));
  for (PetscInt k = 0; k < count && !device; k += GROUP) {
    const Dots group = {(int)PetscMin(GROUP, count - k), v + k, w};

    Sum(settings, n, 1 + group.count, DotPart, &group, group.count, dot + k);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICVectorReduce(PetscLayout layout, PetscInt count, PetscScalar sum[])
{
  PetscFunctionBegin;
  PetscCall(MICCollectSums());
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, (PetscMPIInt)count, MPIU_SCALAR, MPIU_SUM, layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICVectorDots(const MICSettings *settings, PetscLayout layout, PetscInt count,
                             const PetscScalar *const v[], const PetscScalar w[], PetscScalar dot[])
{
  PetscFunctionBegin;
  PetscCall(MICVectorLocalDots(settings, layout->n, count, v, w, dot));
  PetscCall(MICVectorReduce(layout, count, dot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ScaledPart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Job       *job = context;
  const MICUpdate *u   = job->what;
  PetscScalar      scaled[MIC_CHUNK];

  for (; first < end; first += MIC_CHUNK) {
    const PetscInt n = PetscMin(MIC_CHUNK, end - first);

    for (PetscInt i = 0; i < n; i++) scaled[i] = u->scale[first + i] * u->x[first + i];
    job->sum[part][0] += job->kernels->dot(n, scaled, scaled);
  }
}

PetscErrorCode MICVectorScaledNorm(const MICSettings *settings, PetscLayout layout, const PetscScalar scale[],
                                   const PetscScalar v[], PetscReal *norm)
{
  PetscScalar squares;

  PetscFunctionBegin;
  Sum(settings, layout->n, 2, ScaledPart, &(MICUpdate){.x = v, .scale = scale}, 1, &squares);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPIU_SCALAR, MPIU_SUM, layout->comm));
  *norm = PetscSqrtReal(PetscRealPart(squares));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void StepPart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Job *job = context;

  job->kernels->step(job->what, first, end, job->sum[part]);
}

PetscErrorCode MICVectorStep(const MICSettings *settings, PetscInt n, const MICStep *step,
                             PetscScalar sum[MIC_STEP_SUMS])
{
  MICDevice device = MICDeviceOf(step->r);

  PetscFunctionBegin;
  PetscCall(MICDeviceStep(&device, n, step, sum));
  if (!device) Sum(settings, n, 5, StepPart, step, MIC_STEP_SUMS, sum);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscLayout     layout;
  const PetscInt *index;
  uint64_t        seed;
  PetscScalar    *v;
} Hashing;

static void HashPart(const void *context, PETSC_UNUSED int part, PetscInt first, PetscInt end)
{
  const Hashing h = *(const Hashing *)context;

  for (PetscInt i = first; i < end; i++)
    h.v[i] = MICUniform(h.seed + (uint64_t)MICGlobalIndex(h.layout, h.index, i)) - 0.5;
}

PetscErrorCode MICVectorHash(const MICSettings *settings, PetscLayout layout, const PetscInt index[], PetscInt seed,
                             PetscScalar v[])
{
  MICRunParts(settings, layout->n, 6, HashPart, &(Hashing){layout, index, (uint64_t)seed << 48, v});
  return MICBringToHost(v, MIC_WRITE);
}

PetscErrorCode MICWorkReserve(MICWork *work, PetscInt n, size_t vectors)
{
  const size_t stride = MICRoundUp((size_t)n, 512) + 104;

  PetscFunctionBegin;
  if (work->stride == stride && work->vectors >= vectors) PetscFunctionReturn(PETSC_SUCCESS);
  MICFree(work->at);
  *work = (MICWork){MICAllocate(stride * vectors, sizeof *work->at), stride, vectors};
  MICCheckMemory(work->at);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICWorkPlace(MICWork *work, PetscInt n, size_t vectors, MICPlacement *placement)
{
  PetscFunctionBegin;
  PetscCall(MICWorkReserve(work, n, vectors));
  PetscCall(MICPlaceVectors(placement, work->at, n, work->stride, vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICWorkFree(MICWork *work)
{
  MICFree(work->at);
  *work = (MICWork){0};
}
