#include "method/multigrid/prolongator.h"
#include "dist/exchange.h"
#include "kernels/base/team.h"
#include "kernels/simd/isa.h"

#define CHUNK 1024 /* rows or aggregates that the kernels take at a time */

typedef struct {
  const MICAggregates *aggregates;
  MICSettings          settings;
  MICWeights           down, up;
  MPI_Datatype         unit; /* an aggregate's entries of a vector */
} Prolongator;

static int Threads(const Prolongator *P)
{
  return MICThreadsFor(P->settings.threads, 2.0 * (double)P->up.members.cols * P->up.width);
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
    const PetscInt    aggregate = P->aggregates->aggregate[i];
    const PetscInt    column    = aggregate < 0 ? 0 : MICAggregatesSlot(P->aggregates, aggregate) * width;
    const PetscScalar inverse   = fine[i] == 0 ? 0 : 1 / fine[i];

    P->up.column[i] = column;
    for (int c = 0; c < width; c++) {
      const PetscScalar mode = aggregate < 0 ? 0 : modes ? modes[(size_t)i * width + c] : 1;
      const PetscScalar down = aggregate < 0 ? 0 : PetscConj(mode) * (f->scale[column + c] * inverse);

      MICValueSet(P->down.value, c * P->up.stride + i, P->up.narrow, down);
      MICValueSet(P->up.value, c * P->up.stride + i, P->up.narrow, adjoint ? PetscConj(down) : mode);
    }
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
  P->up = P->down = (MICWeights){aggregates->members, MICAllocate((size_t)n, sizeof(PetscInt)), width, settings->single,
                                 (ptrdiff_t)stride,   MICAllocate(stride * width, size)};
  if (!fine->system.survey.hermitian || PetscDefined(USE_COMPLEX)) P->down.value = MICAllocate(stride * width, size);
  MICCheckMemory(P->up.column && P->up.value && P->down.value);
  PetscCall(MICUnitCreate(width, &P->unit));
  PetscCall(PetscMalloc1(aggregates->members.rows * width + 1, &scale));
  PetscCall(PetscArraycpy(scale, coarse->system.scale, own));
  PetscCall(MICHaloFetch(aggregates->halo, P->unit, scale, scale + own));
  MICDeal(Threads(P), n, MIC_EVEN_SHARES, FillRows, &(Filling){P, fine, scale});
  PetscCall(PetscFree(scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICProlongatorDestroy(void *state)
{
  Prolongator *P = state;

  PetscFunctionBegin;
  PetscCall(MICUnitDestroy(&P->unit));
  if (P->down.value != P->up.value) MICFree(P->down.value);
  MICFree(P->up.value);
  MICFree(P->up.column);
  PetscCall(PetscFree(P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the aggregates' two lists */
double MICProlongatorBytes(const void *state)
{
  const Prolongator *P      = state;
  const size_t       values = (size_t)P->up.width * MICValueSize(P->up.narrow) * (P->down.value == P->up.value ? 1 : 2);

  return (double)P->up.members.cols * (double)(values + 3 * sizeof(PetscInt));
}

typedef struct {
  MICTransferKernel *kernel;
  const MICWeights  *weights;
  PetscInt           n;
  PetscScalar        alpha;
  const PetscScalar *x;
  PetscScalar       *y;
} Pass;

static bool RunChunks(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Pass *p = context;

  for (PetscInt c = first; c < end; c++)
    p->kernel(p->weights, c * CHUNK, PetscMin((c + 1) * CHUNK, p->n), p->alpha, p->x, p->y);
  return true;
}

static PetscErrorCode Run(const Prolongator *P, Pass pass)
{
  MICDeal(Threads(P), (pass.n + CHUNK - 1) / CHUNK, MIC_EVEN_SHARES, RunChunks, &pass);
  return PetscLogFlops(2.0 * (double)P->up.members.cols * P->up.width);
}

PetscErrorCode MICProlongatorRestrict(const void *state, PetscBool transposed, const PetscScalar fine[],
                                      PetscScalar coarse[])
{
  const Prolongator *P = state;
  const MICWeights  *W = transposed ? &P->up : &P->down;

  PetscFunctionBegin;
  PetscCall(Run(P, (Pass){MICKernelsGet(P->settings.isa)->restriction, W, W->members.rows, 1, fine, coarse}));
  PetscCall(
      MICHaloReduce(P->aggregates->halo, P->unit, MPIU_SUM, coarse + P->aggregates->layout->n * W->width, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICProlongatorProlong(const void *state, PetscBool transposed, PetscScalar alpha, PetscScalar coarse[],
                                     PetscScalar fine[])
{
  const Prolongator *P = state;
  const MICWeights  *W = transposed ? &P->down : &P->up;

  PetscFunctionBegin;
  PetscCall(MICHaloFetch(P->aggregates->halo, P->unit, coarse, coarse + P->aggregates->layout->n * W->width));
  if (W->members.rows)
    PetscCall(Run(P, (Pass){MICKernelsGet(P->settings.isa)->prolongation, W, W->members.cols, alpha, coarse, fine}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
