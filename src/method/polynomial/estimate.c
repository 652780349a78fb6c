/*
  A short estimate of the spectrum of K: Arnoldi's process, or Lanczos's where that is enough, from a vector hashed
  from the global indices. The Ritz values give the interval. The harmonic Ritz values, the eigenvalues of
  H + h^2 H^-H e e^T, are the roots of the GMRES polynomial.

  This is not the block process of micgmres, which needs these Ritz values for its shifts, and keeps every vector.
  Lanczos's keeps three of its eleven.
*/
#include "method/polynomial/estimate.h"
#include <petscblaslapack.h>
#include "method/polynomial/hessenberg.h"
#include "method/polynomial/constants.h"

#define STRIDE (MIC_MOST_GMRES_DEGREE + 2) /* of the Hessenberg matrix, by columns */

PetscLogEvent MIC_Spectrum;

static PetscReal Flatten(PetscScalar z)
{
  return PetscRealPart(z) + PetscImaginaryPart(z);
}

/* GMRES's relative residual after so many steps: 1 / |q|, where q H = 0 and q starts with 1 */
static PetscReal Residual(PetscInt steps, const PetscScalar H[])
{
  PetscScalar q[STRIDE] = {1};
  PetscReal   squares   = 1;

  for (PetscInt j = 0; j < steps; j++) {
    for (PetscInt i = 0; i <= j; i++) q[j + 1] -= q[i] * H[j * STRIDE + i] / H[j * STRIDE + j + 1];
    squares += PetscRealPart(q[j + 1] * PetscConj(q[j + 1]));
  }
  return 1 / PetscSqrtReal(squares);
}

PetscErrorCode MICMemoClear(MICMemo *memo)
{
  PetscFunctionBegin;
  PetscCall(PetscLayoutDestroy(&memo->layout));
  MICFree(memo->image);
  *memo = (MICMemo){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the memo still holds, given size times the first product. If not, it starts anew. */
static PetscErrorCode Recall(const MICBase *base, MICQuestion asked, const PetscScalar product[], PetscReal size,
                             MICMemo *memo, int *holds)
{
  const MICQuestion last = memo->spectrum.asked;
  const PetscInt    n    = base->layout->n;
  const PetscReal   drift =
      MICUnder(ESTIMATE_DRIFT) * PetscMin(1, memo->spectrum.most) / (asked.roots ? (PetscReal)asked.steps : 1);
  PetscBool same = PETSC_FALSE;

  PetscFunctionBegin;
  if (memo->layout) PetscCall(PetscLayoutCompare(memo->layout, base->layout, &same));
  *holds = same && memo->hermitian == base->hermitian && last.steps == asked.steps && last.roots == asked.roots &&
           last.mayShrink == asked.mayShrink;
  for (PetscInt i = 0; i < n && *holds; i++) *holds = PetscAbsReal(Flatten(size * product[i]) - memo->image[i]) < drift;
  if (same) PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, holds, 1, MPI_INT, MPI_LAND, base->layout->comm));
  if (*holds) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICMemoClear(memo));
  PetscCall(PetscLayoutReference(base->layout, &memo->layout));
  memo->hermitian = base->hermitian;
  memo->image     = MICAllocate((size_t)n, sizeof *memo->image);
  MICCheckMemory(memo->image);
  for (PetscInt i = 0; i < n; i++) memo->image[i] = (float)Flatten(size * product[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills H, and lowers *steps if the space closes or the residual is enough; to 0 if the memo holds. Vectors are
   orthogonalised against the last window of them, and are never normalised in memory: basis vector j is v[j] / norm[j].
 */
static PetscErrorCode Arnoldi(MICBase *base, MICQuestion asked, MICMemo *memo, PetscInt *steps, PetscScalar H[])
{
  const PetscInt     window = base->hermitian && !asked.roots ? 2 : *steps;
  const PetscReal    enough = asked.mayShrink ? ENOUGH_RESIDUAL : 0;
  int                holds  = 0;
  const PetscScalar *v[STRIDE];
  PetscScalar        dot[1];
  PetscReal          norm[STRIDE], largest = 0;
  MICWork            basis = {0};

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&basis, base->layout->n, (size_t)window + 1));
  PetscCall(MICVectorHash(&base->settings, base->layout, base->index, 0, basis.at));
  v[0] = basis.at;
  PetscCall(MICVectorDots(&base->settings, base->layout, 1, v, v[0], dot));
  norm[0] = PetscSqrtReal(PetscRealPart(dot[0]));
  for (PetscInt j = 0; j < *steps; j++) {
    PetscScalar   *w = MICWorkVector(&basis, (size_t)((j + 1) % (window + 1))), *h = H + j * STRIDE;
    const PetscInt first = PetscMax(0, j + 1 - window);

    PetscCall(MICBaseMultiply(base, 1, &(MICUpdate){.x = v[j], .y = w, .alpha = 1 / norm[j], .term = {v[j]}}));
    if (!j) PetscCall(Recall(base, asked, w, norm[0], memo, &holds));
    if (holds) break;
    PetscCall(MICVectorDots(&base->settings, base->layout, j + 1 - first, v + first, w, h + first));
    for (PetscInt i = first; i <= j; i += MIC_TERMS) {
      MICUpdate u = {.x = w, .y = w, .alpha = 1};

      for (PetscInt k = i; k <= j && k < i + MIC_TERMS; k++) {
        h[k] /= norm[k];
        largest       = PetscMax(largest, PetscAbsScalar(h[k]));
        u.term[k - i] = v[k];
        u.beta[k - i] = -h[k] / norm[k];
      }
      PetscCall(MICVectorUpdate(&base->settings, base->layout->n, &u));
    }
    v[j + 1] = w;
    PetscCall(MICVectorDots(&base->settings, base->layout, 1, &v[j + 1], w, dot));
    h[j + 1] = norm[j + 1] = PetscSqrtReal(PetscRealPart(dot[0]));
    /* A NaN ends the process too */
    if (!(norm[j + 1] > CLOSED_SPACE * largest) || Residual(j + 1, H) < enough) *steps = j + 1;
  }
  if (holds) *steps = 0;
  MICWorkFree(&basis);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where H is singular, GMRES has stalled in its last step, and the Ritz values stand in */
static PetscErrorCode HarmonicRitzValues(PetscBLASInt n, const PetscScalar H[], MICSpectrum *s)
{
  PetscBLASInt ld = STRIDE, one   = 1, pivot[STRIDE], info;
  PetscScalar *adjoint, f[STRIDE] = {0};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(STRIDE * n, &adjoint));
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) adjoint[j * STRIDE + i] = PetscConj(H[i * STRIDE + j]);
  f[n - 1] = H[(n - 1) * STRIDE + n] * H[(n - 1) * STRIDE + n];
  PetscCallBLAS("LAPACKgesv", LAPACKgesv_(&n, &one, adjoint, &ld, pivot, f, &ld, &info));
  PetscCall(PetscFree(adjoint));
  PetscCall(MICHessenbergEigenvalues(n, H, STRIDE, info ? NULL : f, s->real, s->imaginary));
  s->roots = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICEstimate(MICBase *base, MICQuestion asked, MICMemo *memo, MICSpectrum *s, MICFailure *failure)
{
  PetscInt     steps = PetscMin(asked.steps, base->layout->N);
  PetscScalar *H;
  PetscBool    finite = PETSC_TRUE;

  PetscFunctionBegin;
  *s = (MICSpectrum){.asked = asked, .steps = 1, .least = 1, .most = 1};
  if (!steps) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(MIC_Spectrum, 0, 0, 0, 0));
  PetscCall(PetscCalloc1(STRIDE * steps, &H));
  PetscCall(Arnoldi(base, asked, memo, &steps, H));
  for (PetscInt k = 0; k < STRIDE * steps; k++)
    if (PetscIsInfOrNanScalar(H[k])) finite = PETSC_FALSE;
  if (!steps) *s = memo->spectrum;
  else if (finite) {
    PetscCall(MICHessenbergEigenvalues(steps, H, STRIDE, NULL, s->real, s->imaginary));
    s->steps    = steps;
    s->coupling = PetscSqr(PetscRealPart(H[1]));
    s->least = s->most = s->real[0];
    for (PetscInt i = 0; i < steps; i++) {
      s->least = PetscMin(s->least, s->real[i]);
      s->most  = PetscMax(s->most, s->real[i] + PetscAbsReal(s->imaginary[i]));
    }
    s->residual = Residual(steps, H);
    if (asked.roots) PetscCall(HarmonicRitzValues((PetscBLASInt)steps, H, s));
    /* Keeps the preconditioner of a Hermitian matrix exactly Hermitian */
    for (PetscInt i = 0; base->hermitian && i < steps; i++) s->imaginary[i] = 0;
    memo->spectrum = *s;
  }
  PetscCall(PetscFree(H));
  PetscCall(PetscLogEventEnd(MIC_Spectrum, 0, 0, 0, 0));
  if (!finite)
    MICFail(failure,
            "a product with the scaled matrix gave a NaN or an Inf. Check the matrix's values, or use -pc_type lu");
  PetscFunctionReturn(PETSC_SUCCESS);
}
