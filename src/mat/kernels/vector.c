/* Vector operations that give the same bits on any number of threads, as a threaded BLAS does not. Compiled once for
   each instruction set. */
#include "strip.h"

#define CHUNK 1024 /* entries of w that stay in L1 while it meets several vectors */
#define PARTS 64   /* a sum is cut into this many, whatever the team */

static int Threads(int threads, PetscInt n)
{
  return MICThreadsFor(threads, (double)n);
}

void MIC_PER_ISA(MICVectorUpdate)(int threads, PetscInt n, const MICUpdate *update)
{
#pragma omp parallel for schedule(static) num_threads(Threads(threads, n))
  for (PetscInt first = 0; first < n; first += CHUNK) {
    const MICUpdate u = *update; /* a copy, which stores to y cannot change */

    UpdateRows(&u, first, (int)PetscMin(CHUNK, n - first), u.x + first, 1);
  }
}

static PetscScalar Dot(PetscInt n, const PetscScalar v[], const PetscScalar w[])
{
  Lanes       sum[] = {LanesSplat(0), LanesSplat(0), LanesSplat(0), LanesSplat(0)};
  PetscScalar rest  = 0;
  PetscInt    i     = 0;

  for (; !PetscDefined(USE_COMPLEX) && i + MIC_STRIP <= n; i += MIC_STRIP)
    for (int k = 0; k < VECTORS; k++)
      sum[k] = LanesFMA(LanesLoad(v + i + k * MIC_LANES), LanesLoad(w + i + k * MIC_LANES), sum[k]);
  for (; i < n; i++) rest += PetscConj(v[i]) * w[i];
  return rest + LanesSum(LanesAdd(LanesAdd(sum[0], sum[1]), LanesAdd(sum[2], sum[3])));
}

void MIC_PER_ISA(MICVectorDots)(int threads, PetscInt n, int count, const PetscScalar *const v[], const PetscScalar w[],
                                PetscScalar dot[])
{
  const PetscInt each                  = (n / PARTS / CHUNK + 1) * CHUNK;
  PetscScalar    part[PARTS][MIC_DOTS] = {{0}};

#pragma omp parallel for schedule(static) num_threads(Threads(threads, n))
  for (PetscInt p = 0; p < (n + each - 1) / each; p++)
    for (PetscInt first = p * each, end = PetscMin(first + each, n); first < end; first += CHUNK)
      for (int k = 0; k < count; k++) part[p][k] += Dot(PetscMin(CHUNK, end - first), v[k] + first, w + first);
  for (int k = 0; k < count; k++) {
    dot[k] = 0;
    for (int p = 0; p < PARTS; p++) dot[k] += part[p][k];
  }
}
