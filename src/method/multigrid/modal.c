/*
  The transfer whose prolongator holds the modes on each aggregate, made orthonormal in the product that the mass
  weighs. The coarse modes are the triangles that restore them. A mode that the others span on an aggregate is zero
  there.
*/
#include "kernels/base/team.h"
#include "method/multigrid/constants.h"
#include "method/multigrid/prolongator.h"

/* Step k of modified Gram-Schmidt, on all aggregates at once */
typedef struct {
  const MICStage  *fine;
  const MICSparse *members;
  int              k;
  PetscScalar     *dot, *R; /* of each slot: the products of mode k with each mode, and the triangle */
} Step;

/* Over the local rows of the slots */
static bool Multiply(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Step      *step    = context;
  const MICSparse *members = step->members;
  const int        count = step->fine->modes.count, k = step->k;

  for (PetscInt slot = first; slot < end; slot++) {
    PetscScalar *dot = step->dot + (size_t)slot * count;

    for (int c = 0; c < count; c++) dot[c] = 0;
    for (PetscInt m = members->start[slot]; m < members->start[slot + 1]; m++) {
      const PetscScalar *row  = step->fine->modes.value + (size_t)members->col[m] * count;
      const PetscScalar  left = step->fine->mass[members->col[m]] * PetscConj(row[k]);

      for (int c = k; c < count; c++) dot[c] += left * row[c];
    }
  }
  return true;
}

/* Fills row k of each triangle from those products, normalises mode k, and takes it out of the later ones */
static bool Eliminate(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Step      *step    = context;
  const MICSparse *members = step->members;
  const int        count = step->fine->modes.count, k = step->k;

  for (PetscInt slot = first; slot < end; slot++) {
    const PetscScalar *dot   = step->dot + (size_t)slot * count;
    PetscScalar       *R     = step->R + (size_t)slot * count * count;
    const PetscReal    left  = PetscRealPart(dot[k]);
    PetscReal          whole = left;

    for (int r = 0; r < k; r++) whole += PetscSqr(PetscAbsScalar(R[r * count + k]));
    const PetscReal inverse = left > PetscSqr(DEPENDENT) * whole ? 1 / PetscSqrtReal(left) : 0;
    for (int c = k; c < count; c++) R[k * count + c] = inverse * dot[c];
    for (PetscInt m = members->start[slot]; m < members->start[slot + 1]; m++) {
      PetscScalar *row = step->fine->modes.value + (size_t)members->col[m] * count;

      row[k] *= inverse;
      for (int c = k + 1; c < count; c++) row[c] -= row[k] * R[k * count + c];
    }
  }
  return true;
}

static PetscErrorCode Orthonormalize(const MICAggregates *aggregates, const MICStage *fine, MICModes *coarse)
{
  const MICSparse *members = &aggregates->members;
  const int        count   = fine->modes.count;
  const int        threads = MICThreadsFor(fine->system.settings.threads, (double)members->cols);
  Step step = {fine, members, .R = MICAllocateZeros((size_t)members->rows * count * count + 1, sizeof *step.R)};

  PetscFunctionBegin;
  MICCheckMemory(step.R);
  *coarse = (MICModes){.size = count, .count = count, .value = step.R};
  PetscCall(PetscMalloc1((members->rows + 1) * (size_t)count, &step.dot));
  for (step.k = 0; step.k < count; step.k++) {
    MICDeal(threads, members->rows, MIC_EVEN_SHARES, Multiply, &step);
    PetscCall(MICAggregatesReduce(aggregates, count, step.dot));
    MICDeal(threads, members->rows, MIC_EVEN_SHARES, Eliminate, &step);
  }
  PetscCall(PetscFree(step.dot));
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
