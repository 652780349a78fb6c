#include "dist/transfer.h"
#include "dist/exchange.h"
#include "kernels/simd/isa.h"

#define CHUNK 1024 /* rows or lumps that a thread takes at a time */

static int Threads(const MICTransfer *t)
{
  return MICThreadsFor(t->settings.threads, 2.0 * (double)t->up.members.cols * t->up.width);
}

/* The scale is that of all slots */
static void FillRow(const MICTransfer *t, PetscInt i, const PetscScalar modes[], PetscScalar fine,
                    const PetscScalar scale[], PetscBool adjoint)
{
  const int         width = t->up.width;
  const PetscInt    lump = t->lumps->lump[i], column = lump < 0 ? 0 : MICLumpsSlot(t->lumps, lump) * width;
  const PetscScalar inverse = fine == 0 ? 0 : 1 / fine;

  ((PetscInt *)t->up.column)[i] = column;
  for (int c = 0; c < width; c++) {
    const PetscScalar mode = lump < 0 ? 0 : modes ? modes[(size_t)i * width + c] : 1;
    const PetscScalar down = lump < 0 ? 0 : PetscConj(mode) * (scale[column + c] * inverse);

    MICValueSet(t->down.value, c * t->up.stride + i, t->up.narrow, down);
    MICValueSet(t->up.value, c * t->up.stride + i, t->up.narrow, adjoint ? PetscConj(down) : mode);
  }
}

PetscErrorCode MICTransferCreate(const MICLumps *lumps, const MICSettings *settings, int width,
                                 const PetscScalar modes[], const PetscScalar fine[], const PetscScalar coarse[],
                                 PetscBool adjoint, MICTransfer *t)
{
  const PetscInt n = lumps->members.cols, own = lumps->layout->n * width;
  const size_t   stride = MICRoundUp((size_t)n, 1024) + 80; /* which keeps the modes out of each other's cache sets */
  const size_t   size   = MICValueSize(settings->single);
  PetscScalar   *scale;

  PetscFunctionBegin;
  *t    = (MICTransfer){.lumps = lumps, .settings = *settings};
  t->up = t->down = (MICWeights){lumps->members,    MICAllocate((size_t)n, sizeof(PetscInt)), width, settings->single,
                                 (ptrdiff_t)stride, MICAllocate(stride * width, size)};
  if (!adjoint || PetscDefined(USE_COMPLEX)) t->down.value = MICAllocate(stride * width, size);
  MICCheckMemory(t->up.column && t->up.value && t->down.value);
  PetscCall(MICUnitCreate(width, &t->unit));
  PetscCall(PetscMalloc1(lumps->members.rows * width + 1, &scale));
  PetscCall(PetscArraycpy(scale, coarse, own));
  PetscCall(MICHaloFetch(lumps->halo, t->unit, scale, scale + own));
#pragma omp parallel for schedule(static) num_threads(MICTeam(Threads(t)))
  for (PetscInt i = 0; i < n; i++) FillRow(t, i, modes, fine[i], scale, adjoint);
  PetscCall(PetscFree(scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICTransferDestroy(MICTransfer *t)
{
  PetscFunctionBegin;
  if (t->lumps) PetscCall(MICUnitDestroy(&t->unit));
  if (t->down.value != t->up.value) MICFree(t->down.value);
  MICFree(t->up.value);
  MICFree(t->up.column);
  *t = (MICTransfer){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the lumps' two lists */
double MICTransferBytes(const MICTransfer *t)
{
  const size_t values = (size_t)t->up.width * MICValueSize(t->up.narrow) * (t->down.value == t->up.value ? 1 : 2);

  return (double)t->up.members.cols * (double)(values + 3 * sizeof(PetscInt));
}

static PetscErrorCode Run(const MICTransfer *t, MICTransferKernel *kernel, const MICWeights *P, PetscInt n,
                          PetscScalar alpha, const PetscScalar x[], PetscScalar y[])
{
#pragma omp parallel for schedule(static) num_threads(MICTeam(Threads(t)))
  for (PetscInt first = 0; first < n; first += CHUNK) kernel(P, first, PetscMin(first + CHUNK, n), alpha, x, y);
  return PetscLogFlops(2.0 * (double)P->members.cols * P->width);
}

PetscErrorCode MICTransferRestrict(const MICTransfer *t, PetscBool transposed, const PetscScalar fine[],
                                   PetscScalar coarse[])
{
  const MICWeights *P = transposed ? &t->up : &t->down;

  PetscFunctionBegin;
  PetscCall(Run(t, MICKernelsGet(t->settings.isa)->restriction, P, P->members.rows, 1, fine, coarse));
  PetscCall(MICHaloAdd(t->lumps->halo, t->unit, coarse + t->lumps->layout->n * P->width, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICTransferProlong(const MICTransfer *t, PetscBool transposed, PetscScalar alpha, PetscScalar coarse[],
                                  PetscScalar fine[])
{
  const MICWeights *P = transposed ? &t->down : &t->up;

  PetscFunctionBegin;
  PetscCall(MICHaloFetch(t->lumps->halo, t->unit, coarse, coarse + t->lumps->layout->n * P->width));
  if (P->members.rows)
    PetscCall(Run(t, MICKernelsGet(t->settings.isa)->prolongation, P, P->members.cols, alpha, coarse, fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}
