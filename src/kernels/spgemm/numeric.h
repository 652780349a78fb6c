/* The values of a sparse product */
#pragma once

#include "kernels/spgemm/product.h"

/* For a pattern that holds the result's. They have the same bits on any number of threads. */
bool MICProductValues(const MICProduct *, const MICSparse *pattern, PetscScalar val[], double *flops);
