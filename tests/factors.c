/* MATSOLVERMIC against PETSc's own triangular solves */
#include "check.h"
#include "meshes.h"

#define AT_ONCE "-mat_miccsr_expected_products 1000 "
#define SOLVED  (100 * ROUNDING)

/* Positive definite, and each row needs the one before */
static PetscInt Chain(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  PetscInt n = 0;

  for (PetscInt j = PetscMax(0, i - 1); j < PetscMin(rows, i + 2); j++, n++) {
    col[n] = j;
    val[n] = j == i ? 2.5 : -1;
  }
  return n;
}

/* Closed to a ring, whose first column is out of the last row's reach */
static PetscInt Ring(PetscInt rows, PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt n = Chain(rows, cols, i, col, val);

  col[n] = rows - 1 - i;
  val[n] = -1;
  return n + (i == 0 || i == rows - 1);
}

/* Independent chains of three rows that lie far apart */
static PetscInt Strided(PetscInt rows, PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt n = Chain(3, cols, i / (rows / 3), col, val);

  for (PetscInt k = 0; k < n; k++) col[k] = col[k] * (rows / 3) + i % (rows / 3);
  return n;
}

/* A dominant diagonal under a pattern that is not symmetric */
static PetscInt Lopsided(PetscInt rows, PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt n = Scattered(rows, cols, i, col, val);

  col[n] = i;
  val[n] = 40;
  return n + 1;
}

static const struct {
  Shape       shape;
  const char *options, *form; /* on one rank; NULL if either will do */
} cases[] = {
    {{"stencil", GeneralStencil, 9000, 9000, false}, "-sub_pc_type ilu", "a level schedule"},
    {{"stencil", SymmetricStencil, 9000, 9000, true}, "-sub_pc_type icc", "a level schedule"},
    {{"stencil", GeneralStencil, 3000, 3000, false}, "-sub_pc_type ilu -sub_pc_factor_levels 2", NULL},
    {{"stencil", SymmetricStencil, 3000, 3000, false},
     "-sub_pc_type icc -sub_pc_factor_levels 1 -sub_pc_factor_mat_ordering_type rcm",
     NULL},
    {{"stencil", GeneralStencil, 3000, 3000, false},
     "-sub_pc_type ilu -sub_pc_factor_mat_ordering_type nd",
     "a level schedule"},
    {{"stencil", GeneralStencil, 3000, 3000, false},
     "-sub_pc_type ilu -sub_pc_factor_shift_type nonzero",
     "a level schedule"},
    {{"lopsided", Lopsided, 6000, 6000, false}, "-sub_pc_type ilu", NULL},
    {{"truss", Truss, 9000, 9000, false}, "-sub_pc_type icc", "nodes"},
    {{"elastic", Elastic, 3000, 3000, false}, "-sub_pc_type ilu -sub_pc_factor_mat_ordering_type rcm", NULL},
    {{"truss", Truss, 6000, 6000, false}, "-sub_pc_type ilu -sub_pc_factor_shift_type positive_definite", "nodes"},
    {{"chain", Chain, 2001, 2001, false}, "-sub_pc_type icc", "nodes"},
    {{"ring", Ring, 70000, 70000, false}, "-sub_pc_type ilu", "nodes"},
    {{"strided", Strided, 3 * 66000, 3 * 66000, false}, "-sub_pc_type ilu", "a level schedule"},
    {{"arrow", Arrow, 2000, 2000, false}, "-sub_pc_type ilu", NULL},
    {{"tiny", Chain, 3, 3, false}, "-sub_pc_type icc", NULL},
};

/* It reads its options at once, since bjacobi gives its block a prefix */
static PetscErrorCode CreateConfigured(Mat aij, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(CreateOurs(aij, A));
  PetscCall(MatSetFromOptions(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBlocks(Mat A, PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(PCCreate(WORLD, pc));
  PetscCall(PCSetOperators(*pc, A, A));
  PetscCall(PCSetType(*pc, PCBJACOBI));
  PetscCall(PCSetFromOptions(*pc));
  PetscCall(PCSetUp(*pc));
  PetscCall(PCSetUpOnBlocks(*pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetFactor(PC blocks, Mat *F)
{
  KSP *sub;
  PC   pc;

  PetscFunctionBeginUser;
  PetscCall(PCBJacobiGetSubKSP(blocks, NULL, NULL, &sub));
  PetscCall(KSPGetPC(sub[0], &pc));
  PetscCall(PCFactorGetMatrix(pc, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectFactor(PC blocks, const char words[])
{
  Mat F;

  PetscFunctionBeginUser;
  PetscCall(GetFactor(blocks, &F));
  if (PetscGlobalSize == 1) PetscCall(ExpectInView((PetscObject)F, words));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first solve of a packed factor checks itself, so the second is the one to trust */
static PetscErrorCode ExpectSameSolves(PC got, PC wanted, PetscReal tolerance, Vec b, Vec x[2])
{
  PetscFunctionBeginUser;
  for (int round = 0; round < 4; round++) {
    PetscCall(FillUniform(b, round + 1));
    for (int k = 0; k < 2; k++) PetscCall((round < 2 ? PCApplyTranspose : PCApply)(k ? wanted : got, b, x[k]));
    PetscCall(ExpectClose(x[0], x[1], tolerance, round < 2 ? "the transposed solve" : "the solve"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckColumns(PC got, PC wanted, Mat A)
{
  Mat       B, X[2];
  PetscInt  n;
  PetscReal size, error;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateDense(WORLD, n, PETSC_DECIDE, PETSC_DETERMINE, 3, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X[k]));
    PetscCall(PCMatApply(k ? wanted : got, B, X[k]));
  }
  PetscCall(MatAXPY(X[0], -1, X[1], SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(X[0], NORM_FROBENIUS, &error));
  PetscCall(MatNorm(X[1], NORM_FROBENIUS, &size));
  Expect(error <= SOLVED * size, "three columns are off by %g", (double)(error / size));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&X[k]));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVariant(Mat aij, const char options[], const char variant_[], PC wanted, Vec b, Vec x[2],
                                   Vec bits)
{
  const bool single = strstr(variant_, "single");
  Mat        A;
  PC         pc;

  PetscFunctionBeginUser;
  PetscCall(UseOptions(AT_ONCE "%s %s", options, variant_));
  PetscCall(CreateConfigured(aij, &A));
  PetscCall(CreateBlocks(A, &pc));
  PetscCall(ExpectSameSolves(pc, wanted, single ? 1e-4 : SOLVED, b, x));
  if (bits) PetscCall(ExpectSameBits(x[0], bits, "the solve on threads"));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCase(const Shape *shape, const char options[], const char form[])
{
  Mat  aij, A;
  PC   ours, theirs;
  Vec  b, x[2], bits;
  char words[64];

  PetscFunctionBeginUser;
  Case("%s of %" PetscInt_FMT " rows, %s", shape->name, shape->rows, options);
  PetscCall(UseOptions(AT_ONCE "%s", options));
  PetscCall(CreateShape(WORLD, shape, &aij));
  PetscCall(CreateConfigured(aij, &A));
  PetscCall(MatCreateVecs(aij, &x[0], &b));
  PetscCall(MatCreateVecs(aij, &x[1], &bits));
  PetscCall(CreateBlocks(aij, &theirs));
  PetscCall(CreateBlocks(A, &ours));
  PetscCall(ExpectSameSolves(ours, theirs, SOLVED, b, x));
  PetscCall(VecCopy(x[0], bits));
  for (int transposed = 0; transposed < (strstr(options, PCILU) ? 2 : 1) && form; transposed++) {
    PetscCall(PetscSNPrintf(words, sizeof words, "%s: packed as %s", transposed ? "ones" : "solves", form));
    PetscCall(ExpectFactor(ours, words));
  }
  PetscCall(CheckColumns(ours, theirs, A));
  BeginTeams();
  PetscCall(CheckVariant(aij, options, "-mat_miccsr_threads 3", theirs, b, x, bits));
  EndTeams(form && shape->rows > 1000 && PetscGlobalSize == 1, "the solves");
  PetscCall(CheckVariant(aij, options, "-mat_miccsr_isa portable -mat_miccsr_single_factors", theirs, b, x, NULL));
  if (HasISA(MAT_MICCSR_ISA_AVX512)) PetscCall(CheckVariant(aij, options, "-mat_miccsr_isa avx2", theirs, b, x, NULL));

  for (int k = 0; k < 2; k++) PetscCall(MatShift(k ? aij : A, 0.75));
  for (int k = 0; k < 2; k++) PetscCall(PCSetUp(k ? theirs : ours));
  PetscCall(ExpectSameSolves(ours, theirs, SOLVED, b, x));
  if (form) PetscCall(ExpectFactor(ours, "solves: packed as"));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&bits));
  PetscCall(PCDestroy(&ours));
  PetscCall(PCDestroy(&theirs));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSelection(const char options[], bool convert, const char solver[], int solves,
                                     const char words[])
{
  Mat           aij, A, F;
  PC            pc;
  Vec           b, x;
  MatSolverType type;

  PetscFunctionBeginUser;
  Case("%s with '%s', after %d solves", convert ? MATMICCSR : MATAIJ, options, solves);
  PetscCall(UseOptions("%s", options));
  PetscCall(CreateSquare(Strided, 90000, &aij));
  PetscCall(convert ? CreateConfigured(aij, &A) : MatDuplicate(aij, MAT_COPY_VALUES, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(CreateBlocks(A, &pc));
  for (int k = 0; k < solves; k++) PetscCall(PCApply(pc, b, x));
  PetscCall(GetFactor(pc, &F));
  PetscCall(MatFactorGetSolverType(F, &type));
  Expect(!strcmp(type, solver), "the solver is %s", type);
  PetscCall(ExpectFactor(pc, words));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SplitInHalves(KSP ksp, Mat A)
{
  PetscInt begin, end;
  PC       pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  for (int half = 0; half < 2; half++) {
    const PetscInt middle = (begin + end) / 2;
    IS             rows;

    PetscCall(ISCreateStride(WORLD, half ? end - middle : middle - begin, half ? middle : begin, 1, &rows));
    PetscCall(PCFieldSplitSetIS(pc, NULL, rows));
    PetscCall(ISDestroy(&rows));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whole solves, whose factor is packed on the way; with a pivot of zero in row 0, none starts */
static PetscErrorCode CheckSolve(const char options[], bool zeroPivot)
{
  Mat                A[2];
  Vec                b, x;
  PetscInt           iterations[2];
  KSPConvergedReason reason[2];

  PetscFunctionBeginUser;
  Case("a solve with %s%s", options, zeroPivot ? " and a zero pivot" : "");
  PetscCall(UseOptions("-ksp_rtol 1e-9 -ksp_type cg %s", options));
  variant = PLAIN;
  PetscCall(CreateSquare(Plane, 60 * 60, &A[0]));
  if (zeroPivot) PetscCall(MatSetValue(A[0], 0, 0, 0, INSERT_VALUES));
  PetscCall(Assemble(A[0]));
  PetscCall(CreateOurs(A[0], &A[1]));
  PetscCall(MatCreateVecs(A[0], &x, &b));
  PetscCall(FillUniform(b, 1));
  for (int k = 0; k < 2; k++) {
    KSP ksp;

    PetscCall(KSPCreate(WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, A[k], A[k]));
    PetscCall(KSPSetFromOptions(ksp));
    if (strstr(options, PCFIELDSPLIT)) PetscCall(SplitInHalves(ksp, A[k]));
    if (zeroPivot) PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
    PetscCall(KSPSolve(ksp, b, x));
    if (zeroPivot) PetscCall(PetscFPTrapPop());
    PetscCall(KSPGetIterationNumber(ksp, &iterations[k]));
    PetscCall(KSPGetConvergedReason(ksp, &reason[k]));
    if (k && !zeroPivot && PetscGlobalSize == 1) PetscCall(ExpectInView((PetscObject)ksp, "solves: packed as"));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A[k]));
  }
  Expect(reason[0] == reason[1] && (zeroPivot ? reason[1] == KSP_DIVERGED_PC_FAILED : reason[1] > 0), "%s",
         KSPConvergedReasons[reason[1]]);
  Expect(PetscAbsInt(iterations[0] - iterations[1]) <= 1, "%" PetscInt_FMT " iterations for %" PetscInt_FMT,
         iterations[1], iterations[0]);
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckShortSolve(PetscInt iterations, bool packs)
{
  Mat           aij, A;
  Vec           b, x;
  KSP           ksp;
  MatMICCSRInfo info;

  PetscFunctionBeginUser;
  Case("a solve of %" PetscInt_FMT " iterations", iterations);
  PetscCall(UseOptions("%s", ""));
  variant = PLAIN;
  PetscCall(CreateSquare(Plane, 60 * 60, &aij));
  PetscCall(CreateOurs(aij, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(CreateSolver(A, NULL, KSPCG, PCILU, &ksp));
  PetscCall(KSPSetTolerances(ksp, 0, 0, PETSC_DEFAULT, iterations));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(MatMICCSRGetInfo(A, &info));
  Expect(info.products == (packs ? iterations - 8 : 0), "%d products were packed ones", (int)info.products);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestFactors(void)
{
  PetscFunctionBeginUser;
  for (int c = 0; c < COUNT(cases); c++) {
    /* PETSc's ICC takes complex matrices as symmetric or as Hermitian, by its version */
    const bool sure = !PetscDefined(USE_COMPLEX) || !strstr(cases[c].options, "icc");

    PetscCall(CheckCase(&cases[c].shape, cases[c].options, sure ? cases[c].form : NULL));
  }
  PetscCall(CheckSelection("", true, MATSOLVERMIC, 3, "PETSc's for the first"));
  PetscCall(CheckSelection("-mat_miccsr_threads 2", true, MATSOLVERMIC, 25, "threads: 2"));
  PetscCall(CheckSelection("-sub_pc_factor_mat_solver_type petsc", true, MATSOLVERPETSC, 1, "petsc"));
  PetscCall(CheckSelection("", false, MATSOLVERPETSC, 1, "petsc"));
  PetscCall(CheckSelection("-sub_pc_factor_mat_solver_type mic", false, MATSOLVERMIC, 25, "packed as"));
  PetscCall(CheckSelection("-mat_seqaij_type seqaijmiccsr", true, MATSOLVERMIC, 25, "packed as"));
  if (PetscGlobalSize == 1) PetscCall(CheckShortSolve(3, false));
  if (PetscGlobalSize == 1) PetscCall(CheckShortSolve(12, true));
  PetscCall(CheckSolve("", false));
  PetscCall(CheckSolve("", true));
  PetscCall(CheckSolve("-pc_type asm -pc_asm_type basic -sub_pc_type icc", false));
  PetscCall(CheckSolve("-pc_type fieldsplit -pc_fieldsplit_type additive", false));
  PetscFunctionReturn(PETSC_SUCCESS);
}
