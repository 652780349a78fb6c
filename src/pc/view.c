/* What PCMONTECARLO reports of itself */
#include "montecarlo.h"

static PetscErrorCode ViewWalks(PC pc, PetscViewer viewer)
{
  const PC_MonteCarlo *mc      = pc->data;
  const MCOptions     *o       = &mc->chosen;
  double               entries = mc->factorEntries;

  PetscFunctionBegin;
  PetscCall(
      PetscViewerASCIIPrintf(viewer, "threshold: %g, depth: %" PetscInt_FMT "\n", (double)o->threshold, o->depth));
  if (o->type == PC_MONTECARLO_RANDOM) {
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "walks: %" PetscInt_FMT ", seed: %" PetscInt_FMT ", sampling: %s, threads: %d\n",
                                     o->walks, o->seed, PCMonteCarloSamplings[o->sampling], mc->how.threads));
    if (mc->unfit[0]) PetscCall(PetscViewerASCIIPrintf(viewer, MC_UNFIT, mc->unfit));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscViewerASCIIPrintf(viewer, "sum: %s\n", PCMonteCarloSums[o->sum]));
  if (o->sum == PC_MONTECARLO_SUM_CLOSED)
    PetscCall(PetscViewerASCIIPrintf(viewer, "fill: %" PetscInt_FMT "\n", o->fill));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)pc)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "entries of the factors: %.2f times the matrix's\n",
                                   entries / PetscMax(1, (double)mc->survey.entries)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewLevels(PC pc, PetscViewer viewer)
{
  const PC_MonteCarlo *mc    = pc->data;
  const MCOptions     *o     = &mc->chosen;
  MatMICCSRInfo        info  = {0};
  int                  depth = MICOperatorDepth(mc->matrix);

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "levels: %" PetscInt_FMT ", weights: %s, precision: %s\n", mc->levels - 1,
                                   PCMonteCarloWeightings[o->weights], PCMonteCarloPrecisions[o->precision]));
  if (o->weights == PC_MONTECARLO_WEIGHTS_CHEBYSHEV || o->weights == PC_MONTECARLO_WEIGHTS_SMOOTHER)
    PetscCall(PetscViewerASCIIPrintf(viewer, "interval: [%g, %g]\n",
                                     o->weights == PC_MONTECARLO_WEIGHTS_SMOOTHER ? 0.0 : (double)mc->lower,
                                     (double)mc->upper));
  if (!mc->matrix && !mc->factor) PetscFunctionReturn(PETSC_SUCCESS);
  const MICOperator held[] = {mc->matrix, mc->factor, mc->cofactor, mc->transposes[0], mc->transposes[1]};
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(held); k++) MICOperatorAddInfo(held[k], &info);
  PetscCall(MICInfoView(PetscObjectComm((PetscObject)pc), &info, viewer));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &depth, 1, MPI_INT, MPI_MAX, PetscObjectComm((PetscObject)pc)));
  if (depth) PetscCall(PetscViewerASCIIPrintf(viewer, "wavefront: up to %d levels for one pass\n", depth));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCView_MonteCarlo(PC pc, PetscViewer viewer)
{
  const PC_MonteCarlo *mc = pc->data;
  const MCSurvey      *s  = &mc->survey;
  PetscBool            ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (MCFailed(mc)) PetscCall(PetscViewerASCIIPrintf(viewer, "failed: %s\n", mc->failure));
  else if (!pc->setupcalled || !mc->scale)
    PetscCall(PetscViewerASCIIPrintf(viewer, "method: %s, weights: %s, precision: %s\n",
                                     PCMonteCarloTypes[mc->set.type], PCMonteCarloWeightings[mc->set.weights],
                                     PCMonteCarloPrecisions[mc->set.precision]));
  else {
    PetscCall(PetscViewerASCIIPrintf(viewer, "method: %s%s%s\n", PCMonteCarloTypes[mc->chosen.type],
                                     mc->reason ? ", because " : "", mc->reason ? mc->reason : ""));
    PetscCall(PetscViewerASCIIPrintf(viewer, "form: %s%s\n", s->hermitian ? "symmetric" : "general",
                                     s->sign < 0 ? ", negated" : ""));
    if (s->hasEntries)
      PetscCall(PetscViewerASCIIPrintf(viewer, "largest row sum of |C|: %.3g, coupling: %.2f\n", (double)s->radius,
                                       (double)s->coupling));
    if (MCIgnoresOptions(mc)) PetscCall(PetscViewerASCIIPrintf(viewer, MC_IGNORED));
    if (mc->chosen.type != PC_MONTECARLO_UNIFORM) PetscCall(ViewWalks(pc, viewer));
    if (mc->chosen.type != PC_MONTECARLO_RANDOM) PetscCall(ViewLevels(pc, viewer));
  }
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
