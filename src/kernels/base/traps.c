#define _GNU_SOURCE
#include "kernels/base/traps.h"

static bool AreSet(void)
{
#if defined(__GLIBC__)
  return fegetexcept() & FE_INVALID;
#else
  return false;
#endif
}

void MICTrapsSpare(MICTraps *traps, PetscInt n, const PetscScalar x[])
{
  PetscInt i = 0;

  if (traps->held || !AreSet()) return;
  while (i < n && !isinf(PetscRealPart(x[i])) && !isinf(PetscImaginaryPart(x[i]))) i++;
  if (i == n) return;
  traps->held = true;
  feholdexcept(&traps->before);
}

void MICTrapsRestore(MICTraps *traps)
{
  if (!traps->held) return;
  traps->held = false;
  fesetenv(&traps->before);
}
