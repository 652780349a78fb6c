#include <petscdm.h>
#include "pc/view.h"
#include "mat/view.h"
#include "pc/data.h"

static PetscErrorCode ViewWalks(PC pc, PetscViewer viewer)
{
  const PC_MonteCarlo *mc      = pc->data;
  const MCOptions     *o       = &mc->method.outcome.choice.options;
  double               entries = mc->method.outcome.factorEntries;

  PetscFunctionBegin;
  PetscCall(
      PetscViewerASCIIPrintf(viewer, "threshold: %g, depth: %" PetscInt_FMT "\n", (double)o->threshold, o->depth));
  if (o->type == PC_MONTECARLO_RANDOM) {
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "walks: %" PetscInt_FMT ", seed: %" PetscInt_FMT ", sampling: %s, threads: %d\n",
                                     o->walks, o->seed, PCMonteCarloSamplings[o->sampling], mc->settings.threads));
    if (mc->unfit[0]) PetscCall(PetscViewerASCIIPrintf(viewer, MC_UNFIT, mc->unfit));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscViewerASCIIPrintf(viewer, "sum: %s\n", PCMonteCarloSums[o->sum]));
  if (o->sum == PC_MONTECARLO_SUM_CLOSED)
    PetscCall(PetscViewerASCIIPrintf(viewer, "fill: %" PetscInt_FMT "\n", o->fill));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)pc)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "entries of the factors: %.2f times the matrix's\n",
                                   entries / PetscMax(1, (double)mc->method.survey.entries)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewLevels(PC pc, PetscViewer viewer)
{
  const MCMethod    *method = &((PC_MonteCarlo *)pc->data)->method;
  const MCCore      *core   = &method->smoother.core;
  const MCWeighting *w      = &method->outcome.weighting;
  MICReport          report = {0};
  int                depth  = MICOperatorDepth(core->matrix);

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "levels: %" PetscInt_FMT ", weights: %s, precision: %s\n",
                                   method->smoother.polynomial.count - 1, PCMonteCarloWeightings[w->weights],
                                   PCMonteCarloPrecisions[method->outcome.choice.options.precision]));
  if (w->weights == PC_MONTECARLO_WEIGHTS_CHEBYSHEV || w->weights == PC_MONTECARLO_WEIGHTS_SMOOTHER)
    PetscCall(PetscViewerASCIIPrintf(viewer, "interval: [%g, %g]\n",
                                     w->weights == PC_MONTECARLO_WEIGHTS_SMOOTHER ? 0.0 : (double)w->lower,
                                     (double)w->upper));
  if (!core->matrix && !core->factor) PetscFunctionReturn(PETSC_SUCCESS);
  MCCoreAddReport(core, &report);
  MCCoreAddReport(&method->transpose.core, &report);
  PetscCall(MICReportView(PetscObjectComm((PetscObject)pc), &report, viewer));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &depth, 1, MPI_INT, MPI_MAX, PetscObjectComm((PetscObject)pc)));
  if (depth) PetscCall(PetscViewerASCIIPrintf(viewer, "wavefront: up to %d levels for one pass\n", depth));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewGrid(const MCGrid *grid, int number, PetscViewer viewer)
{
  const MCWeighting *w             = &grid->weighting;
  int                ranks         = 0;
  char               smoother[128] = "solved exactly";

  PetscFunctionBegin;
  for (int rank = 0; rank < grid->layout->size; rank++)
    ranks += grid->layout->range[rank + 1] > grid->layout->range[rank];
  if (!grid->inverse)
    PetscCall(PetscSNPrintf(smoother, sizeof smoother, "levels %" PetscInt_FMT ", weights %s%s",
                            grid->smoother.polynomial.count - 1, PCMonteCarloWeightings[w->weights],
                            grid->exact ? ", visited twice" : ""));
  PetscCall(PetscViewerASCIIPrintf(viewer, "grid %d: rows %" PetscInt_FMT ", entries %.0f, ranks %d, %s\n", number,
                                   grid->layout->N, (double)grid->entries, ranks, smoother));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewGrids(PC pc, PetscViewer viewer)
{
  const MCMethod    *method  = &((PC_MonteCarlo *)pc->data)->method;
  const MCHierarchy *H       = &method->hierarchy;
  const double       csr     = PetscMax(1, (double)method->survey.entries) * (sizeof(PetscInt) + sizeof(PetscScalar));
  MICReport          report  = {0};
  double             entries = 0, bytes;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "grids: %d, modes: %d on nodes of %d, lumps: %s, precision: %s\n", H->grids,
                                   H->modes, (int)H->node, H->keptLumps ? "kept" : "new",
                                   PCMonteCarloPrecisions[method->outcome.choice.options.precision]));
  for (int g = 0; g < H->grids; g++) {
    PetscCall(ViewGrid(&H->grid[g], g, viewer));
    MCGridAddReport(&H->grid[g], &report);
    MCGridAddReport(&method->transposedHierarchy.grid[g], &report);
    entries += (double)H->grid[g].entries;
  }
  PetscCallMPI(MPI_Allreduce(&report.info.memory, &bytes, 1, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)pc)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "all grids: %.2f times the matrix's entries, %.2f times its bytes\n",
                                   entries / PetscMax(1, (double)method->survey.entries), bytes / csr));
  PetscCall(MICReportView(PetscObjectComm((PetscObject)pc), &report, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An option that a program never reads is silent, so this names the one that would reach its matrix */
static PetscErrorCode ViewPlainMatrix(Mat A, PetscViewer viewer)
{
  const char *prefix;
  Mat         block = A;
  DM          dm;
  PetscBool   plain;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATMPIAIJ, &plain));
  if (plain) PetscCall(MatMPIAIJGetSeqAIJ(A, &block, NULL, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)block, MATSEQAIJ, &plain));
  if (!plain) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetDM(A, &dm));
  PetscCall(PetscObjectGetOptionsPrefix(dm ? (PetscObject)dm : (PetscObject)A, &prefix));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "the matrix is still plain AIJ: for faster products, add -%s%smat_type " MATMICCSR "%s\n",
      prefix ? prefix : "", dm ? "dm_" : "",
      dm ? "" : ", or -mat_seqaij_type " MATSEQMICCSR " if the program sets the type"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCView_MonteCarlo(PC pc, PetscViewer viewer)
{
  const PC_MonteCarlo   *mc     = pc->data;
  const MCSurvey        *s      = &mc->method.survey;
  const MCChoice        *choice = &mc->method.outcome.choice;
  const PCMonteCarloType type   = choice->options.type;
  PetscBool              ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (MCFailed(&mc->method.failure)) PetscCall(PetscViewerASCIIPrintf(viewer, "failed: %s\n", mc->method.failure.text));
  else if (!pc->setupcalled || !mc->isSet)
    PetscCall(PetscViewerASCIIPrintf(viewer, "method: %s, weights: %s, precision: %s\n",
                                     PCMonteCarloTypes[mc->options.type], PCMonteCarloWeightings[mc->options.weights],
                                     PCMonteCarloPrecisions[mc->options.precision]));
  else {
    PetscCall(PetscViewerASCIIPrintf(viewer, "method: %s%s%s\n", PCMonteCarloTypes[type],
                                     choice->reason ? ", because " : "", choice->reason ? choice->reason : ""));
    PetscCall(PetscViewerASCIIPrintf(viewer, "form: %s%s\n", s->hermitian ? "symmetric" : "general",
                                     s->sign < 0 ? ", negated" : ""));
    if (s->hasEntries)
      PetscCall(PetscViewerASCIIPrintf(viewer, "largest row sum of |C|: %.3g, coupling: %.2f\n", (double)s->radius,
                                       (double)choice->coupling));
    if (MCIgnoresOptions(&mc->options, type)) PetscCall(PetscViewerASCIIPrintf(viewer, MC_IGNORED));
    if (mc->method.scaling.left)
      PetscCall(PetscViewerASCIIPrintf(viewer, "of the matrix with the scaling of its diagonal taken off\n"));
    if (mc->method.delicate)
      PetscCall(PetscViewerASCIIPrintf(viewer,
                                       "full precision, because single would spoil a mode whose eigenvalue is %.0e\n",
                                       (double)mc->method.outcome.slowest));
    if (MCMethodOrder(&mc->method)) PetscCall(MICOrderView(mc->method.ordering.reason, viewer));
    if (mc->method.setback.why) PetscCall(PetscViewerASCIIPrintf(viewer, MC_NO_GRIDS, mc->method.setback.why));
    if (type == PC_MONTECARLO_PRUNED || type == PC_MONTECARLO_RANDOM) PetscCall(ViewWalks(pc, viewer));
    if (type == PC_MONTECARLO_PRUNED || type == PC_MONTECARLO_UNIFORM) PetscCall(ViewLevels(pc, viewer));
    if (type == PC_MONTECARLO_MULTILEVEL) PetscCall(ViewGrids(pc, viewer));
  }
  if (pc->mat) PetscCall(ViewPlainMatrix(pc->mat, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
