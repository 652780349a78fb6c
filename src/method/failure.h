/* Why a set-up failed. A bad matrix is no error, since a program may go on to a better one. */
#pragma once

#include "compat.h"

typedef struct {
  char text[512]; /* empty unless it failed */
} MICFailure;

static inline PetscBool MICFailed(const MICFailure *failure)
{
  return (PetscBool)(failure->text[0] != 0);
}

/* Records a failure, which all ranks must have found, and returns from the calling function */
#define MICFail(failure, ...) PetscFunctionReturn(PetscSNPrintf((failure)->text, sizeof(failure)->text, __VA_ARGS__))
