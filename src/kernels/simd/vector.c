/* Compiled once for each instruction set */
#include "kernels/simd/vector.h"
#include "kernels/simd/strip.h"

#define CHUNK 1024 /* entries that a thread takes at a time */

void MIC_PER_ISA(MICVectorUpdate)(int threads, PetscInt n, const MICUpdate *update)
{
#pragma omp parallel for schedule(static) num_threads(MICTeam(MICThreadsFor(threads, (double)n)))
  for (PetscInt first = 0; first < n; first += CHUNK) {
    const MICUpdate u = *update; /* a copy, which stores to y cannot change */

    UpdateRows(&u, first, (int)PetscMin(CHUNK, n - first), u.x + first, 1);
  }
}

PetscScalar MIC_PER_ISA(MICDot)(PetscInt n, const PetscScalar v[], const PetscScalar w[])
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
