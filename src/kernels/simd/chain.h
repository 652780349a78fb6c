/* The rows of a chain of sparse factors */
#pragma once

#include "kernels/simd/lanes.h"

MICChainKernel MIC_PER_ISA(MICChainRows);
