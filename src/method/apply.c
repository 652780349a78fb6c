#include "method/apply.h"
#include "dist/offload/passes.h"

typedef enum { ENTER, LEAVE } Way;

static PetscErrorCode Permute(const MICPreconditioner *M, Way way, const PetscScalar x[], PetscScalar y[])
{
  const MICOrder *order  = M->ordering.order;
  MICDevice       device = M->placement.device;

  PetscFunctionBegin;
  PetscCall(MICDeviceGather(&device, order->n, M->orderThere[way], x, y));
  if (device) PetscFunctionReturn(PETSC_SUCCESS);
  if (way == ENTER) MICOrderEnter(order, M->settings.threads, x, y);
  else MICOrderLeave(order, M->settings.threads, x, y);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Permutes once at each end */
static PetscErrorCode ApplyInOrder(MICPreconditioner *M, PetscBool transpose, int count, const PetscScalar *const b[],
                                   PetscScalar *const y[], PetscBool add)
{
  const PetscScalar *in[MIC_COLUMNS];
  PetscScalar       *out[MIC_COLUMNS];

  PetscFunctionBegin;
  if (!M->outcome.reordered)
    PetscFunctionReturn((transpose ? M->method->applyTranspose : M->method->apply)(M->state, count, b, y, add));
  PetscCall(MICWorkReserve(&M->permuted, M->layout->n, 2 * (size_t)count));
  for (int c = 0; c < count; c++) {
    PetscScalar *ordered = MICWorkVector(&M->permuted, 2 * (size_t)c);

    in[c]  = ordered;
    out[c] = MICWorkVector(&M->permuted, 2 * (size_t)c + 1);
    PetscCall(Permute(M, ENTER, b[c], ordered));
    if (add) PetscCall(Permute(M, ENTER, y[c], out[c]));
  }
  PetscCall((transpose ? M->method->applyTranspose : M->method->apply)(M->state, count, in, out, add));
  for (int c = 0; c < count; c++) PetscCall(Permute(M, LEAVE, out[c], y[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Conjugate(PetscInt n, PetscScalar v[])
{
  for (PetscInt i = 0; i < n; i++) v[i] = PetscConj(v[i]);
}

/* For a Hermitian M, M^T b = conj(M conj(b)). A negative definite one is negated for a solver that needs that. */
static PetscErrorCode ApplyScaled(MICPreconditioner *M, PetscBool transpose, int count, const PetscScalar *const b[],
                                  PetscScalar *const y[], PetscBool add)
{
  const PetscInt     n         = M->layout->n;
  const PetscBool    turn      = (PetscBool)(transpose && !M->outcome.hermitian);
  const bool         conjugate = transpose && !turn && PetscDefined(USE_COMPLEX);
  const PetscReal    sign      = M->needs == MIC_NEEDS_DEFINITE ? M->outcome.sign : 1;
  const MICScaling  *scaling   = &M->scaling;
  const PetscScalar *in[MIC_COLUMNS];
  PetscScalar       *out[MIC_COLUMNS];

  PetscFunctionBegin;
  if (!scaling->left && !conjugate && sign > 0) PetscFunctionReturn(ApplyInOrder(M, turn, count, b, y, add));
  PetscCall(MICWorkReserve(&M->scaled, n, 2 * (size_t)count));
  for (int c = 0; c < count; c++) {
    PetscScalar *scaled = MICWorkVector(&M->scaled, 2 * (size_t)c);

    PetscCall(MICVectorUpdate(
        &M->settings, n,
        &(MICUpdate){.x = b[c], .y = scaled, .alpha = 1, .scale = transpose ? scaling->right : scaling->left}));
    if (conjugate) Conjugate(n, scaled);
    in[c]  = scaled;
    out[c] = MICWorkVector(&M->scaled, 2 * (size_t)c + 1);
  }
  PetscCall(ApplyInOrder(M, turn, count, in, out, PETSC_FALSE));
  for (int c = 0; c < count; c++) {
    if (conjugate) Conjugate(n, out[c]);
    PetscCall(MICVectorUpdate(&M->settings, n,
                              &(MICUpdate){.x     = out[c],
                                           .y     = y[c],
                                           .alpha = sign,
                                           .scale = transpose ? scaling->left : scaling->right,
                                           .add   = add ? y[c] : NULL}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A device has room for one vector's work. Methods that are not there may read their vectors as they please. */
PetscErrorCode MICPreconditionerApply(MICPreconditioner *M, PetscBool transpose, int count,
                                      const PetscScalar *const b[], PetscScalar *const y[], PetscBool add)
{
  const bool placed = M->placement.device;

  PetscFunctionBegin;
  for (int c = 0; c < count; c++) {
    if (placed) PetscCall(ApplyScaled(M, transpose, 1, &b[c], &y[c], add));
    else {
      PetscCall(MICBringToHost(b[c], MIC_READ));
      PetscCall(MICBringToHost(y[c], add ? MIC_CHANGE : MIC_WRITE));
    }
  }
  if (!placed) PetscCall(ApplyScaled(M, transpose, count, b, y, add));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICPreconditionerPlace(MICPreconditioner *M, MICDevice device)
{
  MICPlacement  *placement = &M->placement;
  const PetscInt n         = M->layout->n;

  PetscFunctionBegin;
  if (placement->device == device || placement->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  MICPlacementBegin(placement, device);
  if (M->method && M->method->place) PetscCall(M->method->place(M->state, placement));
  else MICPlacementRefuse(placement, MIC_NO_KERNEL_FOR_METHOD);
  if (M->outcome.reordered) {
    PetscCall(MICPlaceList(placement, n, M->ordering.order->old, &M->orderThere[ENTER]));
    PetscCall(MICPlaceList(placement, n, M->ordering.order->place, &M->orderThere[LEAVE]));
    PetscCall(MICWorkPlace(&M->permuted, n, 2, placement));
  }
  if (M->scaling.left || M->outcome.sign < 0) PetscCall(MICWorkPlace(&M->scaled, n, 2, placement));
  PetscCall(MICPlaceVectors(placement, M->scaling.left, n, (size_t)n, 1));
  PetscCall(MICPlaceVectors(placement, M->scaling.right, n, (size_t)n, 1));
  PetscCall(MICPlacementAgree(placement, M->layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
