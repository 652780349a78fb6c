/* Products of MATMICCSR with vectors */
#pragma once

#include "compat.h"

void      MatMICCSRSetProducts(struct _MatOps *);
PetscBool MatMICCSRMultiplies(Mat ofAnyType); /* it is ours, and the program has put in no product of its own */
