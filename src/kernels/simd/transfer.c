/* The transfers between two grids */
/* Compiled once for each instruction set */
#include "kernels/simd/variants.h"
#include "kernels/simd/strip.h"

#define AHEAD 255 /* members */

/* Aggregates are short and of many lengths, so each is summed alone. The memory sets the pace. */
MIC_INLINE void Restrict(const MICWeights *P, PetscInt first, PetscInt end, PetscScalar alpha,
                         const PetscScalar *restrict x, PetscScalar *restrict y, int width, bool narrow)
{
  const PetscInt *start = P->members.start, *member = P->members.col, last = start[P->members.rows] - 1;

  for (PetscInt s = first; s < end; s++) {
    PetscScalar    sum[MIC_MOST_MODES];
    const PetscInt later = start[s + 1] + AHEAD <= last ? member[start[s + 1] + AHEAD] : 0;

    Prefetch(x + later, 0);
    for (int c = 0; c < width; c++) Prefetch(P->value, (size_t)(c * P->stride + later) * MICValueSize(narrow));
    for (int c = 0; c < width; c++) sum[c] = 0;
    for (PetscInt m = start[s]; m < start[s + 1]; m++)
      for (int c = 0; c < width; c++) sum[c] += MICValueGet(P->value, c * P->stride + member[m], narrow) * x[member[m]];
    for (int c = 0; c < width; c++) y[s * width + c] = alpha * sum[c];
  }
}

MIC_INLINE void Prolong(const MICWeights *P, PetscInt first, PetscInt end, PetscScalar alpha,
                        const PetscScalar *restrict x, PetscScalar *restrict y, int width, bool narrow)
{
  PetscInt i = first;

  for (; i + MIC_LANES <= end; i += MIC_LANES) {
    Lanes sum = LanesSplat(0);

    Prefetch(y + i, PREFETCH_BYTES / 2);
    for (int c = 0; c < width; c++)
      sum = LanesFMA(LanesValues(P->value, c * P->stride + i, narrow), LanesPick(x + c, P->column + i), sum);
    LanesStore(y + i, LanesFMA(LanesSplat(alpha), sum, LanesLoad(y + i)));
  }
  for (; i < end; i++)
    for (int c = 0; c < width; c++)
      y[i] += alpha * MICValueGet(P->value, c * P->stride + i, narrow) * x[P->column[i] + c];
}

void MIC_PER_ISA(MICRestrict)(const MICWeights *P, PetscInt first, PetscInt end, PetscScalar alpha,
                              const PetscScalar x[], PetscScalar y[])
{
  if (P->narrow && P->width == 1) Restrict(P, first, end, alpha, x, y, 1, true);
  else if (P->narrow && P->width == 6) Restrict(P, first, end, alpha, x, y, 6, true);
  else Restrict(P, first, end, alpha, x, y, P->width, P->narrow);
}

void MIC_PER_ISA(MICProlong)(const MICWeights *P, PetscInt first, PetscInt end, PetscScalar alpha,
                             const PetscScalar x[], PetscScalar y[])
{
  if (P->narrow && P->width == 1) Prolong(P, first, end, alpha, x, y, 1, true);
  else Prolong(P, first, end, alpha, x, y, P->width, P->narrow);
}
