/* The choice of kernels for the running processor */
#include "tile.h"

extern const MICKernels MICKernels_AVX512, MICKernels_AVX2, MICKernels_Portable;

static const MICKernels *const compiled[] = {
#if defined(MIC_HAVE_SIMD)
    [MAT_MICCSR_ISA_AVX512] = &MICKernels_AVX512,
    [MAT_MICCSR_ISA_AVX2]   = &MICKernels_AVX2,
#endif
    [MAT_MICCSR_ISA_PORTABLE] = &MICKernels_Portable,
};

bool MICISASupported(MatMICCSRISA isa)
{
#if defined(MIC_HAVE_SIMD)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");

  if (isa == MAT_MICCSR_ISA_AVX2) return avx2;
  if (isa == MAT_MICCSR_ISA_AVX512) return avx2 && __builtin_cpu_supports("avx512f");
#endif
  return isa == MAT_MICCSR_ISA_AUTO || isa == MAT_MICCSR_ISA_PORTABLE;
}

MatMICCSRISA MICISAResolve(MatMICCSRISA isa)
{
  if (isa != MAT_MICCSR_ISA_AUTO) return isa;
  if (MICISASupported(MAT_MICCSR_ISA_AVX512)) return MAT_MICCSR_ISA_AVX512;
  return MICISASupported(MAT_MICCSR_ISA_AVX2) ? MAT_MICCSR_ISA_AVX2 : MAT_MICCSR_ISA_PORTABLE;
}

/* Whether gathers beat scalar loads depends on the microcode as much as on the model, so they are timed, once */
const MICKernels *MICKernelsGet(MatMICCSRISA isa, bool *gathers)
{
  static double     gain[MAT_MICCSR_ISA_PORTABLE + 1];
  const MICKernels *kernels = compiled[isa];

  if (isa != MAT_MICCSR_ISA_PORTABLE && gain[isa] == 0)
    gain[isa] = kernels->timeLoads(false) / kernels->timeLoads(true);
  *gathers = gain[isa] > 1;
  return kernels;
}

MICDenseSolver *MICDenseSolverGet(MatMICCSRISA isa)
{
  return compiled[isa]->solveDense;
}

void MICVectorUpdate(const MICSource *how, PetscInt n, const MICUpdate *u)
{
  compiled[how->isa]->updateVector(how->threads, n, u);
}

void MICVectorDots(const MICSource *how, PetscInt n, int count, const PetscScalar *const v[], const PetscScalar w[],
                   PetscScalar dot[])
{
  compiled[how->isa]->dots(how->threads, n, count, v, w, dot);
}
