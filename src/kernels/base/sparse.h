/* Plain compressed rows. Functions that allocate return false when memory runs out. */
#pragma once

#include "kernels/base/memory.h"

/* The columns of each row ascend */
typedef struct {
  PetscInt     rows, cols;
  PetscInt    *start, *col;
  PetscScalar *val;
} MICSparse;

bool MICSparseAllocateEntries(MICSparse *); /* as many as its starts say */
bool MICSparseAdd(PetscScalar alpha, const MICSparse *A, PetscScalar beta, const MICSparse *B, MICSparse *);
/* (A + A^H) / 2 with no transposition, which measures 1.6 to 3.6 times as fast on meshes. Returns false, and makes
   nothing, unless the pattern is symmetric. */
bool     MICSparseMirrorMean(const MICSparse *, int threads, MICSparse *);
uint64_t MICSparseHash(const MICSparse *, bool values, uint64_t seed); /* of the pattern, or of all */
void     MICSparseConjugate(const MICSparse *);                        /* in place */
void     MICSparseFree(MICSparse *);

/* The first position in the ascending list[begin..end) that holds at least key */
static inline PetscInt MICLowerBound(const PetscInt list[], PetscInt begin, PetscInt end, PetscInt key)
{
  while (begin < end) {
    const PetscInt middle = begin + (end - begin) / 2;

    if (list[middle] < key) begin = middle + 1;
    else end = middle;
  }
  return begin;
}

/* Zero where there is none */
static inline PetscScalar MICSparseEntry(const MICSparse *A, PetscInt i, PetscInt j)
{
  const PetscInt k = MICLowerBound(A->col, A->start[i], A->start[i + 1], j);

  return k < A->start[i + 1] && A->col[k] == j ? A->val[k] : 0;
}

/* For loops over short rows, or over rows out of order, which the processor's own prefetching follows badly */
MIC_INLINE void MICSparsePrefetchRow(const MICSparse *A, PetscInt i)
{
  PetscInt k = A->start[i];

  do {
    for (int line = 0; line < 3; line++) __builtin_prefetch((const char *)(A->col + k) + line * MIC_LINE);
    for (int line = 0; line < 4; line++) __builtin_prefetch((const char *)(A->val + k) + line * MIC_LINE);
    k += 4 * MIC_LINE / (PetscInt)sizeof *A->val;
  } while (k < A->start[i + 1]);
}

/* For a pass through the rows in their order. Short rows ask for the same number of lines, which spares a branch. */
MIC_INLINE void MICSparseReadAhead(const MICSparse *A, PetscInt i)
{
  enum { RUN = 32 };
  PetscInt k = A->start[i];

  do {
    MICReadAhead(A->val + k, RUN * sizeof *A->val);
    MICReadAhead(A->col + k, RUN * sizeof *A->col);
    k += RUN;
  } while (k < A->start[i + 1]);
}

/* Whether rows i and i + 1 have one pattern, as the unknowns of a node do */
static inline bool MICSparseRowsAlike(const MICSparse *A, PetscInt i)
{
  const PetscInt *start = A->start + i, length = start[1] - start[0];
  const PetscInt *first = A->col + start[0], *second = A->col + start[1];

  if (start[2] - start[1] != length) return false;
  return !length || (*first == *second && !memcmp(first, second, (size_t)length * sizeof *first));
}
