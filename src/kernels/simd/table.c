#include "kernels/simd/table.h"
#include "kernels/simd/dense.h"
#include "kernels/simd/multiply.h"
#include "kernels/simd/panel.h"
#include "kernels/simd/transfer.h"
#include "kernels/simd/vector.h"

const MICKernels MIC_PER_ISA(MICKernels) = {
    MIC_PER_ISA(MICMultiply),      MIC_PER_ISA(MICTimeLoads),    MIC_PER_ISA(MICPanelFill),
    MIC_PER_ISA(MICPanelMultiply), MIC_PER_ISA(MICVectorUpdate), MIC_PER_ISA(MICDot),
    MIC_PER_ISA(MICDenseSolve),    MIC_PER_ISA(MICRestrict),     MIC_PER_ISA(MICProlong)};
