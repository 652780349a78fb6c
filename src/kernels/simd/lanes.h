/*
  The vector vocabulary of the kernels. Lanes holds 8 scalars and Quad 4, whatever the registers' width, so all
  instruction sets read the same packed data. MIC_AVX512 or MIC_AVX2 selects the instruction set of a compilation.

  A bit that is clear in a mask gives a zero lane, and that lane's memory is not touched.
*/
#pragma once

#include "kernels/simd/kernels.h"

/* Kernels get their variants from constant arguments, which needs inlining */
#define MIC_INLINE static inline __attribute__((always_inline))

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

MIC_INLINE PetscScalar LanesSum(Lanes a)
{
  PetscScalar s[MIC_LANES];

  LanesStore(s, a);
  return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}
