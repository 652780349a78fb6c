/* The product of a tile and a vector */
#pragma once

#include "kernels/simd/lanes.h"

MICTileKernel MIC_PER_ISA(MICMultiply);
MICLoadTimer  MIC_PER_ISA(MICTimeLoads);
MICRowUpdater MIC_PER_ISA(MICRowsUpdate);
