/* Every way to change a square AIJ matrix. Given the same seed, a change does the same to either twin. */
#pragma once

#include "check.h"

typedef struct {
  const char *name;
  PetscErrorCode (*apply)(Mat *, uint64_t *seed);
} Change;

extern const Change changes[];
extern const int    changeCount;

/* reuse.c: makes a result from the matrix, changes the matrix, and makes the result again in the same storage */
PetscErrorCode ReuseResult(Mat *, uint64_t *seed);
