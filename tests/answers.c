/* Promises 3 and 8: a solve that is called converged is about as accurate as under Jacobi */
#include "meshes.h"
#include "preconditioner.h"
#include "dist/info.h"
#include "method/survey.h"

#define MOST 48 /* rows of a dense matrix */

typedef struct {
  PetscInt    n;
  PetscScalar a[MOST][MOST];
} Small;

static Small small;

static PetscInt SmallRow(PETSC_UNUSED PetscInt rows, PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  PetscInt n = 0;

  for (PetscInt j = 0; j < cols; j++) {
    col[n] = j;
    val[n] = small.a[i][j];
    n += val[n] != 0;
  }
  return n;
}

/* Five points on m x m. Held, the diagonal is 4; else the rows sum to zero. */
static void Laplacian(int m, bool held, PetscReal shift)
{
  small = (Small){.n = m * m};
  for (int i = 0; i < m * m; i++) {
    for (int j = 0; j < m * m; j++)
      if (abs(i % m - j % m) + abs(i / m - j / m) == 1) {
        small.a[i][j] = -1;
        small.a[i][i] += 1;
      }
    small.a[i][i] = (held ? 4 : small.a[i][i]) - shift;
  }
}

/* [L(4) B^T; sign B corner I] */
static void Saddle(PetscReal sign, PetscReal corner)
{
  Laplacian(4, true, 0);
  small.n = 20;
  for (int y = 0; y < 4; y++) {
    small.a[16 + y][16 + y] = corner;
    for (int k = 0; k < 2; k++) {
      small.a[4 * y + k][16 + y] = 1 - 2 * k;
      small.a[16 + y][4 * y + k] = sign * (1 - 2 * k);
    }
  }
}

typedef struct {
  bool      converged;
  PetscReal residual, scaled; /* true and relative; the second with rows over their diagonal, as Jacobi measures it */
  PetscInt  iterations;
} Answer;

/* With PETSc's default norms. The right-hand side is ones, or if there is a spike a 1 there alone. */
static PetscErrorCode Solve(Mat A, PetscInt spike, const char options[], const char pc[], Answer *answer)
{
  KSPConvergedReason reason;
  KSP                ksp;
  Vec                x, b, r;
  PetscReal          size;

  PetscFunctionBeginUser;
  PetscCall(UseOptions("-ksp_rtol 1e-8 -ksp_max_it 2000 -ksp_type %s -pc_type %s", options, pc));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(VecSet(b, spike < 0));
  if (spike >= 0) PetscCall(VecSetValue(b, spike, 1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(b));
  PetscCall(VecAssemblyEnd(b));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &answer->iterations));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(b, NORM_2, &size));
  PetscCall(VecNorm(r, NORM_2, &answer->residual));
  answer->residual /= size;
  PetscCall(MatGetDiagonal(A, x));
  PetscCall(VecReciprocal(x));
  PetscCall(VecPointwiseMult(r, r, x));
  PetscCall(VecPointwiseMult(b, b, x));
  PetscCall(VecNorm(b, NORM_2, &size));
  PetscCall(VecNorm(r, NORM_2, &answer->scaled));
  answer->scaled /= size;
  answer->converged = reason > 0;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSolved(Mat A, PetscInt spike, const char options[], int counted)
{
  Answer ours;

  PetscFunctionBeginUser;
  PetscCall(Solve(A, spike, options, PCMONTECARLO, &ours));
  Expect(ours.converged && ours.residual < 1e-6 && ours.iterations <= Cap(counted), "%s %s at %g after %d iterations",
         options, ours.converged ? "converged" : "failed", (double)ours.residual, (int)ours.iterations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSmallSolved(const char name[], PetscInt spike, const char options[], int counted)
{
  Mat A;

  PetscFunctionBeginUser;
  Case("%s", name);
  PetscCall(CreateSquare(SmallRow, small.n, &A));
  PetscCall(ExpectSolved(A, spike, options, counted));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckKnownFaults(void)
{
  PetscFunctionBeginUser;
  Laplacian(5, true, 3.2);
  PetscCall(ExpectSmallSolved("an indefinite shift", 12, "minres", 5));
  PetscCall(ExpectSmallSolved("an indefinite shift", 12, "symmlq", 6));
  Laplacian(5, true, 9);
  PetscCall(ExpectSmallSolved("a negative definite matrix", 12, "minres", 6));
  Saddle(1, -0.1);
  PetscCall(ExpectSmallSolved("a diagonal of both signs", -1, "minres", 10));
  Saddle(-1, 1e-6);
  PetscCall(ExpectSmallSolved("a negligible diagonal", -1, "gmres", 20));
  Saddle(1, 0);
  PetscCall(ExpectSmallSolved("a saddle point", -1, "gmres", 20));
  PetscCall(ExpectSmallSolved("a saddle point", -1, "minres", 20));
  Laplacian(5, false, 0);
  for (int i = 0; i < 25; i++) small.a[i][25] = small.a[25][i] = 1;
  small.n = 26;
  PetscCall(ExpectSmallSolved("a bordered Neumann problem", 3, "gmres", 17));
  small = (Small){.n = 30};
  for (int i = 0; i < 30; i++) {
    small.a[i][i] = 0.5;
    if (i) small.a[i][i - 1] = -1;
    if (i) small.a[i - 1][i] = 0.01;
  }
  PetscCall(ExpectSmallSolved("a solution that grows by 2^30", -1, "gmres", 55));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Square(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  memcpy(col, (PetscInt[]){i, i - 60, i % 60 ? i - 1 : -1, (i + 1) % 60 ? i + 1 : -1, i + 60 < rows ? i + 60 : -1},
         5 * sizeof *col);
  memcpy(val, (PetscScalar[]){4, -1, -1, -1, -1}, 5 * sizeof *val);
  return 5;
}

static PetscErrorCode CheckScaledColumns(uint64_t seed)
{
  Mat A;
  Vec scale;

  PetscFunctionBeginUser;
  Case("columns scaled over ten orders, seed %d", (int)seed);
  PetscCall(CreateSquare(Square, 3600, &A));
  PetscCall(MatCreateVecs(A, &scale, NULL));
  PetscCall(FillUniform(scale, seed));
  PetscCall(VecShift(scale, -0.5));
  PetscCall(VecScale(scale, 10 * PetscLogReal(10)));
  PetscCall(VecExp(scale));
  PetscCall(MatDiagonalScale(A, NULL, scale));
  PetscCall(ExpectSolved(A, -1, "gmres -ksp_pc_side right", 20));
  PetscCall(VecDestroy(&scale));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The survey reads some entries abreast and some alone, by their place and the instruction set */
static PetscErrorCode CheckOneSkewEntry(MatMICCSRISA isa)
{
  char     options[64];
  uint64_t seed = 1;

  PetscFunctionBeginUser;
  Case("one entry in turn breaks the symmetry, under %s", MatMICCSRISAs[isa]);
  PetscCall(PetscSNPrintf(options, sizeof options, "levels 0 -mat_miccsr_isa %s", MatMICCSRISAs[isa]));
  for (int trial = 0; trial < 24; trial++) {
    const PetscInt i  = trial == 1 ? 239 : 60 + (PetscInt)Draw(&seed, 180);
    const bool     up = Draw(&seed, 2);
    Mat            A;
    PC             pc;

    PetscCall(CreateSquare(Square, 240, &A));
    if (trial && !PetscGlobalRank)
      PetscCall(MatSetValue(A, up ? i - 60 : i, up ? i : i - 60, -1 - 1e-6, INSERT_VALUES));
    PetscCall(Assemble(A));
    PetscCall(CreatePC(A, options, &pc));
    PetscCall(ExpectInView((PetscObject)pc, trial ? "form: general" : "form: symmetric"));
    PetscCall(PCDestroy(&pc));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A hash that missed it would only cost a second look, which finds the symmetry to rounding */
static PetscErrorCode CheckExactSymmetry(MatMICCSRISA isa)
{
  MICSystem  system;
  MICFailure failure = {{0}};
  Mat        A;

  PetscFunctionBeginUser;
  Case("exact symmetry is seen at once, under %s", MatMICCSRISAs[isa]);
  PetscCall(CreateSquare(SymmetricStencil, 3000, &A));
  PetscCall(MICSystemCreate(A, &(MICSettings){.isa = isa, .threads = 1}, &system, &failure));
  Expect(system.survey.hermitian && !system.rounded, "it is not");
  PetscCall(MICSystemDestroy(&system));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Equal skews around one cell cancel in any hash that is nearly linear */
static PetscErrorCode CheckCirculations(void)
{
  MICSystem  system;
  MICFailure failure = {{0}};
  Mat        A;

  PetscFunctionBeginUser;
  Case("a circulation around each cell in turn breaks the symmetry");
  variant = PLAIN;
  for (PetscInt cell = 0; cell < 31; cell++) {
    const PetscInt corner[] = {cell, cell + 1, cell + 33, cell + 32, cell};

    PetscCall(CreateSquare(Plane, 32 * 32, &A));
    for (int k = 0; k < 4 && !PetscGlobalRank; k++)
      PetscCall(MatSetValue(A, corner[k], corner[k + 1], -0.25, INSERT_VALUES));
    PetscCall(Assemble(A));
    PetscCall(MICSystemCreate(A, &(MICSettings){.isa = MAT_MICCSR_ISA_PORTABLE, .threads = 1}, &system, &failure));
    Expect(!system.survey.hermitian, "that of cell %d does not", (int)cell);
    PetscCall(MICSystemDestroy(&system));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Their distances from the diagonal sum to zero, and so do those of their mirror images */
static PetscErrorCode CheckLoneEntries(void)
{
  Mat A;
  PC  pc;

  PetscFunctionBeginUser;
  Case("three lone entries are not symmetric");
  small = (Small){.n = 7};
  for (int i = 0; i < 7; i++) small.a[i][i] = 1.5;
  small.a[2][4] = small.a[1][5] = small.a[6][0] = -1;
  PetscCall(CreateSquare(SmallRow, 7, &A));
  PetscCall(CreatePC(A, "", &pc));
  PetscCall(ExpectInView((PetscObject)pc, "form: general"));
  PetscCall(CheckLinear(pc, A, ROUNDING));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Banded or scattered; with a diagonal from a fifth of the rest of its row to more than that; of one sign or both; and
   perhaps scaled. Returns whether it is Hermitian. */
static bool DrawSmall(uint64_t seed)
{
  const bool      hermitian = Draw(&seed, 2), banded = Draw(&seed, 2), mixed = !Draw(&seed, 4);
  const PetscReal dominance = 0.2 + (PetscReal)Draw(&seed, 100) / 90;
  const int       scaled    = (int)Draw(&seed, 4);
  PetscReal       scale[MOST];

  small = (Small){.n = 5 + (PetscInt)Draw(&seed, MOST - 5)};
  for (int i = 0; i < small.n; i++)
    for (int j = 0; j < i; j++) {
      if (banded ? i - j > 2 : Draw(&seed, (uint64_t)small.n) > 3) continue;
      small.a[i][j] = DrawScalar(&seed);
      small.a[j][i] = hermitian ? PetscConj(small.a[i][j]) : DrawScalar(&seed);
    }
  for (int i = 0; i < small.n; i++) {
    PetscReal rest = 0.01;

    for (int j = 0; j < small.n; j++) rest += PetscAbsScalar(small.a[i][j]);
    small.a[i][i] = (mixed && Draw(&seed, 2) ? -1 : 1) * dominance * rest;
    scale[i]      = PetscPowRealInt(2, scaled < 2 ? (PetscInt)Draw(&seed, 9) : 0);
  }
  for (int i = 0; i < small.n; i++)
    for (int j = 0; j < small.n; j++)
      small.a[i][j] *= (hermitian || scaled ? scale[i] : 1) * (hermitian || !scaled ? scale[j] : 1);
  return hermitian;
}

static PetscErrorCode CheckRandom(PetscInt seeds)
{
  static const char *const solvers[] = {"gmres", "gmres -ksp_pc_side right", "bcgs", "cg", "minres"};
  int                      judged = 0, failed = 0;
  Answer                   jacobi, ours;
  Mat                      A;

  PetscFunctionBeginUser;
  for (PetscInt seed = PetscGlobalRank * seeds; seed < (PetscGlobalRank + 1) * seeds; seed++) {
    const bool hermitian = DrawSmall((uint64_t)seed);

    PetscCall(CreateShape(PETSC_COMM_SELF, &(Shape){"", SmallRow, small.n, small.n, false}, &A));
    for (int s = 0; s < (hermitian ? COUNT(solvers) : 3); s++) {
      Case("seed %d under %s", (int)seed, solvers[s]);
      PetscCall(Solve(A, -1, solvers[s], s == 4 ? "jacobi -pc_jacobi_abs" : "jacobi", &jacobi));
      if (!jacobi.converged || jacobi.residual > 1e-6) continue;
      PetscCall(Solve(A, -1, solvers[s], PCMONTECARLO, &ours));
      Expect(!ours.converged || PetscMin(ours.residual, ours.scaled) < 1e-5,
             "it converged at %g, or %g scaled, and Jacobi at %g", (double)ours.residual, (double)ours.scaled,
             (double)jacobi.residual);
      judged++;
      failed += !ours.converged;
    }
    PetscCall(MatDestroy(&A));
  }
  Case("failures are rare where Jacobi has none");
  Expect(judged > seeds && 50 * failed <= judged, "%d of %d failed", failed, judged);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestAnswers(void)
{
  PetscInt seeds = 150;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  PetscCall(CheckKnownFaults());
  for (uint64_t seed = 0; seed < 10; seed++) PetscCall(CheckScaledColumns(seed));
  PetscCall(CheckLoneEntries());
  PetscCall(CheckCirculations());
  for (MatMICCSRISA isa = MAT_MICCSR_ISA_AVX512; isa <= MAT_MICCSR_ISA_PORTABLE; isa++)
    if (HasISA(isa)) PetscCall(CheckExactSymmetry(isa));
  for (MatMICCSRISA isa = MAT_MICCSR_ISA_AVX512; isa <= MAT_MICCSR_ISA_PORTABLE; isa++)
    if (HasISA(isa)) PetscCall(CheckOneSkewEntry(isa));
  PetscCall(CheckRandom(seeds));
  PetscFunctionReturn(PETSC_SUCCESS);
}
