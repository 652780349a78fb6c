/* The transfers between two grids */
#pragma once

#include "kernels/simd/lanes.h"

MICTransferKernel MIC_PER_ISA(MICRestrict), MIC_PER_ISA(MICProlong);
