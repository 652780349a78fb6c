#include <petscdm.h>
#include "pc/view.h"
#include "dist/info.h"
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
  if (!plain) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetDM(A, &dm));
  PetscCall(PetscObjectGetOptionsPrefix(dm ? (PetscObject)dm : (PetscObject)A, &prefix));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "the matrix is still plain AIJ: for faster products, add -%s%smat_type " MATMICCSR "%s\n",
      prefix ? prefix : "", dm ? "dm_" : "",
      dm ? "" : ", or -mat_seqaij_type " MATSEQMICCSR " if the program sets the type"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *Name(const MICCandidate *candidate)
{
  return candidate->jacobi ? "Jacobi" : MICTypeGet(candidate->options.type)->name;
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
    PetscCall(PetscInfo(pc, MIC_GIVEN_UP, r->type->name, r->why));
  if (chosen->reason[0]) PetscCall(PetscInfo(pc, "Method: %s, because %s\n", Name(chosen), chosen->reason));
  if (IgnoresOptions(mc)) PetscCall(PetscInfo(pc, MIC_IGNORED));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewChoice(const PC_MonteCarlo *mc, PetscViewer viewer)
{
  const MICPreconditioner *M      = &mc->M;
  const MICCandidate      *chosen = MICPreconditionerCandidate(M);

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "method: %s%s%s\n", Name(chosen), chosen->reason[0] ? ", because " : "",
                                   chosen->reason));
  for (const MICRefusal *r = M->refusal; r < M->refusal + M->refusals; r++)
    PetscCall(PetscViewerASCIIPrintf(viewer, MIC_GIVEN_UP, r->type->name, r->why));
  PetscCall(PetscViewerASCIIPrintf(viewer, "type: %s, form: %s%s\n", MICTypeGet(chosen->options.type)->option,
                                   M->outcome.hermitian ? "symmetric" : "general",
                                   M->outcome.sign < 0 ? ", negated" : ""));
  if (M->survey.hasEntries)
    PetscCall(PetscViewerASCIIPrintf(viewer, "largest row sum of |I - D^-1 A|: %.3g, coupling: %.2f\n",
                                     (double)M->survey.radius, (double)M->choice.coupling));
  if (IgnoresOptions(mc)) PetscCall(PetscViewerASCIIPrintf(viewer, MIC_IGNORED));
  if (mc->unfit[0]) PetscCall(PetscViewerASCIIPrintf(viewer, MIC_UNFIT, mc->unfit));
  if (M->scaling.left)
    PetscCall(PetscViewerASCIIPrintf(viewer, "of the matrix with the scaling of its diagonal taken off\n"));
  if (M->delicate)
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "full precision, because single would spoil a mode whose eigenvalue is %.0e\n",
                                     (double)M->outcome.slowest));
  if (M->outcome.reordered) PetscCall(MICOrderView(M->ordering.reason, viewer));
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
  else if (!pc->setupcalled || !mc->isSet)
    PetscCall(PetscViewerASCIIPrintf(viewer, "type: %s, weights: %s, precision: %s\n",
                                     MICTypeGet(mc->options.type)->option, PCMonteCarloWeightings[mc->options.weights],
                                     PCMonteCarloPrecisions[mc->options.precision]));
  else {
    PetscCall(ViewChoice(mc, viewer));
    PetscCall(M->method->view(M->state, viewer));
    PetscCall(PetscViewerASCIIPrintf(viewer, "work of one application: %.1f products with the matrix\n",
                                     (double)M->method->cost(M->state)));
  }
  if (pc->mat) PetscCall(ViewPlainMatrix(pc->mat, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
