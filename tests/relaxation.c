/* Multicolour SOR is SOR in some order of the rows */
#include "check.h"

static PetscErrorCode CreateColored(Mat aij, PetscInt threads, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(CreateOurs(aij, A));
  PetscCall(MatMICCSRSetSOR(*A, MAT_MICCSR_SOR_MULTICOLOR));
  PetscCall(MatMICCSRSetThreads(*A, threads));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From zero, the forward sweep solves (D / omega + L) f = b and the backward one (D / omega + U) g = b. With
   L + D + U = A in any order, the symmetric sweep s therefore equals f + backward(b - A f), and for a Hermitian matrix
   the backward sweep is the forward one's adjoint, with 2 Re(f^H b) = f^H A f + (2 / omega - 1) f^H D f. */
static PetscErrorCode CheckIdentities(Mat A, Mat aij, PetscReal omega, bool hermitian)
{
  Vec         b, f, g, s, r;
  PetscScalar dot[4];
  Mat         block, plain;

  PetscFunctionBeginUser;
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatGetDiagonalBlock(aij, &plain));
  PetscCall(MatCreateVecs(block, &b, &f));
  PetscCall(MatCreateVecs(block, &g, &s));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(FillUniform(b, 1));
  PetscCall(MatSOR(block, b, omega, SOR_FORWARD_SWEEP | SOR_ZERO_INITIAL_GUESS, 0, 1, 1, f));
  PetscCall(MatSOR(block, b, omega, SOR_SYMMETRIC_SWEEP | SOR_ZERO_INITIAL_GUESS, 0, 1, 1, s));
  PetscCall(MatResidual(plain, b, f, r));
  PetscCall(MatSOR(block, r, omega, SOR_BACKWARD_SWEEP | SOR_ZERO_INITIAL_GUESS, 0, 1, 1, g));
  PetscCall(VecAXPY(g, 1, f));
  PetscCall(ExpectClose(s, g, ROUNDING, "the symmetric sweep"));
  PetscCall(MatSOR(block, b, omega, SOR_SYMMETRIC_SWEEP, 0, 1, 1, g));
  PetscCall(MatSOR(block, b, omega, SOR_SYMMETRIC_SWEEP | SOR_ZERO_INITIAL_GUESS, 0, 2, 1, r));
  PetscCall(ExpectClose(r, g, ROUNDING, "the second sweep"));
  if (hermitian) {
    PetscCall(VecDot(b, f, &dot[0]));
    PetscCall(MatMult(plain, f, r));
    PetscCall(VecDot(r, f, &dot[1]));
    PetscCall(MatGetDiagonal(plain, r));
    PetscCall(VecPointwiseMult(r, r, f));
    PetscCall(VecDot(r, f, &dot[2]));
    Expect(PetscAbsScalar(2 * dot[0] - dot[1] - (2 / omega - 1) * dot[2]) <= ROUNDING * PetscAbsScalar(dot[2]),
           "the forward sweep is not a triangular solve");
    PetscCall(FillUniform(r, 2));
    PetscCall(MatSOR(block, r, omega, SOR_SYMMETRIC_SWEEP | SOR_ZERO_INITIAL_GUESS, 0, 1, 1, g));
    PetscCall(VecDot(s, r, &dot[2]));
    PetscCall(VecDot(b, g, &dot[3]));
    Expect(PetscAbsScalar(dot[2] - dot[3]) <= ROUNDING * PetscAbsScalar(dot[2]),
           "the symmetric sweep is not symmetric");
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&f));
  PetscCall(VecDestroy(&g));
  PetscCall(VecDestroy(&s));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckShape(const Shape *shape, PetscReal omega)
{
  const MatSORType sweep = SOR_LOCAL_SYMMETRIC_SWEEP | SOR_ZERO_INITIAL_GUESS;
  Mat              aij, A;
  Vec              b, x[2];

  PetscFunctionBeginUser;
  Case("%s, omega %g", shape->name, (double)omega);
  PetscCall(CreateShape(WORLD, shape, &aij));
  PetscCall(MatSetOption(aij, MAT_USE_INODES, PETSC_FALSE));
  PetscCall(MatCreateVecs(aij, &x[0], &b));
  PetscCall(VecDuplicate(b, &x[1]));
  PetscCall(FillUniform(b, 1));
  for (PetscInt threads = 1; threads <= 3; threads++) {
    BeginTeams();
    PetscCall(CreateColored(aij, threads, &A));
    PetscCall(MatSOR(A, b, omega, sweep, 0.25, 2, 1, x[threads > 1]));
    EndTeams(threads > 1, "the sweep");
    PetscCall(threads > 1 ? ExpectSameBits(x[1], x[0], "the sweep on threads")
                          : CheckIdentities(A, aij, omega, shape->make != GeneralStencil));
    if (threads == 3) { /* new values must reach the sweeps */
      PetscCall(MatScale(A, 2));
      PetscCall(MatSOR(A, b, omega, sweep, 0.5, 2, 1, x[1]));
      PetscCall(VecScale(x[1], 2));
      PetscCall(ExpectClose(x[1], x[0], ROUNDING, "the sweep with new values"));
    }
    PetscCall(MatDestroy(&A));
  }
  if (shape->rows <= 200) { /* one tile keeps AIJ's order */
    PetscCall(CreateColored(aij, 1, &A));
    for (int k = 0; k < 2; k++) PetscCall(MatSOR(k ? aij : A, b, omega, sweep, 0, 3, 2, x[k]));
    PetscCall(ExpectClose(x[0], x[1], ROUNDING, "the sweep of one tile"));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(VecDestroy(&b));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRefusals(void)
{
  Mat aij, A;
  Vec x, b;

  PetscFunctionBeginUser;
  Case("a zero diagonal gives AIJ's error, and Eisenstat ours");
  PetscCall(CreateShape(PETSC_COMM_SELF, &(Shape){NULL, ConstantStencil, 50, 50, false}, &aij));
  PetscCall(MatShift(aij, -6));
  PetscCall(CreateColored(aij, 1, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatSetErrorIfFailure(k ? aij : A, PETSC_TRUE));
    ExpectError(MatSOR(k ? aij : A, b, 1, SOR_FORWARD_SWEEP, 0, 1, 1, x), "Zero diagonal");
  }
  ExpectError(MatSOR(A, b, 1, SOR_EISENSTAT, 0, 1, 1, x), "Drop -mat_miccsr_sor multicolor");
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestRelaxation(void)
{
  static const Shape shapes[] = {{"constant stencil", ConstantStencil, 30000, 30000, false},
                                 {"symmetric stencil", SymmetricStencil, 20001, 20001, true},
                                 {"general stencil", GeneralStencil, 9000, 9000, false},
                                 {"elastic", Elastic, 9000, 9000, false},
                                 {"one dense row", Arrow, 60000, 60000, false},
                                 {"one tile", GeneralStencil, 200, 200, false}};

  PetscFunctionBeginUser;
  for (int s = 0; s < COUNT(shapes); s++)
    for (int k = 0; k < 2; k++) PetscCall(CheckShape(&shapes[s], k ? 1.3 : 1));
  PetscCall(CheckRefusals());
  PetscFunctionReturn(PETSC_SUCCESS);
}
