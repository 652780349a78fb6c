#include "dist/attach.h"

PetscErrorCode MICAttach(PetscObject object, const char name[], void *data, PetscErrorCode (*destroy)(void *))
{
  PetscContainer container;

  PetscFunctionBegin;
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
  PetscCall(PetscContainerSetPointer(container, data));
  PetscCall(MICContainerSetDestroy(container, destroy));
  PetscCall(PetscObjectCompose(object, name, (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void *MICAttached(PetscObject object, const char name[])
{
  PetscObject container = NULL;
  void       *data      = NULL;

  (void)PetscObjectQuery(object, name, &container);
  if (container) (void)PetscContainerGetPointer((PetscContainer)container, &data);
  return data;
}
