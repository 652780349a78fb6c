/* Whatever a program hands over is solved, or fails on all ranks with a message that names the cause */
#include "preconditioner.h"

typedef enum {
  AS_IS,
  NEGATED,
  NULL_SPACE,
  SHIFTED,
  BOUNDARY_ROWS,
  ZERO_DIAGONAL,
  SCALED_ROWS,
  SCALED_BOTH,
  HUGE_VALUES,
  TINY_VALUES,
  POISONED,
  SHELL,
  BLIND_SHELL,
  NEGATED_BLIND_SHELL,
  SCHUR,
  OTHER_OPERATOR
} Twist;

static const char *const methods[] = {"auto", "pruned", "uniform", "multilevel"};

typedef struct {
  const char *name;
  Shape       shape;
  Twist       twist;
  const char *type, *options; /* of the matrix, and of the solver */
  const char *failure;        /* words of the message, or NULL if the solve must converge */
  int         iterations[4];  /* of each of the methods */
} Handed;

#define GRID(make)                                                                                                     \
  {                                                                                                                    \
    "", make, 1260, 1260, false                                                                                        \
  }
#define CG     "-ksp_type cg"
#define GMRES  "-ksp_type gmres -ksp_gmres_restart 200"
#define INSIDE " -ksp_type fgmres -pc_type "

/* Central differences for strong convection on a square of 60 x 60 */
static PetscInt Convection(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  memcpy(col, (PetscInt[]){i, i - 60, i % 60 ? i - 1 : -1, (i + 1) % 60 ? i + 1 : -1, i + 60 < rows ? i + 60 : -1},
         5 * sizeof *col);
  memcpy(val, (PetscScalar[]){4, -5, -5, 3, 3}, 5 * sizeof *val);
  return 5;
}

static const Handed table[] = {
    {"singular", GRID(Neumann), AS_IS, MATMICCSR, CG, NULL, {12, 37, 12, 9}},
    {"singular with its null space", GRID(Neumann), NULL_SPACE, MATMICCSR, CG, NULL, {12, 37, 12, 9}},
    {"negative semidefinite", GRID(Neumann), NEGATED, MATMICCSR, CG, NULL, {12, 37, 12, 9}},
    {"negative definite", GRID(Elastic), NEGATED, MATMICCSR, CG, NULL, {53, 10, 9, 11}},
    {"indefinite", GRID(SymmetricStencil), SHIFTED, MATMICCSR, GMRES, NULL, {47, 68, 47, 30}},
    {"nonsymmetric in its boundary rows",
     GRID(SymmetricStencil),
     BOUNDARY_ROWS,
     MATMICCSR,
     GMRES,
     NULL,
     {10, 5, 10, 6}},
    {"strong convection",
     {"", Convection, 3600, 3600, false},
     AS_IS,
     MATMICCSR,
     "-pc_montecarlo_type auto",
     NULL,
     {13, 13}},
    {"zero diagonal", GRID(ConstantStencil), ZERO_DIAGONAL, MATMICCSR, GMRES, "the diagonal is zero or missing", {0}},
    {"missing diagonal", GRID(Graph), AS_IS, MATMICCSR, GMRES, "Leave the method to auto", {0}},
    {"rows scaled over twenty orders",
     GRID(GeneralStencil),
     SCALED_ROWS,
     MATMICCSR,
     GMRES " -ksp_pc_side left",
     NULL,
     {10, 6, 10, 11}},
    {"both sides scaled", GRID(Elastic), SCALED_BOTH, MATMICCSR, CG, NULL, {50, 9, 9, 12}},
    {"values above single precision", GRID(Elastic), HUGE_VALUES, MATMICCSR, CG, NULL, {53, 10, 9, 11}},
    {"values below single precision", GRID(GeneralStencil), TINY_VALUES, MATMICCSR, GMRES, NULL, {10, 5, 10, 6}},
    {"a NaN", GRID(SymmetricStencil), POISONED, MATMICCSR, CG, "NaN or an Inf", {0}},
    {"1 x 1", {"", Diagonal, 1, 1, false}, AS_IS, MATMICCSR, CG, NULL, {1, 1, 1, 1}},
    {"diagonal", GRID(Diagonal), AS_IS, MATMICCSR, CG, NULL, {1, 2, 1, 1}},
    {"a rank with no rows", {"", Elastic, 1260, 1260, true}, AS_IS, MATMICCSR, CG, NULL, {53, 10, 9, 11}},
    {"one dense row", {"", Arrow, 20000, 20000, false}, AS_IS, MATMICCSR, CG, NULL, {3, 4, 3, 4}},
    {"aij", GRID(Elastic), AS_IS, MATAIJ, CG, NULL, {53, 10, 9, 11}},
    {"baij", GRID(Elastic), AS_IS, MATBAIJ, CG, NULL, {53, 10, 9, 11}},
    {"sbaij", GRID(Elastic), AS_IS, MATSBAIJ, CG, NULL, {53, 10, 9, 11}},
    {"sell", GRID(SymmetricStencil), AS_IS, MATSELL, CG, NULL, {11, 17, 11, 7}},
    {"dense", {"", SymmetricStencil, 120, 120, false}, AS_IS, MATDENSE, CG, NULL, {8, 7, 8, 5}},
    {"shell", GRID(SymmetricStencil), SHELL, MATAIJ, CG, NULL, {16, 0, 16}},
    {"nonsymmetric shell", GRID(GeneralStencil), SHELL, MATAIJ, GMRES, NULL, {18, 0, 18}},
    {"shell without a diagonal", GRID(SymmetricStencil), BLIND_SHELL, MATAIJ, CG, NULL, {18, 0, 18}},
    {"negative shell without a diagonal", GRID(SymmetricStencil), NEGATED_BLIND_SHELL, MATAIJ, CG, NULL, {18, 0, 18}},
    {"Schur complement", GRID(Elastic), SCHUR, MATMICCSR, CG, NULL, {9, 0, 9}},
    {"another operator", GRID(SymmetricStencil), OTHER_OPERATOR, MATMICCSR, CG, NULL, {12, 14, 12, 9}},
    {"in bjacobi", GRID(Elastic), AS_IS, MATMICCSR, INSIDE "bjacobi -sub_pc_type montecarlo", NULL, {53}},
    {"in asm", GRID(GeneralStencil), AS_IS, MATMICCSR, INSIDE "asm -sub_pc_type montecarlo", NULL, {12}},
    {"in fieldsplit", GRID(Elastic), AS_IS, MATMICCSR, INSIDE "fieldsplit -fieldsplit_pc_type montecarlo", NULL, {22}},
    {"in gamg",
     GRID(Elastic),
     AS_IS,
     MATMICCSR,
     CG " -pc_type gamg -mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 -mg_levels_pc_type montecarlo "
        "-mg_levels_pc_montecarlo_weights smoother",
     NULL,
     {11}},
    {"in gamg, under its Chebyshev",
     GRID(SymmetricStencil),
     AS_IS,
     MATMICCSR,
     INSIDE "gamg -mg_levels_pc_type montecarlo",
     NULL,
     {8}},
    {"a tree that explodes",
     GRID(Elastic),
     AS_IS,
     MATMICCSR,
     GMRES " -pc_montecarlo_sum series -pc_montecarlo_threshold 0 -pc_montecarlo_depth 40",
     "past the limit",
     {0}},
    {"a depth that explodes",
     GRID(Elastic),
     AS_IS,
     MATMICCSR,
     GMRES " -pc_montecarlo_depth 100000",
     "Lower -pc_montecarlo",
     {0}},
    {"fill and depth that explode together",
     {"", SymmetricStencil, 11000, 11000, false},
     AS_IS,
     MATMICCSR,
     CG " -pc_montecarlo_fill 512 -pc_montecarlo_depth 64",
     "work of",
     {0}},
    {"a fill that explodes",
     GRID(Elastic),
     AS_IS,
     MATMICCSR,
     CG " -pc_montecarlo_fill 100000",
     "Lower -pc_montecarlo_fill",
     {0}},
};

static PetscErrorCode ShellMult(Mat shell, Vec x, Vec y)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &A));
  PetscCall(MatMult(A, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShellDiagonal(Mat shell, Vec d)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &A));
  PetscCall(MatGetDiagonal(A, d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChangeValues(Twist twist, Mat A)
{
  MatNullSpace constants;
  Vec          scale;
  PetscInt     begin, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  if (twist == NEGATED || twist == NEGATED_BLIND_SHELL) PetscCall(MatScale(A, -1));
  if (twist == HUGE_VALUES || twist == TINY_VALUES) PetscCall(MatScale(A, twist == HUGE_VALUES ? 1e60 : 1e-60));
  if (twist == SHIFTED || twist == ZERO_DIAGONAL) PetscCall(MatShift(A, twist == SHIFTED ? -1 : -6));
  if (twist == BOUNDARY_ROWS) PetscCall(MatZeroRows(A, 3, (PetscInt[]){0, 7, 600}, 1, NULL, NULL));
  if (twist == POISONED) {
    PetscCall(MatSetValue(A, 1000, 1001, NAN, INSERT_VALUES));
    PetscCall(Assemble(A));
  } else if (twist == SCALED_ROWS || twist == SCALED_BOTH) {
    PetscCall(MatCreateVecs(A, &scale, NULL));
    for (PetscInt i = begin; i < end; i++)
      PetscCall(VecSetValue(scale, i, PetscPowRealInt(10, i * 8 % 21 - 10), INSERT_VALUES));
    PetscCall(VecAssemblyBegin(scale));
    PetscCall(VecAssemblyEnd(scale));
    PetscCall(MatDiagonalScale(A, scale, twist == SCALED_BOTH ? scale : NULL));
    PetscCall(VecDestroy(&scale));
  } else if (twist == NULL_SPACE) {
    PetscCall(MatNullSpaceCreate(WORLD, PETSC_TRUE, 0, NULL, &constants));
    PetscCall(MatSetNullSpace(A, constants));
    PetscCall(MatNullSpaceDestroy(&constants));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The operator of the solve, made from the matrix */
static PetscErrorCode CreateOperator(Twist twist, Mat A, Mat *op)
{
  PetscInt begin, end;
  IS       half[2];

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  if (twist >= SHELL && twist <= NEGATED_BLIND_SHELL) {
    PetscCall(MatCreateShell(WORLD, end - begin, end - begin, PETSC_DETERMINE, PETSC_DETERMINE, A, op));
    PetscCall(MatShellSetOperation(*op, MATOP_MULT, (void (*)(void))ShellMult));
    if (twist == SHELL) PetscCall(MatShellSetOperation(*op, MATOP_GET_DIAGONAL, (void (*)(void))ShellDiagonal));
  } else if (twist == SCHUR) {
    KSP inner;

    for (int k = 0; k < 2; k++) PetscCall(ISCreateStride(WORLD, (end - begin) / 2, begin + k, 2, &half[k]));
    PetscCall(MatGetSchurComplement(A, half[0], half[0], half[1], half[1], MAT_INITIAL_MATRIX, op,
                                    MAT_SCHUR_COMPLEMENT_AINV_DIAG, MAT_IGNORE_MATRIX, NULL));
    PetscCall(MatSchurComplementGetKSP(*op, &inner));
    PetscCall(KSPSetTolerances(inner, 1e-13, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&half[k]));
  } else if (twist == OTHER_OPERATOR) {
    PetscCall(MatDuplicate(A, MAT_COPY_VALUES, op));
    PetscCall(MatShift(*op, 0.3));
  } else PetscCall(PetscObjectReference((PetscObject)(*op = A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(KSP ksp, Outcome *outcome)
{
  Mat A;
  Vec x, b;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(VecZeroEntries(x));
  PetscCall(TimeSolve(ksp, b, x, outcome));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Try(const Handed *h, int m, PetscInt *iterations)
{
  const char    *method = methods[m];
  const bool     blind  = h->twist >= SHELL && h->twist <= SCHUR;
  const bool     mends  = !m && (h->twist == ZERO_DIAGONAL || h->shape.make == Graph); /* tests/answers.c judges that */
  const char    *failure = blind && (!strcmp(method, "pruned") || !strcmp(method, "multilevel"))
                               ? "Use -pc_montecarlo_type uniform"
                               : h->failure;
  Mat            A, op;
  KSP            ksp;
  PC             pc;
  PCFailedReason reason;
  Outcome        outcome;

  PetscFunctionBeginUser;
  Case("%s, type %s", h->name, method);
  PetscCall(UseOptions("%s", ""));
  PetscCall(CreateShape(WORLD, &h->shape, &A));
  PetscCall(ChangeValues(h->twist, A));
  if (!strcmp(h->type, MATSBAIJ)) PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatConvert(A, h->type, MAT_INPLACE_MATRIX, &A));
  PetscCall(CreateOperator(h->twist, A, &op));
  PetscCall(UseOptions("-ksp_max_it 400 -pc_montecarlo_type %s %s", method, h->options));
  PetscCall(CreateSolver(op, NULL, KSPGMRES, PCMONTECARLO, &ksp));
  if (h->twist == OTHER_OPERATOR) PetscCall(KSPSetOperators(ksp, op, A));
  PetscCall(KSPGetPC(ksp, &pc));
  if (failure) PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF)); /* PETSc answers a failure with infinities */
  PetscCall(Solve(ksp, &outcome));
  if (failure) PetscCall(PetscFPTrapPop());
  PetscCall(PCGetFailedReason(pc, &reason));
  if (mends) PetscCall(ExpectInView((PetscObject)pc, "no diagonal"));
  else if (failure) {
    Expect(outcome.reason < 0 && reason != PC_NOERROR, "the solve ended with %s", KSPConvergedReasons[outcome.reason]);
    PetscCall(ExpectInView((PetscObject)pc, failure));
  } else
    Expect(outcome.converged && outcome.iterations <= Cap(h->iterations[m]), "%s after %d iterations, at %g",
           KSPConvergedReasons[outcome.reason], (int)outcome.iterations, (double)outcome.residual);
  *iterations = outcome.iterations;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&op));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRecovery(void)
{
  Mat     A;
  KSP     ksp;
  Outcome outcome;

  PetscFunctionBeginUser;
  Case("a good matrix after a failed one, and one of another size after a reset");
  PetscCall(UseOptions("-pc_montecarlo_type uniform"));
  PetscCall(CreateSquare(ConstantStencil, 1000, &A));
  PetscCall(CreateSolver(A, NULL, KSPCG, PCMONTECARLO, &ksp));
  for (int step = 0; step < 4; step++) {
    if (step < 3) PetscCall(MatShift(A, step == 1 ? -7 : step ? 6 : 1));
    else {
      PetscCall(MatDestroy(&A));
      PetscCall(CreateSquare(Elastic, 300, &A));
      PetscCall(KSPReset(ksp));
      PetscCall(KSPSetOperators(ksp, A, A));
    }
    if (step == 1) PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
    PetscCall(Solve(ksp, &outcome));
    if (step == 1) PetscCall(PetscFPTrapPop());
    Expect(outcome.converged == (step != 1), "step %d ended with %s", step, KSPConvergedReasons[outcome.reason]);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestHanded(void)
{
  PetscInt iterations = 0, positive = 0;

  PetscFunctionBeginUser;
  for (const Handed *h = table; h < table + COUNT(table); h++)
    for (int m = 0; m < (strstr(h->options, "_pc_type")         ? 1
                         : strstr(h->options, "-pc_montecarlo") ? 2
                                                                : 4) &&
                    !SkipsSELL(h->type);
         m++) {
      PetscCall(Try(h, m, &iterations));
      if (h->twist != NEGATED) continue;
      Handed mirrored = *h;
      mirrored.twist  = AS_IS;
      PetscCall(Try(&mirrored, m, &positive));
      Expect(iterations == positive, "-A takes %d iterations, and A %d", (int)iterations, (int)positive);
    }
  PetscCall(CheckRecovery());
  PetscFunctionReturn(PETSC_SUCCESS);
}
