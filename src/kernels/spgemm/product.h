/* The product of two or three sparse matrices, in three phases. Each returns false if memory runs out. */
#pragma once

#include "kernels/base/schedule.h"
#include "kernels/base/sparse.h"

#define MIC_FACTORS 3

/* If the first of three factors is the transpose of the last, it needs no values of its own */
typedef struct {
  int        factors, threads;
  MICSparse  factor[MIC_FACTORS];
  PetscInt **kept; /* for each run of rows, its columns or NULL */
} MICProduct;

/* Rows are dealt to threads in runs of this many as they fall idle, which balances their flops */
#define MIC_PRODUCT_RUN 96

static inline int MICProductThreads(const MICProduct *p)
{
  return MICThreadsFor(p->threads, 10.0 * (double)p->factor[0].start[p->factor[0].rows]);
}
