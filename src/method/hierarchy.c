/*
  Short walks are summed on the grid itself, and long ones on a smaller chain whose states are lumps of the fine ones.
  That is aggregation multigrid with piecewise constant transfers: each coarse matrix is P^H A P, by one pass of sums.
*/
#include "method/hierarchy.h"
#include "kernels/base/hash.h"
#include "method/coarsest.h"
#include "method/lumping.h"

#define STALLED 0.7 /* of the rows: a grid that keeps more is not worth making */
#define TWICE   0.4 /* of the entries: a grid that keeps fewer is cheap enough for two visits */
/* A grid is useless if it keeps so many of the links, and its lumps have this energy over their mass, which smoothing
   deals with. The boxes of a mesh have 1/2. */
#define DENSE 0.6
#define ROUGH 0.6
/* From here on, what lumping has freed is worth handing back */
#define MANY_ENTRIES 1000000

PetscLogEvent MIC_Sums;

/* A grid's matrix, and what its rows stand for */
typedef struct {
  MCSystem     system;
  MCModes      modes;
  PetscScalar *mass; /* the finest diagonal in modulus, summed as the matrix is */
} Stage;

static PetscErrorCode StageDestroy(Stage *stage)
{
  PetscFunctionBegin;
  PetscCall(MCSystemDestroy(&stage->system));
  MICFree(stage->modes.value);
  MICFree(stage->mass);
  *stage = (Stage){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each of a lump's rows is named after the lump */
static PetscErrorCode NameRows(const MICLumps *lumps, const MCSystem *fine, int width, MCSystem *coarse)
{
  PetscInt *name;

  PetscFunctionBegin;
  PetscCall(MICLumpsName(lumps, fine->layout, fine->name, &name));
  coarse->name = MICAllocate((size_t)coarse->layout->n, sizeof *coarse->name);
  MICCheckMemory(coarse->name);
  for (PetscInt i = 0; i < coarse->layout->n; i++)
    coarse->name[i] = (PetscInt)(MICMix((uint64_t)name[i / width] * width + i % width) % INT32_MAX);
  MICFree(name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the rows, and sums them if lumping has not */
static PetscErrorCode Coarsen(const MICLumps *lumps, MICRows rows, Stage *fine, PetscLayout *layout, Stage *coarse,
                              PetscBool *sound)
{
  const MICSumOptions options = {.threads = fine->system.settings.threads, .width = fine->modes.count};

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Sums, 0, 0, 0, 0));
  PetscCall(PetscLayoutDestroy(layout));
  PetscCall(PetscLayoutCreateFromSizes(lumps->layout->comm, lumps->layout->n * options.width,
                                       lumps->layout->N * options.width, 1, layout));
  PetscCall(MCModesSplit(&fine->modes, lumps, fine->mass, options.threads, &coarse->modes));
  if (rows.rowLayout) rows.rowLayout = rows.colLayout = *layout;
  else PetscCall(MICLumpsSumRows(lumps, &fine->system.rows, fine->modes.value, options, *layout, &rows));
  if (fine->modes.value) { /* they are orthonormal */
    coarse->mass = MICAllocate((size_t)(*layout)->n, sizeof *coarse->mass);
    MICCheckMemory(coarse->mass);
    for (PetscInt i = 0; i < (*layout)->n; i++) coarse->mass[i] = 1;
  } else PetscCall(MICLumpsSumValues(lumps, fine->mass, &coarse->mass));
  PetscCall(MCSystemCreateLike(&fine->system, &rows, coarse->mass, &coarse->system, sound));
  PetscCall(MCSystemDropZeros(&coarse->system, options.width));
  PetscCall(NameRows(lumps, &fine->system, options.width, &coarse->system));
  PetscCall(PetscLogEventEnd(MIC_Sums, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ReleasePages(const MCSystem *system)
{
  if (MICRowsCount(&system->rows, 0, system->layout->n) > MANY_ENTRIES) MICReleaseFreePages();
}

/* The least and the mean energy of the lumps over their mass, without those that are null vectors */
static PetscErrorCode WeighLumps(const Stage *stage, PetscReal *least, PetscReal *mean)
{
  const MCSystem *system = &stage->system;
  PetscReal       sum[2] = {0};

  PetscFunctionBegin;
  *least = 1;
  for (PetscInt i = 0; i < system->layout->n; i++) {
    if (system->scale[i] == 0) continue;
    const PetscReal energy = 1 / PetscAbsScalar(MCInverseDiagonal(system, i)), mass = PetscRealPart(stage->mass[i]);
    if (energy < *least * mass) *least = energy / mass;
    sum[0] += energy;
    sum[1] += mass;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, least, 1, MPIU_REAL, MPIU_MIN, system->layout->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 2, MPIU_REAL, MPIU_SUM, system->layout->comm));
  *mean = sum[1] > 0 ? sum[0] / sum[1] : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Links(const Stage *stage)
{
  return (stage->system.survey.entries + (stage->modes.size > 1 ? stage->system.survey.zeros : 0)) /
         (PetscReal)PetscSqr(stage->modes.size);
}

/* Makes the next stage and the transfer to it, unless that is unsound or useless. Takes over the sums. */
static PetscErrorCode Descend(MCHierarchy *H, MCGrid *grid, Stage *stage, MICRows sums, Stage *next)
{
  PetscReal least = 1, mean = 0;
  PetscBool sound;

  PetscFunctionBegin;
  PetscCall(Coarsen(&grid->lumps, sums, stage, &grid[1].layout, next, &sound));
  H->indefinite = (PetscBool)!sound;
  if (!sound) PetscFunctionReturn(StageDestroy(next));
  PetscCall(WeighLumps(next, &least, &mean));
  if (grid[1].layout->N > MC_DENSE_ROWS && Links(next) > DENSE * Links(stage) && mean > ROUGH)
    PetscFunctionReturn(StageDestroy(next));
  H->slowest = PetscMin(H->slowest, least);
  PetscCall(MICTransferCreate(&grid->lumps, &H->settings, stage->modes.count, stage->modes.value, stage->system.scale,
                              next->system.scale, H->hermitian, &grid->transfer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the last grid so far, and starts the next if there is to be one */
static PetscErrorCode AddGrid(MCHierarchy *H, Stage *stage, const MCOptions *options, Stage *next, MCFailure *failure)
{
  MCGrid         *grid   = &H->grid[H->grids++];
  const MCSystem *system = &stage->system;
  const bool      last   = H->grids == options->grids || H->grids == MC_MOST_GRIDS;
  MICRows         sums   = {0};

  PetscFunctionBegin;
  grid->entries = system->survey.entries;
  PetscCall(MICTransferDestroy(&grid->transfer));
  if (!H->keptLumps || last) PetscCall(MICLumpsDestroy(&grid->lumps));
  if (grid->layout->N <= MC_DENSE_ROWS) {
    PetscReal least;

    PetscCall(MCSmootherDestroy(&grid->smoother));
    PetscCall(MICOperatorDestroy(&grid->exact));
    PetscCall(MCInvert(system, stage->mass, &grid->inverse, &least));
    if (grid > H->grid) H->slowest = PetscMin(H->slowest, least);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MICOperatorDestroy(&grid->inverse));
  /* Lumps come before the packed copies, so that a first set-up never needs memory for both at once */
  if (!last) PetscCall(MCLump(system, &stage->modes, &grid->origin, &grid->lumps, &H->keptLumps, &sums));
  if (grid == H->grid && !H->keptLumps) ReleasePages(system);
  PetscCall(MCGridSetSmoother(grid, system, options, (PetscBool)(grid == H->grid), failure));
  if (grid > H->grid && grid->entries < TWICE * grid[-1].entries) PetscCall(MCGridSetExact(grid, system));
  else PetscCall(MICOperatorDestroy(&grid->exact));

  const double rows = last ? 0 : (double)grid->lumps.layout->N * stage->modes.count;
  if (MCFailed(failure) || rows == 0 || rows > STALLED * (double)grid->layout->N) MICRowsDestroy(&sums);
  else PetscCall(Descend(H, grid, stage, sums, next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FreeScales(MCHierarchy *H)
{
  if (H->out != H->in) MICFree(H->out);
  MICFree(H->in);
  H->in = H->out = NULL;
}

static PetscErrorCode CopyScale(const PetscScalar scale[], PetscInt n, PetscScalar **copy)
{
  PetscFunctionBegin;
  if (!scale) PetscFunctionReturn(PETSC_SUCCESS);
  *copy = MICAllocate((size_t)n, sizeof **copy);
  MICCheckMemory(*copy);
  PetscCall(PetscArraycpy(*copy, scale, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCHierarchySet(MCHierarchy *H, const MCSystem *system, MCModes *modes, const MCOptions *options,
                              MCFailure *failure)
{
  const PetscInt n      = system->layout->n;
  Stage          finest = {*system, *modes, MICAllocate((size_t)n, sizeof(PetscScalar))}, stage = {0}, next = {0};
  PetscBool      same = PETSC_FALSE;

  PetscFunctionBegin;
  if (H->grids) PetscCall(PetscLayoutCompare(H->grid->layout, system->layout, &same));
  if (!same) PetscCall(MCHierarchyDestroy(H));
  PetscCall(PetscLayoutReference(system->layout, &H->grid->layout));
  H->grids      = 0;
  H->settings   = system->settings;
  H->hermitian  = system->survey.hermitian;
  H->sign       = system->survey.sign;
  H->node       = modes->size;
  H->modes      = modes->count;
  H->null       = system->null;
  H->slowest    = 1;
  H->indefinite = PETSC_FALSE;
  H->keptLumps  = same;
  FreeScales(H);
  PetscCall(CopyScale(system->scale, n, &H->in));
  if (H->hermitian) H->out = H->in;
  MICCheckMemory(finest.mass);
  for (PetscInt i = 0; i < n; i++) finest.mass[i] = 1 / PetscAbsScalar(MCInverseDiagonal(system, i));
  PetscCall(AddGrid(H, &finest, options, &next, failure));
  MICFree(finest.mass);
  while (next.mass) {
    stage = next;
    next  = (Stage){0};
    PetscCall(AddGrid(H, &stage, options, &next, failure));
    PetscCall(StageDestroy(&stage));
  }
  for (int g = H->grids; g < MC_MOST_GRIDS; g++) PetscCall(MCGridDestroy(&H->grid[g]));
  if (!H->keptLumps) ReleasePages(system);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCHierarchySetTranspose(MCHierarchy *H, const MCHierarchy *of)
{
  PetscFunctionBegin;
  *H = (MCHierarchy){.transposeOf = of, .grids = of->grids, .settings = of->settings, .sign = of->sign};
  PetscCall(CopyScale(of->in, of->grid->layout->n, &H->out));
  PetscCall(CopyScale(of->out, of->grid->layout->n, &H->in));
  for (int g = 0; g < H->grids; g++) PetscCall(MCGridSetTranspose(&H->grid[g], &of->grid[g]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCHierarchyDestroy(MCHierarchy *H)
{
  PetscFunctionBegin;
  for (int g = 0; g < MC_MOST_GRIDS; g++) PetscCall(MCGridDestroy(&H->grid[g]));
  FreeScales(H);

  *H = (MCHierarchy){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
