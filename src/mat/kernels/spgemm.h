/* The product of two or three sparse matrices, in three phases. Each returns false if memory runs out. */
#pragma once

#include "block.h"

#define MIC_FACTORS 3

typedef struct {
  int    factors, threads;
  MICCSR factor[MIC_FACTORS];
} MICProduct;

/* symbolic.c: the length of each row of the result, and then its columns in ascending order */
bool MICProductCount(const MICProduct *, PetscInt length[]);
bool MICProductColumns(const MICProduct *, const PetscInt start[], PetscInt col[]);

/* numeric.c: the values for a pattern that holds the result's. They have the same bits on any number of threads. */
bool MICProductValues(const MICProduct *, const MICCSR *pattern, PetscScalar val[], double *flops);

/* Rows are dealt to threads in runs of this many as they fall idle, which balances their flops */
#define MIC_PRODUCT_RUN 96

static inline int MICProductThreads(const MICProduct *p)
{
  return MICThreadsFor(p->threads, 10.0 * (double)p->factor[0].start[p->factor[0].rows]);
}
