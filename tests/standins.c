/* -petscmic_all. The oracle is a twin of each solver that is told to be kept, and so is PETSc's own. */
#include "systems.h"

#define EDGE 20
/* With one rank PETSc's own, and with several a package */
#define HAS_LU (PetscGlobalSize == 1 || PetscDefined(HAVE_MUMPS))

enum { OURS, OWN, TWINS };

typedef struct {
  Mat A;
  KSP ksp[TWINS];
  PC  pc[TWINS];
  Vec b, x[TWINS];
} Twins;

/* The options are set after the loading, and so are the program's */
static PetscErrorCode Begin(Twins *t, System system, const char options[])
{
  PetscFunctionBeginUser;
  Case("%s with '%s'", systemNames[system], options);
  PetscCall(CreateSystem(system, EDGE, &t->A));
  PetscCall(MatCreateVecs(t->A, &t->x[OURS], &t->b));
  PetscCall(VecDuplicate(t->b, &t->x[OWN]));
  PetscCall(FillUniform(t->x[OURS], 1));
  PetscCall(MatMult(t->A, t->x[OURS], t->b));
  for (int k = OWN; k >= OURS; k--) {
    PetscCall(UseOptions("-ksp_rtol 1e-9 %s %s", options, k == OWN ? "-ksp_petscmic_keep" : ""));
    PetscCall(KSPCreate(WORLD, &t->ksp[k]));
    PetscCall(KSPSetOperators(t->ksp[k], t->A, t->A));
    PetscCall(KSPSetFromOptions(t->ksp[k]));
    PetscCall(KSPGetPC(t->ksp[k], &t->pc[k]));
    PetscCall(VecSet(t->x[k], 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode End(Twins *t)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < TWINS; k++) {
    PetscCall(KSPDestroy(&t->ksp[k]));
    PetscCall(VecDestroy(&t->x[k]));
  }
  PetscCall(VecDestroy(&t->b));
  PetscCall(MatDestroy(&t->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectStandIn(KSP ksp, bool expected)
{
  PetscInt candidates;

  PetscFunctionBeginUser;
  PetscCall(SumInView(ksp, "candidate ", &candidates));
  Expect((candidates > 0) == expected, expected ? "no stand-in has run" : "a stand-in has run");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveBoth(Twins *t, bool transposed, PetscReal tolerance)
{
  KSPConvergedReason reason[TWINS];

  PetscFunctionBeginUser;
  for (int k = 0; k < TWINS; k++) {
    PetscCall((transposed ? KSPSolveTranspose : KSPSolve)(t->ksp[k], t->b, t->x[k]));
    PetscCall(KSPGetConvergedReason(t->ksp[k], &reason[k]));
  }
  Expect(reason[OURS] == reason[OWN], "%s for %s", KSPConvergedReasons[reason[OURS]], KSPConvergedReasons[reason[OWN]]);
  PetscCall(ExpectClose(t->x[OURS], t->x[OWN], tolerance, "the solution"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solve, a transposed one, and one with new values */
static PetscErrorCode CheckRule(System system, const char options[], bool taken, PetscReal tolerance)
{
  Twins t;

  PetscFunctionBeginUser;
  if (!HAS_LU && (strstr(options, "type lu") || strstr(options, "cholesky"))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Begin(&t, system, options));
  PetscCall(SolveBoth(&t, false, tolerance));
  if (strstr(options, "-pc_type lu") || strstr(options, "jacobi")) PetscCall(SolveBoth(&t, true, tolerance));
  PetscCall(MatScale(t.A, 3));
  PetscCall(SolveBoth(&t, false, tolerance));
  PetscCall(ExpectStandIn(t.ksp[OURS], taken));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On so small a matrix micauto would soon find the program's LU the cheapest, and hand back */
#define NO_FACTOR "-ksp_micauto_factor none "
#define LU        "-ksp_type preonly -pc_type lu " NO_FACTOR
#define SPLIT     "-pc_type fieldsplit -pc_fieldsplit_block_size 2 "

static PetscErrorCode CheckRules(void)
{
  static const struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of reading */
    System      system;
    const char *options;
    bool        taken;
    PetscReal   tolerance; /* 0 for the same bits */
  } rules[] = {
      {MESH, LU, true, 1e-11},
      {CONVECTIVE, LU, true, 1e-11},
      {WAVE, "-ksp_type preonly -pc_type cholesky", true, 1e-9},
      {PLATE, "-ksp_type preonly -pc_type cholesky", true, 1e-8},
      {CONVECTIVE, NO_FACTOR "-ksp_type gmres -ksp_rtol 1e-2 -pc_type lu", true, 1e-11},
      {MESH, NO_FACTOR "-ksp_type richardson -ksp_initial_guess_nonzero -pc_type lu", true, 1e-11},
      {MESH, "", true, 1e-6},
      {MESH, "-ksp_type cg -pc_type jacobi -ksp_norm_type natural", true, 1e-6},
      {MESH, "-ksp_type cg -pc_type gamg -ksp_initial_guess_nonzero", true, 1e-6},
      {CONVECTIVE, "-ksp_type bcgs -pc_type sor", true, 1e-6},
      {CONVECTIVE, "-ksp_pc_side right -pc_type asm", true, 1e-6},
      {CONVECTIVE, "-ksp_type preonly -pc_type cholesky", false, 1e-11},
      {MESH, LU "-ksp_petscmic_keep", false, 1e-11},
      {MESH, "-ksp_type preonly -pc_type bjacobi", false, 0},
      {MESH, "-ksp_max_it 5", false, 0},
      {MESH, "-ksp_max_it 60 -ksp_rtol 0 -ksp_type cg -pc_type sor", false, 0},
      {MESH, "-ksp_max_it 60 -ksp_norm_type none -ksp_type richardson -pc_type sor", false, 0},
      {MESH, "-ksp_max_it 60 -ksp_type richardson -pc_type sor", false, 0},
      {MESH, "-ksp_type lsqr -pc_type none -ksp_max_it 60", false, 0},
      {MESH, "-ksp_type cg -pc_type none", false, 0},
      {MESH, "-ksp_knoll -pc_type gamg", false, 1e-8},
      {EASY, SPLIT "-fieldsplit_ksp_type gmres", false, 0},
      {EASY, SPLIT "-ksp_type fgmres", false, 0},
      {EASY, SPLIT "-ksp_type fgmres -fieldsplit_ksp_type gmres", true, 1e-7},
      {EASY, SPLIT "-fieldsplit_pc_type lu", true, 1e-11},
      {EASY, "-pc_type gamg -ksp_max_it 40", false, 1e-8},
  };

  PetscFunctionBeginUser;
  for (int k = 0; k < COUNT(rules); k++)
    PetscCall(CheckRule(rules[k].system, rules[k].options, rules[k].taken, rules[k].tolerance));
  if (!PetscDefined(USE_COMPLEX)) PetscCall(CheckRule(MESH, "-ksp_type stcg -ksp_cg_radius 1 -pc_type sor", false, 0));
  if (PetscDefined(HAVE_HYPRE)) PetscCall(CheckRule(MESH, "-ksp_type cg -pc_type hypre", true, 1e-6));
  if (PetscDefined(HAVE_SUPERLU_DIST))
    PetscCall(CheckRule(MESH, LU "-pc_factor_mat_solver_type superlu_dist", true, 1e-11));
  if (PetscDefined(HAVE_MUMPS))
    PetscCall(CheckRule(MESH, LU "-pc_factor_mat_solver_type mumps -mat_mumps_icntl_24 1", false, 1e-11));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the program gets when it asks, as a vector */
typedef PetscErrorCode Question(PC, Vec b, Vec answer);

static PetscErrorCode AskFactor(PC pc, Vec b, Vec answer)
{
  Mat F;

  PetscFunctionBeginUser;
  PetscCall(PCFactorGetMatrix(pc, &F));
  PetscCall(MatSolve(F, b, answer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AskInertia(PC pc, PETSC_UNUSED Vec b, Vec answer)
{
  PetscInt negative;
  Mat      F;

  PetscFunctionBeginUser;
  PetscCall(PCFactorGetMatrix(pc, &F));
  PetscCall(MatGetInertia(F, &negative, NULL, NULL));
  Expect(negative > 0, "a wave has no negative eigenvalue");
  PetscCall(VecSet(answer, (PetscReal)negative));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the last rank asks, for the size of its block's factor */
static PetscErrorCode AskBlock(PC pc, PETSC_UNUSED Vec b, Vec answer)
{
  MatInfo   info = {0};
  PetscBool overlaps;
  KSP      *block;
  PC        inner;
  Mat       F;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCASM, &overlaps));
  if (PetscGlobalRank == PetscGlobalSize - 1) {
    PetscCall((overlaps ? PCASMGetSubKSP : PCBJacobiGetSubKSP)(pc, NULL, NULL, &block));
    PetscCall(KSPGetPC(block[0], &inner));
    PetscCall(PCFactorGetMatrix(inner, &F));
    PetscCall(MatGetInfo(F, MAT_LOCAL, &info));
  }
  PetscCallMPI(MPI_Bcast(&info.nz_used, 1, MPI_DOUBLE, PetscGlobalSize - 1, WORLD));
  PetscCall(VecSet(answer, (PetscReal)info.nz_used));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AskFinestSmoother(PC pc, Vec b, Vec answer)
{
  PetscInt levels;
  KSP      smoother;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(PCMGGetCoarseSolve(pc, &smoother)); /* which no hook sees, and which must not crash */
  PetscCall(PCMGGetLevels(pc, &levels));
  PetscCall(PCMGGetSmoother(pc, levels - 1, &smoother));
  PetscCall(KSPGetOperators(smoother, &A, NULL));
  PetscCall(MatMult(A, b, answer));
  PetscCall(VecScale(answer, (PetscReal)levels));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Afterwards the solver is the program's again, with new values too */
static PetscErrorCode CheckQuestion(System system, const char options[], Question *ask, bool solved)
{
  Twins t;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, system, options));
  if (solved) PetscCall(SolveBoth(&t, false, 1e-6));
  if (solved) PetscCall(ExpectStandIn(t.ksp[OURS], true));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetUp(t.ksp[k]));
  if (ask == AskFactor && strstr(options, LU)) PetscCall(MatScale(t.A, 2)); /* which a factor does not follow */
  for (int k = 0; k < TWINS; k++) PetscCall(ask(t.pc[k], t.b, t.x[k]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-11, "the answer"));
  PetscCall(MatShift(t.A, 0.5));
  PetscCall(SolveBoth(&t, false, 1e-8));
  PetscCall(ExpectStandIn(t.ksp[OURS], false));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckQuestions(void)
{
  PetscFunctionBeginUser;
  for (int solved = 0; solved < 2; solved++) {
    if (HAS_LU) PetscCall(CheckQuestion(CONVECTIVE, LU, AskFactor, solved));
    if (HAS_LU && !PetscDefined(USE_COMPLEX))
      PetscCall(CheckQuestion(WAVE, "-ksp_type preonly -pc_type cholesky -mat_mumps_icntl_13 1", AskInertia, solved));
    if (PetscGlobalSize == 1) PetscCall(CheckQuestion(MESH, "-pc_type icc", AskFactor, solved));
    PetscCall(CheckQuestion(MESH, "-pc_type gamg", AskFinestSmoother, solved));
  }
  PetscCall(CheckQuestion(MESH, "-pc_type bjacobi", AskBlock, true));
  PetscCall(CheckQuestion(MESH, "-pc_type asm -sub_pc_factor_levels 2", AskBlock, true));
  if (PetscDefined(HAVE_HYPRE)) PetscCall(CheckQuestion(MESH, "-pc_type hypre", PCApply, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The program holds the factor from before the set-up, and reads it at any time */
static PetscErrorCode CheckHeldFactor(void)
{
  Twins t;
  Mat   F;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, MESH, LU));
  PetscCall(PCFactorSetUpMatSolverType(t.pc[OURS]));
  PetscCall(PCFactorGetMatrix(t.pc[OURS], &F));
  PetscCall(SolveBoth(&t, false, 1e-11));
  PetscCall(MatSolve(F, t.b, t.x[OURS]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-11, "the factor's solution"));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factor that is reused solves with the old values. Then come several columns, a reset, and another type. */
static PetscErrorCode CheckLife(void)
{
  MatSolverType package[TWINS];
  PetscReal     gap;
  PetscBool     used;
  Twins         t;
  Mat           B, X[TWINS];

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, CONVECTIVE, LU "-mat_mumps_icntl_14 30"));
  PetscCall(KSPSetUp(t.ksp[OURS]));
  PetscCall(PetscOptionsUsed(NULL, "mat_mumps_icntl_14", &used));
  Expect(used, "the package's option would be reported as unused");
  PetscCall(SolveBoth(&t, false, 1e-11));
  PetscCall(MatShift(t.A, 1));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetReusePreconditioner(t.ksp[k], PETSC_TRUE));
  PetscCall(SolveBoth(&t, false, 1e-11));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetReusePreconditioner(t.ksp[k], PETSC_FALSE));
  for (int solve = 0; solve < 12; solve++) {
    PetscCall(FillUniform(t.b, 10 + (uint64_t)solve));
    PetscCall(SolveBoth(&t, solve == 10, 1e-11));
  }
  PetscCall(MatCreateDense(WORLD, PETSC_DECIDE, PETSC_DECIDE, (PetscInt)EDGE * EDGE, 3, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  for (int k = 0; k < TWINS; k++) {
    PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X[k]));
    PetscCall(KSPMatSolve(t.ksp[k], B, X[k]));
    PetscCall(PCFactorGetMatSolverType(t.pc[k], &package[k]));
  }
  Expect(!strcmp(package[OURS], package[OWN]), "the package is %s", package[OURS]);
  PetscCall(MatAXPY(X[OURS], -1, X[OWN], SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(X[OURS], NORM_FROBENIUS, &gap));
  Expect(gap < 1e-11, "the columns are off by %g", (double)gap);
  PetscCall(ExpectStandIn(t.ksp[OURS], true));
  for (int k = 0; k < TWINS; k++) {
    PetscCall(MatDestroy(&X[k]));
    PetscCall(KSPReset(t.ksp[k]));
    PetscCall(KSPSetOperators(t.ksp[k], t.A, t.A));
  }
  PetscCall(SolveBoth(&t, false, 1e-11));
  PetscCall(ExpectStandIn(t.ksp[OURS], true));
  for (int k = 0; k < TWINS; k++) PetscCall(PCSetType(t.pc[k], PCJACOBI));
  PetscCall(SolveBoth(&t, false, 0));
  PetscCall(MatDestroy(&B));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a factor of its own micauto cannot solve these, and the program's solver can */
static PetscErrorCode CheckLastResort(System system, const char options[], PetscReal tolerance)
{
  const PetscReal *history;
  PetscInt         length[TWINS];
  Twins            t;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, system, options));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetResidualHistory(t.ksp[k], NULL, 1000, PETSC_TRUE));
  PetscCall(SolveBoth(&t, false, tolerance));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPGetResidualHistory(t.ksp[k], &history, &length[k]));
  Expect(length[OURS] == length[OWN], "the history has %d norms for %d", (int)length[OURS], (int)length[OWN]);
  PetscCall(ExpectInView((PetscObject)t.ksp[OURS], "has handed this solver back"));
  PetscCall(MatScale(t.A, 2));
  PetscCall(SolveBoth(&t, false, tolerance));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As under a shift next to an eigenvalue. Only the program's own rounding gives its solution. */
static PetscErrorCode CheckNearlySingular(void)
{
  Twins t;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, ADRIFT, "-ksp_type preonly -pc_type cholesky"));
  PetscCall(MatShift(t.A, 1e-12));
  PetscCall(VecSet(t.b, 1));
  PetscCall(SolveBoth(&t, false, PetscGlobalSize == 1 ? 0 : 1e-2));
  PetscCall(ExpectInView((PetscObject)t.ksp[OURS], "rounding decides"));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Short time steps go back to the program's solver, and long ones to ours again */
static PetscErrorCode CheckContest(const char options[])
{
  const PetscInt steps = 40, last = 3;
  PetscInt       before = 0, after;
  Twins          t;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, MESH, options));
  for (int phase = 0; phase < 2; phase++) {
    const bool easy = !phase;

    PetscCall(MatShift(t.A, easy ? 30 : -30));
    for (PetscInt step = 0; step < steps; step++) {
      PetscCall(FillUniform(t.b, 100 + (uint64_t)step));
      if (step == steps - last) PetscCall(SumInView(t.ksp[OURS], "solves: ", &before));
      PetscCall(SolveBoth(&t, false, 1e-7));
    }
    PetscCall(SumInView(t.ksp[OURS], "solves: ", &after));
    Expect(after - before == (easy ? 0 : last), "ours has had %d of the last %s steps", (int)(after - before),
           easy ? "easy" : "hard");
  }
  PetscCall(MatScale(t.A, 2));
  PetscCall(SolveBoth(&t, false, 1e-7));
  for (int k = 0; k < TWINS; k++) PetscCall(PCApply(t.pc[k], t.b, t.x[k]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-12, "the preconditioner of the last values"));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever the ranks, since a parallel type on one has its own ways */
static PetscErrorCode CheckType(MatType type, System system, const char options[])
{
  Twins t;
  Mat   A;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, system, options));
  Case("%s of type %s with '%s'", systemNames[system], type, options);
  PetscCall(MatSetOption(t.A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatCreate(WORLD, &A));
  PetscCall(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, (PetscInt)EDGE * EDGE, (PetscInt)EDGE * EDGE));
  PetscCall(MatSetType(A, type));
  PetscCall(MatSetUp(A));
  PetscCall(Assemble(A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatCopy(t.A, A, DIFFERENT_NONZERO_PATTERN));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetOperators(t.ksp[k], A, A));
  PetscCall(SolveBoth(&t, false, 1e-5));
  PetscCall(ExpectStandIn(t.ksp[OURS], true));
  PetscCall(MatDestroy(&A));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckNewType(MatType type)
{
  Twins t;
  Mat   A;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, MESH, LU));
  PetscCall(SolveBoth(&t, false, 1e-11));
  PetscCall(MatConvert(t.A, type, MAT_INITIAL_MATRIX, &A));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetOperators(t.ksp[k], A, A));
  PetscCall(SolveBoth(&t, false, 1e-11));
  for (int k = 0; k < TWINS; k++) PetscCall(AskFactor(t.pc[k], t.b, t.x[k]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-11, "the factor's solution"));
  PetscCall(MatDestroy(&A));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckHistoryOnOneRank(const char options[])
{
  Twins t;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, MESH, options));
  if (!PetscGlobalRank) PetscCall(KSPSetResidualHistory(t.ksp[OURS], NULL, 100, PETSC_TRUE));
  PetscCall(SolveBoth(&t, false, 1e-6));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckResidualAfterwards(const char options[])
{
  PetscReal wanted, built, size;
  Twins     t;
  Vec       r;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, MESH, options));
  PetscCall(SolveBoth(&t, false, 1e-2));
  PetscCall(RelativeResidual(t.A, false, t.b, t.x[OURS], &wanted));
  PetscCall(KSPBuildResidual(t.ksp[OURS], NULL, t.x[OWN], &r));
  PetscCall(VecNorm(r, NORM_2, &built));
  PetscCall(VecNorm(t.b, NORM_2, &size));
  Expect(PetscAbsReal(built / size - wanted) < 1e-12, "the residual is %g for %g", (double)(built / size),
         (double)wanted);
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options of the set-up hold, though they are gone when it is made good */
static PetscErrorCode CheckDeletedOptions(void)
{
  Twins t;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, MESH, "-pc_type gamg -mg_levels_ksp_max_it 5"));
  PetscCall(SolveBoth(&t, false, 1e-6));
  PetscCall(UseOptions("-ksp_rtol 1e-9"));
  for (int k = 0; k < TWINS; k++) PetscCall(PCApply(t.pc[k], t.b, t.x[k]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-11, "the preconditioner"));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank's block has no first pivot, so each audition fails there alone */
static PetscErrorCode CheckFailedAudition(void)
{
  PetscReal residual;
  PetscInt  first;
  Twins     t;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, EASY, "-pc_type bjacobi"));
  PetscCall(MatGetOwnershipRange(t.A, &first, NULL));
  if (PetscGlobalRank == PetscGlobalSize - 1) PetscCall(MatSetValue(t.A, first, first, 0, INSERT_VALUES));
  PetscCall(Assemble(t.A));
  for (int solve = 0; solve < 16; solve++) {
    PetscCall(FillUniform(t.b, 10 + (uint64_t)solve));
    PetscCall(KSPSolve(t.ksp[OURS], t.b, t.x[OURS]));
    PetscCall(RelativeResidual(t.A, false, t.b, t.x[OURS], &residual));
    Expect(residual < 1e-6, "solve %d leaves %g", solve, (double)residual);
  }
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The program frees the communicator that it has made its matrix and vectors on */
static PetscErrorCode CheckFreedCommunicator(System system)
{
  PetscInt n;
  MPI_Comm comm;
  Twins    t;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, system, "-pc_type jacobi"));
  PetscCall(VecGetLocalSize(t.b, &n));
  PetscCallMPI(MPI_Comm_dup(WORLD, &comm));
  PetscCall(MatCreateAIJ(comm, n, n, PETSC_DECIDE, PETSC_DECIDE, 9, NULL, 9, NULL, &A));
  PetscCall(VecDestroy(&t.x[OURS]));
  PetscCall(VecCreateMPI(comm, n, PETSC_DECIDE, &t.x[OURS]));
  PetscCallMPI(MPI_Comm_free(&comm));
  PetscCall(Assemble(A));
  PetscCall(MatCopy(t.A, A, DIFFERENT_NONZERO_PATTERN));
  PetscCall(KSPSetOperators(t.ksp[OURS], A, A));
  PetscCall(SolveBoth(&t, false, 1e-6));
  PetscCall(ExpectStandIn(t.ksp[OURS], true));
  PetscCall(MatDestroy(&A));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  KSP       ksp;
  PetscInt  calls;
  PetscReal worst, goal;
} Watcher;

/* The norm that it is told must be that of the iterate that it can build */
static PetscErrorCode Monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  Watcher  *w = context;
  PetscReal built;
  Vec       r;

  PetscFunctionBeginUser;
  Expect(ksp == w->ksp && iteration == w->calls, "call %d is for iteration %d", (int)w->calls, (int)iteration);
  w->calls++;
  PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
  PetscCall(VecNorm(r, NORM_2, &built));
  w->worst = PetscMax(w->worst, PetscAbsReal(built - norm));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(KSP ksp, PETSC_UNUSED PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                           void *context)
{
  const Watcher *w = context;

  Expect(ksp == w->ksp, "the test gets another KSP");
  *reason = norm < w->goal ? KSP_CONVERGED_ATOL : KSP_CONVERGED_ITERATING;
  return PETSC_SUCCESS;
}

static PetscErrorCode CheckCallbacks(System system)
{
  PetscReal residual, size;
  PetscInt  iterations;
  Twins     t;

  PetscFunctionBeginUser;
  PetscCall(Begin(&t, system, "-ksp_pc_side right -ksp_rtol 0.1 -ksp_initial_guess_nonzero"));
  Watcher w = {.ksp = t.ksp[OURS], .goal = 1e-7};

  PetscCall(KSPMonitorSet(w.ksp, Monitor, &w, NULL));
  PetscCall(KSPSetConvergenceTest(w.ksp, Test, &w, NULL));
  PetscCall(KSPSolve(w.ksp, t.b, t.x[OURS]));
  PetscCall(KSPGetIterationNumber(w.ksp, &iterations));
  PetscCall(RelativeResidual(t.A, false, t.b, t.x[OURS], &residual));
  PetscCall(VecNorm(t.b, NORM_2, &size));
  Expect(residual * size < 1.01 * w.goal, "the test has asked for less than %g", (double)(residual * size));
  Expect(w.calls == iterations + 1 && w.worst < 1e-10, "%d calls, off by %g", (int)w.calls, (double)w.worst);
  PetscCall(ExpectStandIn(w.ksp, true));
  PetscCall(End(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Doubling(PETSC_UNUSED Mat A, Vec x, Vec y)
{
  return VecAXPBY(y, 2, 0, x);
}

/* Ours, with all that is made from it, but by AIJ's name; unless the program has given it a product of its own */
static PetscErrorCode CheckMatrices(void)
{
  PetscBool plain;
  Mat       A[4], own;

  PetscFunctionBeginUser;
  Case("an AIJ matrix becomes ours");
  PetscCall(CreateSystem(CONVECTIVE, EDGE, &A[0]));
  PetscCall(MatDuplicate(A[0], MAT_COPY_VALUES, &A[1]));
  PetscCall(MatPtAP(A[0], A[1], MAT_INITIAL_MATRIX, PETSC_DEFAULT, &A[2]));
  PetscCall(MatTranspose(A[0], MAT_INITIAL_MATRIX, &A[3]));
  for (int k = 0; k < COUNT(A); k++) {
    PetscCall(PetscObjectTypeCompareAny((PetscObject)A[k], &plain, MATSEQAIJ, MATMPIAIJ, ""));
    Expect(plain && IsOurs(A[k]), "matrix %d is not ours, or has our name", k);
    PetscCall(MatDestroy(&A[k]));
  }
  PetscCall(MatCreateAIJ(WORLD, EDGE, EDGE, PETSC_DECIDE, PETSC_DECIDE, 1, NULL, 0, NULL, &own));
  PetscCall(MatSetOperation(own, MATOP_MULT, (void (*)(void))MatMult_Doubling));
  PetscCall(Assemble(own));
  Expect(!IsOurs(own), "the program's own product is lost");
  PetscCall(MatDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestStandIns(void)
{
  PetscFunctionBeginUser;
  PetscCall(UseOptions("-petscmic_all -petscmic_min_rows 1"));
  PetscCall(PetscMICInitializePackage());
  PetscCall(CheckMatrices());
  PetscCall(CheckRules());
  PetscCall(CheckQuestions());
  PetscCall(CheckContest("-pc_type bjacobi"));
  PetscCall(CheckContest(PetscGlobalSize == 1 ? "-ksp_initial_guess_nonzero -pc_type ilu"
                                              : "-ksp_initial_guess_nonzero -pc_type asm"));
  PetscCall(CheckType(MATMPIAIJ, MESH, "-pc_type bjacobi"));
  PetscCall(CheckType(MATMPIAIJ, PLATE, "-ksp_type cg -ksp_rtol 1e-12 -pc_type jacobi"));
  PetscCall(CheckType(MATBAIJ, MESH, ""));
  if (HAS_LU) PetscCall(CheckType(MATSBAIJ, MESH, "-ksp_type preonly -pc_type cholesky"));
  PetscCall(CheckResidualAfterwards("-ksp_type cg -ksp_rtol 1e-5 -pc_type jacobi"));
  PetscCall(CheckResidualAfterwards("-ksp_rtol 1e-5 -ksp_pc_side right"));
  PetscCall(CheckHistoryOnOneRank(""));
  PetscCall(CheckDeletedOptions());
  if (PETSC_VERSION_LT(3, 19, 0)) {
    PetscCall(CheckFreedCommunicator(MESH));
    PetscCall(CheckFreedCommunicator(CONVECTIVE));
  } else Skip("a freed communicator, which this PETSc's own GMRES does not survive");
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF)); /* PETSc's ILU divides by that pivot */
  PetscCall(CheckFailedAudition());
  PetscCall(PetscFPTrapPop());
  PetscCall(CheckCallbacks(MESH));
  PetscCall(CheckCallbacks(CONVECTIVE));
  PetscCall(CheckLastResort(WAVE,
                            "-ksp_micauto_factor none -ksp_max_it 50 -ksp_initial_guess_nonzero -pc_type asm "
                            "-pc_asm_overlap 40 -pc_asm_type basic -sub_pc_type lu",
                            0));
  if (!HAS_LU) Skip("factorisations on several ranks, which need MUMPS");
  if (!HAS_LU) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckHeldFactor());
  PetscCall(CheckNewType(PetscGlobalSize == 1 ? MATDENSE : MATBAIJ));
  PetscCall(CheckResidualAfterwards(NO_FACTOR "-pc_type lu"));
  PetscCall(CheckHistoryOnOneRank(NO_FACTOR "-pc_type lu"));
  PetscCall(CheckLife());
  PetscCall(CheckLastResort(WAVE, LU, 1e-9));
  PetscCall(CheckNearlySingular());
  PetscFunctionReturn(PETSC_SUCCESS);
}
