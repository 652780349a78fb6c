/* miccg and micgmres against cg and gmres, and against the true residual */
#include "check.h"
#include "dist/parts.h"
#include "meshes.h"

#define HISTORY 2000

typedef enum {
  NOTHING,
  GUESS,
  TRANSPOSE,
  NULL_SPACE,
  PLAIN_AIJ,
  NEGATED,
  NOT_FINITE,
  ZERO_PIVOT,
  ZERO_RHS,
  OWN_TEST,
  MIXED_SIGNS,
  IDLE_RANK
} Twist;

typedef struct {
  const char *type, *options;
  RowMaker   *make;
  Variant     variant;
  Twist       twist;
  PetscInt    rows; /* 0 for the usual number */
} Trial;

static const Trial trials[] = {
    {"cg", "-pc_type jacobi", Plane, PHASES, NOTHING, 0},
    {"cg", "-pc_type jacobi -ksp_norm_type natural", Plane, ROUGH, GUESS, 0},
    {"cg", "-pc_type none -ksp_norm_type unpreconditioned", SymmetricStencil, PLAIN, NEGATED, 50001},
    {"cg", "-pc_type jacobi", Arrow, PLAIN, NOTHING, 40000},
    {"cg", "-pc_type jacobi -ksp_norm_type none -ksp_max_it 7", Plane, PLAIN, NOTHING, 0},
    {"cg", "-pc_type sor -ksp_norm_type none -ksp_max_it 7", Plane, PLAIN, NOTHING, 0},
    {"cg", "-pc_type sor -ksp_norm_type unpreconditioned", Plane, PLAIN, PLAIN_AIJ, 0},
    {"cg", "-pc_type montecarlo -ksp_norm_type unpreconditioned", Plane, PLAIN, GUESS, 0},
    {"cg", "-pc_type montecarlo -pc_montecarlo_levels 0", Elastic, PLAIN, TRANSPOSE, 0},
    {"cg", "-pc_type bjacobi -ksp_norm_type natural", Elastic, PLAIN, OWN_TEST, 0},
    {"cg", "-pc_type jacobi", Neumann, PLAIN, NULL_SPACE, 0},
    {"cg", "-pc_type jacobi -ksp_max_it 5", Plane, PLAIN, NOTHING, 0},
    {"cg", "-pc_type jacobi", Plane, SHIFTED_DOWN, NOTHING, 0},
    {"cg", "-pc_type jacobi", Plane, PLAIN, MIXED_SIGNS, 0},
    {"cg", "-pc_type jacobi", Plane, PLAIN, NOT_FINITE, 0},
    {"cg", "-pc_type bjacobi", Plane, PLAIN, ZERO_PIVOT, 0},
    {"cg", "-pc_type jacobi", Plane, PLAIN, ZERO_RHS, 0},
    {"cg", "-pc_type none", SymmetricStencil, PLAIN, NOTHING, 1},
    {"gmres", "-pc_type jacobi", Plane, UPWIND, NOTHING, 0},
    {"gmres", "-pc_type jacobi -ksp_pc_side right", Plane, UPWIND, GUESS, 0},
    {"gmres", "-pc_type none -ksp_gmres_restart 70", Plane, PHASES, NOTHING, 0},
    {"gmres", "-pc_type jacobi -ksp_gmres_restart 7 -ksp_pc_side right", GeneralStencil, PLAIN, TRANSPOSE, 50001},
    {"gmres", "-pc_type jacobi -ksp_gmres_restart 1", GeneralStencil, PLAIN, NOTHING, 0},
    {"gmres", "-pc_type jacobi -ksp_micgmres_steps 8", Plane, CENTRAL, NOTHING, 900},
    {"gmres", "-pc_type jacobi -ksp_micgmres_steps 1", Plane, UPWIND, PLAIN_AIJ, 0},
    {"gmres", "-pc_type jacobi -ksp_pc_side symmetric", SymmetricStencil, PLAIN, NOTHING, 0},
    {"gmres", "-pc_type bjacobi", Plane, UPWIND, TRANSPOSE, 0},
    {"gmres", "-pc_type montecarlo -ksp_pc_side right", Plane, UPWIND, NOTHING, 0},
    {"gmres", "-pc_type sor", Plane, UPWIND, OWN_TEST, 0},
    {"gmres", "-pc_type jacobi", Neumann, PLAIN, NULL_SPACE, 0},
    {"gmres", "-pc_type jacobi -ksp_norm_type none -ksp_max_it 17", Plane, UPWIND, NOTHING, 0},
    {"gmres", "-pc_type jacobi -ksp_max_it 42", Plane, UPWIND, NOTHING, 0},
    {"gmres", "-pc_type none", GeneralStencil, PLAIN, NOTHING, 9},
    {"gmres", "-pc_type none", GeneralStencil, PLAIN, NOTHING, 1},
    {"gmres", "-pc_type jacobi", Plane, UPWIND, NOT_FINITE, 0},
    {"gmres", "-pc_type bjacobi", Plane, PLAIN, ZERO_PIVOT, 0},
    {"gmres", "-pc_type jacobi", Plane, UPWIND, ZERO_RHS, 0},
    {"gmres", "-pc_type jacobi -ksp_pc_side right", Plane, UPWIND, IDLE_RANK, 0},
    {"cg", "-pc_type jacobi", Plane, PLAIN, IDLE_RANK, 0},
};

typedef struct {
  KSPConvergedReason reason;
  PetscInt           iterations, logged, monitored;
  PetscReal          history[HISTORY], residual, midway, most, least;
  Vec                x;
} Result;

/* The true residual of the solution so far, inside a block of micgmres */
static PetscErrorCode Monitor(KSP ksp, PetscInt iteration, PETSC_UNUSED PetscReal norm, void *context)
{
  Result *result = context;
  Vec     r;

  PetscFunctionBeginUser;
  result->monitored++;
  if (iteration != 12) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
  PetscCall(VecNorm(r, NORM_2, &result->midway));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StopAtThirteen(PETSC_UNUSED KSP ksp, PetscInt iteration, PETSC_UNUSED PetscReal norm,
                                     KSPConvergedReason *reason, PETSC_UNUSED void *context)
{
  *reason = iteration < 13 ? KSP_CONVERGED_ITERATING : KSP_CONVERGED_ATOL;
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateSystem(const Trial *t, Mat *A, Vec *b)
{
  const PetscInt rows = t->rows ? t->rows : 48 * 48;
  MatNullSpace   constants;
  Mat            aij;
  Vec            x;

  PetscFunctionBeginUser;
  variant = t->variant;
  PetscCall(CreateShape(WORLD, &(Shape){"", t->make, rows, rows, t->twist == IDLE_RANK}, &aij));
  if (t->twist == ZERO_PIVOT || t->twist == MIXED_SIGNS)
    PetscCall(MatSetValue(aij, 0, 0, t->twist == ZERO_PIVOT ? 0 : -1e-3, INSERT_VALUES));
  PetscCall(Assemble(aij));
  if (t->twist == NEGATED) PetscCall(MatScale(aij, -1));
  PetscCall(t->twist == PLAIN_AIJ ? MatDuplicate(aij, MAT_COPY_VALUES, A) : CreateOurs(aij, A));
  PetscCall(MatCreateVecs(aij, &x, b));
  PetscCall(FillUniform(x, 1));
  if (t->twist != ZERO_RHS) PetscCall(MatMult(aij, x, *b));
  if (t->twist == NOT_FINITE) PetscCall(VecScale(*b, INFINITY));
  if (t->twist == NULL_SPACE) {
    PetscCall(MatNullSpaceCreate(WORLD, PETSC_TRUE, 0, NULL, &constants));
    PetscCall(MatSetNullSpace(*A, constants));
    PetscCall(MatNullSpaceDestroy(&constants));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(const Trial *t, const char prefix[], int threads, Result *result)
{
  const PetscReal *history;
  PetscReal        size;
  Mat              A;
  Vec              b, r;
  KSP              ksp;

  PetscFunctionBeginUser;
  *result = (Result){0};
  PetscCall(UseOptions("-ksp_type %s%s -ksp_rtol 1e-9 -ksp_max_it 1500 -mat_miccsr_threads %d %s", prefix, t->type,
                       threads, t->options));
  PetscCall(CreateSystem(t, &A, &b));
  PetscCall(MatCreateVecs(A, &result->x, &r));
  PetscCall(FillUniform(result->x, 2));
  PetscCall(KSPCreate(WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSetInitialGuessNonzero(ksp, (PetscBool)(t->twist == GUESS)));
  PetscCall(KSPSetComputeSingularValues(ksp, PETSC_TRUE));
  PetscCall(KSPSetResidualHistory(ksp, NULL, HISTORY, PETSC_TRUE));
  PetscCall(KSPMonitorSet(ksp, Monitor, result, NULL));
  if (t->twist == OWN_TEST) PetscCall(KSPSetConvergenceTest(ksp, StopAtThirteen, NULL, NULL));
  PetscCall((t->twist == TRANSPOSE ? KSPSolveTranspose : KSPSolve)(ksp, b, result->x));
  PetscCall(KSPGetConvergedReason(ksp, &result->reason));
  PetscCall(KSPGetIterationNumber(ksp, &result->iterations));
  PetscCall(KSPGetResidualHistory(ksp, &history, &result->logged));
  PetscCall(PetscArraycpy(result->history, history, result->logged));
  if (result->reason > 0 && result->iterations)
    PetscCall(KSPComputeExtremeSingularValues(ksp, &result->most, &result->least));
  PetscCall((t->twist == TRANSPOSE ? MatMultTranspose : MatMult)(A, result->x, r));
  PetscCall(VecAXPY(r, -1, b));
  PetscCall(VecNorm(r, NORM_2, &result->residual));
  PetscCall(VecNorm(b, NORM_2, &size));
  if (size > 0) result->residual /= size;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&r));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Near(PetscReal got, PetscReal wanted, PetscReal floor)
{
  return PetscAbsReal(got - wanted) <= 1e-3 * PetscAbsReal(wanted) + floor;
}

static PetscErrorCode CheckTrial(const Trial *t)
{
  static Result ours, theirs, threaded;
  PetscInt      rows;
  const bool    cg = !strcmp(t->type, KSPCG), infinite = t->twist == NOT_FINITE || t->twist == ZERO_PIVOT;

  PetscFunctionBeginUser;
  Case("mic%s %s, trial %d", t->type, t->options, (int)(t - trials));
  if (infinite) PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(Run(t, "", 1, &theirs));
  PetscCall(Run(t, "mic", 1, &ours));
  BeginTeams();
  PetscCall(Run(t, "mic", 3, &threaded));
  PetscCall(VecGetSize(threaded.x, &rows));
  EndTeams(threaded.iterations > 0 && rows > MIC_CHUNK * PetscGlobalSize, "the solve");
  const bool exact =
      theirs.reason > 0 && theirs.residual < ROUNDING; /* then either tolerance may be the one that is met */

  Expect(exact ? ours.reason > 0 : ours.reason == theirs.reason, "%s for %s", KSPConvergedReasons[ours.reason],
         KSPConvergedReasons[theirs.reason]);
  Expect(ours.iterations <=
             theirs.iterations + (cg ? theirs.iterations / 40 + (theirs.iterations > 20) : theirs.iterations / 10),
         "%" PetscInt_FMT " iterations for %" PetscInt_FMT, ours.iterations, theirs.iterations);
  Expect(ours.monitored == ours.logged && ours.logged - ours.iterations == theirs.logged - theirs.iterations,
         "%" PetscInt_FMT " norms were logged, and %" PetscInt_FMT " monitored", ours.logged, ours.monitored);
  for (PetscInt k = 0; k < PetscMin(20, PetscMin(ours.logged, theirs.logged)) && theirs.history[0] > 0; k++)
    Expect(Near(ours.history[k], theirs.history[k], ROUNDING * theirs.history[0]),
           "norm %" PetscInt_FMT " is %g for %g", k, (double)ours.history[k], (double)theirs.history[k]);
  Expect(Near(ours.midway, theirs.midway, ROUNDING), "a monitor's residual is %g for %g", (double)ours.midway,
         (double)theirs.midway);
  if (theirs.reason > 0)
    Expect(ours.residual <= 3 * theirs.residual + ROUNDING, "the true residual is %g for %g", (double)ours.residual,
           (double)theirs.residual);
  if (theirs.reason > 0 && ours.iterations == theirs.iterations && (cg || ours.iterations < 30) &&
      t->twist != NULL_SPACE)
    Expect(Near(ours.most, theirs.most, 0) && Near(ours.least, theirs.least, 0),
           "the singular values are %g and %g for %g and %g", (double)ours.most, (double)ours.least,
           (double)theirs.most, (double)theirs.least);
  if (infinite) PetscCall(PetscFPTrapPop());
  PetscCall(ExpectSameBits(threaded.x, ours.x, "the solution on threads"));
  PetscCall(VecDestroy(&ours.x));
  PetscCall(VecDestroy(&theirs.x));
  PetscCall(VecDestroy(&threaded.x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The recurrence goes on falling where the true residual cannot, and no answer could be better */
static PetscErrorCode CheckConfirmation(void)
{
  const Trial   trial = {"gmres", "-pc_type bjacobi -ksp_pc_side right -ksp_rtol 1e-19", GeneralStencil, PLAIN, NOTHING,
                         0};
  static Result result;

  PetscFunctionBeginUser;
  Case("a tolerance that rounding does not allow");
  PetscCall(Run(&trial, "mic", 1, &result));
  Expect(result.reason == KSP_CONVERGED_RTOL && result.iterations < 300, "%s after %" PetscInt_FMT,
         KSPConvergedReasons[result.reason], result.iterations);
  Expect(result.residual < ROUNDING, "the true residual is %g", (double)result.residual);
  PetscCall(VecDestroy(&result.x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckHappyEnd(void)
{
  const Trial   trial = {"gmres", "-pc_type none -ksp_norm_type none", GeneralStencil, PLAIN, NOTHING, 1};
  static Result result;

  PetscFunctionBeginUser;
  Case("a space that closes, with no test to notice");
  PetscCall(Run(&trial, "mic", 1, &result));
  Expect(result.reason == KSP_CONVERGED_HAPPY_BREAKDOWN && result.residual < ROUNDING, "%s",
         KSPConvergedReasons[result.reason]);
  PetscCall(VecDestroy(&result.x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckChangeOfMethod(KSPType type)
{
  const Trial trial = {type, "", Plane, PLAIN, NOTHING, 0};
  PetscInt    iterations[2];
  Mat         A;
  Vec         b, x;
  KSP         ksp;
  PC          pc;

  PetscFunctionBeginUser;
  Case("%s, when montecarlo turns from Jacobi to grids", type);
  PetscCall(UseOptions("-pc_montecarlo_levels 0"));
  PetscCall(CreateSystem(&trial, &A, &b));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(CreateSolver(A, NULL, type, PCMONTECARLO, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  for (int k = 0; k < 2; k++) {
    Outcome outcome;

    PetscCall(TimeSolve(ksp, b, x, &outcome));
    Expect(outcome.converged, "solve %d leaves %g", k, (double)outcome.residual);
    iterations[k] = outcome.iterations;
    PetscCall(PCMonteCarloSetLevels(pc, PETSC_DECIDE));
    PetscCall(PCMonteCarloSetType(pc, PC_MONTECARLO_MULTILEVEL));
  }
  Expect(iterations[0] > 100 && iterations[1] < 20, "%" PetscInt_FMT " iterations, and then %" PetscInt_FMT,
         iterations[0], iterations[1]);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOptions(void)
{
  KSP      ksp;
  PetscInt value[2];

  PetscFunctionBeginUser;
  Case("setters and getters");
  PetscCall(UseOptions("%s", ""));
  PetscCall(KSPCreate(WORLD, &ksp));
  PetscCall(KSPMICGMRESSetSteps(ksp, 3));
  ExpectError(KSPMICGMRESGetSteps(ksp, &value[0]), "not of type micgmres");
  PetscCall(KSPSetType(ksp, KSPMICGMRES));
  PetscCall(KSPMICGMRESSetSteps(ksp, 3));
  PetscCall(KSPGMRESSetRestart(ksp, 12));
  PetscCall(KSPMICGMRESGetSteps(ksp, &value[0]));
  PetscCall(KSPGMRESGetRestart(ksp, &value[1]));
  Expect(value[0] == 3 && value[1] == 12, "they read back otherwise");
  PetscCall(ExpectInView((PetscObject)ksp, "restart: 12, steps: at most 3"));
  ExpectError(KSPGMRESSetRestart(ksp, 0), "between 1 and");
  ExpectError(KSPMICGMRESSetSteps(ksp, 9), "between 1 and 8");
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestKrylov(void)
{
  PetscFunctionBeginUser;
  for (int t = 0; t < COUNT(trials); t++) PetscCall(CheckTrial(&trials[t]));
  PetscCall(CheckConfirmation());
  PetscCall(CheckHappyEnd());
  PetscCall(CheckChangeOfMethod(KSPMICCG));
  PetscCall(CheckChangeOfMethod(KSPMICGMRES));
  PetscCall(CheckOptions());
  PetscFunctionReturn(PETSC_SUCCESS);
}
