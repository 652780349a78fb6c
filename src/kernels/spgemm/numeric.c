/*
  The values of a sparse product, row by row. The accumulator suits the row:

  - a row of A with one entry is a scaled copy of a row of B, and needs none;
  - up to four rows with one pattern share a dense accumulator of that width, and read B once for all;
  - any other row has a dense accumulator of width one.
*/
#include "kernels/spgemm/numeric.h"

#define WIDE 4

typedef struct {
  PetscScalar *sum; /* WIDE scalars for each column of the result */
  double       flops;
} Work;

/* sum += a B(row, :), for width rows at once */
static inline void Scatter(const MICSparse *B, PetscInt row, const PetscScalar a[], int width,
                           PetscScalar *restrict sum, double *flops)
{
  const PetscInt begin = B->start[row], end = B->start[row + 1];

  for (PetscInt k = begin; k < end; k++) {
    PetscScalar *restrict to = sum + (size_t)B->col[k] * (size_t)width;
    const PetscScalar b      = B->val[k];

    for (int r = 0; r < width; r++) to[r] += a[r] * b;
  }
  *flops += (double)(end - begin);
}

/* Rows i to i + rows - 1, which have one pattern */
MIC_INLINE void Accumulate(const MICProduct *p, const MICSparse *C, PetscInt i, int rows, int width, Work *w,
                           PetscScalar val[])
{
  const MICSparse *A = &p->A, *B = &p->B;
  const PetscInt   apart = A->start[i + 1] - A->start[i]; /* the values of a column of A */
  PetscScalar      a[WIDE];
  double           flops = 0;

  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
    for (int r = 0; r < width; r++) a[r] = r < rows ? A->val[k + r * apart] : 0;
    Scatter(B, A->col[k], a, width, w->sum, &flops);
  }
  for (PetscInt k = C->start[i], end = C->start[i + 1], stride = end - k; k < end; k++) {
    PetscScalar *from = w->sum + (size_t)C->col[k] * (size_t)width;

    for (int r = 0; r < width; r++) {
      if (r < rows) val[k + r * stride] = from[r];
      from[r] = 0;
    }
  }
  w->flops += 2 * rows * flops;
}

static void Run(const MICProduct *p, const MICSparse *C, PetscInt i, PetscInt end, Work *w, PetscScalar val[])
{
  const MICSparse *A = &p->A, *B = &p->B;

  for (int rows; i < end; i += rows) {
    const PetscInt k = A->start[i], length = C->start[i + 1] - C->start[i];

    /* The result's rows are compared too: a program may have added entries to one, such as its diagonal */
    rows = 1;
    while (rows < WIDE && i + rows < end && MICSparseRowsAlike(A, i + rows - 1) && MICSparseRowsAlike(C, i + rows - 1))
      rows++;
    if (rows > 1) Accumulate(p, C, i, rows, WIDE, w, val);
    else if (A->start[i + 1] == k + 1 && B->start[A->col[k] + 1] - B->start[A->col[k]] == length) {
      for (PetscInt j = 0; j < length; j++) val[C->start[i] + j] = A->val[k] * B->val[B->start[A->col[k]] + j];
      w->flops += (double)length;
    } else Accumulate(p, C, i, 1, 1, w, val);
  }
}

typedef struct {
  const MICProduct *product;
  const MICSparse  *C;
  PetscScalar      *val;
  double           *flops;
} Pass;

static bool RunRows(void *context, MICWorker *me)
{
  const Pass *pass = context;
  Work        w    = {MICAllocateZeros(((size_t)pass->product->B.cols + 1) * WIDE, sizeof *w.sum), 0};

  if (!w.sum) return false;
  for (PetscInt first, end; MICTake(me, pass->C->rows, MIC_PRODUCT_RUN, &first, &end);)
    Run(pass->product, pass->C, first, end, &w, pass->val);
  MICFree(w.sum);
#pragma omp atomic
  *pass->flops += w.flops;
  return true;
}

bool MICProductValues(const MICProduct *p, const MICSparse *C, PetscScalar val[], double *flops)
{
  *flops = 0;
  return MICTeamRun(MICProductThreads(&p->A, p->threads), RunRows, &(Pass){p, C, val, flops});
}
