/* Keeps a matrix's contents through MatSetType() between AIJ and MICCSR */
#pragma once

#include "compat.h"

PetscErrorCode MatMICCSRFindAIJ(void); /* its constructors, before any shim replaces them */
/* AIJ's constructor, which takes back a body that the same MatSetType() has set aside */
PetscErrorCode MatMICCSRCreateAIJ(Mat, PetscBool parallel);
/* AIJ's destructor. The caller says whether an assembled body is worth keeping. */
PetscErrorCode MatMICCSRDestroyAIJ(Mat, PetscBool parallel, PetscBool ours);

/* For the constructors of other types */
PetscErrorCode MatMICCSRDropBody(Mat);
