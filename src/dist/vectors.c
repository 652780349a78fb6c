#include "dist/vectors.h"
#include "kernels/base/hash.h"
#include "kernels/simd/isa.h"

#define CHUNK 1024 /* entries of w that stay in L1 while it meets several vectors */
#define PARTS 64   /* a sum is cut into this many, whatever the team */
#define GROUP 8    /* vectors that meet w in one pass */

void MICVectorUpdate(const MICSettings *settings, PetscInt n, const MICUpdate *u)
{
  MICKernelsGet(settings->isa)->updateVector(settings->threads, n, u);
}

static void LocalDots(const MICSettings *settings, PetscInt n, int count, const PetscScalar *const v[],
                      const PetscScalar w[], PetscScalar dot[])
{
  MICDotKernel  *kernel             = MICKernelsGet(settings->isa)->dot;
  const PetscInt each               = (n / PARTS / CHUNK + 1) * CHUNK;
  PetscScalar    part[PARTS][GROUP] = {{0}};

#pragma omp parallel for schedule(static) num_threads(MICTeam(MICThreadsFor(settings->threads, (double)n)))
  for (PetscInt p = 0; p < (n + each - 1) / each; p++)
    for (PetscInt first = p * each, end = PetscMin(first + each, n); first < end; first += CHUNK)
      for (int k = 0; k < count; k++) part[p][k] += kernel(PetscMin(CHUNK, end - first), v[k] + first, w + first);
  for (int k = 0; k < count; k++) {
    dot[k] = 0;
    for (int p = 0; p < PARTS; p++) dot[k] += part[p][k];
  }
}

PetscErrorCode MICVectorDots(const MICSettings *settings, PetscLayout layout, PetscInt count,
                             const PetscScalar *const v[], const PetscScalar w[], PetscScalar dot[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k += GROUP)
    LocalDots(settings, layout->n, (int)PetscMin(GROUP, count - k), v + k, w, dot + k);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dot, (PetscMPIInt)count, MPIU_SCALAR, MPIU_SUM, layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICVectorHash(PetscLayout layout, PetscInt seed, PetscScalar v[])
{
  for (PetscInt i = 0; i < layout->n; i++)
    v[i] = MICUniform(((uint64_t)seed << 48) + (uint64_t)(layout->rstart + i)) - 0.5;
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

void MICWorkFree(MICWork *work)
{
  MICFree(work->at);
  *work = (MICWork){0};
}
