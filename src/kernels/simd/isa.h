/* The choice of kernels for the running processor */
#pragma once

#include "kernels/simd/kernels.h"

bool              MICISASupported(MatMICCSRISA);
MatMICCSRISA      MICISAResolve(MatMICCSRISA);
const MICKernels *MICKernelsGet(MatMICCSRISA);
bool              MICUsesGathers(const MICSettings *);
