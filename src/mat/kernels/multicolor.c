/*
  Multicolour SOR, with tiles as the blocks of rows (Yang and Lu, Optimizing HPCG on Tianhe-2).

  Tiles of one colour do not touch, so threads relax them in any order to the same bits. A tile is relaxed in its own
  order, as a correction: the packed kernel gives r = b - A x on its rows, and then

    (D / omega + L) delta = r,  x += delta

  with only the part L of the lower triangle that lies inside the tile, or the upper for a backward sweep.
*/
#include "tile.h"

/* The part of a strict triangle that lies inside the tiles */
typedef struct {
  PetscInt    *start; /* of each tile */
  uint8_t     *length, *col;
  PetscScalar *val;
} Triangle;

struct MICColors {
  const MICBlock *block;
  int             colors, *start, *tile; /* colour c has tiles tile[start[c]] to tile[start[c + 1] - 1] */
  Triangle        triangle[2];           /* lower and upper */
  PetscScalar    *diagonal;
  size_t          bytes;
};

/* A long row is relaxed by its last piece */
static bool Relaxes(const MICBlock *block, int t)
{
  return t + 1 == block->tiles || block->tile[t + 1].row != block->tile[t].row;
}

/* Greedy colouring, in the order of the rows */
static bool Color(MICColors *c, const MICCSR *csr)
{
  const MICBlock *block = c->block;
  const size_t    n     = (size_t)block->tiles;
  int            *color = calloc(n + 1, sizeof *color), *taken = calloc(n + 2, sizeof *taken);
  MICTileGraph    graph = {0};

  c->start      = calloc(n + 3, sizeof *c->start);
  c->tile       = calloc(n + 1, sizeof *c->tile);
  const bool ok = color && taken && c->start && c->tile && MICTileGraphCreate(block, csr, &graph);
  for (int t = 0; ok && t < block->tiles; t++) {
    /* The graph has no edges between all the pieces of two long rows, so these take colours of their own */
    if (!Relaxes(block, t) || block->tile[t].piece >= 0) continue;
    for (int e = graph.start[t]; e < graph.start[t + 1]; e++)
      if (graph.next[e] < t && block->tile[graph.next[e]].piece < 0) taken[color[graph.next[e]]] = t + 1;
    while (taken[color[t]] == t + 1) color[t]++;
    c->colors = PetscMax(c->colors, color[t] + 1);
  }
  for (int t = 0; ok && t < block->tiles; t++) {
    if (!Relaxes(block, t)) continue;
    if (block->tile[t].piece >= 0) color[t] = c->colors++;
    c->start[color[t] + 2]++;
  }
  for (int k = 0; ok && k < c->colors; k++) c->start[k + 2] += c->start[k + 1];
  for (int t = 0; ok && t < block->tiles; t++)
    if (Relaxes(block, t)) c->tile[c->start[color[t] + 1]++] = t;
  MICTileGraphFree(&graph);
  free(color);
  free(taken);
  return ok;
}

/* Counts a triangle's entries, and copies them if there is room. Each row ends with its entry nearest the diagonal,
   the only one that has to wait for the row before. */
static size_t CopyTriangle(MICColors *c, const MICCSR *csr, bool upper)
{
  Triangle *part = &c->triangle[upper];
  PetscInt  n    = 0;

  for (int t = 0; t < c->block->tiles; t++) {
    const PetscInt first = c->block->tile[t].row, end = first + c->block->tile[t].rows;

    part->start[t] = n;
    for (PetscInt step = 0; step < end - first; step++) {
      const PetscInt i    = upper ? end - 1 - step : first + step;
      const PetscInt d    = MICLowerBound(csr->col, csr->start[i], csr->start[i + 1], i);
      const PetscInt edge = MICLowerBound(csr->col, csr->start[i], csr->start[i + 1], upper ? end : first);

      c->diagonal[i]  = csr->val[d];
      part->length[i] = (uint8_t)(upper ? edge - 1 - d : d - edge);
      for (PetscInt j = 0; part->val && j < part->length[i]; j++) {
        const PetscInt k = upper ? edge - 1 - j : edge + j;

        part->col[n + j] = (uint8_t)(csr->col[k] - first);
        part->val[n + j] = csr->val[k];
      }
      n += part->length[i];
    }
  }
  return (size_t)n;
}

MICColors *MICColorsCreate(const MICBlock *block, const MICCSR *csr)
{
  MICColors *c = calloc(1, sizeof *c);

  if (!c) return NULL;
  c->block    = block;
  c->diagonal = MICAllocate((size_t)csr->rows, sizeof *c->diagonal);
  bool ok     = c->diagonal && Color(c, csr);
  for (int upper = 0; ok && upper < 2; upper++) {
    Triangle *part = &c->triangle[upper];

    part->start          = MICAllocate((size_t)block->tiles, sizeof *part->start);
    part->length         = MICAllocate((size_t)csr->rows, sizeof *part->length);
    const size_t entries = part->start && part->length ? CopyTriangle(c, csr, upper) : 0;
    part->col            = MICAllocate(entries, sizeof *part->col);
    part->val            = MICAllocate(entries, sizeof *part->val);
    ok                   = part->start && part->length && part->col && part->val;
    if (ok) CopyTriangle(c, csr, upper);
    c->bytes += entries * (sizeof *part->col + sizeof *part->val) +
                (size_t)csr->rows * (upper ? sizeof *c->diagonal : 2 * sizeof *part->length);
  }
  if (ok) return c;
  MICColorsDestroy(c);
  return NULL;
}

void MICColorsDestroy(MICColors *c)
{
  if (!c) return;
  for (int upper = 0; upper < 2; upper++) {
    free(c->triangle[upper].start);
    free(c->triangle[upper].length);
    free(c->triangle[upper].col);
    free(c->triangle[upper].val);
  }
  free(c->start);
  free(c->tile);
  free(c->diagonal);
  free(c);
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
static void Residual(const MICBlock *block, int t, const Sweep *s, PetscScalar r[])
{
  const MICTile  *tile = &block->tile[t];
  const MICUpdate u    = {.x = s->x, .y = r, .alpha = -1, .add = r};

  for (int i = 0; i < tile->rows; i++) r[i] = s->b[tile->row + i] - s->shift * s->x[tile->row + i];
  for (; t >= 0 && block->tile[t].row == tile->row; t--) block->kernels->multiply(block, &block->tile[t], &u, 0);
}

/* Turns the residual into the correction, and adds that to x */
static inline void Substitute(const MICColors *c, int t, const Sweep *s, bool upper, PetscScalar r[])
{
  const MICTile     *tile = &c->block->tile[t];
  const Triangle    *part = &c->triangle[upper];
  const uint8_t     *col  = part->col + part->start[t];
  const PetscScalar *val  = part->val + part->start[t];
  PetscScalar        inverse[MIC_TILE_ROWS];

  for (int i = 0; i < tile->rows; i++) inverse[i] = s->omega / (c->diagonal[tile->row + i] + s->shift);
  for (int step = 0; step < tile->rows; step++) {
    const int   i   = upper ? tile->rows - 1 - step : step;
    PetscScalar sum = r[i] * inverse[i];

    for (int left = part->length[tile->row + i]; left > 0; left--) sum -= (*val++ * inverse[i]) * r[*col++];
    r[i] = sum;
  }
  for (int i = 0; i < tile->rows; i++) s->x[tile->row + i] += r[i];
}

/* From a forward sweep's correction to the residual that it leaves, ((1 / omega - 1) D - U) delta, in place */
static void Turn(const MICColors *c, int t, const Sweep *s, PetscScalar r[])
{
  const MICTile  *tile = &c->block->tile[t];
  const Triangle *part = &c->triangle[1];
  PetscInt        k    = part->start[t];

  for (int i = 0; i < tile->rows; i++) k += part->length[tile->row + i];
  for (int i = 0; i < tile->rows; i++) {
    r[i] *= (1 / s->omega - 1) * (c->diagonal[tile->row + i] + s->shift);
    for (int left = part->length[tile->row + i]; left > 0; left--, k--) r[i] -= part->val[k - 1] * r[part->col[k - 1]];
  }
}

/* One forward, backward or symmetric sweep. The two halves of a symmetric one share their visit to the last colour. */
void MICColorsRelax(const MICColors *c, const PetscScalar b[], PetscReal omega, PetscReal shift, bool forward,
                    bool backward, bool fromZero, PetscScalar x[])
{
  const Sweep s    = {b, x, omega, shift};
  const int   last = c->colors - 1, first = forward ? 0 : last, end = backward ? 2 * last : last;

  if (fromZero && c->colors) memset(x, 0, (size_t)c->block->rows * sizeof *x);
#pragma omp parallel num_threads(c->block->threads)
  for (int stage = first; stage <= end && c->colors; stage++) {
    const int  color = stage <= last ? stage : 2 * last - stage;
    const bool down = forward && stage <= last, up = backward && stage >= last;

#pragma omp for schedule(static)
    for (int k = c->start[color]; k < c->start[color + 1]; k++) {
      const int   t = c->tile[k];
      PetscScalar r[MIC_TILE_ROWS];

      if (fromZero && stage == first) memcpy(r, b + c->block->tile[t].row, (size_t)c->block->tile[t].rows * sizeof *r);
      else Residual(c->block, t, &s, r);
      if (down) Substitute(c, t, &s, false, r);
      if (down && up) Turn(c, t, &s, r);
      if (up) Substitute(c, t, &s, true, r);
    }
  }
}
