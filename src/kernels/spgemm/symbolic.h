/* The pattern of a sparse product */
#pragma once

#include "kernels/spgemm/product.h"

/* The length of each row of the result, and then its columns in ascending order. The first phase may
   keep columns for the second, which releases them; a caller that stops between the two must do so. */
bool MICProductCount(MICProduct *, PetscInt length[]);
bool MICProductColumns(MICProduct *, const PetscInt start[], PetscInt col[]);
void MICProductRelease(MICProduct *);
