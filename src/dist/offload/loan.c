/*
  A lent vector brings its entries to the host when asked for its array, as PETSc's own device vectors do. The few
  operations that a Krylov method needs go to the device. A duplicate may inherit these, so they keep no state.
*/
#include "dist/offload/loan.h"
#include "dist/offload/passes.h"
#include "dist/vectors.h"
#include "kernels/simd/isa.h"

static PetscScalar *Array(Vec v)
{
  return *(PetscScalar **)v->data;
}

static PetscErrorCode VecGetArray_Lent(Vec v, PetscScalar **array)
{
  *array = Array(v);
  return MICBringToHost(*array, MIC_CHANGE);
}

static PetscErrorCode VecGetArrayRead_Lent(Vec v, const PetscScalar **array)
{
  *array = Array(v);
  return MICBringToHost(*array, MIC_READ);
}

static PetscErrorCode VecGetArrayWrite_Lent(Vec v, PetscScalar **array)
{
  *array = Array(v);
  return MICBringToHost(*array, MIC_WRITE);
}

bool MICIsLent(Vec v)
{
  return v->ops->getarray == VecGetArray_Lent;
}

PetscErrorCode MICVecGetArray(Vec v, PetscScalar **array)
{
  if (!MICIsLent(v)) return VecGetArray(v, array);
  *array = Array(v);
  return PETSC_SUCCESS;
}

PetscErrorCode MICVecGetArrayRead(Vec v, const PetscScalar **array)
{
  return MICIsLent(v) ? MICVecGetArray(v, (PetscScalar **)array) : VecGetArrayRead(v, array);
}

PetscErrorCode MICVecGetArrayWrite(Vec v, PetscScalar **array)
{
  return MICIsLent(v) ? MICVecGetArray(v, array) : VecGetArrayWrite(v, array);
}

static PetscErrorCode Update(Vec y, const MICUpdate *u)
{
  return MICVectorUpdate(&(MICSettings){.isa = MICISAResolve(MAT_MICCSR_ISA_AUTO), .threads = 1}, y->map->n, u);
}

/* y = alpha x + beta y. With no beta, y is not read. */
static PetscErrorCode Combine(Vec Y, PetscScalar alpha, Vec X, PetscScalar beta)
{
  MICUpdate u = {.alpha = alpha, .beta = {beta}};

  PetscFunctionBegin;
  PetscCall(MICVecGetArrayRead(X, &u.x));
  PetscCall(beta == 0 ? MICVecGetArrayWrite(Y, &u.y) : MICVecGetArray(Y, &u.y));
  if (beta != 0) u.term[0] = u.y;
  PetscCall(Update(Y, &u));
  PetscCall(beta == 0 ? VecRestoreArrayWrite(Y, &u.y) : VecRestoreArray(Y, &u.y));
  PetscCall(VecRestoreArrayRead(X, &u.x));
  if (beta != 0) PetscCall(PetscLogFlops(2.0 * (PetscLogDouble)Y->map->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecPointwiseMult_Lent(Vec W, Vec X, Vec Y)
{
  MICUpdate u = {.y = Array(W), .alpha = 1};

  PetscFunctionBegin;
  PetscCall(MICVecGetArrayRead(X, &u.x));
  PetscCall(MICVecGetArrayRead(Y, &u.scale));
  PetscCall(Update(W, &u));
  PetscCall(VecRestoreArrayRead(Y, &u.scale));
  PetscCall(VecRestoreArrayRead(X, &u.x));
  PetscCall(PetscLogFlops((PetscLogDouble)W->map->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is no operation of the vector's, since PETSc's versions differ on a divisor of zero */
PetscErrorCode MICVecPointwiseDivide(Vec w, Vec x, Vec divisor)
{
  MICDevice device = MICIsLent(w) && MICIsLent(x) && MICIsLent(divisor) ? MICDeviceOf(Array(w)) : NULL;

  PetscFunctionBegin;
  if (device) PetscCall(MICDeviceQuotient(&device, w->map->n, Array(x), Array(divisor), Array(w)));
  PetscCall(device ? PetscObjectStateIncrease((PetscObject)w) : VecPointwiseDivide(w, x, divisor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecCopy_Lent(Vec x, Vec y)
{
  return Combine(y, 1, x, 0);
}

static PetscErrorCode VecAXPY_Lent(Vec y, PetscScalar alpha, Vec x)
{
  return Combine(y, alpha, x, 1);
}

static PetscErrorCode VecAYPX_Lent(Vec y, PetscScalar beta, Vec x)
{
  return Combine(y, 1, x, beta);
}

static void SetOperations(Vec v, const struct _VecOps *ops)
{
  v->ops->getarray      = ops->getarray;
  v->ops->getarrayread  = ops->getarrayread;
  v->ops->getarraywrite = ops->getarraywrite;
  v->ops->copy          = ops->copy;
  v->ops->axpy          = ops->axpy;
  v->ops->aypx          = ops->aypx;
  v->ops->pointwisemult = ops->pointwisemult;
}

bool MICIsLendable(Vec v)
{
  const char *type = ((PetscObject)v)->type_name;

  if ((strcmp(type, VECSEQ) != 0 && strcmp(type, VECMPI) != 0) || (v->ops->getarray && !MICIsLent(v))) return false;
  return !MICOverlapsPlaced(Array(v), v->map->n);
}

PetscErrorCode MICLend(MICLoan *loan, Vec v)
{
  static const struct _VecOps lent = {.getarray      = VecGetArray_Lent,
                                      .getarrayread  = VecGetArrayRead_Lent,
                                      .getarraywrite = VecGetArrayWrite_Lent,
                                      .copy          = VecCopy_Lent,
                                      .axpy          = VecAXPY_Lent,
                                      .aypx          = VecAYPX_Lent,
                                      .pointwisemult = VecPointwiseMult_Lent};

  PetscFunctionBegin;
  if (!MICIsLendable(v)) MICPlacementRefuse(&loan->placement, MIC_FOREIGN_VECTORS);
  if (loan->placement.obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(loan->count < MIC_MOST_LENT, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Too many vectors in one loan");
  if (!MICDeviceOf(Array(v))) PetscCall(MICPlaceVectors(&loan->placement, Array(v), v->map->n, (size_t)v->map->n, 1));
  PetscCall(PetscObjectReference((PetscObject)v));
  loan->vector[loan->count]   = v;
  loan->before[loan->count++] = *v->ops;
  SetOperations(v, &lent);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLoanEnd(MICLoan *loan)
{
  PetscFunctionBegin;
  MICPlacementWithdraw(&loan->placement);
  while (loan->count) {
    loan->count--;
    SetOperations(loan->vector[loan->count], &loan->before[loan->count]);
    PetscCall(VecDestroy(&loan->vector[loan->count]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICVecZeroOnDevice(Vec v)
{
  MICDevice device = MICDeviceOf(Array(v));
  MICSpan   span;

  PetscFunctionBegin;
  PetscCall(MICBring(&device, 1, &(MICUse){Array(v), MIC_WRITE}, &span));
  if (device) PetscCall(MICDeviceZero(device, span, (size_t)v->map->n * sizeof(PetscScalar)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
