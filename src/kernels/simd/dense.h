/* Rows of the inverse of a small dense matrix */
#pragma once

#include "kernels/simd/lanes.h"

MICDenseSolver MIC_PER_ISA(MICDenseSolve);
