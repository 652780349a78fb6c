/* The base factor, the order along the flow, and the causes that lead to either */
#include "meshes.h"
#include "preconditioner.h"

enum { EDGE = 64 };

/* Transport between cells of two unknowns, of which a cell downstream reads one. The cells come in no order. */
static struct {
  bool      vortex;
  PetscReal absorption;
} wind;

static PetscInt Scatter(PetscInt cell) /* its own inverse */
{
  return cell ^ (cell % 8 * 8) ^ (cell % 8 * 512);
}

static PetscInt Transport(PETSC_UNUSED PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[],
                          PetscScalar val[])
{
  const PetscInt  cell = Scatter(i / 2), at[2] = {cell % EDGE, cell / EDGE};
  const PetscReal x = 2 * ((PetscReal)at[0] + 0.5) / EDGE - 1, y = 2 * ((PetscReal)at[1] + 0.5) / EDGE - 1;
  const PetscReal speed[2] = {wind.vortex ? y : -1 - y / 2, wind.vortex ? -x : cos(4 * x)};
  const PetscReal outflow  = fabs(speed[0]) + fabs(speed[1]);
  PetscInt        length   = 2;

  col[0] = i;
  val[0] = 2 * outflow + wind.absorption;
  col[1] = i ^ 1;
  val[1] = -outflow;
  for (int axis = 0; axis < 2; axis++) {
    const PetscInt step = speed[axis] > 0 ? -1 : 1;

    if (at[axis] + step < 0 || at[axis] + step >= EDGE) continue;
    col[length]   = 2 * Scatter(cell + step * (axis ? EDGE : 1));
    val[length++] = -fabs(speed[axis]);
  }
  return length;
}

/* Bilinear elements, graded towards the wall at x = 0 until they are 1000 times as long as wide */
static PetscInt Bilinear(PetscReal own, PetscInt rows, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt edge = (PetscInt)sqrt((double)rows), x = i % edge, y = i / edge;
  PetscInt       length = 0;

  for (int corner = 0; corner < 16; corner++) {
    const int      east = corner & 1, north = corner >> 1 & 1, dx = corner >> 2 & 1, dy = corner >> 3;
    const PetscInt X = x + (east ? dx : -dx), Y = y + (north ? dy : -dy), cell = x + east - 1;

    if (cell < 0 || cell == edge - 1 || (north && y == edge - 1) || Y < 0) continue;
    const PetscReal width = pow(1e-3, 1 - (double)cell / (double)edge);

    col[length]   = Y * edge + X;
    val[length++] = (dx ? -1 : 1) * (dy ? 1 : own) / width + (dy ? -1 : 1) * (dx ? 1 : own) * width;
  }
  return length;
}

static PetscInt Graded(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  return Bilinear(2, rows, i, col, val);
}

/* Integrated at nearly one point, which leaves oscillations of little energy that no aggregate carries */
static PetscInt Hourglass(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  return Bilinear(1.1, rows, i, col, val);
}

/* Strong convection by central differences, beside a reaction: ILU(0) is unstable */
static PetscInt Unstable(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt edge   = (PetscInt)sqrt((double)rows);
  PetscInt       length = 0;

  for (int k = 0; k < 9; k++) {
    const PetscInt dx = k % 3 - 1, dy = k / 3 - 1, x = i % edge + dx, y = i / edge + dy;

    if (x < 0 || y < 0 || x == edge || y == edge) continue;
    col[length]   = y * edge + x;
    val[length++] = k == 4 ? 0.5 : (PetscReal)(dx - dy) + 0.7 * (PetscReal)dy * (PetscReal)!dx;
  }
  return length;
}

/* One field, in cells of two unknowns that are stored as whole blocks */
static PetscInt Discontinuous(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt length = Plane(rows, rows, i, col, val);

  for (PetscInt k = 0; k < length; k++) {
    col[length + k] = col[k] ^ 1;
    val[length + k] = 0;
  }
  return 2 * length;
}

/* Two fields whose links to each other outweigh their diagonals, as in the Cahn-Hilliard equation */
static PetscInt Spinodal(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt length = Plane(rows / 2, rows / 2, i / 2, col, val);

  for (PetscInt k = 0; k < length; k++) {
    col[length + k] = 2 * col[k] + i % 2;
    val[length + k] = col[k] == i / 2 ? 0.5 : 0.05;
    col[k]          = col[length + k] ^ 1;
    val[k] *= i % 2 ? -1 : 1;
  }
  return 2 * length;
}

/* Kershaw's definite matrix, on which ICC(0) meets a negative pivot, again and again along the diagonal */
static PetscInt Kershaw(PETSC_UNUSED PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[],
                        PetscScalar val[])
{
  static const PetscReal block[4][4] = {{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}};

  for (int k = 0; k < 4; k++) {
    col[k] = i / 4 * 4 + k;
    val[k] = block[i % 4][k];
  }
  return 4;
}

/* The oracle is PETSc's ILU(0) of each rank's block, which has no stored zeros here */
static PetscErrorCode CheckAgainstPETSc(const char name[], RowMaker *make, PetscInt rows, PetscReal sign)
{
  Mat A, copy;
  PC  ours, theirs;
  Vec b, got, wanted;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(make, rows, &A));
  PetscCall(MatScale(A, sign));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &copy));
  PetscCall(MatCreateVecs(A, &got, &wanted));
  PetscCall(VecDuplicate(got, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(UseOptions("-pc_type bjacobi -sub_pc_type ilu"));
  PetscCall(PCCreate(WORLD, &theirs));
  PetscCall(PCSetOperators(theirs, copy, copy));
  PetscCall(PCSetFromOptions(theirs));
  PetscCall(PCSetUp(theirs));
  for (int single = 0; single < 2; single++) {
    const PetscReal tolerance = single ? 1e-4 : 1e2 * ROUNDING;

    Case("the factor of %s times %g, %s", name, (double)sign, single ? "by default" : "in full precision");
    PetscCall(CreatePC(A, single ? "type uniform base factor" : "type uniform base factor precision full", &ours));
    PetscCall(PCApply(ours, b, got));
    PetscCall(PCApply(theirs, b, wanted));
    PetscCall(ExpectClose(got, wanted, tolerance, "the solve"));
    PetscCall(CheckLinear(ours, A, 0));
    PetscCall(PCDestroy(&ours));
  }
  PetscCall(PCDestroy(&theirs));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&got));
  PetscCall(VecDestroy(&wanted));
  PetscCall(MatDestroy(&copy));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  RowMaker   *make;
  Variant     kind;
  PetscInt    rows;
  KSPType     method;
  const char *options, *words;
  int         alone, shared; /* iterations on one rank, and at most on several */
} Problem;

#define GRIDS "type multilevel base "
#define ONE   "type uniform base factor"

/* clang-format off */
static const Problem problems[] = {
  {"ICC",                   Plane,     PLAIN,    4900, KSPCG,    ONE,                "base: factor, ICC(0)", 94, 120},
  {"a polynomial on ICC",   Plane,     PHASES,   4900, KSPCG,    ONE " levels 4",    "weights: chebyshev", 24, 29},
  {"a polynomial on ILU",   Plane,     UPWIND,   4900, KSPGMRES, ONE " levels 4",    "weights: gmres", 30, 61},
  {"ICC as a smoother",     Plane,     ROUGH,    4900, KSPCG,    GRIDS "factor",     "base: factor, ICC(0)", 28, 50},
  {"two steps of it",       Plane,     PHASES,   4900, KSPCG,    GRIDS "factor levels 1", "base: factor", 7, 9},
  {"ILU as a smoother",     Plane,     UPWIND,   4900, KSPGMRES, GRIDS "factor",     "base: factor, ILU(0)", 14, 15},
  {"singular",              Plane,     FLOATING, 4900, KSPCG,    "base factor",      "base: factor", 8, 8},
  {"singular in pieces",    Plane,     PIECES,   4900, KSPCG,    GRIDS "factor",     "base: factor", 9, 13},
  {"penalties",             Plane,     PENALTY,  4900, KSPCG,    GRIDS "factor",     "base: factor", 8, 9},
  {"an inverse smooths",    Plane,     ROUGH,    4900, KSPCG,    GRIDS "inverse",    "base: inverse", 19, 19},
  {"and a general one",     Plane,     UPWIND,   4900, KSPGMRES, GRIDS "inverse",    "base: inverse", 21, 21},
  {"an inverse alone",      Plane,     ROUGH,    900,  KSPCG,    "base inverse",     "type: pruned", 232, 232},
  {"a breakdown",           Kershaw,   PLAIN,    4800, KSPCG,    ONE,                "is raised by", 4, 4},
  {"transport",             Transport, PLAIN,    8192, KSPGMRES, "",                 "ordered along the flow", 1, 20},
  {"fields that outweigh",  Spinodal,  PLAIN,    9800, KSPGMRES, "",                 "links outweigh the diagonal", 21, 37},
  {"graded cells",          Graded,    PLAIN,   22500, KSPCG,    "",                 "method: multigrid", 25, 25},
  {"hourglass modes",       Hourglass, PLAIN,   22500, KSPCG,    "",                 "was tried, and kept", 20, 24},
  {"an unstable factor",    Unstable,  PLAIN,    4900, KSPGMRES, "",                 "incomplete factor was given up", 13, 13},
  {"which is cured",        Unstable,  PLAIN,    4900, KSPGMRES, ONE " -ksp_gmres_restart 300", "is raised by", 49, 236},
  {"cells of one field",    Discontinuous, PLAIN, 22500, KSPCG,  "",                 "modes: 1 on nodes of 1", 8, 8},
};
/* clang-format on */

static PetscErrorCode CheckProblem(const Problem *p)
{
  const int counted = PetscGlobalSize > 1 ? p->shared : p->alone;
  Mat       A, whole;
  KSP       ksp;
  PC        pc;
  Vec       image;

  PetscFunctionBeginUser;
  Case("%s", p->name);
  variant = p->kind;
  PetscCall(CreateShape(WORLD, &(Shape){NULL, p->make, p->rows, p->rows, PetscGlobalSize == 3}, &A));
  PetscCall(CreateKSP(A, p->method, p->options, &ksp, &pc));
  PetscCall(ExpectSolve(ksp, counted, NULL));
  PetscCall(ExpectInView((PetscObject)pc, p->words));
  PetscCall(CheckLinear(pc, A, 1e2 * ROUNDING));
  PetscCall(ApplyToUniform(pc, 1, &image));
  PetscCall(CheckThreads(A, p->options, image, 3));
  if (strstr(p->options, "inverse")) {
    PetscCall(CreateShape(PETSC_COMM_SELF, &(Shape){NULL, p->make, p->rows, p->rows, false}, &whole));
    PetscCall(CheckRanks(whole, p->options, image, 1e-4));
    PetscCall(MatDestroy(&whole));
  }
  Case("%s, with new values", p->name);
  PetscCall(MatScale(A, -3));
  PetscCall(ExpectSolve(ksp, counted, NULL));
  PetscCall(CheckLinear(pc, A, 1e2 * ROUNDING));
  PetscCall(VecDestroy(&image));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the matrix stores zeros must not show in a factor */
static PetscErrorCode CheckStoredZeros(void)
{
  Vec image[2];

  PetscFunctionBeginUser;
  Case("a factor of a matrix with stored zeros");
  variant = ROUGH;
  for (int k = 0; k < 2; k++) {
    Mat A;
    PC  pc;

    PetscCall(CreateSquare(k ? Discontinuous : Plane, 3600, &A));
    PetscCall(CreatePC(A, ONE, &pc));
    PetscCall(ApplyToUniform(pc, 1, &image[k]));
    PetscCall(PCDestroy(&pc));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(ExpectSameBits(image[1], image[0], "the image"));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&image[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The share of the links' weight that runs against the order, between different cells */
static PetscErrorCode WeighUpstream(Mat A, IS order, PetscReal *share)
{
  const PetscInt    *place, *col;
  const PetscScalar *val;
  PetscInt           n, length;
  PetscReal          weight[2] = {0};
  IS                 inverse;

  PetscFunctionBeginUser;
  PetscCall(ISGetSize(order, &n));
  PetscCall(ISInvertPermutation(order, PETSC_DECIDE, &inverse));
  PetscCall(ISGetIndices(inverse, &place));
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(MatGetRow(A, i, &length, &col, &val));
    for (PetscInt k = 0; k < length; k++)
      if (col[k] / 2 != i / 2) weight[place[col[k]] > place[i]] += PetscAbsScalar(val[k]);
    PetscCall(MatRestoreRow(A, i, &length, &col, &val));
  }
  *share = weight[1] / (weight[0] + weight[1]);
  PetscCall(ISRestoreIndices(inverse, &place));
  PetscCall(ISDestroy(&inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOrdering(bool vortex, PetscReal most)
{
  const PetscInt  rows = 2 * EDGE * EDGE;
  Mat             A;
  IS              row, col;
  PetscReal       share = 1;
  PetscBool       same;
  const PetscInt *index;
  PetscInt       *sorted, missing = 0;

  PetscFunctionBeginUser;
  Case("the ordering " MATORDERINGMICFLOW "%s", vortex ? " of a vortex" : "");
  wind.vortex = vortex;
  PetscCall(CreateShape(PETSC_COMM_SELF, &(Shape){NULL, Transport, rows, rows, false}, &A));
  PetscCall(MatGetOrdering(A, MATORDERINGMICFLOW, &row, &col));
  PetscCall(ISEqualUnsorted(row, col, &same));
  PetscCall(PetscMalloc1(rows, &sorted));
  PetscCall(ISGetIndices(row, &index));
  PetscCall(PetscArraycpy(sorted, index, rows));
  PetscCall(ISRestoreIndices(row, &index));
  PetscCall(PetscSortInt(rows, sorted));
  for (PetscInt i = 0; i < rows; i++) missing += sorted[i] != i;
  Expect(same && !missing, "it is not one permutation");
  PetscCall(WeighUpstream(A, row, &share));

  Expect(share <= most, "%g of the links run upstream", (double)share);
  PetscCall(PetscFree(sorted));
  PetscCall(ISDestroy(&row));
  PetscCall(ISDestroy(&col));
  PetscCall(MatDestroy(&A));
  wind.vortex = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPlainILU(int counted)
{
  Mat A;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  Case("PETSc's ILU in the order along the flow");
  PetscCall(CreateSquare(Transport, 2 * EDGE * EDGE, &A));
  PetscCall(CreateKSP(A, KSPGMRES, "-pc_type ilu -pc_factor_levels 1 -pc_factor_mat_ordering_type " MATORDERINGMICFLOW,
                      &ksp, &pc));
  PetscCall(ExpectSolve(ksp, counted, NULL));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestIncomplete(void)
{
  PetscFunctionBeginUser;
  wind.absorption = 0.01;
  variant         = PHASES;
  PetscCall(CheckAgainstPETSc("a plane", Plane, 100 * 100, 1));
  PetscCall(CheckAgainstPETSc("a plane", Plane, 30 * 30, -1));
  PetscCall(CheckAgainstPETSc("a stencil", GeneralStencil, 80000, 1));
  PetscCall(CheckAgainstPETSc("two fields", Spinodal, 2 * 40 * 40, 1));
  PetscCall(CheckAgainstPETSc("graded cells", Graded, 40 * 40, 1));
  for (int k = 0; k < COUNT(problems); k++) PetscCall(CheckProblem(&problems[k]));
  PetscCall(CheckStoredZeros());
  PetscCall(CheckOrdering(false, 0));
  PetscCall(CheckOrdering(true, 0.1));
  if (PetscGlobalSize == 1) PetscCall(CheckPlainILU(1));
  PetscFunctionReturn(PETSC_SUCCESS);
}
