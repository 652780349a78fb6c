#include "pc/setup.h"
#include "dist/threads.h"
#include "mat/copy.h"
#include "pc/data.h"
#include "pc/view.h"

static PetscBool IsLeftOpen(const MICOptions *options)
{
  return (PetscBool)(MICIsAutomatic(options) && options->base <= PC_MONTECARLO_BASE_DIAGONAL);
}

static PetscErrorCode Build(PC pc, const MICOptions *options)
{
  PC_MonteCarlo *mc = pc->data;
  Mat            P  = pc->pmat;

  PetscFunctionBegin;
  PetscCall(MICBLASReserve());
  mc->hints.mat = P;
  mc->hints.dm  = pc->dm;
  if (!pc->dm) PetscCall(MatGetDM(P, &mc->hints.dm));
  mc->hints.null = P->nullsp ? P->nullsp : pc->mat->nullsp;
  PetscCall(MatMICCSRGetSettings(P, &mc->settings));
  if (mc->settings.device)
    PetscCall(MICDeviceGet(PetscObjectComm((PetscObject)pc), mc->settings.device, &(MICDevice){NULL}));
  PetscCall(MICPreconditionerSet(&mc->M, &mc->hints, options, &mc->settings));
  pc->failedreason = PC_NOERROR;
  mc->applied = mc->owed = mc->asSteered = PETSC_FALSE;
  mc->id                                 = ((PetscObject)P)->id;
  mc->state                              = ((PetscObject)P)->state;
  if (MICFailed(&mc->M.failure)) PetscFunctionReturn(PETSC_SUCCESS);
  if (MICPreconditionerCandidate(&mc->M)->options.type == PC_MONTECARLO_MULTILEVEL)
    PetscCall(MatMICCSRExpectMultigrid(P));
  PetscCall(PCMonteCarloInform(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCMonteCarloBuildAsGiven(PC pc)
{
  PC_MonteCarlo *mc   = pc->data;
  MPI_Comm       comm = PetscObjectComm((PetscObject)pc);

  PetscFunctionBegin;
  PetscCall(Build(pc, &mc->options));
  if (!MICFailed(&mc->M.failure)) PetscFunctionReturn(PETSC_SUCCESS);
  pc->failedreason = PC_SETUP_ERROR;
  PetscCheck(!pc->erroriffailure, comm, PETSC_ERR_NOT_CONVERGED, PCMONTECARLO " failed: %s", mc->M.failure.text);
  PetscCall(PetscFPrintf(comm, PETSC_STDERR, PCMONTECARLO " failed: %s\n", mc->M.failure.text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetUp_MonteCarlo(PC pc)
{
  PC_MonteCarlo *mc    = pc->data;
  MPI_Comm       comm  = PetscObjectComm((PetscObject)pc);
  Mat            P     = pc->pmat;
  int            alike = P->rmap->n == P->cmap->n;

  PetscFunctionBegin;
  PetscCheck(P->rmap->N == P->cmap->N, comm, PETSC_ERR_ARG_SIZ,
             PCMONTECARLO " needs a square matrix, not %" PetscInt_FMT " x %" PetscInt_FMT, P->rmap->N, P->cmap->N);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &alike, 1, MPI_INT, MPI_LAND, comm));
  PetscCheck(alike, comm, PETSC_ERR_ARG_SIZ,
             PCMONTECARLO " needs rows and columns that are shared among the ranks alike");

  pc->failedreason = PC_NOERROR;
  if (!pc->setupcalled) { /* the options or the coordinates are new */
    MICImprintFree(&mc->M.imprint);
    mc->asSteered = PETSC_FALSE;
  }
  mc->owed    = PETSC_TRUE;
  mc->steered = (PetscBool)(mc->steered && IsLeftOpen(&mc->options));
  if (!mc->steered) PetscCall(PCMonteCarloBuildAsGiven(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCMonteCarloSettle(PC pc)
{
  const PC_MonteCarlo *mc = pc->data;

  return mc->owed && !(mc->held && mc->M.method) ? PCMonteCarloBuildAsGiven(pc) : PETSC_SUCCESS;
}

PetscBool PCMonteCarloSteer(PC pc)
{
  PC_MonteCarlo *mc = pc->data;

  if (!PCIsMonteCarlo(pc)) return PETSC_FALSE;
  mc->steered = IsLeftOpen(&mc->options);
  return mc->steered;
}

void PCMonteCarloRelease(PC pc)
{
  if (PCIsMonteCarlo(pc)) ((PC_MonteCarlo *)pc->data)->steered = PETSC_FALSE;
}

const MICOptions *PCMonteCarloOptions(PC pc)
{
  return &((PC_MonteCarlo *)pc->data)->options;
}

PetscErrorCode PCMonteCarloBuild(PC pc, const MICOptions *options, const char reason[])
{
  PC_MonteCarlo *mc = pc->data;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(PC_SetUp, pc, 0, 0, 0));
  PetscCall(Build(pc, options));
  PetscCall(PetscLogEventEnd(PC_SetUp, pc, 0, 0, 0));
  mc->asSteered = PETSC_TRUE;
  if (reason && mc->M.method) {
    MICCandidate *chosen = &mc->M.choice.candidate[mc->M.chosen];

    PetscCall(PetscStrncpy(chosen->reason, reason, sizeof chosen->reason));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCMonteCarloDrop(PC pc)
{
  PC_MonteCarlo *mc = pc->data;

  mc->owed      = PETSC_TRUE;
  mc->asSteered = PETSC_FALSE;
  return MICPreconditionerDestroy(&mc->M);
}

const MICPreconditioner *PCMonteCarloBuilt(PC pc)
{
  const PC_MonteCarlo *mc = pc->data;

  return mc->asSteered ? &mc->M : NULL;
}

PetscErrorCode PCMonteCarloGetPreconditioner(PC pc, MICPreconditioner **M)
{
  PetscFunctionBegin;
  *M = PCIsMonteCarlo(pc) ? &((PC_MonteCarlo *)pc->data)->M : NULL;
  if (!*M) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCSetUp(pc));
  PetscCall(PCMonteCarloSettle(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}
