/* Where montecarlo's survey does not tell, an operator's images of two hashed vectors and of their sum do */
#include "ksp/auto/form.h"
#include "ksp/auto/constants.h"

enum { U, V, SUM, IMAGE, VECTORS = 2 * IMAGE };

/* |D|^-1/2, which makes the operator's rows alike in size; or for the preconditioner its inverse */
static PetscErrorCode GetScale(Mat P, PetscBool ofPC, Vec scale)
{
  PetscScalar *s;

  PetscFunctionBegin;
  PetscCall(MICMatGetDiagonalOrOnes(P, scale));
  PetscCall(VecGetArray(scale, &s));
  for (PetscInt i = 0; i < P->rmap->n; i++) {
    const PetscReal root = s[i] == 0 ? 1 : PetscSqrtReal(PetscAbsScalar(s[i]));

    s[i] = ofPC ? root : 1 / root;
  }
  PetscCall(VecRestoreArray(scale, &s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeImage(KSP_MICAuto *a, PetscBool ofPC, Vec scale, Vec in, Vec scaled, Vec image)
{
  PetscFunctionBegin;
  PetscCall(VecPointwiseMult(scaled, scale, in));
  PetscCall(ofPC ? KSP_PCApply(a->ksp, scaled, image) : KSP_MatMult(a->ksp, a->A, scaled, image));
  PetscCall(VecPointwiseMult(image, scale, image));
  MICAutoSpend(a, MICProductWork(a->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only a preconditioner is asked whether it is linear */
static PetscErrorCode Probe(KSP_MICAuto *a, PetscBool ofPC, PetscBool3 *hermitian, PetscBool3 *linear)
{
  PetscScalar forth, back, *hashed;
  PetscReal   size, rest;
  Vec        *v, *spare;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(a->job->b, VECTORS, &v));
  PetscCall(VecDuplicateVecs(a->job->b, 2, &spare));
  PetscCall(GetScale(a->P, ofPC, spare[0]));
  for (int k = U; k <= V; k++) {
    PetscCall(VecGetArrayWrite(v[k], &hashed));
    PetscCall(MICVectorHash(&(MICSettings){.threads = 1}, a->P->rmap, NULL, k, hashed));
    PetscCall(VecRestoreArrayWrite(v[k], &hashed));
    PetscCall(TakeImage(a, ofPC, spare[0], v[k], spare[1], v[IMAGE + k]));
  }
  PetscCall(VecDot(v[IMAGE + U], v[V], &forth));
  PetscCall(VecDot(v[U], v[IMAGE + V], &back));
  PetscCall(VecNorm(v[IMAGE + U], NORM_2, &size));
  *hermitian = PetscBoolToBool3(PetscAbsScalar(forth - back) <= PROBE_ROUNDING * size);
  if (linear) *linear = PETSC_BOOL3_TRUE;
  if (linear && *hermitian != PETSC_BOOL3_TRUE) {
    PetscCall(VecWAXPY(v[SUM], 1, v[U], v[V]));
    PetscCall(TakeImage(a, ofPC, spare[0], v[SUM], spare[1], v[IMAGE + SUM]));
    PetscCall(VecAXPBYPCZ(v[IMAGE + SUM], -1, -1, 1, v[IMAGE + U], v[IMAGE + V]));
    PetscCall(VecNorm(v[IMAGE + SUM], NORM_2, &rest));
    *linear = PetscBoolToBool3(rest <= PROBE_ROUNDING * size);
  }
  PetscCall(VecDestroyVecs(VECTORS, &v));
  PetscCall(VecDestroyVecs(2, &spare));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoOperatorIsHermitian(KSP_MICAuto *a, PetscBool *hermitian)
{
  PetscFunctionBegin;
  *hermitian = (PetscBool)(a->definite && a->A == a->P && a->hasEntries && (a->steers || a->candidate == MIC_EXACT));
  if (*hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  if (a->form.hermitian == PETSC_BOOL3_UNKNOWN) PetscCall(Probe(a, PETSC_FALSE, &a->form.hermitian, NULL));
  *hermitian = (PetscBool)(a->form.hermitian == PETSC_BOOL3_TRUE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a factor, flexible GMRES saves the application that ends each restart of the other */
PetscErrorCode MICAutoChooseMethod(KSP_MICAuto *a, MICAutoMethod *method)
{
  MICForm  *form      = &a->form;
  PetscBool hermitian = a->definite, flexible = (PetscBool)(a->candidate == MIC_EXACT || !a->roomy);

  PetscFunctionBegin;
  *method = MIC_BY_REFINEMENT;
  if (MICAutoIsExact(a)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!a->steers && a->candidate == MIC_START) {
    if (form->linearPC == PETSC_BOOL3_UNKNOWN) PetscCall(Probe(a, PETSC_TRUE, &form->hermitianPC, &form->linearPC));
    hermitian = (PetscBool)(form->hermitianPC == PETSC_BOOL3_TRUE);
    if (form->linearPC != PETSC_BOOL3_TRUE) flexible = PETSC_TRUE;
  }
  if (form->indefinite || MICPCRescales(a->ksp->pc)) hermitian = PETSC_FALSE;
  if (hermitian) PetscCall(MICAutoOperatorIsHermitian(a, &hermitian));
  *method = hermitian ? MIC_BY_CG : flexible ? MIC_BY_FGMRES : MIC_BY_GMRES;
  PetscFunctionReturn(PETSC_SUCCESS);
}
