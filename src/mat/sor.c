#include "mat/sor.h"
#include "dist/operator.h"
#include "mat/copy.h"

static PetscBool HasFullDiagonal(const MICSparse *A)
{
  for (PetscInt i = 0; i < A->rows; i++) {
    const PetscInt k = MICLowerBound(A->col, A->start[i], A->start[i + 1], i);

    if (k == A->start[i + 1] || A->col[k] != i || A->val[k] == 0) return PETSC_FALSE;
  }
  return (PetscBool)(A->rows == A->cols);
}

/* The colouring, or NULL where AIJ must answer: it has the errors for a zero diagonal */
static PetscErrorCode GetColors(Mat A, MICColors **colors)
{
  Mat_MICCSR *mic = MatMICCSRData(A);
  MICPacked  *packed;

  PetscFunctionBegin;
  PetscCall(MatMICCSRPack(A, PETSC_FALSE, &packed));
  if (!mic->colors && HasFullDiagonal(&mic->copy[0].csr)) {
    PetscCall(PetscLogEventBegin(MIC_Pack, A, 0, 0, 0));
    mic->colors = MICColorsCreate(packed, &mic->copy[0].csr);
    PetscCall(PetscLogEventEnd(MIC_Pack, A, 0, 0, 0));
    MICCheckMemory(mic->colors);
  }
  if (!mic->colors) PetscCall(PetscInfo(A, "The diagonal has a zero; falling back to AIJ's SOR\n"));
  *colors = mic->colors;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSOR_SeqMICCSR(Mat A, Vec B, PetscReal omega, MatSORType flag, PetscReal shift, PetscInt its,
                                PetscInt localIts, Vec X)
{
  const bool forward          = flag & (SOR_FORWARD_SWEEP | SOR_LOCAL_FORWARD_SWEEP),
             backward         = flag & (SOR_BACKWARD_SWEEP | SOR_LOCAL_BACKWARD_SWEEP);
  const bool         fromZero = flag & SOR_ZERO_INITIAL_GUESS;
  Mat_MICCSR        *mic;
  MICColors         *colors = NULL;
  const PetscScalar *b;
  PetscScalar       *x;

  PetscFunctionBegin;
  if (!MatIsMICCSR(A)) PetscFunctionReturn(MatMICCSRBase(A)->sor(A, B, omega, flag, shift, its, localIts, X));
  PetscCall(MatMICCSRGetData(A, &mic));
  /* Eisenstat's trick mixes sweeps with triangular products, which must all be in one order */
  if (flag & (SOR_EISENSTAT | SOR_APPLY_UPPER | SOR_APPLY_LOWER))
    PetscCheck(mic->options.sor == MAT_MICCSR_SOR_AIJ, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "Eisenstat's SOR needs the rows in their own order. Drop -mat_miccsr_sor multicolor");
  if (mic->options.sor == MAT_MICCSR_SOR_MULTICOLOR) PetscCall(GetColors(A, &colors));
  if (!colors) {
    PetscCall(MatMICCSRBase(A)->sor(A, B, omega, flag, shift, its, localIts, X));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecGetArrayRead(B, &b));
  PetscCall(VecGetArray(X, &x));
  for (PetscInt sweep = 0; sweep < its * localIts; sweep++)
    MICColorsRelax(colors, b, omega, shift, forward, backward, fromZero && !sweep, x);
  PetscCall(VecRestoreArray(X, &x));
  PetscCall(VecRestoreArrayRead(B, &b));
  PetscCall(PetscLogFlops(2.0 * (forward + backward) * (PetscLogDouble)(its * localIts) *
                          (PetscLogDouble)mic->copy[0].csr.start[A->rmap->n]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
