/*
  Several steps for one read of the matrix: the matrix powers kernel, scheduled as the thesis's tasks.

  Task (s, t) applies update s to tile t. It may run once step s - 1 is done on t and its neighbours; as neighbourhood
  is mutual, that also frees the vector of step s - 2 on t to be overwritten. The schedule starts tasks of step 0 in a
  seed order, and runs every other task as soon as it may, while its data are still in cache.

  On a 3-D grid, a few planes outgrow the cache. So the seed order takes a ribbon of each plane through all the planes
  before it starts the next ribbon. Only the order of the tasks changes: the vectors and the bits stay as they are.

  A tile on the rank's boundary needs a halo for each step. It and the tasks that wait for it are left to catch up.
*/
#define _GNU_SOURCE
#include "kernels/sweeps/wavefront.h"
#include "kernels/formats/diagonals.h"
#include "kernels/formats/plan.h"
#include "kernels/simd/kernels.h"
#include "kernels/sweeps/graph.h"

#define DEPTH          8     /* steps of a wavefront; more save traffic, and widen the data in flight */
#define INNER_CACHE    700e3 /* bytes in flight that the L2 of a current server holds */
#define OUTER_CACHE    8e6   /* the same for a core's share of L3 */
#define LEAST_RIBBON   4     /* tiles; the edges of a narrower ribbon undo its gain */
#define VECTORS_IN_USE 3

typedef struct {
  int      tile;
  uint16_t thread;
  uint8_t  step;
  bool     shared; /* has neighbours on other threads */
} Task;

struct MICWavefront {
  const MICPacked *packed;
  MICTileGraph     graph;
  int              depth;
  size_t           tasks;
  Task            *task;  /* in an order that respects all dependencies */
  uint8_t         *ahead; /* the steps that the tasks do on each tile */
  int             *done;  /* the same so far, during a run */
  MICSchedule      rest;  /* of the tasks that are left to catch up */
};

/* The distance between planes, if the matrix is a grid's: the centre of the farthest cluster of diagonals */
static PetscInt PlaneRows(const MICPacked *packed)
{
  const MICTile *tile = &packed->tile[packed->tiles / 2];

  if (tile->format != MAT_MICCSR_FORMAT_DIAGONALS) return 0;
  const MICDiagonal *far = (const MICDiagonal *)tile->index + tile->plan.count - 1, *near = far;
  while (near > (const MICDiagonal *)tile->index && near[-1].offset > far->offset / 2) near--;
  return PetscMax(0, (near->offset + far->offset) / 2);
}

/* The mean distance from a tile to its last neighbour */
static double BandRows(const MICWavefront *wave)
{
  const MICPacked *packed = wave->packed;
  double           sum    = 0;

  for (int t = 0; t < packed->tiles; t++) {
    int last = t;

    for (int e = wave->graph.start[t]; e < wave->graph.start[t + 1]; e++) last = PetscMax(last, wave->graph.next[e]);
    sum += (double)(packed->tile[last].row - packed->tile[t].row);
  }
  return sum / packed->tiles + MIC_TILE_ROWS;
}

/* Lists each thread's tiles ribbon by ribbon */
static void OrderSeeds(const MICPacked *packed, PetscInt plane, int ribbons, int seed[])
{
  for (int thread = 0, n = 0; thread < packed->schedule.threads; thread++)
    for (int ribbon = 0; ribbon < ribbons; ribbon++)
      for (int t = packed->schedule.first[thread]; t < packed->schedule.first[thread + 1]; t++)
        if (ribbons == 1 || (int64_t)(packed->tile[t].row % plane) * ribbons / plane == ribbon) seed[n++] = t;
}

/* Appends a task of step 0, and all that it sets free. The list serves as the queue of those to look at. */
static void Start(MICWavefront *wave, int seed, const Task kind[], int missing[])
{
  const MICTileGraph *graph = &wave->graph;
  size_t              next  = wave->tasks;

  wave->task[wave->tasks++] = kind[seed];
  for (; next < wave->tasks; next++) {
    const int t = wave->task[next].tile, step = wave->task[next].step + 1;

    wave->ahead[t] = (uint8_t)step;
    for (int e = graph->start[t]; step < wave->depth && e <= graph->start[t + 1]; e++) {
      const int other = e < graph->start[t + 1] ? graph->next[e] : t;

      if (--missing[(size_t)other * DEPTH + (size_t)step]) continue;
      wave->task[wave->tasks]        = kind[other];
      wave->task[wave->tasks++].step = (uint8_t)step;
    }
  }
}

static bool ListTasks(MICWavefront *wave, const bool boundary[], PetscInt plane, int ribbons)
{
  const MICPacked *packed = wave->packed;
  const size_t     n      = (size_t)packed->tiles;
  int             *seed = MICAllocateZeros(n, sizeof *seed), *missing = MICAllocateZeros(n * DEPTH, sizeof *missing);
  Task            *kind = MICAllocateZeros(n, sizeof *kind);
  bool            *held = MICAllocateZeros(n, sizeof *held);
  const bool       ok   = seed && missing && kind && held;

  for (int thread = 0; ok && thread < packed->schedule.threads; thread++)
    for (int t = packed->schedule.first[thread]; t < packed->schedule.first[thread + 1]; t++) {
      kind[t] = (Task){t, (uint16_t)thread, 0, false};
      for (int r = 0; boundary && r < packed->tile[t].rows; r++) held[t] |= boundary[packed->tile[t].row + r];
      for (int e = wave->graph.start[t]; e < wave->graph.start[t + 1]; e++)
        kind[t].shared |= wave->graph.next[e] < packed->schedule.first[thread] ||
                          wave->graph.next[e] >= packed->schedule.first[thread + 1];
      for (int step = 0; step < DEPTH; step++)
        missing[(size_t)t * DEPTH + (size_t)step] = wave->graph.start[t + 1] - wave->graph.start[t] + 1;
    }
  if (ok) OrderSeeds(packed, plane, ribbons, seed);
  /* Threads take turns, each at the same fraction of its share, so that the order is close to that of a real run */
  for (size_t turn = 0; ok && turn < n; turn++)
    for (int thread = 0; thread < packed->schedule.threads; thread++) {
      const size_t count = (size_t)(packed->schedule.first[thread + 1] - packed->schedule.first[thread]),
                   at    = turn * count / n;

      if ((turn + 1) * count / n > at && !held[seed[packed->schedule.first[thread] + (int)at]])
        Start(wave, seed[packed->schedule.first[thread] + (int)at], kind, missing);
    }
  MICFree(seed);
  MICFree(missing);
  MICFree(kind);
  MICFree(held);
  return ok;
}

static double CostOfRest(const void *context, int t)
{
  const MICWavefront *wave = context;

  return MICTileCost(wave->packed, &wave->packed->tile[t]) * (wave->depth - wave->ahead[t]) / wave->depth;
}

MICWavefront *MICWavefrontCreate(const MICPacked *packed, const MICSparse *csr, const bool boundary[])
{
  const double bytes =
      (double)(packed->indexBytes + packed->valueBytes) + (double)packed->rows * VECTORS_IN_USE * sizeof(PetscScalar);

  if (packed->pieces || packed->rowMap || bytes < 2 * INNER_CACHE * packed->schedule.threads) return NULL;
  MICWavefront *wave = MICAllocateZeros(1, sizeof *wave);
  if (!wave) return NULL;
  wave->packed = packed;
  wave->task   = MICAllocateZeros((size_t)packed->tiles * DEPTH, sizeof *wave->task);
  wave->ahead  = MICAllocateZeros((size_t)packed->tiles, sizeof *wave->ahead);
  wave->done   = MICAllocateZeros((size_t)packed->tiles, sizeof *wave->done);
  if (wave->task && wave->ahead && wave->done && MICTileGraphCreate(packed, csr, true, &wave->graph)) {
    /* A wavefront of depth d has about d + 2 bands of rows in flight */
    const double   rowBytes = bytes / (double)packed->rows, band = BandRows(wave) * rowBytes;
    const double   ribbon  = PetscMax(INNER_CACHE / (DEPTH + 2) / rowBytes, LEAST_RIBBON * MIC_TILE_ROWS);
    const PetscInt plane   = PlaneRows(packed);
    const int      ribbons = (int)PetscMax(1, ceil((double)plane / ribbon));
    const double   cache   = band * 4 <= INNER_CACHE ? INNER_CACHE : bytes > OUTER_CACHE ? OUTER_CACHE : 0;

    wave->depth = ribbons > 1 ? DEPTH : (int)PetscMin(DEPTH, cache / band - 2);
    if (wave->depth > 1 && ListTasks(wave, boundary, plane, ribbons) &&
        MICScheduleCreate(packed->schedule.threads, packed->tiles, CostOfRest, wave, &wave->rest))
      return wave;
  }
  MICWavefrontDestroy(wave);
  return NULL;
}

void MICWavefrontDestroy(MICWavefront *wave)
{
  if (!wave) return;
  MICTileGraphFree(&wave->graph);
  MICScheduleFree(&wave->rest);
  MICFree(wave->task);
  MICFree(wave->ahead);
  MICFree(wave->done);
  MICFree(wave);
}

int MICWavefrontDepth(const MICWavefront *wave)
{
  return wave->depth;
}

typedef struct {
  MICWavefront    *wave;
  int              steps;
  const MICUpdate *u;
} Ahead;

/* Threads keep to the one order of the list, so none waits for a task that waits for it, even in a smaller team than
   was asked for */
static bool RunTasks(void *context, MICWorker *me)
{
  const Ahead        *ahead  = context;
  const MICWavefront *wave   = ahead->wave;
  const MICPacked    *packed = wave->packed;

  me->balanced = true;
  for (const Task *task = wave->task; task < wave->task + wave->tasks; task++) {
    const MICTile *tile = &packed->tile[task->tile];

    if (task->step >= ahead->steps || (task->thread < me->threads ? task->thread : 0) != me->thread) continue;
    for (int e = wave->graph.start[task->tile]; task->shared && e < wave->graph.start[task->tile + 1]; e++)
      MICWaitFor(me, &wave->done[wave->graph.next[e]], task->step);
    packed->kernels->multiply(packed, tile, &ahead->u[task->step], tile->row);
    __atomic_store_n(&wave->done[task->tile], task->step + 1, __ATOMIC_RELEASE);
  }
  return true;
}

/* Runs the tasks that need no halo, for at most the depth's number of steps */
void MICWavefrontRunAhead(MICWavefront *wave, int steps, const MICUpdate u[])
{
  memset(wave->done, 0, (size_t)wave->packed->tiles * sizeof *wave->done);
  MICTeamRun(wave->packed->schedule.threads, RunTasks, &(Ahead){wave, steps, u});
}

typedef struct {
  const MICWavefront *wave;
  int                 step;
  const MICUpdate    *u;
} Rest;

static bool RunRest(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Rest      *rest   = context;
  const MICPacked *packed = rest->wave->packed;

  for (int t = first; t < end; t++)
    if (rest->wave->ahead[t] <= rest->step)
      packed->kernels->multiply(packed, &packed->tile[t], rest->u, packed->tile[t].row);
  return true;
}

/* Runs what MICWavefrontRunAhead() left of a step, once the step before is complete */
void MICWavefrontCatchUp(const MICWavefront *wave, int step, const MICUpdate *u)
{
  if (wave->tasks < (size_t)wave->packed->tiles * (size_t)wave->depth)
    MICScheduleRun(&wave->rest, RunRest, &(Rest){wave, step, u});
}
