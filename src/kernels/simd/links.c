/*
  The strongest link of each of some vertices. Compiled once for each instruction set.

  A strength gives its last bits to its place in the row. So a maximum finds both, with no branch to mispredict.
*/
#include "kernels/simd/variants.h"

#define AHEAD  16  /* rows that are prefetched */
#define PLACES 256 /* entries of a row that are compared at a time */

static inline double Placed(double strength, PetscInt place)
{
  MICVertex key = {.value = strength};

  key.bits = (key.bits & ~(uint64_t)(PLACES - 1)) | (uint64_t)place;
  return key.value;
}

/* Of entries k to k + length - 1. It is at most a zero with a place, if no link is positive. */
static inline double Strongest(const MICSparse *A, PetscInt k, PetscInt length, MICVertex own, const MICVertex other[])
{
  double most = 0;

  for (PetscInt place = 0; place < length; place++)
    most = PetscMax(most, Placed(MICStrength(A->val[k + place], own, other[A->col[k + place]]), place));
  return most;
}

#if defined(MIC_HAVE_GATHERS)
/* The same, in steps that read past the end of the row. An integer's bits become a double's under those of 2^52. */
MIC_INLINE double StrongestAbreast(const MICSparse *A, PetscInt k, PetscInt length, MICVertex own,
                                   const MICVertex other[])
{
  const __m256i low = _mm256_set1_epi64x(UINT32_MAX), ownBits = _mm256_set1_epi64x((int64_t)(own.bits + 0x80000000));
  const Quad    big = QuadSplat(0x1p52), shift = QuadSplat(0x1p52 + 0x1p31 - (double)MIC_JITTER_ONE);
  const double *x     = &other->value;
  __m256i       place = _mm256_set_epi64x(3, 2, 1, 0);
  Quad          most  = QuadSplat(0);

  for (const PetscInt end = k + length; k < end;)
    for (int half = 0; half < 2; half++, k += 4) {
      const PetscInt *j      = A->col + k;
      const Quad      weight = QuadPick(x + j[0], x + j[1], x + j[2], x + j[3]);
      const __m256i   bits   = _mm256_castpd_si256(weight);
      const __m256i   open   = _mm256_andnot_si256(_mm256_cmpeq_epi64(bits, _mm256_setzero_si256()),
                                                   _mm256_cmpgt_epi64(_mm256_set1_epi64x(length), place));
      const Quad      entry  = _mm256_and_pd(QuadLoad(A->val + k), _mm256_castsi256_pd(open));
      const Quad      jitter = _mm256_or_pd(_mm256_castsi256_pd(_mm256_add_epi64(bits, ownBits) & low), big) - shift;
      const Quad strength = entry * (QuadSplat(own.value) + weight) * (jitter * QuadSplat(-1 / (double)MIC_JITTER_ONE));

      most = _mm256_max_pd(most, _mm256_castsi256_pd((_mm256_castpd_si256(strength) & -PLACES) | place));
      place += 4;
    }
  most = _mm256_max_pd(most, _mm256_permute2f128_pd(most, most, 1));
  return _mm256_max_pd(most, _mm256_permute_pd(most, 1))[0];
}
#endif

MIC_INLINE double StrongestOf(const MICSparse *A, PetscInt k, PetscInt length, MICVertex own, const MICVertex other[])
{
#if defined(MIC_HAVE_GATHERS)
  if (k + length <= A->start[A->rows] - MIC_LANES) return StrongestAbreast(A, k, length, own, other);
#endif
  return Strongest(A, k, length, own, other);
}

void MIC_PER_ISA(MICFindLinks)(const MICSparse *block, PetscInt offset, const MICVertex vertex[], int count,
                               MICLink link[])
{
  const MICSparse A = *block; /* a copy, which the stores cannot change */

  for (int l = 0; l < PetscMin(AHEAD, count); l++) MICSparsePrefetchRow(&A, link[l].vertex);
  for (int l = 0; l < count; l++) {
    const PetscInt i = link[l].vertex, end = A.start[i + 1];

    __builtin_prefetch(A.start + link[PetscMin(l + 2 * AHEAD, count - 1)].vertex);
    MICSparsePrefetchRow(&A, link[PetscMin(l + AHEAD, count - 1)].vertex);
    for (PetscInt k = A.start[i]; k < end; k += PLACES) {
      const MICVertex key      = {.value = StrongestOf(&A, k, PetscMin(PLACES, end - k), vertex[i], vertex + offset)};
      const double    strength = Placed(key.value, 0);
      const PetscInt  to[]     = {link[l].to, offset + A.col[k + (PetscInt)(key.bits % PLACES) * (strength > 0)]};

      link[l].to       = to[strength > link[l].strength];
      link[l].strength = PetscMax(link[l].strength, strength);
    }
  }
}
