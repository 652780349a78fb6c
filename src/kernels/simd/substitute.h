/* The sweeps of a triangular solve */
#pragma once

#include "kernels/simd/lanes.h"

MICSweepKernel MIC_PER_ISA(MICSubstitute);
