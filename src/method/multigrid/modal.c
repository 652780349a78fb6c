/*
  The transfer whose prolongator holds the modes on each aggregate, made orthonormal in the product that the mass
  weighs. The coarse modes are the triangles that restore them. A mode that the others span on an aggregate is zero
  there.
*/
#include "dist/exchange.h"
#include "kernels/base/team.h"
#include "method/multigrid/constants.h"
#include "method/multigrid/prolongator.h"

/* Modified Gram-Schmidt, on all aggregates at once */
typedef struct {
  const MICStage  *fine;
  const MICSparse *members;
  PetscInt         own;
  const PetscInt  *readers; /* of each own aggregate, or NULL on one rank */
  PetscScalar     *dot, *R; /* of each slot: the products of one mode with each mode, and the triangle */
} Process;

static inline bool IsShared(const Process *p, PetscInt slot)
{
  return slot >= p->own || (p->readers && p->readers[slot]);
}

/* The products of mode k, over the local rows of the slot */
MIC_INLINE void Multiply(const Process *p, int count, int k, PetscInt slot)
{
  PetscScalar *restrict dot = p->dot + (size_t)slot * count;

  for (int c = 0; c < count; c++) dot[c] = 0;
  for (PetscInt m = p->members->start[slot]; m < p->members->start[slot + 1]; m++) {
    const PetscScalar *row  = p->fine->modes.value + (size_t)p->members->col[m] * count;
    const PetscScalar  left = p->fine->mass[p->members->col[m]] * PetscConj(row[k]);

    for (int c = k; c < count; c++) dot[c] += left * row[c];
  }
}

/* Fills row k of the triangle from those products, normalises mode k, and takes it out of the later ones */
MIC_INLINE void Eliminate(const Process *p, int count, int k, PetscInt slot)
{
  const PetscScalar *dot  = p->dot + (size_t)slot * count;
  PetscScalar *restrict R = p->R + (size_t)slot * count * count;
  const PetscReal left    = PetscRealPart(dot[k]);
  PetscReal       whole   = left;

  for (int r = 0; r < k; r++) whole += PetscSqr(PetscAbsScalar(R[r * count + k]));
  const PetscReal inverse = left > PetscSqr(DEPENDENT) * whole ? 1 / PetscSqrtReal(left) : 0;
  for (int c = k; c < count; c++) R[k * count + c] = inverse * dot[c];
  for (PetscInt m = p->members->start[slot]; m < p->members->start[slot + 1]; m++) {
    PetscScalar *row = p->fine->modes.value + (size_t)p->members->col[m] * count;

    row[k] *= inverse;
    for (int c = k + 1; c < count; c++) row[c] -= row[k] * R[k * count + c];
  }
}

/* An aggregate that lies on one rank takes all its steps while its rows are in cache */
static bool FinishUnshared(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Process *p     = context;
  const int      count = p->fine->modes.count;

  for (PetscInt slot = first; slot < end; slot++)
    for (int k = 0; k < count && !IsShared(p, slot); k++) {
      Multiply(p, count, k, slot);
      Eliminate(p, count, k, slot);
    }
  return true;
}

static PetscErrorCode Orthonormalize(const MICAggregates *aggregates, const MICStage *fine, MICModes *coarse)
{
  const MICSparse *members = &aggregates->members;
  const int        count   = fine->modes.count;
  const int        threads = MICThreadsFor(fine->system.settings.threads, (double)members->cols * count * count);
  Process          p       = {fine, members, aggregates->layout->n,
                              .R = MICAllocateZeros((size_t)members->rows * count * count + 1, sizeof *p.R)};

  PetscFunctionBegin;
  MICCheckMemory(p.R);
  *coarse = (MICModes){.size = count, .count = count, .value = p.R};
  PetscCall(PetscMalloc1((members->rows + 1) * (size_t)count, &p.dot));
  if (aggregates->halo) PetscCall(MICHaloCountReaders(aggregates->halo, &p.readers));
  MICDeal(threads, members->rows, MIC_EVEN_SHARES, FinishUnshared, &p);
  for (int k = 0; k < count && aggregates->halo; k++) {
    for (PetscInt slot = 0; slot < members->rows; slot++)
      if (IsShared(&p, slot)) Multiply(&p, count, k, slot);
    PetscCall(MICAggregatesReduce(aggregates, count, p.dot));
    for (PetscInt slot = 0; slot < members->rows; slot++)
      if (IsShared(&p, slot)) Eliminate(&p, count, k, slot);
  }
  PetscCall(PetscFree(p.dot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Suits(const MICModes *modes)
{
  return (PetscBool)(modes->value != NULL);
}

static PetscErrorCode Coarsen(const MICAggregates *aggregates, MICStage *fine, PetscLayout layout, MICRows *matrix,
                              MICStage *coarse)
{
  const MICSumOptions options = {
      .threads = fine->system.settings.threads, .width = fine->modes.count, .isa = fine->system.settings.isa};

  PetscFunctionBegin;
  MICRowsDestroy(matrix); /* plain sums are of no use here */
  PetscCall(Orthonormalize(aggregates, fine, &coarse->modes));
  PetscCall(MICAggregatesSumRows(aggregates, &fine->system.rows, fine->modes.value, options, layout, matrix));
  coarse->mass = MICAllocate((size_t)layout->n, sizeof *coarse->mass);
  MICCheckMemory(coarse->mass);
  for (PetscInt i = 0; i < layout->n; i++) coarse->mass[i] = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICTransfer MICModalTransfer = {.suits        = Suits,
                                      .coarsen      = Coarsen,
                                      .create       = MICProlongatorCreate,
                                      .restriction  = MICProlongatorRestrict,
                                      .prolongation = MICProlongatorProlong,
                                      .place        = MICProlongatorPlace,
                                      .bytes        = MICProlongatorBytes,
                                      .destroy      = MICProlongatorDestroy};
