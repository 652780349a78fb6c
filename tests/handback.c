/* Where -petscmic_all hands a solver back: the program asks for its parts, or it is faster, or the last resort */
#include "kept.h"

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
  PetscCall(BeginTwins(&t, system, options));
  if (solved) PetscCall(SolveBoth(&t, false, 1e-6));
  if (solved) PetscCall(ExpectStandIn(t.ksp[OURS], true));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetUp(t.ksp[k]));
  if (ask == AskFactor && strstr(options, LU)) PetscCall(MatScale(t.A, 2)); /* which a factor does not follow */
  for (int k = 0; k < TWINS; k++) PetscCall(ask(t.pc[k], t.b, t.x[k]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-11, "the answer"));
  PetscCall(MatShift(t.A, 0.5));
  PetscCall(SolveBoth(&t, false, 1e-8));
  PetscCall(ExpectStandIn(t.ksp[OURS], false));
  PetscCall(EndTwins(&t));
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
  PetscCall(BeginTwins(&t, MESH, LU));
  PetscCall(PCFactorSetUpMatSolverType(t.pc[OURS]));
  PetscCall(PCFactorGetMatrix(t.pc[OURS], &F));
  PetscCall(SolveBoth(&t, false, 1e-11));
  PetscCall(MatSolve(F, t.b, t.x[OURS]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-11, "the factor's solution"));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a factor of its own micauto cannot solve these, and the program's solver can */
static PetscErrorCode CheckLastResort(System system, const char options[], PetscReal tolerance)
{
  const PetscReal *history;
  PetscInt         length[TWINS];
  Twins            t;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, system, options));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetResidualHistory(t.ksp[k], NULL, 1000, PETSC_TRUE));
  PetscCall(SolveBoth(&t, false, tolerance));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPGetResidualHistory(t.ksp[k], &history, &length[k]));
  Expect(length[OURS] == length[OWN], "the history has %d norms for %d", (int)length[OURS], (int)length[OWN]);
  PetscCall(ExpectInView((PetscObject)t.ksp[OURS], "has handed this solver back"));
  PetscCall(MatScale(t.A, 2));
  PetscCall(SolveBoth(&t, false, tolerance));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As under a shift next to an eigenvalue. Only the program's own rounding gives its solution. */
static PetscErrorCode CheckNearlySingular(void)
{
  Twins t;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, ADRIFT, "-ksp_type preonly -pc_type cholesky"));
  PetscCall(MatShift(t.A, 1e-12));
  PetscCall(VecSet(t.b, 1));
  PetscCall(SolveBoth(&t, false, PetscGlobalSize == 1 ? 0 : 1e-2));
  PetscCall(ExpectInView((PetscObject)t.ksp[OURS], "rounding decides"));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Short time steps go back to the program's solver, and long ones to ours again */
static PetscErrorCode CheckContest(const char options[])
{
  const PetscInt steps = 40, last = 3;
  PetscInt       before = 0, after;
  Twins          t;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, MESH, options));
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
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options of the set-up hold, though they are gone when it is made good */
static PetscErrorCode CheckDeletedOptions(void)
{
  Twins t;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, MESH, "-pc_type gamg -mg_levels_ksp_max_it 5"));
  PetscCall(SolveBoth(&t, false, 1e-6));
  PetscCall(UseOptions("-ksp_rtol 1e-9"));
  for (int k = 0; k < TWINS; k++) PetscCall(PCApply(t.pc[k], t.b, t.x[k]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-11, "the preconditioner"));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank's block has no first pivot, so each audition fails there alone */
static PetscErrorCode CheckFailedAudition(void)
{
  PetscReal residual;
  PetscInt  first;
  Twins     t;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, EASY, "-pc_type bjacobi"));
  PetscCall(MatGetOwnershipRange(t.A, &first, NULL));
  if (PetscGlobalRank == PetscGlobalSize - 1) PetscCall(MatSetValue(t.A, first, first, 0, INSERT_VALUES));
  PetscCall(Assemble(t.A));
  for (int solve = 0; solve < 16; solve++) {
    PetscCall(FillUniform(t.b, 10 + (uint64_t)solve));
    PetscCall(KSPSolve(t.ksp[OURS], t.b, t.x[OURS]));
    PetscCall(RelativeResidual(t.A, false, t.b, t.x[OURS], &residual));
    Expect(residual < 1e-6, "solve %d leaves %g", solve, (double)residual);
  }
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckNewType(MatType type)
{
  Twins t;
  Mat   A;

  PetscFunctionBeginUser;
  PetscCall(BeginTwins(&t, MESH, LU));
  PetscCall(SolveBoth(&t, false, 1e-11));
  PetscCall(MatConvert(t.A, type, MAT_INITIAL_MATRIX, &A));
  for (int k = 0; k < TWINS; k++) PetscCall(KSPSetOperators(t.ksp[k], A, A));
  PetscCall(SolveBoth(&t, false, 1e-11));
  for (int k = 0; k < TWINS; k++) PetscCall(AskFactor(t.pc[k], t.b, t.x[k]));
  PetscCall(ExpectClose(t.x[OURS], t.x[OWN], 1e-11, "the factor's solution"));
  PetscCall(MatDestroy(&A));
  PetscCall(EndTwins(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestHandBack(void)
{
  PetscFunctionBeginUser;
  PetscCall(TurnLineOn());
  PetscCall(CheckQuestions());
  PetscCall(CheckContest("-pc_type bjacobi"));
  PetscCall(CheckContest(PetscGlobalSize == 1 ? "-ksp_initial_guess_nonzero -pc_type ilu"
                                              : "-ksp_initial_guess_nonzero -pc_type asm"));
  PetscCall(CheckDeletedOptions());
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF)); /* PETSc's ILU divides by that pivot */
  PetscCall(CheckFailedAudition());
  PetscCall(PetscFPTrapPop());
  PetscCall(CheckLastResort(WAVE,
                            "-ksp_micauto_factor none -ksp_max_it 50 -ksp_initial_guess_nonzero -pc_type asm "
                            "-pc_asm_overlap 40 -pc_asm_type basic -sub_pc_type lu",
                            0));
  if (!HAS_LU) Skip("factorisations on several ranks, which need MUMPS");
  if (!HAS_LU) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckHeldFactor());
  PetscCall(CheckNewType(PetscGlobalSize == 1 ? MATDENSE : MATBAIJ));
  PetscCall(CheckLastResort(WAVE, LU, 1e-9));
  PetscCall(CheckNearlySingular());
  PetscFunctionReturn(PETSC_SUCCESS);
}
