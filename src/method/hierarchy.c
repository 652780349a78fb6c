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
/* A row has turned if its image moves by this share of the usual size, as under an anisotropy of about 2 to 1 */
#define TURNED      0.7
#define MANY_TURNED 1e-3 /* of the rows */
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

/* Whether the lumps still suit the matrix, whose smoother is set. If not, it becomes their origin. */
static PetscErrorCode KeepsLumps(MCHierarchy *H, const MCSurvey *survey, const MCModes *modes, PetscBool *keeps)
{
  MCGrid        *grid    = H->grid;
  MCOrigin      *origin  = &H->origin;
  const PetscInt n       = grid->layout->n;
  double         squares = 0, turned = 0;

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&grid->work, n, MC_CYCLE_VECTORS));
  PetscScalar *x = MICWorkVector(&grid->work, 0), *y = MICWorkVector(&grid->work, 1);

  MICVectorHash(grid->layout, grid->smoother.core.name, 0, x);
  PetscCall(MCCoreApply(&grid->smoother.core, 1, &(MICUpdate){.x = x, .y = y, .alpha = 1, .beta = {-1}, .term = {x}}));
  *keeps = (PetscBool)(origin->image && origin->pattern == survey->pattern && origin->size == modes->size &&
                       origin->count == modes->count);
  if (*keeps) {
    for (PetscInt i = 0; i < n; i++) squares += PetscMin(1, PetscSqr(origin->image[i]));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, grid->layout->comm));
    const double most = TURNED * sqrt(squares / (double)survey->rows);
    for (PetscInt i = 0; i < n; i++) turned += PetscAbsReal(PetscRealPart(y[i]) - origin->image[i]) > most;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &turned, 1, MPI_DOUBLE, MPI_SUM, grid->layout->comm));
    *keeps = (PetscBool)(turned <= MANY_TURNED * survey->rows);
  }
  if (*keeps) PetscFunctionReturn(PETSC_SUCCESS);
  MICFree(origin->image);
  *origin = (MCOrigin){survey->pattern, modes->size, modes->count, MICAllocate((size_t)n, sizeof *origin->image)};
  MICCheckMemory(origin->image);
  for (PetscInt i = 0; i < n; i++) origin->image[i] = (float)PetscRealPart(y[i]);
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
  PetscCall(NameRows(lumps, &fine->system, options.width, &coarse->system));
  PetscCall(PetscLogEventEnd(MIC_Sums, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ReleasePages(const MCSystem *system)
{
  if (MICRowsCount(&system->rows, 0, system->layout->n) > MANY_ENTRIES) MICReleaseFreePages();
}

/* Sets the last grid so far, and starts the next if there is to be one */
static PetscErrorCode AddGrid(MCHierarchy *H, Stage *stage, const MCOptions *options, Stage *next, MCFailure *failure)
{
  MCGrid         *grid   = &H->grid[H->grids++];
  const MCSystem *system = &stage->system;
  const bool      fresh  = grid == H->grid && !H->origin.image,
             last        = H->grids == options->grids || H->grids == MC_MOST_GRIDS;
  MICRows   sums         = {0};
  PetscBool sound;

  PetscFunctionBegin;
  grid->entries = system->survey.entries;
  PetscCall(MICTransferDestroy(&grid->transfer));
  if (grid > H->grid && !H->keptLumps) PetscCall(MICLumpsDestroy(&grid->lumps));
  if (grid->layout->N <= MC_DENSE_ROWS) {
    PetscCall(MCSmootherDestroy(&grid->smoother));
    PetscCall(MICOperatorDestroy(&grid->exact));
    PetscCall(MCInvert(system, stage->mass, &grid->inverse));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MICOperatorDestroy(&grid->inverse));
  /* With no lumps to keep, they come before the packed copies, so that the two never need memory at once */
  if (fresh && !last) PetscCall(MCLump(system, &stage->modes, &grid->lumps, &sums));
  if (fresh) ReleasePages(system);
  PetscCall(MCGridSetSmoother(grid, system, options, (PetscBool)(grid == H->grid), failure));
  if (grid > H->grid && grid->entries < TWICE * grid[-1].entries) PetscCall(MCGridSetExact(grid, system));
  else PetscCall(MICOperatorDestroy(&grid->exact));
  if (MCFailed(failure)) MICRowsDestroy(&sums);
  if (last || MCFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (grid == H->grid) PetscCall(KeepsLumps(H, &system->survey, &stage->modes, &H->keptLumps));
  if (!H->keptLumps && !fresh) PetscCall(MICLumpsDestroy(&grid->lumps));
  if (!grid->lumps.layout) PetscCall(MCLump(system, &stage->modes, &grid->lumps, &sums));
  const double rows = (double)grid->lumps.layout->N * stage->modes.count;
  if (rows == 0 || rows > STALLED * (double)grid->layout->N) {
    MICRowsDestroy(&sums);
    PetscFunctionReturn(MICLumpsDestroy(&grid->lumps)); /* new values may do better */
  }
  PetscCall(Coarsen(&grid->lumps, sums, stage, &grid[1].layout, next, &sound));
  if (sound)
    PetscCall(MICTransferCreate(&grid->lumps, &H->settings, stage->modes.count, stage->modes.value, system->scale,
                                next->system.scale, H->hermitian, &grid->transfer));
  else PetscCall(StageDestroy(next));
  H->indefinite = (PetscBool)!sound;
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
  H->indefinite = H->keptLumps = PETSC_FALSE;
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
  MICFree(H->origin.image);
  *H = (MCHierarchy){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
