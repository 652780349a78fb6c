#include "kernels/simd/table.h"
#include "kernels/simd/variants.h"

const MICKernels MIC_PER_ISA(MICKernels) = {
    .multiply      = MIC_PER_ISA(MICMultiply),
    .scatter       = MIC_PER_ISA(MICScatter),
    .timeLoads     = MIC_PER_ISA(MICTimeLoads),
    .fillPanel     = MIC_PER_ISA(MICPanelFill),
    .multiplyPanel = MIC_PER_ISA(MICPanelMultiply),
    .updateVector  = MIC_PER_ISA(MICVectorUpdate),
    .updateRows    = MIC_PER_ISA(MICRowsUpdate),
    .dot           = MIC_PER_ISA(MICDot),
    .solveDense    = MIC_PER_ISA(MICDenseSolve),
    .restriction   = MIC_PER_ISA(MICRestrict),
    .prolongation  = MIC_PER_ISA(MICProlong),
    .sumRows       = MIC_PER_ISA(MICSumRows),
    .findLinks     = MIC_PER_ISA(MICFindLinks),
    .sumBlocks     = MIC_PER_ISA(MICSumBlocks),
    .substitute    = MIC_PER_ISA(MICSubstitute),
    .step          = MIC_PER_ISA(MICConjugateStep),
    .blockDots     = MIC_PER_ISA(MICBlockDots),
    .updateBlock   = MIC_PER_ISA(MICBlockUpdate),
    .chain         = MIC_PER_ISA(MICChainRows),
};
