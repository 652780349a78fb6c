#include <petscdm.h>
#include "pc/view.h"
#include "mat/aij.h"
#include "mat/subclass.h"
#include "method/view.h"
#include "pc/data.h"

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
  if (!plain || MatIsMICCSR(block)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetDM(A, &dm));
  PetscCall(PetscObjectGetOptionsPrefix(dm ? (PetscObject)dm : (PetscObject)A, &prefix));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "the matrix is still plain AIJ: for faster products, add -%s%smat_type " MATMICCSR "%s\n",
      prefix ? prefix : "", dm ? "dm_" : "",
      dm ? "" : ", or -mat_seqaij_type " MATSEQMICCSR " if the program sets the type"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IgnoresOptions(const PC_MonteCarlo *mc)
{
  const MICType *type = MICTypeGet(MICPreconditionerCandidate(&mc->M)->options.type);

  return (PetscBool)((MICGivenOptions(&mc->options) & ~type->reads) != 0);
}

PetscErrorCode PCMonteCarloInform(PC pc)
{
  const PC_MonteCarlo *mc     = pc->data;
  const MICCandidate  *chosen = MICPreconditionerCandidate(&mc->M);

  PetscFunctionBegin;
  for (const MICRefusal *r = mc->M.refusal; r < mc->M.refusal + mc->M.refusals; r++)
    PetscCall(PetscInfo(pc, MIC_GIVEN_UP, r->name, r->why));
  if (chosen->reason[0]) PetscCall(PetscInfo(pc, "Method: %s, because %s\n", MICCandidateName(chosen), chosen->reason));
  if (IgnoresOptions(mc)) PetscCall(PetscInfo(pc, MIC_IGNORED));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCView_MonteCarlo(PC pc, PetscViewer viewer)
{
  const PC_MonteCarlo     *mc = pc->data;
  const MICPreconditioner *M  = &mc->M;
  PetscBool                ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (MICFailed(&M->failure)) PetscCall(PetscViewerASCIIPrintf(viewer, "failed: %s\n", M->failure.text));
  else if (mc->steered && pc->setupcalled && !M->method)
    PetscCall(PetscViewerASCIIPrintf(viewer, "not built: " KSPMICAUTO " has no need of it\n"));
  else if (!pc->setupcalled || !M->method)
    PetscCall(PetscViewerASCIIPrintf(viewer, "type: %s, weights: %s, precision: %s\n",
                                     MICTypeGet(mc->options.type)->option, PCMonteCarloWeightings[mc->options.weights],
                                     PCMonteCarloPrecisions[mc->options.precision]));
  else {
    PetscCall(MICPreconditionerView(M, viewer));
    if (IgnoresOptions(mc)) PetscCall(PetscViewerASCIIPrintf(viewer, MIC_IGNORED));
    if (mc->unfit[0]) PetscCall(PetscViewerASCIIPrintf(viewer, MIC_UNFIT, mc->unfit));
  }
  if (pc->mat) PetscCall(ViewPlainMatrix(pc->mat, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
