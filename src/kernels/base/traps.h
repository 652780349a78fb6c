/* Padding multiplies an Inf by zero. The kernels mend the NaN, but a program that traps exceptions would end first. */
#pragma once

#include <fenv.h>
#include <stdbool.h>
#include <petscsys.h>

typedef struct {
  bool   held; /* it starts as false */
  fenv_t before;
} MICTraps;

/* If traps are set and x holds an Inf, passes run without them until the second call.  */
void MICTrapsSpare(MICTraps *, PetscInt n, const PetscScalar x[]);
void MICTrapsRestore(MICTraps *);
