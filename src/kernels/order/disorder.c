/*
  Judged from a fixed sample of the rows, which costs a well-ordered matrix next to nothing.

  The unit is the stray: a load from x that leaves the core's own cache. A new order must save more strays for each row
  than it costs to take x into that order and y out of it. A series of products shares that cost, and so gains from
  saving even the loads that only leave L1.
*/
#include "kernels/order/disorder.h"
#include "kernels/base/hash.h"
#include "kernels/order/order.h"

#define CACHED      ((PetscInt)((1 << 20) / sizeof(PetscScalar))) /* entries of x that L2 holds */
#define END_STRAYS  4.0  /* two loads out of order, and the traffic of two vectors and their indices */
#define STREAMED    0.25 /* of the loads: twice what leaves L1 when each entry of a row walks along x */
#define WINDOWS     16
#define WINDOW_ROWS 128
#define PROBE_ROWS  4096
#define NODE_LENGTH 20 /* in a shorter row, blocks save less than the two ends cost */

/* The loads of a row that leave L1, at this distance from the diagonal or more. A small table of tags stands for the
   lines that earlier rows have brought. */
static double Misses(const MICSparse *A, PetscInt distance)
{
  enum { TAGS = 1024, EACH = MIC_LINE / sizeof(PetscScalar) };
  const PetscInt hub       = MICHubLength(A);
  PetscInt       tag[TAGS] = {0}, misses = 0;

  for (uint64_t w = 0; w < WINDOWS; w++) {
    const PetscInt first = (PetscInt)(MICUniform(w) * (double)(A->rows - WINDOW_ROWS));

    for (PetscInt i = first; i < first + WINDOW_ROWS; i++)
      for (PetscInt k = A->start[i]; k < A->start[i + 1] && A->start[i + 1] - A->start[i] <= hub; k++) {
        if (PetscAbsInt(A->col[k] - i) < distance) continue;
        const PetscInt line = A->col[k] / EACH;
        PetscInt      *held = &tag[MICMix((uint64_t)line) % TAGS];

        misses += *held != line;
        *held = line;
      }
  }
  return (double)misses / (WINDOWS * WINDOW_ROWS);
}

/* What a search would leave: its front for each row behind it. That is thin in a mesh, but in no expander. */
static double StraysLeft(const MICSparse *A)
{
  const PetscInt hub  = MICHubLength(A);
  bool          *seen = MICAllocateZeros((size_t)A->rows, sizeof *seen);
  PetscInt       queue[PROBE_ROWS], reached = 0;

  if (!seen) return HUGE_VAL;
  for (PetscInt head = 0; head < PROBE_ROWS; head++) {
    if (head == reached) queue[reached++] = (PetscInt)(MICUniform((uint64_t)head) * (double)A->rows);
    const PetscInt i = queue[head];

    for (PetscInt k = A->start[i]; k < A->start[i + 1] && A->start[i + 1] - A->start[i] <= hub; k++) {
      if (seen[A->col[k]]) continue;
      seen[A->col[k]] = true;
      if (reached < PROBE_ROWS) queue[reached] = A->col[k];
      reached++;
    }
  }
  MICFree(seen);
  return (double)(reached - PROBE_ROWS) / PROBE_ROWS;
}

static bool IsShifted(const MICSparse *A, PetscInt i, PetscInt j, PetscInt shift)
{
  const PetscInt length = A->start[i + 1] - A->start[i];
  bool           same   = A->start[j + 1] - A->start[j] == length;

  for (PetscInt k = 0; k < length && same; k++) same = A->col[A->start[j] + k] == A->col[A->start[i] + k] + shift;
  return same;
}

/* Whether another row has this one's pattern, where neither blocks nor diagonals serve it as it is */
static bool HasHiddenTwin(const MICSparse *A, PetscInt i)
{
  const PetscInt length = A->start[i + 1] - A->start[i];

  if (length < NODE_LENGTH || length > MICHubLength(A)) return false;
  if (IsShifted(A, i, i - 1, 0) || IsShifted(A, i, i + 1, 0) || IsShifted(A, i, i + 1, 1)) return false;
  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++)
    if (A->col[k] != i && IsShifted(A, i, A->col[k], 0)) return true;
  return false;
}

static bool HidesNodes(const MICSparse *A)
{
  const int samples = (int)PetscMin(32, A->rows / 512);
  int       misses  = 0;

  for (int s = 0; s < samples && 4 * misses <= samples; s++)
    misses += !HasHiddenTwin(A, 1 + (PetscInt)(MICUniform((uint64_t)s) * (double)(A->rows - 2)));
  return samples >= 8 && 4 * misses <= samples;
}

/* What a perfect order would save for each row */
static double Saving(const MICSparse *A, bool series)
{
  if (A->rows <= CACHED) return 0;
  const double strays = Misses(A, CACHED / 2) - END_STRAYS, length = (double)A->start[A->rows] / (double)A->rows;

  return series ? fmax(strays, Misses(A, 0) - STREAMED * length) : strays;
}

MatMICCSROrder MICOrderJudge(const MICSparse *A, MatMICCSRReorder option, bool series)
{
  if (A->rows != A->cols || option == MAT_MICCSR_REORDER_NEVER) return MAT_MICCSR_ORDER_KEPT;
  if (option == MAT_MICCSR_REORDER_ALWAYS) return MAT_MICCSR_ORDER_FORCED;
  const double saved = Saving(A, series);

  if (saved > 0 && saved > StraysLeft(A)) return MAT_MICCSR_ORDER_FOR_LOCALITY;
  return HidesNodes(A) ? MAT_MICCSR_ORDER_FOR_NODES : MAT_MICCSR_ORDER_KEPT;
}
