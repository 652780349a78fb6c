/* Whether a matrix's numbering costs its products more than another would */
#pragma once

#include <petscmic.h>
#include "kernels/base/sparse.h"

/* A series is several products that permute only at its two ends */
MatMICCSROrder MICOrderJudge(const MICSparse *, MatMICCSRReorder, bool series);
