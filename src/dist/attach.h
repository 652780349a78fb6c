/* Data that lives as long as a PETSc object, whatever becomes of the object's type */
#pragma once

#include "compat.h"

/* Replaces what had that name. The destructor finds the data by MICContainerData(). */
PetscErrorCode MICAttach(PetscObject, const char name[], void *data, PetscErrorCode (*destroy)(void *));
void          *MICAttached(PetscObject, const char name[]); /* or NULL */
