/* The vocabulary of lanes.h in AVX2 and AVX-512 */
#pragma once

#include <immintrin.h>

#define MIC_HAVE_GATHERS 1

typedef __m256d Quad;

MIC_INLINE double ScalarFMA(double a, double b, double c)
{
  return __builtin_fma(a, b, c);
}

/* clang-format off */
MIC_INLINE Quad QuadSplat(double a)             { return _mm256_set1_pd(a); }
MIC_INLINE Quad QuadLoad(const double *p)       { return _mm256_loadu_pd(p); }
MIC_INLINE Quad QuadWiden(const float *p)       { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
MIC_INLINE void QuadStore(double *p, Quad a)    { _mm256_storeu_pd(p, a); }
MIC_INLINE Quad QuadAdd(Quad a, Quad b)         { return _mm256_add_pd(a, b); }
MIC_INLINE Quad QuadFMA(Quad a, Quad b, Quad c) { return _mm256_fmadd_pd(a, b, c); }
/* clang-format on */

MIC_INLINE Quad QuadPick(const double *a, const double *b, const double *c, const double *d)
{
  return _mm256_set_m128d(_mm_loadh_pd(_mm_load_sd(c), d), _mm_loadh_pd(_mm_load_sd(a), b));
}

#if defined(MIC_AVX512)

typedef __m512d Lanes;

/* clang-format off */
MIC_INLINE Lanes LanesSplat(double a)                         { return _mm512_set1_pd(a); }
MIC_INLINE Lanes LanesLoad(const double *p)                   { return _mm512_loadu_pd(p); }
MIC_INLINE Lanes LanesWiden(const float *p)                   { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
MIC_INLINE Lanes LanesLoadMasked(const double *p, unsigned m) { return _mm512_maskz_loadu_pd((__mmask8)m, p); }
MIC_INLINE Lanes LanesKeep(Lanes a, unsigned m)               { return _mm512_maskz_mov_pd((__mmask8)m, a); }
MIC_INLINE Lanes LanesJoin(Quad a, Quad b)                    { return _mm512_insertf64x4(_mm512_castpd256_pd512(a), b, 1); }
MIC_INLINE Quad  LanesFold(Lanes a)                           { return QuadAdd(_mm512_castpd512_pd256(a), _mm512_extractf64x4_pd(a, 1)); }
MIC_INLINE void  LanesStore(double *p, Lanes a)               { _mm512_storeu_pd(p, a); }
MIC_INLINE Lanes LanesAdd(Lanes a, Lanes b)                   { return _mm512_add_pd(a, b); }
MIC_INLINE Lanes LanesMul(Lanes a, Lanes b)                   { return _mm512_mul_pd(a, b); }
MIC_INLINE Lanes LanesFMA(Lanes a, Lanes b, Lanes c)          { return _mm512_fmadd_pd(a, b, c); }
MIC_INLINE Lanes LanesGather256(const double *x, __m256i i)   { return _mm512_i32gather_pd(i, x, 8); }
/* clang-format on */

MIC_INLINE bool LanesHaveNaN(Lanes a)
{
  return _mm512_cmp_pd_mask(a, a, _CMP_UNORD_Q);
}
#else

typedef struct {
  Quad low, high;
} Lanes;

MIC_INLINE __m256i QuadMask(unsigned mask)
{
  static const int64_t lanes[16][4] __attribute__((aligned(MIC_LINE))) = {
      {0, 0, 0, 0},   {-1, 0, 0, 0},   {0, -1, 0, 0},   {-1, -1, 0, 0},  {0, 0, -1, 0},  {-1, 0, -1, 0},
      {0, -1, -1, 0}, {-1, -1, -1, 0}, {0, 0, 0, -1},   {-1, 0, 0, -1},  {0, -1, 0, -1}, {-1, -1, 0, -1},
      {0, 0, -1, -1}, {-1, 0, -1, -1}, {0, -1, -1, -1}, {-1, -1, -1, -1}};

  return _mm256_load_si256((const __m256i *)lanes[mask % 16]);
}

MIC_INLINE Quad QuadKeep(Quad a, unsigned mask)
{
  return _mm256_and_pd(a, _mm256_castsi256_pd(QuadMask(mask)));
}

/* clang-format off */
MIC_INLINE Lanes LanesJoin(Quad a, Quad b)           { return (Lanes){a, b}; }
MIC_INLINE Lanes LanesSplat(double a)                { return (Lanes){QuadSplat(a), QuadSplat(a)}; }
MIC_INLINE Lanes LanesLoad(const double *p)          { return (Lanes){QuadLoad(p), QuadLoad(p + 4)}; }
MIC_INLINE Lanes LanesWiden(const float *p)          { return (Lanes){QuadWiden(p), QuadWiden(p + 4)}; }
MIC_INLINE Lanes LanesKeep(Lanes a, unsigned m)      { return (Lanes){QuadKeep(a.low, m), QuadKeep(a.high, m >> 4)}; }
MIC_INLINE Quad  LanesFold(Lanes a)                  { return QuadAdd(a.low, a.high); }
MIC_INLINE void  LanesStore(double *p, Lanes a)      { QuadStore(p, a.low), QuadStore(p + 4, a.high); }
MIC_INLINE Lanes LanesAdd(Lanes a, Lanes b)          { return (Lanes){QuadAdd(a.low, b.low), QuadAdd(a.high, b.high)}; }
MIC_INLINE Lanes LanesMul(Lanes a, Lanes b)          { return (Lanes){a.low * b.low, a.high * b.high}; }
MIC_INLINE Lanes LanesFMA(Lanes a, Lanes b, Lanes c) { return (Lanes){QuadFMA(a.low, b.low, c.low), QuadFMA(a.high, b.high, c.high)}; }
/* clang-format on */

MIC_INLINE Lanes LanesLoadMasked(const double *p, unsigned mask)
{
  return (Lanes){_mm256_maskload_pd(p, QuadMask(mask)), _mm256_maskload_pd(p + 4, QuadMask(mask >> 4))};
}

MIC_INLINE bool LanesHaveNaN(Lanes a)
{
  return _mm256_movemask_pd(_mm256_cmp_pd(a.low, a.high, _CMP_UNORD_Q));
}

MIC_INLINE Lanes LanesGather256(const double *x, __m256i i)
{
  return (Lanes){_mm256_i32gather_pd(x, _mm256_castsi256_si128(i), 8),
                 _mm256_i32gather_pd(x, _mm256_extracti128_si256(i, 1), 8)};
}

#endif

/* x[index[l]] by the gather instruction, for 32-bit columns or 16-bit offsets */
MIC_INLINE Lanes LanesGather(const double x[], const void *index, bool far)
{
  return LanesGather256(x, far ? _mm256_loadu_si256(index) : _mm256_cvtepu16_epi32(_mm_loadu_si128(index)));
}
