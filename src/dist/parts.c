#include "dist/parts.h"
#include "kernels/base/schedule.h"

int MICRunParts(const MICSettings *settings, PetscInt rows, double cycles, MICPartJob *job, const void *context)
{
  const PetscInt each  = (rows / MIC_PARTS / MIC_CHUNK + 1) * MIC_CHUNK;
  const int      parts = (int)((rows + each - 1) / each);
  const int      team  = MICTeam(MICThreadsFor(PetscMin(settings->threads, parts), cycles * (double)rows));

  if (team == 1) /* even a region of one thread costs as much as a short vector */
    for (int p = 0; p < parts; p++) job(context, p, p * each, PetscMin(rows, (p + 1) * each));
  else {
#pragma omp parallel for schedule(static) num_threads(team)
    for (int p = 0; p < parts; p++) job(context, p, p * each, PetscMin(rows, (p + 1) * each));
  }
  return parts;
}

void MICSumParts(int parts, size_t width, const PetscScalar table[], PetscScalar sum[])
{
  for (size_t k = 0; k < width; k++) sum[k] = 0;
  for (size_t p = 0; p < (size_t)parts; p++)
    for (size_t k = 0; k < width; k++) sum[k] += table[p * width + k];
}
