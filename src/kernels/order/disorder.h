/* Whether a matrix's numbering costs its products more than another would */
#pragma once

#include <petscmic.h>
#include "kernels/base/sparse.h"

typedef enum { MIC_ORDER_KEPT, MIC_ORDER_FORCED, MIC_ORDER_FOR_NODES, MIC_ORDER_FOR_LOCALITY } MICOrderReason;

/* A series is several products that permute only at its two ends */
MICOrderReason MICOrderJudge(const MICSparse *, MatMICCSRReorder, bool series);
