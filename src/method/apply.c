#include "method/apply.h"

/* Permutes once at each end */
static PetscErrorCode ApplyInOrder(MICPreconditioner *M, PetscBool transpose, int count, const PetscScalar *const b[],
                                   PetscScalar *const y[], PetscBool add)
{
  const MICOrder    *order   = M->outcome.reordered ? M->ordering.order : NULL;
  const int          threads = M->settings.threads;
  const PetscScalar *in[MIC_COLUMNS];
  PetscScalar       *out[MIC_COLUMNS];

  PetscFunctionBegin;
  if (!order)
    PetscFunctionReturn((transpose ? M->method->applyTranspose : M->method->apply)(M->state, count, b, y, add));
  PetscCall(MICWorkReserve(&M->permuted, order->n, 2 * (size_t)count));
  for (int c = 0; c < count; c++) {
    in[c]  = MICOrderEnter(order, threads, b[c], MICWorkVector(&M->permuted, 2 * (size_t)c));
    out[c] = MICWorkVector(&M->permuted, 2 * (size_t)c + 1);
    if (add) MICOrderEnter(order, threads, y[c], out[c]);
  }
  PetscCall((transpose ? M->method->applyTranspose : M->method->apply)(M->state, count, in, out, add));
  for (int c = 0; c < count; c++) MICOrderLeave(order, threads, out[c], y[c]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Conjugate(PetscInt n, PetscScalar v[])
{
  for (PetscInt i = 0; i < n; i++) v[i] = PetscConj(v[i]);
}

/* For a Hermitian M, M^T b = conj(M conj(b)). A negative definite one is negated for a solver that needs that. */
PetscErrorCode MICPreconditionerApply(MICPreconditioner *M, PetscBool transpose, int count,
                                      const PetscScalar *const b[], PetscScalar *const y[], PetscBool add)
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

    MICVectorUpdate(
        &M->settings, n,
        &(MICUpdate){.x = b[c], .y = scaled, .alpha = 1, .scale = transpose ? scaling->right : scaling->left});
    if (conjugate) Conjugate(n, scaled);
    in[c]  = scaled;
    out[c] = MICWorkVector(&M->scaled, 2 * (size_t)c + 1);
  }
  PetscCall(ApplyInOrder(M, turn, count, in, out, PETSC_FALSE));
  for (int c = 0; c < count; c++) {
    if (conjugate) Conjugate(n, out[c]);
    MICVectorUpdate(&M->settings, n,
                    &(MICUpdate){.x     = out[c],
                                 .y     = y[c],
                                 .alpha = sign,
                                 .scale = transpose ? scaling->left : scaling->right,
                                 .add   = add ? y[c] : NULL});
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
