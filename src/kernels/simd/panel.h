/* The product of a tile and several vectors */
#pragma once

#include "kernels/simd/lanes.h"

MICPanelFiller MIC_PER_ISA(MICPanelFill);
MICPanelKernel MIC_PER_ISA(MICPanelMultiply);
