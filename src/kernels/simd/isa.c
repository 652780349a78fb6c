#include "kernels/simd/isa.h"
#include "kernels/simd/table.h"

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

const MICKernels *MICKernelsGet(MatMICCSRISA isa)
{
  return compiled[isa];
}

/* Whether gathers beat scalar loads depends on the microcode as much as on the model, so they are timed, once */
bool MICUsesGathers(const MICSettings *settings)
{
  static MatMICCSRLoads faster[MAT_MICCSR_ISA_PORTABLE];
  const MatMICCSRISA    isa = settings->isa;

  if (isa == MAT_MICCSR_ISA_PORTABLE) return false;
  if (settings->loads != MAT_MICCSR_LOADS_AUTO) return settings->loads == MAT_MICCSR_LOADS_GATHER;
  if (faster[isa] == MAT_MICCSR_LOADS_AUTO) {
    const double scalar = compiled[isa]->timeLoads(false);

    faster[isa] = compiled[isa]->timeLoads(true) < scalar ? MAT_MICCSR_LOADS_GATHER : MAT_MICCSR_LOADS_SCALAR;
  }
  return faster[isa] == MAT_MICCSR_LOADS_GATHER;
}
