/* The parts that the methods are composed of, each alone, with AIJ as the oracle */
#include "check.h"
#include "dist/transpose.h"
#include "mat/residual.h"
#include "method/polynomial/diagonal.h"
#include "method/polynomial/smoother.h"

static const MICSettings settings = {.isa = MAT_MICCSR_ISA_PORTABLE, .threads = 2};

/* y = 2 op x - b, and its products with b and itself */
static PetscErrorCode CheckUpdate(MICOperator op, Mat aij)
{
  PetscScalar dot[2], wantedDot[2];
  MICUpdate   u = {.alpha = 2, .beta = {-1}, .dot = dot, .dots = 2};
  Vec         x, b, y, wanted;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(aij, &x, &b));
  PetscCall(VecDuplicate(b, &y));
  PetscCall(VecDuplicate(b, &wanted));
  PetscCall(FillUniform(x, 1));
  PetscCall(FillUniform(b, 2));
  PetscCall(MatMult(aij, x, wanted));
  PetscCall(VecAXPBY(wanted, -1, 2, b));
  PetscCall(VecMDot(wanted, 2, (Vec[]){b, wanted}, wantedDot));
  PetscCall(VecGetArrayRead(x, &u.x));
  PetscCall(VecGetArrayRead(b, &u.term[0]));
  PetscCall(VecGetArray(y, &u.y));
  u.with[0] = u.term[0];
  u.with[1] = u.y;
  PetscCall(MICOperatorApply(op, 1, &u));
  PetscCall(VecRestoreArray(y, &u.y));
  PetscCall(VecRestoreArrayRead(b, &u.term[0]));
  PetscCall(VecRestoreArrayRead(x, &u.x));
  PetscCall(ExpectClose(y, wanted, ROUNDING, "the update"));
  for (int k = 0; k < 2; k++)
    Expect(PetscAbsScalar(dot[k] - wantedDot[k]) <= ROUNDING * PetscAbsScalar(wantedDot[1]), "dot product %d is off",
           k);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&wanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Threads share the columns of a banded matrix, and leave a scattered one to the first */
static PetscErrorCode CheckTranspose(const Shape *shape)
{
  MICRows   rows, ours, theirs;
  MICSparse got, wanted;
  Mat       A, T;

  PetscFunctionBeginUser;
  Case("the transpose of %s, by a team", shape->name);
  PetscCall(CreateShape(WORLD, shape, &A));
  PetscCall(MatHermitianTranspose(A, MAT_INITIAL_MATRIX, &T));
  PetscCall(MICMatGetRows(A, &rows));
  PetscCall(MICMatGetRows(T, &theirs));
  BeginTeams();
  PetscCall(MICRowsTranspose(&rows, PETSC_TRUE, 3, &ours));
  EndTeams(true, "the transposition");
  PetscCall(MICRowsJoin(&ours, &got));
  PetscCall(MICRowsJoin(&theirs, &wanted));
  Expect(MICSparseHash(&got, false, 0) == MICSparseHash(&wanted, false, 0), "the pattern differs");
  for (PetscInt k = 0; k < PetscMin(got.start[got.rows], wanted.start[wanted.rows]); k++)
    if (!Expect(got.val[k] == wanted.val[k], "entry %d differs", (int)k)) break;
  MICSparseFree(&got);
  MICSparseFree(&wanted);
  MICRowsDestroy(&ours);
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOperator(const Shape *shape)
{
  MICOperator op = NULL, transposed = NULL;
  MICRows     borrowed, rows;
  MICSparse   arrays;
  Mat         A, T;

  PetscFunctionBeginUser;
  Case("an operator from the arrays of %s, and its transpose", shape->name);
  PetscCall(CreateShape(WORLD, shape, &A));
  PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &T));
  PetscCall(MICMatGetRows(A, &borrowed));
  PetscCall(MICRowsJoin(&borrowed, &arrays));
  PetscCall(MICRowsCreate(A->rmap, A->cmap, &arrays, &rows));
  PetscCall(MICOperatorSet(&rows, &(MICSource){.settings = settings}, &op));
  MICRowsDestroy(&rows);
  PetscCall(MICOperatorTranspose(op, &transposed));
  PetscCall(CheckUpdate(op, A));
  PetscCall(CheckUpdate(transposed, T));
  PetscCall(MICOperatorDestroy(&op));
  PetscCall(MICOperatorDestroy(&transposed));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From a guess g, the steps give g + p(K) (h - K g) */
static PetscErrorCode CheckGuess(PetscInt degree)
{
  const MICWeighting weighting = {.weights = PC_MONTECARLO_WEIGHTS_SMOOTHER, .degree = degree, .upper = 2};
  enum { H, GUESS, REST, STEP, SPARE, GOT, VECTORS };
  MICSmoother   smoother = {0};
  MICFailure    failure  = {{0}};
  MICSystem     system;
  Mat           A;
  Vec           like, *v;
  PetscScalar **a;

  PetscFunctionBeginUser;
  Case("a smoother of degree %d from a guess", (int)degree);
  PetscCall(CreateSquare(GeneralStencil, 3000, &A));
  PetscCall(MICSystemCreate(A, &settings, &system, &failure));
  PetscCall(MICBaseStart(&smoother.base, &MICDiagonalBase, &system));
  PetscCall(MICBaseFold(&smoother.base, &system, degree + 1));
  PetscCall(MICPolynomialSet(&smoother.polynomial, &weighting, NULL));
  PetscCall(MatCreateVecs(A, &like, NULL));
  PetscCall(VecDuplicateVecs(like, VECTORS, &v));
  PetscCall(FillUniform(v[H], 1));
  PetscCall(FillUniform(v[GUESS], 2));
  PetscCall(MatMult(A, v[GUESS], v[REST]));
  PetscCall(MatGetDiagonal(A, like));
  PetscCall(VecPointwiseDivide(v[REST], v[REST], like));
  PetscCall(VecAYPX(v[REST], -1, v[H]));
  PetscCall(VecGetArrays(v, VECTORS, &a));
  PetscCall(MICSmootherSmooth(&smoother, 1, &(MICSmoothing){.h = a[REST], .z = a[STEP], .spare = a[SPARE]}));
  for (PetscInt i = 0; i < A->rmap->n; i++) a[STEP][i] += a[GUESS][i];
  PetscCall(MICSmootherSmooth(
      &smoother, 1,
      &(MICSmoothing){.h = a[H], .z = a[GUESS], .spare = a[SPARE], .y = a[GOT], .factor = 1, .fromGuess = PETSC_TRUE}));
  PetscCall(VecRestoreArrays(v, VECTORS, &a));
  PetscCall(ExpectClose(v[GOT], v[STEP], ROUNDING, "the result"));
  PetscCall(VecDestroyVecs(VECTORS, &v));
  PetscCall(VecDestroy(&like));
  PetscCall(MICSmootherDestroy(&smoother));
  PetscCall(MICSystemDestroy(&system));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The weights of a transposed solve are those of the transpose */
static PetscErrorCode CheckTransposedWeights(MatType type)
{
  MICResidual residual[2] = {{0}};
  Mat         aij, A[2];

  PetscFunctionBeginUser;
  Case("the weights of a transposed residual, with type %s", type);
  PetscCall(CreateSquare(GeneralStencil, 200, &aij));
  PetscCall(MatConvert(aij, type, MAT_INITIAL_MATRIX, &A[0]));
  PetscCall(MatTranspose(aij, MAT_INPLACE_MATRIX, &aij));
  PetscCall(MatConvert(aij, type, MAT_INITIAL_MATRIX, &A[1]));
  for (int k = 0; k < 2; k++) PetscCall(MICResidualSet(&residual[k], A[k], (PetscBool)!k));
  PetscCall(ExpectClose(residual[0].weight, residual[1].weight, ROUNDING, "the weights"));
  for (int k = 0; k < 2; k++) {
    PetscCall(MICResidualDestroy(&residual[k]));
    PetscCall(MatDestroy(&A[k]));
  }
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestParts(void)
{
  static const Shape shapes[] = {{"a stencil", GeneralStencil, 30000, 30000, false},
                                 {"a tall matrix", Scattered, 5000, 300, true},
                                 {"a wide matrix", Scattered, 300, 90000, false},
                                 {"mostly empty rows", Gappy, 6000, 700, false},
                                 {"long rows", Dense, 5, 40001, false}};

  PetscFunctionBeginUser;
  for (int s = 0; s < COUNT(shapes); s++) PetscCall(CheckTranspose(&shapes[s]));
  for (int s = 0; s < COUNT(shapes); s++) PetscCall(CheckOperator(&shapes[s]));
  for (PetscInt degree = 0; degree < 5; degree++) PetscCall(CheckGuess(degree));
  Case("the parts free what they allocate");
  Expect(!MICArraysInUse(), "%ld arrays are left", MICArraysInUse());
  PetscCall(CheckTransposedWeights(MATAIJ));
  PetscCall(CheckTransposedWeights(MATBAIJ));
  if (PetscGlobalSize == 1) PetscCall(CheckTransposedWeights(MATDENSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
