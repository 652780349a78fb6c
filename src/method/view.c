#include "method/view.h"
#include "dist/info.h"

PetscErrorCode MICPreconditionerView(const MICPreconditioner *M, PetscViewer viewer)
{
  const MICCandidate *chosen = MICPreconditionerCandidate(M);

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "method: %s%s%s\n", MICCandidateName(chosen),
                                   chosen->reason[0] ? ", because " : "", chosen->reason));
  for (const MICRefusal *r = M->refusal; r < M->refusal + M->refusals; r++)
    PetscCall(PetscViewerASCIIPrintf(viewer, MIC_GIVEN_UP, r->name, r->why));
  PetscCall(PetscViewerASCIIPrintf(viewer, "type: %s, form: %s%s\n", MICTypeGet(chosen->options.type)->option,
                                   M->outcome.hermitian ? "symmetric" : "general",
                                   M->outcome.sign < 0 ? ", negated" : ""));
  if (M->survey.hasEntries)
    PetscCall(PetscViewerASCIIPrintf(viewer, "largest row sum of |I - D^-1 A|: %.3g, coupling: %.2f\n",
                                     (double)M->survey.radius, (double)M->choice.coupling));
  if (M->scaling.left)
    PetscCall(PetscViewerASCIIPrintf(viewer, "of the matrix with the scaling of its diagonal taken off\n"));
  if (M->delicate)
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "full precision, because single would spoil a mode whose eigenvalue is %.0e\n",
                                     (double)M->outcome.slowest));
  if (M->outcome.reordered) PetscCall(MICOrderView(M->ordering.reason, viewer));
  PetscCall(M->method->view(M->state, viewer));
  if (M->placement.device)
    PetscCall(PetscViewerASCIIPrintf(viewer, "applied on %s\n", MICDeviceName(M->placement.device)));
  else if (M->settings.device)
    PetscCall(PetscViewerASCIIPrintf(viewer, "applied on the host, because %s\n",
                                     M->placement.obstacle ? MICObstacles[M->placement.obstacle]
                                                           : "no solve by " KSPMICCG ", " KSPMICGMRES " or " KSPMICAUTO
                                                             " has taken it to the device"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "work of one application: %.1f products with the matrix\n",
                                   (double)M->method->cost(M->state)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
