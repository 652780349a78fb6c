/*
  Multicolour SOR, with runs of tiles as the blocks of rows (Yang and Lu, Optimizing HPCG on Tianhe-2).

  Runs of one colour do not touch, so threads relax them in any order to the same bits. A run keeps the order of its
  rows, so long runs converge nearly as plain SOR does, and stream from memory. Each of its tiles is relaxed as a
  correction: the packed kernel gives r = b - A x on its rows, and then

    (D / omega + L) delta = r,  x += delta

  with only the part L of the lower triangle that lies inside the tile, or the upper for a backward sweep.
*/
#include "kernels/sweeps/multicolor.h"
#include "kernels/simd/kernels.h"
#include "kernels/sweeps/graph.h"

#define RUNS_OF_COLOR 8 /* on average, which is how many threads find work; runs are shortened until there are */

/* The part of a strict triangle that lies inside the tiles, in the order of its sweep. A row's entry beside the
   diagonal, or else a zero, comes last and has no column: it is the only one that has to wait for the row before. */
typedef struct {
  PetscInt    *start; /* of each tile, in col; in val, add the rows before it */
  uint8_t     *length, *col;
  PetscScalar *val;
} Triangle;

struct MICColors {
  const MICPacked *packed;
  int              runs, *first;         /* run r has tiles first[r] to first[r + 1] - 1 */
  int              colors, *start, *run; /* colour c has runs run[start[c]] to run[start[c + 1] - 1] */
  Triangle         triangle[2];          /* lower and upper */
  PetscScalar     *diagonal;
  size_t           bytes;
};

/* A long row is relaxed by its last piece */
static bool Relaxes(const MICPacked *packed, int t)
{
  return t + 1 == packed->tiles || packed->tile[t + 1].row != packed->tile[t].row;
}

/* Cuts runs of span tiles, or more to end a long row, and colours them greedily in their order */
static void ColorRuns(MICColors *c, const MICTileGraph *graph, int span, int runOf[], int color[], int taken[])
{
  c->runs = c->colors = 0;
  for (int t = 0; t < c->packed->tiles; t++) {
    if (!t || (t - c->first[c->runs - 1] >= span && Relaxes(c->packed, t - 1))) c->first[c->runs++] = t;
    runOf[t] = c->runs - 1;
  }
  c->first[c->runs] = c->packed->tiles;
  memset(taken, 0, (size_t)c->runs * sizeof *taken);
  for (int r = 0; r < c->runs; r++) {
    for (int e = graph->start[c->first[r]]; e < graph->start[c->first[r + 1]]; e++)
      if (runOf[graph->next[e]] < r) taken[color[runOf[graph->next[e]]]] = r + 1;
    color[r] = 0;
    while (taken[color[r]] == r + 1) color[r]++;
    c->colors = PetscMax(c->colors, color[r] + 1);
  }
}

static bool Color(MICColors *c, const MICSparse *csr)
{
  const size_t n     = (size_t)c->packed->tiles + 2;
  int         *runOf = MICAllocateZeros(3 * n, sizeof *runOf);
  MICTileGraph graph = {0};

  c->first = MICAllocateZeros(3 * n, sizeof *c->first);
  if (!runOf || !c->first || !MICTileGraphCreate(c->packed, csr, false, &graph)) {
    MICTileGraphFree(&graph);
    MICFree(runOf);
    return false;
  }
  int *color = runOf + n, *taken = color + n;
  c->start = c->first + n;
  c->run   = c->start + n;
  for (int span = PetscMax(1, c->packed->tiles / (2 * RUNS_OF_COLOR)); span; span /= 2) {
    ColorRuns(c, &graph, span, runOf, color, taken);
    if (c->runs >= RUNS_OF_COLOR * c->colors) break;
  }
  for (int r = 0; r < c->runs; r++) c->start[color[r] + 2]++;
  for (int k = 0; k < c->colors; k++) c->start[k + 2] += c->start[k + 1];
  for (int r = 0; r < c->runs; r++) c->run[c->start[color[r] + 1]++] = r;
  MICTileGraphFree(&graph);
  MICFree(runOf);
  return true;
}

static inline PetscInt RowsBefore(const MICPacked *packed, const MICTile *tile, bool upper)
{
  return upper ? packed->rows - tile->row - tile->rows : tile->row;
}

/* Counts the entries of a triangle that have a column, and copies all if there is room */
static size_t CopyTriangle(MICColors *c, const MICSparse *csr, bool upper)
{
  Triangle *part = &c->triangle[upper];
  PetscInt  n    = 0;

  for (int turn = 0; turn < c->packed->tiles; turn++) {
    const int      t = upper ? c->packed->tiles - 1 - turn : turn, toward = upper ? 1 : -1;
    const MICTile *tile  = &c->packed->tile[t];
    const PetscInt first = tile->row, end = first + tile->rows, before = RowsBefore(c->packed, tile, upper);

    part->start[t] = n;
    for (PetscInt step = 0; step < tile->rows && Relaxes(c->packed, t); step++) {
      const PetscInt i      = upper ? end - 1 - step : first + step;
      const PetscInt d      = MICLowerBound(csr->col, csr->start[i], csr->start[i + 1], i);
      const PetscInt edge   = MICLowerBound(csr->col, csr->start[i], csr->start[i + 1], upper ? end : first);
      const PetscInt all    = upper ? edge - 1 - d : d - edge;
      const bool     beside = all && csr->col[d + toward] == i + toward;

      if (part->val && !upper) c->diagonal[i] = csr->val[d];
      part->length[i] = (uint8_t)(all - beside);
      for (PetscInt j = 0; part->val && j < all - beside; j++) {
        part->col[n + j]                 = (uint8_t)(csr->col[d + toward * (all - j)] - first);
        part->val[before + step + n + j] = csr->val[d + toward * (all - j)];
      }
      n += all - beside;
      if (part->val) part->val[before + step + n] = beside ? csr->val[d + toward] : 0;
    }
  }
  return (size_t)n;
}

MICColors *MICColorsCreate(const MICPacked *packed, const MICSparse *csr)
{
  MICColors *c = MICAllocateZeros(1, sizeof *c);

  if (!c) return NULL;
  c->packed   = packed;
  c->diagonal = MICAllocate((size_t)csr->rows, sizeof *c->diagonal);
  bool ok     = c->diagonal && Color(c, csr);
  for (int upper = 0; ok && upper < 2; upper++) {
    Triangle *part = &c->triangle[upper];

    part->start          = MICAllocate((size_t)packed->tiles, sizeof *part->start);
    part->length         = MICAllocate((size_t)csr->rows, sizeof *part->length);
    const size_t entries = part->start && part->length ? CopyTriangle(c, csr, upper) : 0;
    part->col            = MICAllocate(entries, sizeof *part->col);
    part->val            = MICAllocate(entries + (size_t)csr->rows, sizeof *part->val);
    ok                   = part->start && part->length && part->col && part->val;
    if (ok) CopyTriangle(c, csr, upper);
    c->bytes += entries * (sizeof *part->col + sizeof *part->val) +
                (size_t)csr->rows * (sizeof *part->length + (upper ? 2 : 1) * sizeof *part->val);
  }
  if (ok) return c;
  MICColorsDestroy(c);
  return NULL;
}

void MICColorsDestroy(MICColors *c)
{
  if (!c) return;
  for (int upper = 0; upper < 2; upper++) {
    MICFree(c->triangle[upper].start);
    MICFree(c->triangle[upper].length);
    MICFree(c->triangle[upper].col);
    MICFree(c->triangle[upper].val);
  }
  MICFree(c->first);
  MICFree(c->diagonal);
  MICFree(c);
}

double MICColorsMemory(const MICColors *c)
{
  return c ? (double)c->bytes : 0;
}

typedef struct {
  const PetscScalar *b;
  PetscScalar       *x;
  PetscReal          omega, shift;
} Sweep;

/* r = b - (A + shift I) x on the rows of tile t */
static void Residual(const MICPacked *packed, int t, const Sweep *s, PetscScalar r[])
{
  const MICTile  *tile = &packed->tile[t];
  const MICUpdate u    = {.x = s->x, .y = r, .alpha = -1, .add = r};

  for (int i = 0; i < tile->rows; i++) r[i] = s->b[tile->row + i] - s->shift * s->x[tile->row + i];
  for (; t >= 0 && packed->tile[t].row == tile->row; t--) packed->kernels->multiply(packed, &packed->tile[t], &u, 0);
}

/* Turns the residual into the correction, and adds that to x */
static inline void Substitute(const MICColors *c, int t, const Sweep *s, bool upper, PetscScalar r[])
{
  const MICTile     *tile     = &c->packed->tile[t];
  const Triangle    *part     = &c->triangle[upper];
  const uint8_t     *col      = part->col + part->start[t];
  const PetscScalar *val      = part->val + part->start[t] + RowsBefore(c->packed, tile, upper);
  const uint8_t     *length   = part->length + tile->row;
  const PetscScalar *diagonal = c->diagonal + tile->row;
  const Sweep        own      = *s; /* which stores to r cannot change */
  PetscScalar        previous = 0;
  const int          ahead    = upper ? -MIC_TILE_ROWS : MIC_TILE_ROWS;

  for (int step = 0, rows = tile->rows; step < rows; step++) {
    const int         i       = upper ? rows - 1 - step : step;
    const PetscScalar inverse = own.omega / (diagonal[i] + own.shift);
    PetscScalar       sum     = r[i];

    if (step % (MIC_LINE / sizeof *r) == 0) { /* for the next tile */
      __builtin_prefetch(own.b + tile->row + i + ahead);
      __builtin_prefetch(own.x + tile->row + i + ahead);
      __builtin_prefetch(diagonal + i + ahead);
    }
    __builtin_prefetch(val + MIC_TILE_ROWS);
    for (int left = length[i]; left > 0; left--) sum -= *val++ * r[*col++];
    r[i] = previous = sum * inverse - *val++ * inverse * previous;
  }
  for (int i = 0; i < tile->rows; i++) s->x[tile->row + i] += r[i];
}

static inline void RelaxRun(const MICColors *c, int run, const Sweep *s, bool upper)
{
  const int   first = c->first[run], end = c->first[run + 1];
  PetscScalar r[MIC_TILE_ROWS];

  for (int step = 0; step < end - first; step++) {
    const int t = upper ? end - 1 - step : first + step;

    if (!Relaxes(c->packed, t)) continue;
    Residual(c->packed, t, s, r);
    Substitute(c, t, s, upper, r);
  }
}

typedef struct {
  const MICColors *colors;
  Sweep            sweep;
  bool             forward, backward;
} Relaxation;

/* The two halves of a symmetric sweep share their visit to the last colour */
static bool RunColors(void *context, MICWorker *me)
{
  const Relaxation *r    = context;
  const MICColors  *c    = r->colors;
  const int         last = c->colors - 1, first = r->forward ? 0 : last, end = r->backward ? 2 * last : last;

  for (int stage = first; stage <= end; stage++) {
    const int  color = stage <= last ? stage : 2 * last - stage, runs = c->start[color + 1] - c->start[color];
    const int *run = c->run + c->start[color];

    if (stage > first) MICWaitForAll(me);
    for (int k = runs * me->thread / me->threads; k < runs * (me->thread + 1) / me->threads; k++) {
      if (r->forward && stage <= last) RelaxRun(c, run[k], &r->sweep, false);
      if (r->backward && stage >= last) RelaxRun(c, run[k], &r->sweep, true);
    }
  }
  return true;
}

/* One forward, backward or symmetric sweep */
void MICColorsRelax(const MICColors *c, const PetscScalar b[], PetscReal omega, PetscReal shift, bool forward,
                    bool backward, bool fromZero, PetscScalar x[])
{
  if (!c->colors) return;
  if (fromZero) memset(x, 0, (size_t)c->packed->rows * sizeof *x);
  MICTeamRun(c->packed->schedule.threads, RunColors, &(Relaxation){c, {b, x, omega, shift}, forward, backward});
}
