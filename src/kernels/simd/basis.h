/* Products of tall blocks of vectors */
#pragma once

#include "kernels/simd/lanes.h"

MICBlockDotKernel MIC_PER_ISA(MICBlockDots);
MICBlockUpdater   MIC_PER_ISA(MICBlockUpdate);
