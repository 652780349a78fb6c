/* A constructor is not told its type, so each that is wrapped needs a function of its own */
#include "hooks/constructors.h"

#define SLOTS 384

static struct {
  MICWrapper     *wrapper;
  MICConstructor *wrapped;
} slot[SLOTS];
static int used;

/* They are numbered in octal */
/* clang-format off */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
  EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define ALL(X) \
  SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05)
#define DEFINE(k) static PetscErrorCode Create##k(PetscObject object) { return slot[k].wrapper(object, slot[k].wrapped); }
#define LIST(k)   Create##k,

ALL(DEFINE)
static MICConstructor *const create[SLOTS] = {ALL(LIST)};
/* clang-format on */

PetscErrorCode MICWrapConstructor(PetscFunctionList *registry, const char type[], MICWrapper *wrapper)
{
  PetscFunctionBegin;
  if (used == SLOTS) PetscFunctionReturn(PetscInfo(NULL, "There are too many types, so %s is not wrapped\n", type));
  slot[used].wrapper = wrapper;
  PetscCall(PetscFunctionListFind(*registry, type, &slot[used].wrapped));
  PetscCall(PetscFunctionListAdd(registry, type, create[used]));
  used++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICWrapConstructors(PetscFunctionList *registry, bool (*filter)(const char type[]), MICWrapper *wrapper)
{
  const char **type;
  int          types;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListGet(*registry, &type, &types));
  for (int k = 0; k < types && type[k]; k++)
    if (!filter || filter(type[k])) PetscCall(MICWrapConstructor(registry, type[k], wrapper));
  PetscCall(PetscFree(type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICForgetConstructors(void)
{
  used = 0;
}
