/*
  The vector vocabulary of the kernels. Lanes holds 8 scalars and Quad 4, whatever the registers' width, so all
  instruction sets read the same packed data. MIC_AVX512 or MIC_AVX2 selects the instruction set of a compilation.

  A bit that is clear in a mask gives a zero lane, and that lane's memory is not touched.
*/
#pragma once

#include "kernels/simd/kernels.h"

#if defined(MIC_AVX512)
#define MIC_PER_ISA(name) name##_AVX512
#elif defined(MIC_AVX2)
#define MIC_PER_ISA(name) name##_AVX2
#else
#define MIC_PER_ISA(name) name##_Portable
#endif

#if defined(MIC_HAVE_SIMD) && (defined(MIC_AVX512) || defined(MIC_AVX2))
#include "kernels/simd/lanes_x86.h"
#else
#include "kernels/simd/lanes_portable.h"
#endif

MIC_INLINE Quad QuadValues(const void *p, ptrdiff_t k, bool narrow)
{
  return narrow ? QuadWiden((const MICSingle *)p + k) : QuadLoad((const PetscScalar *)p + k);
}

MIC_INLINE Lanes LanesValues(const void *p, ptrdiff_t k, bool narrow)
{
  return narrow ? LanesWiden((const MICSingle *)p + k) : LanesLoad((const PetscScalar *)p + k);
}

/* x[index[l]] by scalar loads, which beat the gather instruction on many processors */
MIC_INLINE Lanes LanesPick(const PetscScalar x[], const PetscInt i[MIC_LANES])
{
  return LanesJoin(QuadPick(x + i[0], x + i[1], x + i[2], x + i[3]), QuadPick(x + i[4], x + i[5], x + i[6], x + i[7]));
}

MIC_INLINE Lanes LanesConj(Lanes a)
{
#if defined(PETSC_USE_COMPLEX)
  for (int l = 0; l < 4; l++) {
    a.low.at[l]  = PetscConj(a.low.at[l]);
    a.high.at[l] = PetscConj(a.high.at[l]);
  }
#endif
  return a;
}

MIC_INLINE PetscScalar LanesSum(Lanes a)
{
  PetscScalar s[4];

  QuadStore(s, LanesFold(a));
  return (s[0] + s[2]) + (s[1] + s[3]);
}

/* x[index[l]] for 32-bit columns or 16-bit offsets. Both ways load the same values, so they give the same bits. */
MIC_INLINE Lanes LanesFetch(const PetscScalar x[], const void *index, bool far, bool gathers)
{
#if defined(MIC_HAVE_GATHERS)
  if (gathers) return LanesGather(x, index, far);
  if (!far) { /* Loads are the bottleneck, so take four offsets in each */
    uint64_t a, b;

    memcpy(&a, index, sizeof a);
    memcpy(&b, (const char *)index + sizeof a, sizeof b);
    return LanesJoin(QuadPick(x + (uint16_t)a, x + ((uint32_t)a >> 16), x + (uint16_t)(a >> 32), x + (a >> 48)),
                     QuadPick(x + (uint16_t)b, x + ((uint32_t)b >> 16), x + (uint16_t)(b >> 32), x + (b >> 48)));
  }
#else
  (void)gathers;
#endif
  PetscInt i[MIC_LANES];

  for (int l = 0; l < MIC_LANES; l++) i[l] = MICIndexGet(index, l, far);
  return LanesPick(x, i);
}
