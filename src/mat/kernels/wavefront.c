/*
  Several levels for one read of the matrix: the matrix powers kernel, scheduled as the thesis's tasks.

  Task (l, t) applies update l to tile t. It may run once level l - 1 is done on t and its neighbours; as neighbourhood
  is mutual, that also frees the vector of level l - 2 on t to be overwritten. The schedule starts tasks of level 0 in a
  seed order, and runs every other task as soon as it may, while its data are still in cache.

  On a 3-D grid, a few planes outgrow the cache. So the seed order takes a ribbon of each plane through all the planes
  before it starts the next ribbon. Only the order of the tasks changes: the vectors and the bits stay as they are.

  A tile on the rank's boundary needs a halo for each level. It and the tasks that wait for it are left to catch up.
*/
#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include "tile.h"

#define DEPTH              8     /* levels of a wavefront; more save traffic, and widen the data in flight */
#define INNER_CACHE        700e3 /* bytes in flight that the L2 of a current server holds */
#define OUTER_CACHE        8e6   /* the same for a core's share of L3 */
#define LEAST_RIBBON       4     /* tiles; the edges of a narrower ribbon undo its gain */
#define VECTORS_IN_USE     3
#define SPINS_BEFORE_YIELD 2000

typedef struct {
  int      tile;
  uint16_t thread;
  uint8_t  level;
  bool     shared; /* has neighbours on other threads */
} Task;

struct MICWavefront {
  const MICBlock *block;
  MICTileGraph    graph;
  int             depth;
  size_t          tasks;
  Task           *task;  /* in an order that respects all dependencies */
  uint8_t        *ahead; /* the levels that the tasks do on each tile */
  int            *done;  /* the same so far, during a run */
};

/* The distance between planes, if the block is a grid's: the centre of the farthest cluster of diagonals */
static PetscInt PlaneRows(const MICBlock *block)
{
  const MICTile *tile = &block->tile[block->tiles / 2];

  if (tile->format != MAT_MICCSR_FORMAT_DIAGONALS) return 0;
  const MICDiagonal *far = (const MICDiagonal *)tile->index + tile->plan.count - 1, *near = far;
  while (near > (const MICDiagonal *)tile->index && near[-1].offset > far->offset / 2) near--;
  return PetscMax(0, (near->offset + far->offset) / 2);
}

/* The mean distance from a tile to its last neighbour */
static double BandRows(const MICWavefront *wave)
{
  const MICBlock *block = wave->block;
  double          sum   = 0;

  for (int t = 0; t < block->tiles; t++) {
    int last = t;

    for (int e = wave->graph.start[t]; e < wave->graph.start[t + 1]; e++) last = PetscMax(last, wave->graph.next[e]);
    sum += (double)(block->tile[last].row - block->tile[t].row);
  }
  return sum / block->tiles + MIC_TILE_ROWS;
}

/* Lists each thread's tiles ribbon by ribbon */
static void OrderSeeds(const MICBlock *block, PetscInt plane, int ribbons, int seed[])
{
  for (int thread = 0, n = 0; thread < block->threads; thread++)
    for (int ribbon = 0; ribbon < ribbons; ribbon++)
      for (int t = block->share[thread]; t < block->share[thread + 1]; t++)
        if (ribbons == 1 || (int64_t)(block->tile[t].row % plane) * ribbons / plane == ribbon) seed[n++] = t;
}

/* Appends a task of level 0, and all that it sets free. The list serves as the queue of those to look at. */
static void Start(MICWavefront *wave, int seed, const Task kind[], int missing[])
{
  const MICTileGraph *graph = &wave->graph;
  size_t              next  = wave->tasks;

  for (wave->task[wave->tasks++] = kind[seed]; next < wave->tasks; next++) {
    const int t = wave->task[next].tile, level = wave->task[next].level + 1;

    wave->ahead[t] = (uint8_t)level;
    for (int e = graph->start[t]; level < wave->depth && e <= graph->start[t + 1]; e++) {
      const int other = e < graph->start[t + 1] ? graph->next[e] : t;

      if (--missing[(size_t)other * DEPTH + (size_t)level]) continue;
      wave->task[wave->tasks]         = kind[other];
      wave->task[wave->tasks++].level = (uint8_t)level;
    }
  }
}

static bool Schedule(MICWavefront *wave, const bool boundary[], PetscInt plane, int ribbons)
{
  const MICBlock *block = wave->block;
  const size_t    n     = (size_t)block->tiles;
  int            *seed = calloc(n, sizeof *seed), *missing = calloc(n * DEPTH, sizeof *missing);
  Task           *kind = calloc(n, sizeof *kind);
  bool           *held = calloc(n, sizeof *held);
  const bool      ok   = seed && missing && kind && held;

  for (int thread = 0; ok && thread < block->threads; thread++)
    for (int t = block->share[thread]; t < block->share[thread + 1]; t++) {
      kind[t] = (Task){t, (uint16_t)thread, 0, false};
      for (int r = 0; boundary && r < block->tile[t].rows; r++) held[t] |= boundary[block->tile[t].row + r];
      for (int e = wave->graph.start[t]; e < wave->graph.start[t + 1]; e++)
        kind[t].shared |= wave->graph.next[e] < block->share[thread] || wave->graph.next[e] >= block->share[thread + 1];
      for (int level = 0; level < DEPTH; level++)
        missing[(size_t)t * DEPTH + (size_t)level] = wave->graph.start[t + 1] - wave->graph.start[t] + 1;
    }
  if (ok) OrderSeeds(block, plane, ribbons, seed);
  /* Threads take turns, each at the same fraction of its share, so that the order is close to that of a real run */
  for (size_t turn = 0; ok && turn < n; turn++)
    for (int thread = 0; thread < block->threads; thread++) {
      const size_t count = (size_t)(block->share[thread + 1] - block->share[thread]), at = turn * count / n;

      if ((turn + 1) * count / n > at && !held[seed[block->share[thread] + (int)at]])
        Start(wave, seed[block->share[thread] + (int)at], kind, missing);
    }
  free(seed);
  free(missing);
  free(kind);
  free(held);
  return ok;
}

MICWavefront *MICWavefrontCreate(const MICBlock *block, const MICCSR *csr, const bool boundary[])
{
  const double bytes =
      (double)(block->indexBytes + block->valueBytes) + (double)block->rows * VECTORS_IN_USE * sizeof(PetscScalar);

  if (block->pieces || block->rowMap || bytes < 2 * INNER_CACHE * block->threads) return NULL;
  MICWavefront *wave = calloc(1, sizeof *wave);
  if (!wave) return NULL;
  wave->block = block;
  wave->task  = calloc((size_t)block->tiles * DEPTH, sizeof *wave->task);
  wave->ahead = calloc((size_t)block->tiles, sizeof *wave->ahead);
  wave->done  = calloc((size_t)block->tiles, sizeof *wave->done);
  if (wave->task && wave->ahead && wave->done && MICTileGraphCreate(block, csr, &wave->graph)) {
    /* A wavefront of depth d has about d + 2 bands of rows in flight */
    const double   rowBytes = bytes / (double)block->rows, band = BandRows(wave) * rowBytes;
    const double   ribbon  = PetscMax(INNER_CACHE / (DEPTH + 2) / rowBytes, LEAST_RIBBON * MIC_TILE_ROWS);
    const PetscInt plane   = PlaneRows(block);
    const int      ribbons = (int)PetscMax(1, ceil((double)plane / ribbon));
    const double   cache   = band * 4 <= INNER_CACHE ? INNER_CACHE : bytes > OUTER_CACHE ? OUTER_CACHE : 0;

    wave->depth = ribbons > 1 ? DEPTH : (int)PetscMin(DEPTH, cache / band - 2);
    if (wave->depth > 1 && Schedule(wave, boundary, plane, ribbons)) return wave;
  }
  MICWavefrontDestroy(wave);
  return NULL;
}

void MICWavefrontDestroy(MICWavefront *wave)
{
  if (!wave) return;
  MICTileGraphFree(&wave->graph);
  free(wave->task);
  free(wave->ahead);
  free(wave->done);
  free(wave);
}

int MICWavefrontDepth(const MICWavefront *wave)
{
  return wave->depth;
}

static void WaitForNeighbours(const MICWavefront *wave, Task task)
{
  for (int e = wave->graph.start[task.tile]; e < wave->graph.start[task.tile + 1]; e++)
    for (int spins = 0; __atomic_load_n(&wave->done[wave->graph.next[e]], __ATOMIC_ACQUIRE) < task.level; spins++)
      if (spins >= SPINS_BEFORE_YIELD) sched_yield();
}

/* Runs the tasks that need no halo, for at most the depth's number of levels. Threads keep to the one order of the
   list, so none waits for a task that waits for it, even in a smaller team than was asked for. */
void MICWavefrontRunAhead(MICWavefront *wave, int levels, const MICUpdate u[])
{
  const MICBlock *block = wave->block;

  memset(wave->done, 0, (size_t)block->tiles * sizeof *wave->done);
#pragma omp parallel num_threads(block->threads)
  {
    const int me = omp_get_thread_num(), team = omp_get_num_threads();

    for (const Task *task = wave->task; task < wave->task + wave->tasks; task++) {
      if (task->level >= levels || (task->thread < team ? task->thread : 0) != me) continue;
      if (task->shared) WaitForNeighbours(wave, *task);
      block->kernels->multiply(block, &block->tile[task->tile], &u[task->level], block->tile[task->tile].row);
      __atomic_store_n(&wave->done[task->tile], task->level + 1, __ATOMIC_RELEASE);
    }
  }
}

/* Runs what MICWavefrontRunAhead() left of a level, once the level before is complete */
void MICWavefrontCatchUp(const MICWavefront *wave, int level, const MICUpdate *u)
{
  const MICBlock *block = wave->block;

  if (wave->tasks == (size_t)block->tiles * (size_t)wave->depth) return;
#pragma omp parallel for schedule(static, 4) num_threads(block->threads)
  for (int t = 0; t < block->tiles; t++)
    if (wave->ahead[t] <= level) block->kernels->multiply(block, &block->tile[t], u, block->tile[t].row);
}
