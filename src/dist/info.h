/* The lines of a view that describe packed copies */
#pragma once

#include <petscmic.h>
#include "compat.h"

extern const char *const MatMICCSRISAs[];

PetscErrorCode MICInfoView(MPI_Comm, const MatMICCSRInfo *, PetscViewer); /* over all ranks; collective */
PetscErrorCode MICOrderView(MatMICCSROrder, PetscViewer);
