/* The product of a tile of diagonals and a vector */
#pragma once

#include "kernels/simd/lanes.h"

MICTileKernel MIC_PER_ISA(MICMultiplyDiagonals);
