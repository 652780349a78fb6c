/* The product of a tile's transpose and a vector */
#pragma once

#include "kernels/simd/lanes.h"

MICScatterKernel MIC_PER_ISA(MICScatter);
