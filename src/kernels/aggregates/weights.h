/* A transfer between two grids: a matrix P whose row i has width entries, in the columns of i's aggregate */
#pragma once

#include "kernels/base/sparse.h"

#define MIC_MOST_MODES 12

typedef struct {
  PetscInt *column; /* the first of each row; a row in no aggregate has zeros in any */
  int       width;
  bool      narrow;
  ptrdiff_t stride;
  void     *value; /* entry c of row i is at c stride + i */
} MICWeights;

typedef struct {
  PetscInt first, end;
} MICRange;
