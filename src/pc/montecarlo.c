#include "pc/montecarlo.h"
#include "dist/offload/loan.h"
#include "dist/threads.h"
#include "pc/data.h"
#include "pc/options.h"
#include "pc/richardson.h"
#include "pc/setup.h"
#include "pc/view.h"

static PetscErrorCode PCReset_MonteCarlo(PC pc)
{
  PC_MonteCarlo *mc = pc->data;

  PetscFunctionBegin;
  PetscCall(MICPreconditionerDestroy(&mc->M));
  PetscCall(MICStoppingDestroy(&mc->stopping));
  PetscCall(PetscFree(mc->hints.xyz));
  mc->hints     = (MICHints){0};
  mc->asSteered = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetCoordinates_MonteCarlo(PC pc, PetscInt dimension, PetscInt points, PetscReal xyz[])
{
  MICHints *c = &((PC_MonteCarlo *)pc->data)->hints;

  PetscFunctionBegin;
  PetscCall(PetscFree(c->xyz));
  *c = (MICHints){.dimension = dimension, .points = points};
  PetscCall(PetscMalloc1(dimension * points, &c->xyz));
  PetscCall(PetscArraycpy(c->xyz, xyz, dimension * points));
  pc->setupcalled = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* KSP calls this before each solve. Without the set-up it would take the last matrix's failure for that of new values.
   KSPMatSolve() then tells nothing of its norm, so it must use PETSc's own Richardson loop. */
static PetscErrorCode PCSetUpOnBlocks_MonteCarlo(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCSetUp(pc));
  if (MIC_MATSOLVE_USES_RICHARDSON) pc->ops->applyrichardson = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Up to MIC_COLUMNS vectors. A failed set-up does not stop a KSP, so infinities tell it. */
static PetscErrorCode Apply(PC pc, PetscBool transpose, int count, const PetscScalar *const b[], PetscScalar *const y[])
{
  MICPreconditioner *M = &((PC_MonteCarlo *)pc->data)->M;

  PetscFunctionBegin;
  ((PC_MonteCarlo *)pc->data)->applied = PETSC_TRUE;
  if (MICFailed(&M->failure)) {
    pc->failedreason = PC_SETUP_ERROR;
    for (int c = 0; c < count; c++) {
      PetscCall(MICBringToHost(y[c], MIC_WRITE));
      for (PetscInt i = 0; i < pc->pmat->rmap->n; i++) y[c][i] = INFINITY;
    }
  } else PetscCall(MICPreconditionerApply(M, transpose, count, b, y, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToVec(PC pc, PetscBool transpose, Vec B, Vec Y)
{
  const PetscScalar *b;
  PetscScalar       *y;

  PetscFunctionBegin;
  PetscCall(PCMonteCarloSettle(pc));
  PetscCall(MICVecGetArrayRead(B, &b));
  PetscCall(MICVecGetArrayWrite(Y, &y));
  PetscCall(Apply(pc, transpose, 1, &b, &y));
  PetscCall(VecRestoreArrayWrite(Y, &y));
  PetscCall(VecRestoreArrayRead(B, &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_MonteCarlo(PC pc, Vec b, Vec y)
{
  return ApplyToVec(pc, PETSC_FALSE, b, y);
}

static PetscErrorCode PCApplyTranspose_MonteCarlo(PC pc, Vec b, Vec y)
{
  PetscFunctionBegin;
  PetscCheck(PCMonteCarloIsLinear(pc), PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
             "Type %s is not linear, so it has no transpose. Use -pc_montecarlo_type auto",
             MICTypeGet(((PC_MonteCarlo *)pc->data)->options.type)->option);
  PetscCall(ApplyToVec(pc, PETSC_TRUE, b, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCMatApply_MonteCarlo(PC pc, Mat B, Mat Y)
{
  PC_MonteCarlo     *mc = pc->data;
  const PetscScalar *b;
  PetscScalar       *y;
  PetscInt           ldb, ldy;

  PetscFunctionBegin;
  PetscCall(PCMonteCarloSettle(pc));
  int width = mc->M.outcome.columns;

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &width, 1, MPI_INT, MPI_MIN, PetscObjectComm((PetscObject)pc)));
  pc->ops->applyrichardson = PCApplyRichardson_MonteCarlo; /* KSPMatSolve() has made its choice by now */
  PetscCall(MatDenseGetLDA(B, &ldb));
  PetscCall(MatDenseGetLDA(Y, &ldy));
  PetscCall(MatDenseGetArrayRead(B, &b));
  PetscCall(MatDenseGetArrayWrite(Y, &y));
  for (PetscInt j = 0; j < B->cmap->N; j += width) {
    const int          count = (int)PetscMin(width, B->cmap->N - j);
    const PetscScalar *in[MIC_COLUMNS];
    PetscScalar       *out[MIC_COLUMNS];

    for (int c = 0; c < count; c++) {
      in[c]  = B->rmap->n ? b + (size_t)(j + c) * (size_t)ldb : NULL;
      out[c] = B->rmap->n ? y + (size_t)(j + c) * (size_t)ldy : NULL;
    }
    PetscCall(Apply(pc, PETSC_FALSE, count, in, out));
  }
  PetscCall(MatDenseRestoreArrayWrite(Y, &y));
  PetscCall(MatDenseRestoreArrayRead(B, &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MINRES and SYMMLQ take any symmetric matrix. The others are for definite ones, but may get by on a saddle point. */
static PetscErrorCode NeedsDefinite(const PC_MonteCarlo *mc, KSP ksp, PetscBool *needs)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, needs, KSPMINRES, KSPSYMMLQ, ""));
  if (*needs || !MICSuspectSaddle(&mc->M.survey, &mc->options)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, needs, KSPCG, KSPMICCG, KSPGROPPCG, KSPPIPECG, KSPPIPECGRR,
                                      KSPPIPELCG, KSPPIPEPRCG, KSPPIPECG2, KSPFCG, KSPPIPEFCG, KSPCR, KSPPIPECR,
                                      KSPNASH, KSPSTCG, KSPGLTR, KSPLSQR, ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Under preonly the solver that matters is outside, and unknown */
static PetscErrorCode Serve(PC pc, KSP ksp)
{
  PC_MonteCarlo *mc = pc->data;
  KSPNormType    norm;
  PCSide         side;
  PetscBool      definite, meets;

  PetscFunctionBegin;
  PetscCall(KSPGetPCSide(ksp, &side));
  PetscCheck(side != PC_SYMMETRIC, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
             PCMONTECARLO " does not split into two halves, as -ksp_pc_side symmetric needs. Use left or right");
  PetscCall(KSPGetNormType(ksp, &norm));
  PetscCall(NeedsDefinite(mc, ksp, &definite));
  mc->options.needs = definite                            ? MIC_NEEDS_DEFINITE
                      : norm == KSP_NORM_UNPRECONDITIONED ? MIC_NEEDS_NOTHING
                                                          : MIC_NEEDS_FAIR_NORM;
  meets             = PETSC_FALSE;
  if (!mc->owed && !mc->asSteered) PetscCall(MICPreconditionerMeets(&mc->M, &mc->options, &meets));
  /* One that is to be reused may change only before its first use, and with the matrix that it was made from */
  const bool frozen = pc->reusepreconditioner && (mc->applied || mc->state != ((PetscObject)pc->pmat)->state ||
                                                  mc->id != ((PetscObject)pc->pmat)->id);
  if (!meets && (!frozen || mc->owed)) PetscCall(PCMonteCarloBuildAsGiven(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Stands in for PETSc's default test during a solve, and takes its context */
static PetscErrorCode KSPConverged_MonteCarlo(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                              void *context)
{
  PC_MonteCarlo *mc = ksp->pc->data;
  PetscBool      measured;

  PetscFunctionBegin;
  PetscCall(KSPConvergedDefault(ksp, iteration, norm, reason, context));
  if (!PCIsMonteCarlo(ksp->pc)) PetscFunctionReturn(PETSC_SUCCESS); /* an error has left this test behind */
  if (!iteration) PetscCall(MICStoppingBegin(ksp, &mc->stopping, PETSC_TRUE));
  PetscCall(MICStoppingConfirm(ksp, &mc->stopping, norm, reason, &measured));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A norm of M r is ours to answer for. The better M is, the more it differs from the residual's. These methods have
   their solution at hand when they test it. */
static PetscErrorCode WatchTest(KSP ksp)
{
  PetscBool able;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &able, KSPCG, KSPFCG, KSPCR, KSPMINRES, KSPGMRES, KSPBCGS, ""));
  if (able && ksp->converged == KSPConvergedDefault &&
      (ksp->normtype == KSP_NORM_PRECONDITIONED || ksp->normtype == KSP_NORM_NATURAL))
    ksp->converged = KSPConverged_MonteCarlo;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Learns what only the KSP knows */
static PetscErrorCode PCPreSolve_MonteCarlo(PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  PC_MonteCarlo *mc = pc->data;
  KSPNormType    norm;
  PetscBool      flexible, once;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPMICAUTO, &mc->held));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &once, KSPPREONLY, KSPNONE, ""));
  if (mc->held) mc->held = PCMonteCarloSteer(pc);
  if (mc->held || (once && mc->steered)) PetscFunctionReturn(PETSC_SUCCESS); /* preonly may hand the solve to micauto */
  PCMonteCarloRelease(pc);
  PetscCall(Serve(pc, ksp));
  PetscCall(WatchTest(ksp));
  /* PCApplyRichardson() is not told the norm or the test, so PETSc's own loop serves wherever there is one */
  PetscCall(KSPGetNormType(ksp, &norm));
  mc->fixedSweeps          = (PetscBool)(norm == KSP_NORM_NONE);
  pc->ops->applyrichardson = mc->fixedSweeps ? PCApplyRichardson_MonteCarlo : NULL;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &flexible, KSPPREONLY, KSPRICHARDSON, KSPFGMRES, KSPFCG, KSPGCR,
                                      KSPFBCGS, KSPPIPEFGMRES, KSPPIPEFCG, KSPPIPEGCR, KSPMICAUTO, ""));
  PetscCall(PetscStrncpy(mc->unfit, !PCMonteCarloIsLinear(pc) && !flexible ? ((PetscObject)ksp)->type_name : "",
                         sizeof mc->unfit));
  if (mc->unfit[0]) PetscCall(PetscInfo(pc, MIC_UNFIT, mc->unfit));
  if (mc->settings.threads > 1) {
    PetscCall(MICBLASSerialize(PETSC_TRUE));
    mc->blasHolds++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCPostSolve_MonteCarlo(PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  PC_MonteCarlo *mc = pc->data;

  PetscFunctionBegin;
  if (ksp && ksp->converged == KSPConverged_MonteCarlo) ksp->converged = KSPConvergedDefault;
  mc->fixedSweeps = mc->held = PETSC_FALSE;
  pc->ops->applyrichardson   = PCApplyRichardson_MonteCarlo;
  for (; mc->blasHolds; mc->blasHolds--) PetscCall(MICBLASSerialize(PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_MonteCarlo(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCPostSolve_MonteCarlo(pc, NULL, NULL, NULL)); /* an error may have cut a solve short */
  PetscCall(PCReset_MonteCarlo(pc));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", NULL));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool PCMonteCarloIsDiagonal(PC pc)
{
  if (!PCIsMonteCarlo(pc)) return PETSC_FALSE;
  return ((PC_MonteCarlo *)pc->data)->M.outcome.diagonal;
}

/*MC
  PCMONTECARLO - "montecarlo", a fixed preconditioner from the deterministic, task-based Monte Carlo method

  Options Database Keys:
+ -pc_montecarlo_type <auto,uniform,pruned,random,multilevel,saddle> - the method
. -pc_montecarlo_base <auto,diagonal,inverse,factor> - what the polynomial, or the finest smoother, stands on
. -pc_montecarlo_grids <g>                                        - the most grids; 1 holds auto to one level
. -pc_montecarlo_levels <m>                                       - the degree of the polynomial, or of the smoothers
. -pc_montecarlo_weights <auto,neumann,chebyshev,gmres,smoother>  - the kind of polynomial
. -pc_montecarlo_precision <single,full>                          - of the stored values
. -pc_montecarlo_threshold <t>, _depth <d>                        - where walks stop, for types pruned and random
. -pc_montecarlo_fill <f>, _sum <closed,series>                   - for type pruned
- -pc_montecarlo_walks <n>, _seed <s>, _sampling <optimal,uniform> - for type random

  Level: beginner

  Note:
  With default options it is linear, and symmetric positive definite whenever the matrix is. Type multilevel is
  aggregation multigrid, and uses the matrix's block size and near null space, and `PCSetCoordinates()`.

  Reference:
  Fan Ye, PhD thesis, Universite de Lille 1, 2015, chapter 5.

.seealso: `PCJACOBI`, `PCMonteCarloSetType()`, `MATMICCSR`
M*/
PetscErrorCode PCCreate_MonteCarlo(PC pc)
{
  PC_MonteCarlo *mc;

  PetscFunctionBegin;
  PetscCall(PetscNew(&mc));
  mc->options = MICDefaults;
  pc->data    = mc;

  pc->ops->setup           = PCSetUp_MonteCarlo;
  pc->ops->setuponblocks   = PCSetUpOnBlocks_MonteCarlo;
  pc->ops->apply           = PCApply_MonteCarlo;
  pc->ops->applytranspose  = PCApplyTranspose_MonteCarlo;
  pc->ops->matapply        = PCMatApply_MonteCarlo;
  pc->ops->applyrichardson = PCApplyRichardson_MonteCarlo;
  pc->ops->presolve        = PCPreSolve_MonteCarlo;
  pc->ops->postsolve       = PCPostSolve_MonteCarlo;
  pc->ops->setfromoptions  = PCSetFromOptions_MonteCarlo;
  pc->ops->view            = PCView_MonteCarlo;
  pc->ops->reset           = PCReset_MonteCarlo;
  pc->ops->destroy         = PCDestroy_MonteCarlo;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", PCSetCoordinates_MonteCarlo));
  PetscFunctionReturn(PETSC_SUCCESS);
}
