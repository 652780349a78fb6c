/* The product of two sparse matrices, in three phases. Each returns false if memory runs out. */
#pragma once

#include "kernels/base/team.h"
#include "kernels/base/sparse.h"

typedef struct {
  MICSparse  A, B;
  int        threads;
  PetscInt **kept; /* for each run of rows, its columns or NULL */
} MICProduct;

/* Rows are dealt to threads in runs of this many as they fall idle, which balances their flops */
#define MIC_PRODUCT_RUN 96

static inline int MICProductThreads(const MICSparse *left, int threads)
{
  return MICThreadsFor(threads, 10.0 * (double)left->start[left->rows]);
}
