/* Puts the rows of a sparse product into an AIJ matrix. Both are collective, assemble it, and use the rows up. */
#pragma once

#include "dist/product.h"

PetscErrorCode MatMICCSRCreateResult(MICLocalProduct *, Mat);  /* which has its sizes and type, but no entries yet */
PetscErrorCode MatMICCSRReplaceResult(MICLocalProduct *, Mat); /* whatever its pattern has become */
/* Asks for huge pages for the arrays of a sequential matrix that has just been preallocated, and gives them */
PetscErrorCode MatMICCSRGetEmptyRows(Mat, MICRows *);
