/* The kernels of the instruction set that is being compiled. kernels.h says what each kind does. */
#pragma once

#include "kernels/simd/lanes.h"

MICBlockDotKernel     MIC_PER_ISA(MICBlockDots);
MICBlockUpdater       MIC_PER_ISA(MICBlockUpdate);
MICTileKernel         MIC_PER_ISA(MICMultiplyBlocks);
MICChainKernel        MIC_PER_ISA(MICChainRows);
MICDenseSolver        MIC_PER_ISA(MICDenseSolve);
MICTileKernel         MIC_PER_ISA(MICMultiplyDiagonals);
MICTileKernel         MIC_PER_ISA(MICMultiply);
MICLoadTimer          MIC_PER_ISA(MICTimeLoads);
MICRowUpdater         MIC_PER_ISA(MICRowsUpdate);
MICPanelFiller        MIC_PER_ISA(MICPanelFill);
MICPanelKernel        MIC_PER_ISA(MICPanelMultiply);
MICScatterKernel      MIC_PER_ISA(MICScatter);
MICTileKernel         MIC_PER_ISA(MICMultiplySlices);
MICSweepKernel        MIC_PER_ISA(MICSubstitute);
MICRowSumKernel       MIC_PER_ISA(MICSumRows);
MICLinkKernel         MIC_PER_ISA(MICFindLinks);
MICBlockSumKernel     MIC_PER_ISA(MICSumBlocks);
MICRestrictionKernel  MIC_PER_ISA(MICRestrict);
MICProlongationKernel MIC_PER_ISA(MICProlong);
MICVectorUpdater      MIC_PER_ISA(MICVectorUpdate);
MICDotKernel          MIC_PER_ISA(MICDot);
MICStepKernel         MIC_PER_ISA(MICConjugateStep);
