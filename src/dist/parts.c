#include "dist/parts.h"
#include "kernels/base/team.h"

typedef struct {
  PetscInt    rows, each;
  MICPartJob *job;
  const void *context;
} Parts;

static bool RunParts(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Parts *parts = context;

  for (PetscInt p = first; p < end; p++)
    parts->job(parts->context, (int)p, p * parts->each, PetscMin(parts->rows, (p + 1) * parts->each));
  return true;
}

int MICRunParts(const MICSettings *settings, PetscInt rows, double cycles, MICPartJob *job, const void *context)
{
  const PetscInt each  = (rows / MIC_PARTS / MIC_CHUNK + 1) * MIC_CHUNK;
  const int      parts = (int)((rows + each - 1) / each);

  MICDeal(MICThreadsFor(PetscMin(settings->threads, parts), cycles * (double)rows), parts, MIC_EVEN_SHARES, RunParts,
          &(Parts){rows, each, job, context});
  return parts;
}

void MICSumParts(int parts, size_t width, const PetscScalar table[], PetscScalar sum[])
{
  for (size_t k = 0; k < width; k++) sum[k] = 0;
  for (size_t p = 0; p < (size_t)parts; p++)
    for (size_t k = 0; k < width; k++) sum[k] += table[p * width + k];
}

PetscInt MICCountParts(int parts, const PetscInt count[])
{
  PetscInt sum = 0;

  for (int part = 0; part < parts; part++) sum += count[part];
  return sum;
}
