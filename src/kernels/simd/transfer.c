/* The transfers between two grids */
/* Compiled once for each instruction set */
#include "kernels/simd/variants.h"
#include "kernels/simd/strip.h"

/* Row by row, since aggregates are short and of many lengths: a loop over each would be mispredicted */
MIC_INLINE void Restrict(const MICWeights *P, MICRange rows, MICRange cols, const PetscScalar *restrict x,
                         PetscScalar *restrict y, int width, bool narrow)
{
  for (PetscInt i = rows.first; i < rows.end; i++) {
    const PetscInt j = P->column[i];

    if (j < cols.first || j >= cols.end) continue;
    for (int c = 0; c < width; c++) y[j + c] += MICValueGet(P->value, c * P->stride + i, narrow) * x[i];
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

void MIC_PER_ISA(MICRestrict)(const MICWeights *P, MICRange rows, MICRange cols, const PetscScalar x[], PetscScalar y[])
{
  if (P->narrow && P->width == 1) Restrict(P, rows, cols, x, y, 1, true);
  else if (P->narrow && P->width == 6) Restrict(P, rows, cols, x, y, 6, true);
  else Restrict(P, rows, cols, x, y, P->width, P->narrow);
}

void MIC_PER_ISA(MICProlong)(const MICWeights *P, PetscInt first, PetscInt end, PetscScalar alpha,
                             const PetscScalar x[], PetscScalar y[])
{
  if (P->narrow && P->width == 1) Prolong(P, first, end, alpha, x, y, 1, true);
  else Prolong(P, first, end, alpha, x, y, P->width, P->narrow);
}
