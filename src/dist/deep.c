/*
  The matrix powers kernel that avoids latency. Ring r holds the other ranks' rows that are r steps from this rank's.

  A round of d steps starts by fetching all d rings of the vectors that it reads. Its step s, from 0, is then made on
  the rings up to d - 1 - s too, with copies of their rows. That leaves the next step the ghosts that it needs.

  Reference: the Berkeley BeBOP group's slides on OSKI.
*/
#include "dist/deep.h"
#include "dist/exchange.h"
#include "dist/rings.h"
#include "dist/vectors.h"
#include "kernels/packed/apply.h"

/* An exchange takes as long as a product with so many entries: some 4 microseconds */
#define LATENCY 2e4
/* With more entries on a rank, its own columns' product hides that, and nothing would repay the set-up */
#define HIDING (20 * LATENCY)

#define MOST_INPUTS (1 + MIC_TERMS) /* vectors that a round reads before it has written them */

typedef struct {
  PetscInt   first;
  MICPacked *outer, *inner; /* its columns in the rings, and the rank's own; NULL where there is nothing to do */
} Ring;

struct MICDeepHalo_ {
  int            depth;
  Ring           ring[MIC_MOST_HALO_DEPTH];
  PetscLogDouble entries[MIC_MOST_HALO_DEPTH];
  PetscInt       rows, ghosts, sent, *row; /* the last lists the own rows that are others' ghosts */
  bool          *read;                     /* the own rows that the rings' rows refer to */
  PetscSF        sf;
  MPI_Datatype   unit[MOST_INPUTS];
  PetscScalar   *out, *in; /* the inputs side by side, by own rows and by ghosts */

  /* The vectors of the present round, with its inputs first, and their entries in the rings */
  int                inputs, vectors;
  const PetscScalar *vector[MOST_INPUTS + MIC_MOST_HALO_DEPTH];
  MICWork            copies;
};

enum { ROWS, ENTRIES, GHOSTS, LONGEST, SIZES }; /* the most that any rank has */

/* The least time for a run, if each ring is like the first */
static int ModelDepth(const double most[SIZES], PetscInt steps)
{
  const double ring   = most[GHOSTS] * most[ENTRIES] / most[ROWS];
  double       best   = (double)steps * LATENCY;
  int          chosen = 1;

  for (int depth = 2; depth <= PetscMin(steps, MIC_MOST_HALO_DEPTH) && depth * most[GHOSTS] <= most[ROWS]; depth++) {
    const double time = ceil((double)steps / depth) * LATENCY + (double)steps * (depth - 1) / 2 * ring;

    if (time < best) chosen = depth;
    best = fmin(best, time);
  }
  return most[ENTRIES] > HIDING ? 1 : chosen;
}

/* Leaves no rings where a depth of 1 is best, or where they would outgrow the rows of the largest rank */
static PetscErrorCode FindRings(const MICRows *rows, int asked, PetscInt steps, MICRings *rings)
{
  const PetscLayout layout = rows->rowLayout;
  double   most[SIZES] = {(double)layout->n, (double)MICRowsCount(rows, 0, layout->n), (double)rows->remote.cols, 0};
  PetscInt ghosts      = 0;

  PetscFunctionBegin;
  *rings = (MICRings){0};
  for (PetscInt i = 0; i < layout->n && (asked || most[ENTRIES] <= HIDING); i++)
    most[LONGEST] = PetscMax(most[LONGEST], (double)MICRowsCount(rows, i, i + 1));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, SIZES, MPI_DOUBLE, MPI_MAX, layout->comm));
  if (most[GHOSTS] == 0) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscInt depth = asked ? PetscMin(asked, steps) : ModelDepth(most, steps);
  bool           fits  = fmax(most[GHOSTS], most[LONGEST]) <= most[ROWS];

  if (depth == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRingsCreate(rows->remote.cols, rows->ghost, rings));
  while (fits && rings->rings < depth) {
    PetscCall(MICRingsExtend(rows, rings));
    PetscCallMPI(MPI_Allreduce(&rings->count, &ghosts, 1, MPIU_INT, MPI_MAX, layout->comm));
    fits = (double)ghosts <= most[ROWS];
  }
  if (fits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(NULL, "A halo of depth %" PetscInt_FMT " would outgrow the ranks' own rows; falling back to 1\n",
                      depth));
  PetscCall(MICRingsDestroy(rings));
  *rings = (MICRings){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the block */
static PetscErrorCode Pack(MICSparse *block, const MICSettings *settings, bool needed, MICPacked **packed)
{
  PetscFunctionBegin;
  if (needed) *packed = MICPackedCreate(&(MICSource){.csr = *block, .settings = *settings, .snapshot = true});
  MICSparseFree(block);
  MICCheckMemory(*packed || !needed);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the very values that the rows' owners have packed. The scales are those of the ghosts. */
static PetscErrorCode PackRing(MICDeepHalo deep, PetscLayout layout, const MICRings *rings, int r, const MICSource *how,
                               const PetscScalar left[], const PetscScalar right[])
{
  enum { OUTER, INNER };
  const MICRing   *ring     = &rings->ring[r];
  const MICSparse *A        = &ring->rows;
  MICSparse        block[2] = {{.rows = A->rows, .cols = deep->ghosts}, {.rows = A->rows, .cols = layout->n}};

  PetscFunctionBegin;
  for (MICSparse *B = block; B < block + 2; B++) {
    B->start = MICDuplicate(A->start, (size_t)A->rows + 1, sizeof *A->start);
    MICCheckMemory(B->start && MICSparseAllocateEntries(B));
  }
  for (PetscInt i = 0; i < A->rows; i++) {
    const PetscInt    row = ring->first + i, begin = block[OUTER].start[i];
    const PetscScalar unit = how->left ? left[row] : 1;
    PetscInt          n[2] = {begin, block[INNER].start[i]};

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      const int side = A->col[k] >= layout->rstart && A->col[k] < layout->rend ? INNER : OUTER;
      PetscInt  j    = A->col[k] - layout->rstart;

      if (side == INNER) deep->read[j] = true;
      else PetscCall(PetscHMapIGet(rings->place, A->col[k], &j));
      if (how->hollow && side == OUTER && j == row) continue;
      block[side].col[n[side]]   = j;
      block[side].val[n[side]++] = A->val[k] * (how->right ? unit * (side == INNER ? how->right : right)[j] : unit);
    }
    for (int side = OUTER; side <= INNER; side++) block[side].start[i + 1] = n[side];
    PetscCall(PetscSortIntWithScalarArray(n[OUTER] - begin, block[OUTER].col + begin, block[OUTER].val + begin));
  }
  deep->ring[r].first = ring->first;
  deep->entries[r]    = (PetscLogDouble)A->start[A->rows];
  PetscCall(Pack(&block[OUTER], &how->settings, A->rows > 0, &deep->ring[r].outer));
  PetscCall(Pack(&block[INNER], &how->settings, block[INNER].start[A->rows] > 0, &deep->ring[r].inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Allocate(PetscLayout layout, const MICRings *rings, MICDeepHalo *result)
{
  const PetscInt *readers;

  PetscFunctionBegin;
  PetscCall(PetscNew(result));
  MICDeepHalo deep = *result;

  deep->depth  = (int)rings->rings;
  deep->rows   = layout->n;
  deep->ghosts = rings->count;
  for (int k = 0; k < MOST_INPUTS; k++) PetscCall(MICUnitCreate(k + 1, &deep->unit[k]));
  PetscCall(MICHaloCreate(layout, rings->count, rings->global, &deep->sf));
  PetscCall(MICHaloCountReaders(deep->sf, &readers));
  PetscCall(PetscCalloc2(layout->n + 1, &deep->row, layout->n + 1, &deep->read));
  PetscCall(PetscMalloc2(MOST_INPUTS * ((size_t)layout->n + 1), &deep->out, MOST_INPUTS * ((size_t)rings->count + 1),
                         &deep->in));
  for (PetscInt i = 0; i < layout->n; i++)
    if (readers[i]) deep->row[deep->sent++] = i;
  PetscCall(MICWorkReserve(&deep->copies, rings->count, MOST_INPUTS + (size_t)deep->depth));
  /* Diagonals read entries that they meet with a zero */
  PetscCall(PetscArrayzero(deep->copies.at, deep->copies.stride * deep->copies.vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeepHaloCreate(const MICRows *rows, const MICSource *how, PetscInt steps, MICDeepHalo *deep)
{
  const PetscLayout layout = rows->rowLayout;
  MICRings          rings;

  PetscFunctionBegin;
  *deep = NULL;
  if (layout->size == 1 || steps < 2 || how->settings.haloDepth == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FindRings(rows, how->settings.haloDepth, steps, &rings));
  if (!rings.rings) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Allocate(layout, &rings, deep));
  PetscScalar *left = (*deep)->in, *right = left + rings.count;

  if (how->left) PetscCall(MICHaloFetch((*deep)->sf, MPIU_SCALAR, how->left, left));
  if (how->right) PetscCall(MICHaloFetch((*deep)->sf, MPIU_SCALAR, how->right, right));
  for (int r = 0; r < (*deep)->depth - 1; r++) PetscCall(PackRing(*deep, layout, &rings, r, how, left, right));
  PetscCall(MICRingsDestroy(&rings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeepHaloDestroy(MICDeepHalo *result)
{
  MICDeepHalo deep = *result;

  PetscFunctionBegin;
  if (!deep) PetscFunctionReturn(PETSC_SUCCESS);
  for (int r = 0; r < deep->depth; r++) {
    MICPackedDestroy(deep->ring[r].outer);
    MICPackedDestroy(deep->ring[r].inner);
  }
  PetscCall(PetscSFDestroy(&deep->sf));
  for (int k = 0; k < MOST_INPUTS; k++) PetscCall(MICUnitDestroy(&deep->unit[k]));
  PetscCall(PetscFree2(deep->row, deep->read));
  PetscCall(PetscFree2(deep->out, deep->in));
  MICWorkFree(&deep->copies);
  PetscCall(PetscFree(*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its place in a list, or the list's length */
static int Find(int count, const PetscScalar *const list[], const PetscScalar *vector)
{
  int k = 0;

  while (k < count && list[k] != vector) k++;
  return k;
}

/* A vector's entries in the rings. One that is new to the round gets room. */
static PetscScalar *CopyOf(MICDeepHalo deep, const PetscScalar *vector)
{
  const int k = Find(deep->vectors, deep->vector, vector);

  if (k == deep->vectors) deep->vector[deep->vectors++] = vector;
  return MICWorkVector(&deep->copies, (size_t)k);
}

/* The last step of a round is made on the own rows alone, so of that only x counts */
static PetscErrorCode ListInputs(MICDeepHalo deep, int steps, const MICUpdate u[])
{
  const PetscScalar *written[MIC_MOST_HALO_DEPTH];

  PetscFunctionBegin;
  deep->vectors = 0;
  for (int s = 0; s < steps; s++) {
    if (Find(s, written, u[s].x) == s) CopyOf(deep, u[s].x);
    for (int k = 0; s < steps - 1 && k < MIC_TERMS && u[s].term[k]; k++)
      if (Find(s, written, u[s].term[k]) == s) CopyOf(deep, u[s].term[k]);
    written[s] = u[s].y;
    PetscCheck(deep->vectors <= MOST_INPUTS && (s == steps - 1 || !(u[s].scale || u[s].add)), PETSC_COMM_SELF,
               PETSC_ERR_PLIB, "These steps are no recurrence");
  }
  deep->inputs = deep->vectors;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeepHaloBegin(MICDeepHalo deep, PetscInt steps, const MICUpdate u[], PetscInt k)
{
  PetscFunctionBegin;
  if (k % deep->depth) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ListInputs(deep, (int)PetscMin(deep->depth, steps - k), u + k));
  for (int v = 0; v < deep->inputs; v++)
    for (const PetscInt *i = deep->row; i < deep->row + deep->sent; i++)
      deep->out[(size_t)*i * deep->inputs + v] = deep->vector[v][*i];
  PetscCall(MICHaloFetchBegin(deep->sf, deep->unit[deep->inputs - 1], deep->out, deep->in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void UpdateRing(MICDeepHalo deep, const Ring *ring, const MICUpdate *u)
{
  MICUpdate outer = *u;

  outer.x = CopyOf(deep, u->x);
  outer.y = CopyOf(deep, u->y) + ring->first;
  for (int k = 0; k < MIC_TERMS && u->term[k]; k++) outer.term[k] = CopyOf(deep, u->term[k]) + ring->first;
  if (ring->outer) MICPackedApply(ring->outer, 1, &outer);
  if (ring->inner)
    MICPackedApply(ring->inner, 1, &(MICUpdate){.x = u->x, .y = outer.y, .alpha = u->alpha, .add = outer.y});
}

PetscErrorCode MICDeepHaloEnd(MICDeepHalo deep, PetscInt steps, const MICUpdate u[], PetscInt k,
                              const PetscScalar *ghostValue[])
{
  const PetscInt later = PetscMin(deep->depth - k % deep->depth, steps - k) - 1; /* steps in this round */

  PetscFunctionBegin;
  if (k % deep->depth == 0) {
    PetscCall(MICHaloFetchEnd(deep->sf, deep->unit[deep->inputs - 1], deep->out, deep->in));
    for (int v = 0; v < deep->inputs; v++) {
      PetscScalar *copy = MICWorkVector(&deep->copies, (size_t)v);

      for (PetscInt g = 0; g < deep->ghosts; g++) copy[g] = deep->in[(size_t)g * deep->inputs + v];
    }
  }
  for (int r = 0; r < later; r++) {
    UpdateRing(deep, &deep->ring[r], &u[k]);
    PetscCall(PetscLogFlops(2 * deep->entries[r]));
  }
  *ghostValue = CopyOf(deep, u[k].x);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICDeepHaloMark(MICDeepHalo deep, bool boundary[])
{
  for (PetscInt i = 0; i < deep->rows; i++) boundary[i] |= deep->read[i];
  for (PetscInt k = 0; k < deep->sent; k++) boundary[deep->row[k]] = true;
}

int MICDeepHaloDepth(MICDeepHalo deep)
{
  return deep ? deep->depth : 1;
}

void MICDeepHaloAddInfo(MICDeepHalo deep, MatMICCSRInfo *info)
{
  for (int r = 0; deep && r < deep->depth; r++) {
    MICPackedAddInfo(deep->ring[r].outer, info);
    MICPackedAddInfo(deep->ring[r].inner, info);
  }
}
