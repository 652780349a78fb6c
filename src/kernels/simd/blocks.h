/* The product of a tile of blocks and a vector */
#pragma once

#include "kernels/simd/lanes.h"

MICTileKernel MIC_PER_ISA(MICMultiplyBlocks);
