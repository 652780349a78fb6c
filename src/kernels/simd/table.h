/* The kernels, as compiled for each instruction set */
#pragma once

#include "kernels/simd/kernels.h"

extern const MICKernels MICKernels_AVX512, MICKernels_AVX2, MICKernels_Portable;
