#include "method/inverse/inverse.h"
#include "dist/permute.h"
#include "dist/transpose.h"
#include "method/inverse/approximate.h"
#include "method/inverse/series.h"

PetscLogEvent MIC_Walks;

typedef struct {
  MICOperator half[2];
  MICOptions  options;
} Inverse;

/* The closed sum gives the rows of its factor, and the series the columns */
static PetscErrorCode CreateFactor(const MICSystem *system, const MICOptions *o, MICRows *factor, MICFailure *failure)
{
  const bool series = o->sum == PC_MONTECARLO_SUM_SERIES;
  MICSparse  sum    = {0};

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Walks, 0, 0, 0, 0));
  PetscCall((series ? MICSeriesSum : MICApproximateInverse)(system, o, &sum, failure));
  PetscCall(PetscLogEventEnd(MIC_Walks, 0, 0, 0, 0));
  if (!MICFailed(failure)) PetscCall(MICRowsCreate(system->layout, system->layout, &sum, factor));
  MICSparseFree(&sum);
  if (MICFailed(failure) || !series) PetscFunctionReturn(PETSC_SUCCESS);
  MICRows columns = *factor;
  PetscCall(MICRowsTranspose(&columns, PETSC_FALSE, system->settings.threads, factor));
  MICRowsDestroy(&columns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factor that inverts a slow mode within a row's states has a large diagonal there. Only a polynomial on top of it
   feels that, in its rounded residual. */
static PetscErrorCode FindSlowest(const MICSystem *system, const MICRows *factor, PetscReal *slowest)
{
  PetscReal most = 1;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < system->layout->n; i++) {
    const PetscReal gain = PetscAbsScalar(MICSparseEntry(&factor->local, i, i) / system->scale[i]);

    most = PetscMax(most, system->survey.hermitian ? gain * gain : gain);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPIU_REAL, MPIU_MAX, system->layout->comm));
  *slowest = 1 / most;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Destroys the factor as soon as it can, since the peak of memory is here. The factor has the scale in it. Unless undo
   is NULL, that takes it out again. */
static PetscErrorCode Pack(MICBase *base, const MICSystem *system, MICRows *factor, const PetscScalar undo[])
{
  Inverse *inverse = base->data;
  double   entries = (double)MICRowsCount(factor, 0, system->layout->n);
  MICRows  adjoint;

  PetscFunctionBegin;
  base->applied[MIC_LEFT]  = PETSC_TRUE;
  base->applied[MIC_RIGHT] = base->hermitian;
  PetscCall(
      MICOperatorSet(factor, &(MICSource){.settings = system->settings, .right = undo}, &inverse->half[MIC_LEFT]));
  if (base->hermitian) PetscCall(MICRowsTranspose(factor, PETSC_TRUE, system->settings.threads, &adjoint));
  MICRowsDestroy(factor);
  if (base->hermitian) {
    PetscCall(
        MICOperatorSet(&adjoint, &(MICSource){.settings = system->settings, .left = undo}, &inverse->half[MIC_RIGHT]));
    MICRowsDestroy(&adjoint);
  } else PetscCall(MICOperatorDestroy(&inverse->half[MIC_RIGHT]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPI_DOUBLE, MPI_SUM, system->layout->comm));
  base->cost = (base->hermitian ? 2 : 1) * entries / PetscMax(1, system->survey.entries);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddHalves(MICBase *base, const MICSystem *system, const MICOptions *options, MICFailure *failure)
{
  MICOptions  *o = &((Inverse *)base->data)->options;
  MICRows      factor;
  PetscScalar *undo;

  PetscFunctionBegin;
  *o     = *options;
  o->sum = PC_MONTECARLO_SUM_CLOSED;
  PetscCall(CreateFactor(system, o, &factor, failure));
  if (MICFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(system->layout->n + 1, &undo));
  for (PetscInt i = 0; i < system->layout->n; i++) undo[i] = 1 / system->scale[i];
  PetscCall(Pack(base, system, &factor, undo));
  PetscCall(PetscFree(undo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

extern const MICBaseOps MICInverseBase;

static PetscErrorCode SetUp(MICBase *base, const MICTask *task, MICOutcome *outcome)
{
  const MICOptions *o          = &task->candidate->options;
  const PetscBool   withMatrix = MICBaseNeedsMatrix(o);
  MICSystem         system     = *task->system, ordered;
  MICRows           factor;

  PetscFunctionBegin;
  PetscCall(CreateFactor(&system, o, &factor, task->failure));
  if (MICFailed(task->failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (o->sum == PC_MONTECARLO_SUM_SERIES) { /* its B is not symmetric, and has the sign in it */
    system.survey.hermitian = PETSC_FALSE;
    system.survey.sign      = 1;
  } else if (withMatrix) PetscCall(FindSlowest(&system, &factor, &outcome->slowest));
  PetscCall(MICReorder(task->ordering, &system, NULL, &ordered));
  if (ordered.layout) { /* only now, since the factor is triangular in the program's numbering */
    MICRows plain = factor;

    PetscCall(MICRowsPermute(&plain, task->ordering->order, system.settings.threads, &factor));
    MICRowsDestroy(&plain);
  }
  const MICSystem *packed = ordered.layout ? &ordered : &system;

  PetscCall(MICBaseStart(base, &MICInverseBase, packed));
  PetscCall(Pack(base, packed, &factor, NULL));
  if (withMatrix) PetscCall(MICOperatorSet(&packed->rows, &(MICSource){.settings = system.settings}, &base->matrix));
  else PetscCall(MICOperatorDestroy(&base->matrix));
  ((Inverse *)base->data)->options = *o;
  PetscCall(MICSystemDestroy(&ordered));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTranspose(MICBase *base, const MICBase *of)
{
  return MICOperatorTranspose(((Inverse *)of->data)->half[MIC_LEFT], &((Inverse *)base->data)->half[MIC_RIGHT]);
}

static PetscErrorCode Apply(MICBase *base, MICHalf half, int count, const MICUpdate u[])
{
  return MICOperatorApply(((Inverse *)base->data)->half[half], count, u);
}

static PetscErrorCode Place(MICBase *base, MICPlacement *placement)
{
  PetscFunctionBegin;
  for (int half = 0; half < 2; half++) PetscCall(MICOperatorPlace(((Inverse *)base->data)->half[half], placement));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddInfo(const MICBase *base, MatMICCSRInfo *info)
{
  for (int half = 0; half < 2; half++) MICOperatorAddInfo(((Inverse *)base->data)->half[half], info);
}

static PetscErrorCode View(const MICBase *base, PetscViewer viewer)
{
  const MICOptions *o = &((Inverse *)base->data)->options;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "base: inverse, threshold: %g, depth: %" PetscInt_FMT "\n",
                                   (double)o->threshold, o->depth));
  PetscCall(PetscViewerASCIIPrintf(viewer, "sum: %s\n", PCMonteCarloSums[o->sum]));
  if (o->sum == PC_MONTECARLO_SUM_CLOSED)
    PetscCall(PetscViewerASCIIPrintf(viewer, "fill: %" PetscInt_FMT "\n", o->fill));
  PetscCall(PetscViewerASCIIPrintf(viewer, "entries of the factors: %.2f times the matrix's\n", (double)base->cost));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(MICBase *base)
{
  PetscFunctionBegin;
  for (int half = 0; half < 2; half++) PetscCall(MICOperatorDestroy(&((Inverse *)base->data)->half[half]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICBaseOps MICInverseBase = {.size         = sizeof(Inverse),
                                   .setUp        = SetUp,
                                   .addHalves    = AddHalves,
                                   .setTranspose = SetTranspose,
                                   .apply        = Apply,
                                   .place        = Place,
                                   .addInfo      = AddInfo,
                                   .view         = View,
                                   .destroy      = Destroy};
