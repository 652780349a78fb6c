/* Wraps the constructors in one of PETSc's registries */
#pragma once

#include <stdbool.h>
#include "compat.h"

typedef PetscErrorCode MICConstructor(PetscObject);
typedef PetscErrorCode MICWrapper(PetscObject, MICConstructor *wrapped);

/* The second takes all types that the filter accepts, or without one all */
PetscErrorCode MICWrapConstructor(PetscFunctionList *, const char type[], MICWrapper *);
PetscErrorCode MICWrapConstructors(PetscFunctionList *, bool (*filter)(const char type[]), MICWrapper *);
void           MICForgetConstructors(void); /* as PETSc does at its end */
