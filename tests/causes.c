/* The choice, the precision and the reuse follow what makes a matrix hard, and nothing else */
#include "networks.h"

#define EDGE 100
#define CG   "-ksp_type cg"

static PetscReal parameter;
static int       shape;

static void ExpectAlike(const Judgement *got, const Judgement *other, double factor, const char what[])
{
  Expect((double)got->iterations <= factor * (double)other->iterations + 1, "%d iterations, and %d %s",
         (int)got->iterations, (int)other->iterations, what);
}

static PetscReal Even(PETSC_UNUSED PetscInt edge, PETSC_UNUSED PetscInt i, PETSC_UNUSED PetscInt j)
{
  return 1;
}

/* Squares, a thin bar, a ring, or pairs of points */
static bool IsInside(PetscInt i)
{
  const PetscInt x = i % EDGE, y = i / EDGE, radius = PetscSqr(x - 50) + PetscSqr(y - 50);

  if (shape == 0) return x % 33 > 24 && y % 33 > 24;
  if (shape == 1) return y == 61 && x > 10 && x < 90;
  return shape == 2 ? radius > 800 && radius < 1000 : x % 20 / 2 == 5 && y % 20 == 11;
}

static PetscReal Inclusions(PETSC_UNUSED PetscInt edge, PetscInt i, PetscInt j)
{
  return IsInside(i) && IsInside(j) ? parameter : 1;
}

/* The solution is whole numbers that are level across the inclusions, so b is exact */
static PetscErrorCode CheckInclusions(int bits)
{
  PetscInt  begin, end;
  Judgement j;
  Mat       A;
  Vec       wanted;
  KSP       ksp;

  PetscFunctionBeginUser;
  Case("floating inclusions of shape %d and contrast 2^%d", shape, bits);
  parameter = PetscPowRealInt(2, bits);
  PetscCall(NetworkSquare(EDGE, Inclusions, true));
  PetscCall(NetworkEnd(&A));
  PetscCall(MatCreateVecs(A, &wanted, NULL));
  PetscCall(VecGetOwnershipRange(wanted, &begin, &end));
  for (PetscInt i = begin; i < end; i++)
    PetscCall(VecSetValue(wanted, i, IsInside(i) ? 40 : (PetscReal)(i % 89), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(wanted));
  PetscCall(VecAssemblyEnd(wanted));
  PetscCall(CreateDefaultSolver(A, CG, &ksp));
  PetscCall(SolveAndJudge(ksp, NULL, wanted, &j));
  Expect(j.reason > 0 && j.error < 1e-6 + 100 * PETSC_MACHINE_EPSILON * parameter, "%s with an error of %g",
         KSPConvergedReasons[j.reason], (double)j.error);
  PetscCall(ExpectInView((PetscObject)ksp, bits > 20 ? "single would spoil" : "precision: single"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&wanted));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Fading(PetscInt edge, PetscInt i, PetscInt j)
{
  return (j - i == edge) == shape ? PetscPowReal(10, -parameter / 2) : 1;
}

/* Five more links close at each step */
static PetscReal Contact(PETSC_UNUSED PetscInt edge, PetscInt i, PetscInt j)
{
  return Noise((uint64_t)(i + j) * 2 + (j == i + 1)) < parameter * 2.5e-4 ? 1e6 : 1 + Noise((uint64_t)i) * 9;
}

static PetscErrorCode CheckSequence(Conductor *conductance, const char name[])
{
  Judgement kept, fresh;
  KSP       ksp = NULL;
  Mat       A;

  PetscFunctionBeginUser;
  for (int step = 0; step <= 12; step++) {
    Case("%s, step %d", name, step);
    parameter = step;
    PetscCall(NetworkSquare(EDGE, conductance, true));
    for (PetscInt i = 0; i < EDGE * EDGE; i += EDGE) NetworkAdd(i, i, 1);
    PetscCall(NetworkEnd(&A));
    PetscCall(ksp ? KSPSetOperators(ksp, A, A) : CreateDefaultSolver(A, CG " -pc_montecarlo_type multilevel", &ksp));
    PetscCall(SolveAndJudge(ksp, NULL, NULL, &kept));
    PetscCall(SolveOnce(A, CG " -pc_montecarlo_type multilevel", NULL, &fresh));
    ExpectAlike(&kept, &fresh, 1.3, "with a new solver");
    PetscCall(MatDestroy(&A));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFlow(PetscReal peclet, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(NetworkSquare(EDGE, Even, true));
  for (PetscInt i = 0; i < EDGE * EDGE; i++) {
    NetworkAdd(i, i, i % EDGE == 0 || i % EDGE == EDGE - 1 ? 1 : 0);
    if (i % EDGE) NetworkAdd(i, i - 1, -peclet / 2);
    if (i % EDGE) NetworkAdd(i - 1, i, peclet / 2);
  }
  PetscCall(NetworkEnd(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Grids fail on the first matrix, and must be tried again on the second */
static PetscErrorCode CheckFlow(void)
{
  Judgement ours, other;
  KSP       ksp;
  Mat       A;

  PetscFunctionBeginUser;
  Case("fast flow is not taken for easy");
  PetscCall(CreateFlow(8, &A));
  PetscCall(SolveOnce(A, "-pc_type jacobi", NULL, &other));
  PetscCall(CreateDefaultSolver(A, "", &ksp));
  for (int repeat = 0; repeat < 4; repeat++) {
    PetscCall(MatScale(A, 2));
    PetscCall(SolveAndJudge(ksp, NULL, NULL, &ours));
  }
  ExpectAlike(&ours, &other, 0.2, "under Jacobi");
  PetscCall(MatDestroy(&A));
  Case("a flow that has slowed gets what a new solver would");
  PetscCall(CreateFlow(0.01, &A));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &ours));
  PetscCall(SolveOnce(A, "", "multilevel", &other));
  ExpectAlike(&ours, &other, 1, "with a new solver");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two fields, whose gradients are coupled. The second's rows and columns each have a factor. */
static PetscErrorCode CreateFields(PetscReal rows, PetscReal columns, Mat *A)
{
  const PetscInt edge = 70;

  PetscFunctionBeginUser;
  PetscCall(NetworkBegin(WORLD, 2 * edge * edge, 2));
  for (PetscInt n = 0; n < edge * edge; n++)
    for (int k = 0; k < 4; k++) {
      const PetscInt  a = k / 2, b = k % 2;
      const PetscReal weight = (a == b ? 1 : 0.5) * (a ? rows : 1) * (b ? columns : 1);

      if (n < edge) NetworkAdd(2 * n + a, 2 * n + b, weight);
      for (PetscInt step = 1; step <= edge; step += edge - 1) {
        if (step == 1 ? n % edge == 0 : n < edge) continue;
        for (int corner = 0; corner < 4; corner++)
          NetworkAdd(2 * (n - corner / 2 * step) + a, 2 * (n - corner % 2 * step) + b, corner % 3 ? -weight : weight);
      }
    }
  PetscCall(NetworkEnd(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckUnits(void)
{
  static const PetscReal factor[][2] = {{1, 1}, {1e4, 1e4}, {1e-3, 1e-3}, {1e5, 1}, {1, 1e3}, {3, 1e-2}};
  Judgement              plain, scaled;
  Mat                    A;

  PetscFunctionBeginUser;
  for (int f = 0; f < COUNT(factor); f++) {
    Case("a field's rows times %g and its columns times %g", (double)factor[f][0], (double)factor[f][1]);
    PetscCall(CreateFields(factor[f][0], factor[f][1], &A));
    PetscCall(SolveOnce(A, "", "form: symmetric", f ? &scaled : &plain));
    if (f) ExpectAlike(&scaled, &plain, 1.3, "in one unit");
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Rough(PETSC_UNUSED PetscInt edge, PetscInt i, PetscInt j)
{
  return 1 + Noise((uint64_t)(i + j));
}

/* The suite runs under -fp_trap, which an overflow would end. The solution and b share the size, for CG's sake. */
static PetscErrorCode CheckMagnitude(PetscInt edge)
{
  Judgement plain, scaled;
  Mat       A;
  Vec       wanted;
  KSP       ksp;

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    const PetscReal size = k == 0 ? 1 : k == 1 ? 1e200 : 1e-200;
    Judgement      *j    = k ? &scaled : &plain;

    Case("entries of about %g on a square of %d", (double)size, (int)edge);
    PetscCall(NetworkSquare(edge, Rough, true));
    PetscCall(NetworkEnd(&A));
    PetscCall(MatScale(A, size));
    PetscCall(MatCreateVecs(A, &wanted, NULL));
    PetscCall(FillUniform(wanted, 1));
    PetscCall(VecScale(wanted, 1 / PetscSqrtReal(size)));
    PetscCall(CreateDefaultSolver(A, CG " -ksp_atol 0", &ksp));
    PetscCall(SolveAndJudge(ksp, NULL, wanted, j));
    Expect(j->reason > 0 && j->error < 1e-6 && j->iterations == plain.iterations, "%d iterations leave %g",
           (int)j->iterations, (double)j->error);
    PetscCall(ExpectInView((PetscObject)ksp, "coupling: 0.2"));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&wanted));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckStoredZeros(void)
{
  static const PetscInt every[] = {0, 40, 5, 1};
  Judgement             plain, with;
  Mat                   A;

  PetscFunctionBeginUser;
  for (int k = 0; k < COUNT(every); k++) {
    Case("a stored zero in one row of %d", (int)every[k]);
    PetscCall(NetworkSquare(2 * EDGE, Even, true));
    for (PetscInt i = 0; k && i < 4 * EDGE * EDGE; i += every[k])
      NetworkLink(i, (PetscInt)(Noise((uint64_t)i) * 4 * EDGE * EDGE), 0);
    PetscCall(NetworkEnd(&A));
    PetscCall(SolveOnce(A, CG, "grid 1: rows 10000, entries 49600", k ? &with : &plain));
    if (k) ExpectAlike(&with, &plain, 1, "without");
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each diagonal is off by a rounding of single precision. */
static PetscErrorCode CheckRoughNullSpace(PetscInt edge, const char options[])
{
  MatNullSpace constants;
  Judgement    j;
  Mat          A;
  Vec          b;
  KSP          ksp;

  PetscFunctionBeginUser;
  Case("constants that are only roughly null, on a square of %d with %s", (int)edge, options);
  PetscCall(NetworkSquare(edge, Rough, false));
  for (PetscInt i = 0; i < edge * edge; i++) NetworkAdd(i, i, 4e-7 * (Noise((uint64_t)(i * edge)) - 0.5));
  PetscCall(NetworkEnd(&A));
  PetscCall(MatNullSpaceCreate(WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(A, constants));
  PetscCall(MatSetTransposeNullSpace(A, constants));
  PetscCall(MatCreateVecs(A, NULL, &b));
  PetscCall(FillUniform(b, 2));
  PetscCall(MatNullSpaceRemove(constants, b));
  PetscCall(CreateDefaultSolver(A, options, &ksp));
  PetscCall(SolveAndJudge(ksp, b, NULL, &j));
  Expect(j.reason > 0 && j.iterations <= 12 && j.residual < 1e-5, "%s after %d iterations, at %g",
         KSPConvergedReasons[j.reason], (int)j.iterations, (double)j.residual);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each row links to so many earlier ones: any of them, or with a power the first ones most often */
static PetscErrorCode CheckExpander(int links, PetscReal power)
{
  const PetscInt rows = 20000;
  Judgement      j;
  Mat            A;

  PetscFunctionBeginUser;
  Case("a random graph with %d links a row and a power of %g", links, (double)power);
  PetscCall(NetworkBegin(WORLD, rows, 1));
  NetworkAdd(0, 0, 1);
  for (PetscInt i = 1; i < rows; i++)
    for (int k = 0; k < links; k++)
      NetworkLink(i, (PetscInt)(PetscPowReal(Noise((uint64_t)(i * links + k)), power) * (PetscReal)i), 1);
  PetscCall(NetworkEnd(&A));
  PetscCall(SolveOnce(A, CG, links > 1 ? "an expander" : "type: multilevel", &j));
  if (links > 4) PetscCall(SolveOnce(A, CG " -pc_montecarlo_type multilevel", "grids: 1,", &j));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckWeakShortcuts(void)
{
  Judgement j;
  Mat       A;

  PetscFunctionBeginUser;
  Case("weak random links do not make a mesh an expander");
  PetscCall(NetworkSquare(EDGE, Even, true));
  for (PetscInt i = 0; i < 3 * EDGE * EDGE; i++) NetworkLink(i / 3, (PetscInt)(Noise((uint64_t)i) * EDGE * EDGE), 1e-6);
  PetscCall(NetworkEnd(&A));
  PetscCall(SolveOnce(A, CG, "type: multilevel", &j));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCauses(void)
{
  PetscFunctionBeginUser;
  for (shape = 0; shape < 4; shape++)
    for (int bits = 8; bits <= 38; bits += 10) PetscCall(CheckInclusions(bits));
  for (shape = 0; shape < 2; shape++) PetscCall(CheckSequence(Fading, "links that fade"));
  PetscCall(CheckSequence(Contact, "links that close"));
  PetscCall(CheckFlow());
  PetscCall(CheckUnits());
  PetscCall(CheckMagnitude(30));
  PetscCall(CheckMagnitude(EDGE));
  PetscCall(CheckStoredZeros());
  for (PetscInt edge = 90; edge <= 120; edge += 10)
    PetscCall(CheckRoughNullSpace(edge, edge % 20 ? CG : "-ksp_type miccg"));
  for (int links = 1; links <= 8; links *= 2)
    for (int power = 1; power <= 2; power++) PetscCall(CheckExpander(links, power));
  PetscCall(CheckWeakShortcuts());
  PetscFunctionReturn(PETSC_SUCCESS);
}
