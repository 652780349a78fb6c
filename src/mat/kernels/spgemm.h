/* The product of two or three sparse matrices, in three phases. Each returns false if memory runs out. */
#pragma once

#include "block.h"

#define MIC_FACTORS 3

/* If the first of three factors is the transpose of the last, it needs no values of its own */
typedef struct {
  int        factors, threads;
  MICCSR     factor[MIC_FACTORS];
  PetscInt **kept; /* for each run of rows, its columns or NULL */
} MICProduct;

/* symbolic.c: the length of each row of the result, and then its columns in ascending order. The first phase may
   keep columns for the second, which releases them; a caller that stops between the two must do so. */
bool MICProductCount(MICProduct *, PetscInt length[]);
bool MICProductColumns(MICProduct *, const PetscInt start[], PetscInt col[]);
void MICProductRelease(MICProduct *);

/* numeric.c: the values for a pattern that holds the result's. They have the same bits on any number of threads. */
bool MICProductValues(const MICProduct *, const MICCSR *pattern, PetscScalar val[], double *flops);

/* Rows are dealt to threads in runs of this many as they fall idle, which balances their flops */
#define MIC_PRODUCT_RUN 96

static inline int MICProductThreads(const MICProduct *p)
{
  return MICThreadsFor(p->threads, 10.0 * (double)p->factor[0].start[p->factor[0].rows]);
}
