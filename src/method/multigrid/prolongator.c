#include "method/multigrid/prolongator.h"
#include "dist/exchange.h"
#include "kernels/base/team.h"
#include "kernels/simd/isa.h"
#include "method/multigrid/offload.h"

#define CHUNK 1024 /* rows or aggregates that the kernels take at a time */

typedef struct {
  const MICAggregates *aggregates;
  MICSettings          settings;
  MICWeights           down, up;
  MICRange            *span; /* of the rows in each chunk of aggregates */
  MPI_Datatype         unit; /* an aggregate's entries of a vector */
  MICDeviceTransfer    onDevice;
} Prolongator;

static PetscInt Rows(const Prolongator *P)
{
  return P->aggregates->members.cols;
}

static PetscInt Chunks(PetscInt n)
{
  return (n + CHUNK - 1) / CHUNK;
}

static int Threads(const Prolongator *P)
{
  return MICThreadsFor(P->settings.threads, 2.0 * (double)Rows(P) * P->up.width);
}

typedef struct {
  const Prolongator *P;
  const MICStage    *fine;
  const PetscScalar *scale; /* the coarse one, of all slots */
} Filling;

static bool FillRows(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Filling     *f     = context;
  const Prolongator *P     = f->P;
  const PetscScalar *modes = f->fine->modes.value, *fine = f->fine->system.scale;
  const int          width   = P->up.width;
  const bool         adjoint = f->fine->system.survey.hermitian;

  for (PetscInt i = first; i < end; i++) {
    const PetscInt    slot    = P->aggregates->slot[i];
    const PetscInt    column  = PetscMax(slot, 0) * width;
    const PetscScalar inverse = fine[i] == 0 ? 0 : 1 / fine[i];

    P->up.column[i] = column;
    for (int c = 0; c < width; c++) {
      const PetscScalar mode = slot < 0 ? 0 : modes ? modes[(size_t)i * width + c] : 1;
      const PetscScalar down = slot < 0 ? 0 : PetscConj(mode) * (f->scale[column + c] * inverse);

      MICValueSet(P->down.value, c * P->up.stride + i, P->up.narrow, down);
      MICValueSet(P->up.value, c * P->up.stride + i, P->up.narrow, adjoint ? PetscConj(down) : mode);
    }
  }
  return true;
}

static MICRange Join(MICRange a, MICRange b)
{
  return (MICRange){PetscMin(a.first, b.first), PetscMax(a.end, b.end)};
}

static bool FindSpans(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Prolongator *P       = context;
  const MICSparse   *members = &P->aggregates->members;

  for (PetscInt c = first; c < end; c++) {
    MICRange span = {members->cols, 0};

    for (PetscInt m = members->start[c * CHUNK]; m < members->start[PetscMin((c + 1) * CHUNK, members->rows)]; m++)
      span = Join(span, (MICRange){members->col[m], members->col[m] + 1});
    P->span[c] = span;
  }
  return true;
}

PetscErrorCode MICProlongatorCreate(const MICAggregates *aggregates, const MICStage *fine, const MICStage *coarse,
                                    void **state)
{
  const MICSettings *settings = &fine->system.settings;
  const int          width    = fine->modes.count;
  const PetscInt     n = aggregates->members.cols, own = aggregates->layout->n * width;
  const size_t stride = MICRoundUp((size_t)n, 1024) + 80; /* which keeps the modes out of each other's cache sets */
  const size_t size   = MICValueSize(settings->single);
  PetscScalar *scale;
  Prolongator *P;

  PetscFunctionBegin;
  PetscCall(PetscNew(&P));
  *state = P;
  *P     = (Prolongator){.aggregates = aggregates, .settings = *settings};
  P->up = P->down = (MICWeights){MICAllocate((size_t)n, sizeof(PetscInt)), width, settings->single, (ptrdiff_t)stride,
                                 MICAllocate(stride * width, size)};
  if (!fine->system.survey.hermitian || PetscDefined(USE_COMPLEX)) P->down.value = MICAllocate(stride * width, size);
  MICCheckMemory(P->up.column && P->up.value && P->down.value);
  PetscCall(MICUnitCreate(width, &P->unit));
  PetscCall(PetscMalloc1(aggregates->members.rows * width + 1, &scale));
  PetscCall(PetscArraycpy(scale, coarse->system.scale, own));
  PetscCall(MICHaloFetch(aggregates->halo, P->unit, scale, scale + own));
  MICDeal(Threads(P), n, MIC_EVEN_SHARES, FillRows, &(Filling){P, fine, scale});
  PetscCall(PetscFree(scale));
  PetscCall(PetscMalloc1(Chunks(aggregates->members.rows), &P->span));
  MICDeal(Threads(P), Chunks(aggregates->members.rows), MIC_EVEN_SHARES, FindSpans, P);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICProlongatorDestroy(void *state)
{
  Prolongator *P = state;

  PetscFunctionBegin;
  PetscCall(MICDeviceTransferDestroy(&P->onDevice));
  PetscCall(MICUnitDestroy(&P->unit));
  if (P->down.value != P->up.value) MICFree(P->down.value);
  MICFree(P->up.value);
  MICFree(P->up.column);
  PetscCall(PetscFree(P->span));
  PetscCall(PetscFree(P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the aggregates' two lists */
double MICProlongatorBytes(const void *state)
{
  const Prolongator *P      = state;
  const size_t       values = (size_t)P->up.width * MICValueSize(P->up.narrow) * (P->down.value == P->up.value ? 1 : 2);

  return (double)Rows(P) * (double)(values + 3 * sizeof(PetscInt));
}

typedef struct {
  const Prolongator *P;
  const MICWeights  *weights;
  PetscScalar        alpha;
  const PetscScalar *x;
  PetscScalar       *y;
} Pass;

/* One thread sums each aggregate, in the order of its rows */
static bool RestrictChunks(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Pass    *p     = context;
  const PetscInt slots = p->P->aggregates->members.rows, width = p->weights->width;
  const MICRange cols = {first * CHUNK * width, PetscMin(end * CHUNK, slots) * width};
  MICRange       rows = {Rows(p->P), 0};

  if (first == end) return true;
  for (PetscInt c = first; c < end; c++) rows = Join(rows, p->P->span[c]);
  memset(p->y + cols.first, 0, (size_t)(cols.end - cols.first) * sizeof *p->y);
  MICKernelsGet(p->P->settings.isa)->restriction(p->weights, rows, cols, p->x, p->y);
  return true;
}

static bool ProlongChunks(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Pass *p = context;

  MICKernelsGet(p->P->settings.isa)
      ->prolongation(p->weights, first * CHUNK, PetscMin(end * CHUNK, Rows(p->P)), p->alpha, p->x, p->y);
  return true;
}

static void Run(MICJob *job, PetscInt items, Pass pass)
{
  MICDeal(Threads(pass.P), Chunks(items), MIC_EVEN_SHARES, job, &pass);
}

static PetscErrorCode LogFlops(const Prolongator *P)
{
  return PetscLogFlops(2.0 * (double)Rows(P) * P->up.width);
}

PetscErrorCode MICProlongatorRestrict(void *state, PetscBool transposed, const PetscScalar fine[], PetscScalar coarse[])
{
  Prolongator      *P    = state;
  const MICWeights *W    = transposed ? &P->up : &P->down;
  bool              done = false;

  PetscFunctionBegin;
  PetscCall(LogFlops(P));
  if (!transposed) PetscCall(MICDeviceRestrict(&P->onDevice, fine, coarse, &done));
  if (done) PetscFunctionReturn(PETSC_SUCCESS);
  Run(RestrictChunks, P->aggregates->members.rows, (Pass){P, W, 1, fine, coarse});
  PetscCall(
      MICHaloReduce(P->aggregates->halo, P->unit, MPIU_SUM, coarse + P->aggregates->layout->n * W->width, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICProlongatorProlong(void *state, PetscBool transposed, PetscScalar alpha, PetscScalar coarse[],
                                     PetscScalar fine[])
{
  Prolongator      *P    = state;
  const MICWeights *W    = transposed ? &P->down : &P->up;
  bool              done = false;

  PetscFunctionBegin;
  PetscCall(LogFlops(P));
  if (!transposed) PetscCall(MICDeviceProlong(&P->onDevice, alpha, coarse, fine, &done));
  if (done) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICHaloFetch(P->aggregates->halo, P->unit, coarse, coarse + P->aggregates->layout->n * W->width));
  if (P->aggregates->members.rows) Run(ProlongChunks, Rows(P), (Pass){P, W, alpha, coarse, fine});
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICProlongatorPlace(void *state, MICPlacement *placement)
{
  Prolongator *P = state;

  return MICDeviceTransferPlace(placement, P->aggregates, P->unit, &P->down, &P->up, P->settings.threads, &P->onDevice);
}
