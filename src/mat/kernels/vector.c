/* Vector operations that give the same bits on any number of threads, as a threaded BLAS does not */
#include "tile.h"

#define CHUNK 1024 /* entries that stay in L1 between the passes of an update */
#define PARTS 64   /* a sum is cut into this many, whatever the team */

static int Threads(int threads, PetscInt n)
{
  return MICThreadsFor(threads, 2.0 * (double)n);
}

void MICVectorUpdate(PetscInt n, int threads, const MICUpdate *u)
{
#pragma omp parallel for schedule(static) num_threads(Threads(threads, n))
  for (PetscInt first = 0; first < n; first += CHUNK) {
    const int   count = (int)PetscMin(CHUNK, n - first);
    PetscScalar sum[CHUNK];

    if (u->scale && !u->term[0] && !u->add) { /* Jacobi, and the scaling of each application's input */
      const PetscScalar alpha = u->alpha;

      for (PetscInt i = first; i < first + count; i++) u->y[i] = u->scale[i] * (alpha * u->x[i]);
      continue;
    }
    for (int i = 0; i < count; i++) sum[i] = u->alpha * u->x[first + i];
    for (int k = 0; k < MIC_TERMS && u->term[k]; k++)
      for (int i = 0; i < count; i++) sum[i] += u->beta[k] * u->term[k][first + i];
    for (int i = 0; u->scale && i < count; i++) sum[i] *= u->scale[first + i];
    for (int i = 0; u->add && i < count; i++) sum[i] += u->add[first + i];
    memcpy(u->y + first, sum, (size_t)count * sizeof *sum);
  }
}

static PetscScalar Dot(PetscInt n, const PetscScalar v[], const PetscScalar w[])
{
  PetscScalar sum[MIC_LANES] = {0};
  PetscInt    i              = 0;

  for (; i + MIC_LANES <= n; i += MIC_LANES)
    for (int l = 0; l < MIC_LANES; l++) sum[l] += PetscConj(v[i + l]) * w[i + l];
  for (; i < n; i++) sum[0] += PetscConj(v[i]) * w[i];
  for (int l = 1; l < MIC_LANES; l++) sum[0] += sum[l];
  return sum[0];
}

void MICVectorDots(PetscInt n, int threads, int count, const PetscScalar *const v[], const PetscScalar w[],
                   PetscScalar dot[])
{
  const PetscInt each                  = PetscMax(CHUNK, n / PARTS + 1);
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
