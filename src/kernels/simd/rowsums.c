/*
  The survey's pass over the entries. Compiled once for each instruction set.

  An entry adds its folded bits, times a hash of its two indices, to the asymmetry; below the diagonal it subtracts
  those of its conjugate. So mirror images cancel if they are equal, wherever they are stored. That hash is zero on the
  diagonal. It ends with a folded product, without which it would cancel around the loops of a circulation.
*/
#include "kernels/simd/variants.h"

#define GOLDEN 0x9e3779b9u /* 2^32 over the golden ratio */

static inline uint64_t Fold(uint64_t bits)
{
  return (uint32_t)(bits ^ bits >> 32);
}

static inline uint64_t HashIndex(PetscInt i)
{
  return Fold((uint64_t)((uint32_t)i + 1) * GOLDEN);
}

/* Equal for an entry and its mirror's conjugate, and 0 for a zero of either sign */
static inline uint64_t HashValue(bool upper, PetscScalar value)
{
  const double part[] = {(double)PetscRealPart(value) + 0.0,
                         (double)(upper ? PetscImaginaryPart(value) : -PetscImaginaryPart(value)) + 0.0};
  uint64_t     bits[2];

  memcpy(bits, part, sizeof bits);
  return Fold(bits[0] + Fold(bits[1]) * GOLDEN);
}

static inline void AddRow(const MICRowBlock *block, PetscInt i, MICRowSums *sums, MICDigest *digest)
{
  const MICSparse *A   = &block->csr;
  const PetscInt   row = block->first + i;
  const uint64_t   own = HashIndex(row);
  MICRowSums       s   = *sums;

  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
    const PetscInt  column  = block->global ? block->global[A->col[k]] : block->first + A->col[k];
    const PetscReal modulus = PetscAbsScalar(A->val[k]);
    const uint64_t  link = Fold((own ^ HashIndex(column)) * GOLDEN), term = HashValue(row < column, A->val[k]) * link;

    if (column == row) s.diagonal = A->val[k];
    s.total += A->val[k];
    s.size += modulus;
    s.squares += PetscSqr(PetscMin(modulus, MIC_IN_RANGE));
    digest->zeros += modulus == 0;
    digest->pattern += own * link;
    digest->asymmetry += row < column ? term : -term;
  }
  *sums = s;
}

#if defined(MIC_HAVE_GATHERS)
/* A register of entries, as numbers and as bits */
#if defined(MIC_AVX512)
#define WIDTH          8
#define X86(operation) _mm512_##operation
typedef __m512d Reals;
typedef __m512i Words;
#else
#define WIDTH          4
#define X86(operation) _mm256_##operation
typedef __m256d Reals;
typedef __m256i Words;
#endif

MIC_INLINE Words LoadColumns(const PetscInt col[])
{
  Words words;

  if (sizeof *col == sizeof(int64_t)) return memcpy(&words, col, sizeof words), words;
#if defined(MIC_AVX512)
  return _mm512_cvtepi32_epi64(_mm256_loadu_si256((const __m256i *)col));
#else
  return _mm256_cvtepi32_epi64(_mm_loadu_si128((const __m128i *)col));
#endif
}

/* Only the low halves count, since only a product of those reads it */
MIC_INLINE Words FoldAbreast(Words bits)
{
  return bits ^ X86(srli_epi64)(bits, 32);
}

/* The sum of each */
MIC_INLINE Quad SumFour(const Reals sum[4])
{
  Quad quad[4];

  for (int s = 0; s < 4; s++)
#if defined(MIC_AVX512)
    quad[s] = LanesFold(sum[s]);
#else
    quad[s] = sum[s];
#endif
  const Quad low = _mm256_hadd_pd(quad[0], quad[1]), high = _mm256_hadd_pd(quad[2], quad[3]);

  return _mm256_blend_pd(low, high, 0xc) + _mm256_permute2f128_pd(low, high, 0x21);
}

/* The same for a square block, in steps that read past the end of a row. Those lanes count as zeros. */
static void AddRowsAbreast(const MICRowBlock *block, PetscInt first, PetscInt end, MICRowSums sums[], MICDigest *digest)
{
  const MICSparse A    = block->csr;
  const Words     none = {0}, next = none + block->first + 1;
  Words           lane = none, nonzeros = none, pattern = none, asymmetry = none;

  for (int l = 0; l < WIDTH; l++) lane[l] = l;
  for (PetscInt i = first; i < end; i++) {
    const Words own    = none + (int64_t)HashIndex(block->first + i);
    Reals       sum[4] = {{0}};

    for (PetscInt k = A.start[i], stop = A.start[i + 1]; k < stop; k += WIDTH) {
      const Words inside = lane < stop - k, column = LoadColumns(A.col + k);
      const Reals value   = (Reals)((Words)X86(loadu_pd)(A.val + k) & inside) + 0.0;
      const Reals modulus = (Reals)((Words)value & INT64_MAX),
                  bounded = X86(min_pd)(modulus, X86(set1_pd)(MIC_IN_RANGE));
      const Words other   = FoldAbreast(X86(mul_epu32)(column + next, none + GOLDEN));
      const Words link    = FoldAbreast(X86(mul_epu32)(own ^ other, none + GOLDEN)) & inside;
      const Words term = X86(mul_epu32)(FoldAbreast((Words)value), link), lower = column < i;

      MICReadAhead(A.val + k, sizeof value);
      MICReadAhead(A.col + k, WIDTH * sizeof *A.col);
      sum[0] += (Reals)((Words)value & (column == i));
      sum[1] += value;
      sum[2] += modulus;
      sum[3] += bounded * bounded;
      nonzeros  = X86(sub_epi64)(nonzeros, (Words)value != 0);
      pattern   = X86(add_epi64)(pattern, X86(mul_epu32)(own, link));
      asymmetry = X86(add_epi64)(asymmetry, X86(sub_epi64)(term ^ lower, lower));
    }
    QuadStore(&sums[i - first].diagonal, QuadLoad(&sums[i - first].diagonal) + SumFour(sum));
  }
  digest->zeros += (uint64_t)(A.start[end] - A.start[first]);
  for (int l = 0; l < WIDTH; l++) {
    digest->zeros -= (uint64_t)nonzeros[l];
    digest->pattern += (uint64_t)pattern[l];
    digest->asymmetry += (uint64_t)asymmetry[l];
  }
}
#endif

void MIC_PER_ISA(MICSumRows)(const MICRowBlock *block, PetscInt first, PetscInt end, MICRowSums sums[],
                             MICDigest *digest)
{
  const PetscInt *start = block->csr.start;
  MICDigest       d     = *digest; /* a copy, which stays in registers */

  if (start[first] == start[end]) return;
#if defined(MIC_HAVE_GATHERS)
  PetscInt safe = block->global ? first : end;

  while (safe > first && start[safe] > start[block->csr.rows] - WIDTH) safe--;
  AddRowsAbreast(block, first, safe, sums, digest);
  d = *digest;
  sums += safe - first;
  first = safe;
#endif
  for (PetscInt i = first; i < end; i++) AddRow(block, i, &sums[i - first], &d);
  *digest = d;
}
