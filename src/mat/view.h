/* What MATMICCSR reports of itself */
#pragma once

#include "compat.h"
#include "kernels/packed/pack.h"

PetscErrorCode MatView_MICCSR(Mat, PetscViewer);
PetscErrorCode MICReportView(MPI_Comm, const MICReport *, PetscViewer); /* collective */
PetscErrorCode MICOrderView(MICOrderReason, PetscViewer);               /* of a copy that is reordered */
