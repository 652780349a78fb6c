/* Whether new values are near enough to the old for a decision to stand. Both are collective. */
#pragma once

#include "method/survey.h"

/* It starts as zeros, from which every matrix has drifted */
typedef struct {
  uint64_t pattern;
  PetscInt entries; /* on this rank */
  int8_t  *code;    /* a rough logarithm of each, over its diagonal */
} MICImprint;

PetscErrorCode MICImprintSet(MICImprint *, const MICSystem *);
PetscErrorCode MICHasDrifted(const MICImprint *, const MICSystem *, PetscBool *);
void           MICImprintFree(MICImprint *);
