/* The shifts come in Leja order, each far from those before. With real scalars, two steps take a conjugate pair. */
#include "ksp/gmres/newton.h"
#include "method/polynomial/hessenberg.h"

PetscErrorCode MICNewtonCreate(int n, const PetscScalar H[], int ld, MICNewton *newton)
{
  PetscReal real[MIC_BLOCK], imaginary[MIC_BLOCK], distance[MIC_BLOCK], scale = 0;

  PetscFunctionBegin;
  PetscCall(MICHessenbergEigenvalues(n, H, ld, NULL, real, imaginary));
  for (int k = 0; k < n; k++) {
    scale       = PetscMax(scale, PetscAbsScalar(H[k * ld + k + 1]));
    distance[k] = hypot(real[k], imaginary[k]);
  }
  *newton = (MICNewton){.scale = scale};
  for (int i = 0, last = 0; i < n; i++) {
    const bool completes = !PetscDefined(USE_COMPLEX) && i && imaginary[last] != 0 && newton->pair[i - 1] == 0;
    int        next      = 0;

    for (int k = 1; k < n; k++) next = distance[k] > distance[next] ? k : next;
    if (completes) next = imaginary[last] > 0 ? last + 1 : last - 1; /* as LAPACK lists them */
    if (completes) newton->pair[i] = imaginary[last] / scale * imaginary[last];
#if defined(PETSC_USE_COMPLEX)
    newton->shift[i] = PetscCMPLX(real[next], imaginary[next]);
#else
    newton->shift[i] = real[next];
#endif
    distance[next] = -1;
    for (int k = 0; k < n; k++)
      if (distance[k] >= 0)
        distance[k] = (i ? distance[k] : 1) * hypot(real[k] - real[next], imaginary[k] - imaginary[next]) / scale;
    last = next;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

MICUpdate MICNewtonStep(const MICNewton *newton, int i, const PetscScalar before[], const PetscScalar v[],
                        PetscScalar next[])
{
  return (MICUpdate){.x     = v,
                     .y     = next,
                     .alpha = 1 / newton->scale,
                     .beta  = {-newton->shift[i] / newton->scale, newton->pair[i] / newton->scale},
                     .term  = {v, newton->pair[i] != 0 ? before : NULL}};
}
