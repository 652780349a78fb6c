/* Operations on vectors alone */
#pragma once

#include "kernels/simd/lanes.h"

MICVectorUpdater MIC_PER_ISA(MICVectorUpdate);
MICDotKernel     MIC_PER_ISA(MICDot);
MICStepKernel    MIC_PER_ISA(MICConjugateStep);
