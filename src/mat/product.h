/* MatProduct with a MICCSR operand: who computes what, and the product with a dense matrix */
#pragma once

#include "compat.h"

PetscErrorCode MatProductSetFromOptions_MICCSR(Mat);
PetscErrorCode MatMICCSRClaimProducts(Mat parallel);
PetscErrorCode MatMICCSRClaimKron(Mat); /* lets a sequential matrix take one of ours for its second factor */
