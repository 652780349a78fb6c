/*
  A block v_1 ... v_s starts from v_0, the last vector of Q. One pass projects it, a TSQR makes it orthonormal, and its
  coordinates G then give the next columns of H, since A v_i is known both from the polynomials and as Q H G_i.

  That divides by the diagonal of G, which magnifies the rounding of this block and the errors of those before. Both
  that and the loss of orthogonality are estimated as they grow, and a block is cut short where either is too large.
*/
#include "ksp/gmres/arnoldi.h"

/* Of H, which limits what one restart can gain on an ill-conditioned matrix */
#define MOST_ERROR (0.1 * PETSC_SQRT_MACHINE_EPSILON / PETSC_MACHINE_EPSILON)
#define MUCH_SKEW  (100 * PETSC_SQRT_MACHINE_EPSILON) /* from which a block is projected again */
#define MOST_SKEW  1e-2                               /* which that can still mend */

PetscErrorCode MICArnoldiCreate(PetscLayout layout, int columns, MICArnoldi *a)
{
  const size_t ld = (size_t)columns + 1;

  PetscFunctionBegin;
  *a = (MICArnoldi){.basis.layout = layout, .ld = (int)ld};
  PetscCall(MICWorkReserve(&a->basis.work, layout->n, ld + 1));
  PetscCall(PetscCalloc5(ld * ld, &a->H, ld * ld, &a->U, ld, &a->cosine, ld, &a->sine, ld, &a->rhs));
  PetscCall(PetscCalloc3(ld * (MIC_BLOCK + 1), &a->G, ld * MIC_BLOCK, &a->again, ld, &a->error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICArnoldiDestroy(MICArnoldi *a)
{
  PetscFunctionBegin;
  MICWorkFree(&a->basis.work);
  PetscCall(PetscFree5(a->H, a->U, a->cosine, a->sine, a->rhs));
  PetscCall(PetscFree3(a->G, a->again, a->error));
  *a = (MICArnoldi){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last H stays until the next block, for its spectrum */
PetscErrorCode MICArnoldiStart(MICArnoldi *a, PetscReal *norm)
{
  MICUpper R;

  PetscFunctionBegin;
  PetscCall(MICBasisAdd(&a->basis, 0, 0, 1, NULL, 0, &R));
  PetscCall(MICBasisDivide(&a->basis, 0, 1, &R));
  a->columns = a->taken = 0;
  a->skew               = PETSC_MACHINE_EPSILON;
  a->rhs[0] = *norm = PetscRealPart(R.at[0][0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Square(PetscScalar z)
{
  return PetscRealPart(z * PetscConj(z));
}

static PetscReal Squares(int n, const PetscScalar v[])
{
  PetscReal sum = 0;

  for (int k = 0; k < n; k++) sum += Square(v[k]);
  return sum;
}

static void Negate(const MICArnoldi *a, int count, PetscScalar C[])
{
  for (int i = 0; i < count; i++)
    for (int k = 0; k <= a->columns; k++) C[i * a->ld + k] = -C[i * a->ld + k];
}

/* The products of v_0 come along, and show how orthogonal Q is */
static PetscErrorCode Project(MICArnoldi *a, int count, MICUpper *R)
{
  const int    j = a->columns, ld = a->ld;
  PetscScalar *G = a->G;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(G, (size_t)ld * (count + 1)));
  PetscCall(MICBasisDots(&a->basis, j + 1, j, count + 1, G, ld));
  for (int k = 0; k <= j; k++) {
    a->skew = PetscMax(a->skew, PetscAbsScalar(G[k] - (k == j)));
    G[k]    = k == j;
  }
  Negate(a, count, G + ld);
  PetscCall(MICBasisAdd(&a->basis, j + 1, j + 1, count, G + ld, ld, R));
  Negate(a, count, G + ld);
  for (int i = 0; i < count; i++) PetscCall(PetscArraycpy(G + (i + 1) * ld + j + 1, R->at[i], i + 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns how many vectors of the block are fit to keep, and the skew that they are expected to have */
static int Judge(MICArnoldi *a, int count, const MICUpper *R, PetscReal *skew)
{
  const int j = a->columns;
  PetscReal growth[MIC_BLOCK];

  *skew = 0;
  for (int i = 0; i < count; i++) {
    const PetscScalar *from = a->G + i * a->ld, *to = from + a->ld;
    PetscReal          error = Squares(j + i + 1, from), size = Squares(j + i + 2, to);

    if (R->at[i][i] == 0) return PetscMax(i, 1);
    for (int k = 0; k < j + i; k++) error += Square(from[k] * a->error[k]);
    for (int k = 0; k < i; k++) size += Square(R->at[i][k] * growth[k]);
    a->error[j + i] = PetscSqrtReal(error) / PetscAbsScalar(from[j + i]);
    growth[i]       = PetscSqrtReal(size) / PetscAbsScalar(R->at[i][i]);
    if (i && !(a->error[j + i] < MOST_ERROR && a->skew * growth[i] < MOST_SKEW)) return i;
    *skew = PetscMax(*skew, a->skew * growth[i]);
  }
  return count;
}

/* W = W' + Q C, so the block W R has C R more of Q. W' is as orthonormal as W but for the square of C. */
static PetscErrorCode ProjectAgain(MICArnoldi *a, int count, const MICUpper *R)
{
  const int j = a->columns, ld = a->ld;

  PetscFunctionBegin;
  PetscCall(MICBasisDots(&a->basis, j + 1, j + 1, count, a->again, ld));
  for (int i = 0; i < count; i++)
    for (int l = 0; l <= i; l++)
      for (int k = 0; k <= j; k++) a->G[(i + 1) * ld + k] += a->again[l * ld + k] * R->at[i][l];
  Negate(a, count, a->again);
  PetscCall(MICBasisAdd(&a->basis, j + 1, j + 1, count, a->again, ld, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* H G_i = scale G_(i+1) + shift_i G_i - pair_i G_(i-1), where only the last column of H is unknown */
static void AddColumn(MICArnoldi *a, const MICNewton *newton, int i)
{
  const int          ld = a->ld, last = a->columns++;
  const PetscScalar *g = a->G + i * ld;
  PetscScalar       *h = a->H + (size_t)last * ld;

  for (int k = 0; k <= last + 1; k++)
    h[k] = newton->scale * g[ld + k] + newton->shift[i] * g[k] - (i ? newton->pair[i] * g[k - ld] : 0);
  for (int c = 0; c < last && i; c++)
    for (int k = 0; k <= c + 1; k++) h[k] -= g[c] * a->H[(size_t)c * ld + k];
  for (int k = 0; k <= last + 1; k++) h[k] /= g[last];
}

PetscErrorCode MICArnoldiExtend(MICArnoldi *a, const MICNewton *newton, int count)
{
  MICUpper  R;
  PetscReal skew;

  PetscFunctionBegin;
  a->error[a->columns] = 1;
  PetscCall(Project(a, count, &R));
  count = Judge(a, count, &R, &skew);
  PetscCall(MICBasisDivide(&a->basis, a->columns + 1, count, &R));
  if (skew > MUCH_SKEW) PetscCall(ProjectAgain(a, count, &R));
  for (int i = 0; i < count; i++) AddColumn(a, newton, i);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal MICArnoldiTake(MICArnoldi *a)
{
  const int    j = a->taken;
  PetscScalar *u = memcpy(a->U + (size_t)j * a->ld, a->H + (size_t)j * a->ld, ((size_t)j + 2) * sizeof *u);

  for (int k = 0; k < j; k++) {
    const PetscScalar above = u[k];

    u[k]     = PetscConj(a->cosine[k]) * above + a->sine[k] * u[k + 1];
    u[k + 1] = a->cosine[k] * u[k + 1] - a->sine[k] * above;
  }
  const PetscReal size = hypot(PetscAbsScalar(u[j]), PetscAbsScalar(u[j + 1]));

  if (size == 0) return -1;
  a->cosine[j]  = u[j] / size;
  a->sine[j]    = u[j + 1] / size;
  u[j]          = size;
  u[j + 1]      = 0;
  a->rhs[j + 1] = -a->sine[j] * a->rhs[j];
  a->rhs[j] *= PetscConj(a->cosine[j]);
  a->taken++;
  return PetscAbsScalar(a->rhs[j + 1]);
}

PetscErrorCode MICArnoldiSolve(MICArnoldi *a, const PetscScalar **solution)
{
  PetscScalar *y = memcpy(a->again, a->rhs, (size_t)a->taken * sizeof *y);

  for (int j = a->taken - 1; j >= 0; j--) {
    const PetscScalar *u = a->U + (size_t)j * a->ld;

    y[j] /= u[j];
    for (int k = 0; k < j; k++) y[k] -= y[j] * u[k];
  }
  *solution = MICWorkVector(&a->basis.work, (size_t)a->ld);
  return MICBasisCombine(&a->basis, a->taken, y, a->ld);
}
