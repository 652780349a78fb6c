/* A product of two or three factors that come in blocks, whose pattern and values are found in one pass */
#pragma once

#include "kernels/base/sparse.h"

/* Row i is that of own and then that of more, in each that has so many rows. Columns need not ascend. */
typedef struct {
  MICSparse own, more;
  PetscInt  offset; /* is added to the columns of more */
  PetscInt  cols;
} MICOperand;

/* left middle right + plus. The middle is absent if it has no starts, and so is plus. */
typedef struct {
  MICOperand       left, middle, right;
  const MICSparse *transposed; /* unless NULL, left.own is just the pattern of this one's transpose */
  MICSparse        plus;
} MICChain;

/* Its columns ascend */
typedef struct {
  PetscInt     length, *col;
  PetscScalar *val;
} MICResultRow;

typedef struct {
  PetscInt      rows;
  MICResultRow *row;
  MICArena     *run; /* holds MIC_PRODUCT_RUN rows */
  PetscInt64    entries;
  double        flops;
} MICResult;

/* A sparse vector in the making, of up to MIC_LANES rows abreast. Between rows all is zero. */
typedef struct {
  PetscInt     count, *col; /* in the order of their first use */
  PetscInt    *slot;        /* of each column, from 1 */
  PetscScalar *val;         /* by slots */
} MICAccumulator;

/* Rows first to end - 1 of the result, and their flops. Returns false if memory runs out. */
typedef bool MICChainKernel(const MICChain *, PetscInt first, PetscInt end, MICAccumulator work[2], MICResultRow[],
                            MICArena *, double *flops);
