/* Operations on vectors alone */
/* Compiled once for each instruction set */
#include "kernels/simd/variants.h"
#include "kernels/simd/strip.h"

void MIC_PER_ISA(MICVectorUpdate)(const MICUpdate *update, PetscInt first, PetscInt end)
{
  const MICUpdate u = *update; /* a copy, which stores to y cannot change */

  UpdateRows(&u, first, end - first, u.x + first, 1);
}

PetscScalar MIC_PER_ISA(MICDot)(PetscInt n, const PetscScalar v[], const PetscScalar w[])
{
  Lanes       sum[] = {LanesSplat(0), LanesSplat(0), LanesSplat(0), LanesSplat(0)};
  PetscScalar rest  = 0;
  PetscInt    i     = 0;

  for (; i + MIC_STRIP <= n; i += MIC_STRIP)
    for (int k = 0; k < VECTORS; k++)
      sum[k] = LanesFMA(LanesConj(LanesLoad(v + i + k * MIC_LANES)), LanesLoad(w + i + k * MIC_LANES), sum[k]);
  for (; i < n; i++) rest += PetscConj(v[i]) * w[i];
  return rest + LanesSum(LanesAdd(LanesAdd(sum[0], sum[1]), LanesAdd(sum[2], sum[3])));
}

MIC_INLINE void StepLanes(const MICStep *s, PetscInt i, Lanes sum[MIC_STEP_SUMS], bool moves, bool scales)
{
  Lanes r = LanesLoad(s->r + i);

  if (moves) {
    r = LanesFMA(LanesSplat(-s->alpha), LanesLoad(s->w + i), r);
    LanesStore(s->x + i, LanesFMA(LanesSplat(s->alpha), LanesLoad(s->p + i), LanesLoad(s->x + i)));
    LanesStore(s->r + i, r);
  }
  sum[MIC_STEP_RR] = LanesFMA(LanesConj(r), r, sum[MIC_STEP_RR]);
  if (!scales) return;
  const Lanes z = LanesMul(LanesLoad(s->diagonal + i), r);

  LanesStore(s->w + i, z);
  sum[MIC_STEP_RZ] = LanesFMA(LanesConj(r), z, sum[MIC_STEP_RZ]);
  sum[MIC_STEP_ZZ] = LanesFMA(LanesConj(z), z, sum[MIC_STEP_ZZ]);
}

void MIC_PER_ISA(MICConjugateStep)(const MICStep *step, PetscInt first, PetscInt end, PetscScalar sum[MIC_STEP_SUMS])
{
  const MICStep s       = *step;
  Lanes         lanes[] = {LanesSplat(0), LanesSplat(0), LanesSplat(0)};
  PetscInt      i       = first;

  for (; i + MIC_LANES <= end; i += MIC_LANES) StepLanes(&s, i, lanes, s.p, s.diagonal);
  for (int k = 0; k < MIC_STEP_SUMS; k++) sum[k] += LanesSum(lanes[k]);
  for (; i < end; i++) {
    if (s.p) s.x[i] += s.alpha * s.p[i];
    if (s.p) s.r[i] -= s.alpha * s.w[i];
    sum[MIC_STEP_RR] += PetscConj(s.r[i]) * s.r[i];
    if (!s.diagonal) continue;
    s.w[i] = s.diagonal[i] * s.r[i];
    sum[MIC_STEP_RZ] += PetscConj(s.r[i]) * s.w[i];
    sum[MIC_STEP_ZZ] += PetscConj(s.w[i]) * s.w[i];
  }
}
