/* MATMICCSR as a PETSc type */
#pragma once

#include "compat.h"

PetscErrorCode MatMICCSRRegister_Private(void);
