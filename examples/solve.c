/* The linear solver, installed as petscmic-solve */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include "support/support.h"

static const char help[] =
    "Solves A x = b with miccsr, montecarlo and our Krylov methods, to a true relative residual of 1e-8.\n"
    "  solve [MATRIX | -n EDGE] [-rhs FILE] [-o FILE] [-compare] [-balance] [PETSc options]\n\n";

typedef struct {
  char    matrix[32], pc[32];
  Outcome outcome;
} Run;

static double Seconds(const Run *run)
{
  return run->outcome.converged ? run->outcome.setUp + run->outcome.solve : HUGE_VAL;
}

static const char *Verdict(const Outcome *o)
{
  return o->converged ? "converged" : o->reason > 0 ? "true residual too large" : KSPConvergedReasons[o->reason];
}

/* PETSc's own form of a Krylov method */
static KSPType Stock(KSPType method)
{
  return !strcmp(method, KSPMICCG) ? KSPCG : !strcmp(method, KSPMICGMRES) ? KSPGMRES : method;
}

static PetscErrorCode PrintRun(const Run *run)
{
  const Outcome *o = &run->outcome;

  return PetscPrintf(PETSC_COMM_WORLD, "%-13s %-11s %10" PetscInt_FMT " %13.2e %9.4f %9.4f %9.4f  %s\n", run->matrix,
                     run->pc, o->iterations, (double)o->residual, o->setUp, o->solve, o->setUp + o->solve, Verdict(o));
}

static PetscErrorCode Solve(KSP ksp, Vec b, Vec x, Run *run)
{
  Mat A;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(TimeSolve(ksp, b, x, &run->outcome));
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(KSPGetPC(ksp, &pc));
  const char *matrix, *type;
  PetscCall(MatGetType(A, &matrix));
  PetscCall(PCGetType(pc, &type));
  PetscCall(PetscStrncpy(run->matrix, matrix, sizeof run->matrix));
  PetscCall(PetscStrncpy(run->pc, type, sizeof run->pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ILU and ICC stop the whole program at a diagonal entry that is not stored */
static PetscErrorCode LacksDiagonal(Mat A, PetscBool *lacks)
{
  PetscInt begin, end, length, at;
  int      missing = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  for (PetscInt i = begin; i < end && !missing; i++) {
    const PetscInt *col;

    PetscCall(MatGetRow(A, i, &length, &col, NULL));
    PetscCall(PetscFindInt(i, length, col, &at));
    PetscCall(MatRestoreRow(A, i, &length, &col, NULL));
    missing = at < 0;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &missing, 1, MPI_INT, MPI_LOR, PETSC_COMM_WORLD));
  *lacks = (PetscBool)missing;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same method and tolerances with a stock preconditioner; on several ranks a factorisation works block by block */
static PetscErrorCode SolveStock(KSP ours, Mat aij, PCType type, Vec b, Run *run)
{
  const PetscBool blocks   = (PetscBool)(PetscGlobalSize > 1 && strcmp(type, PCJACOBI) != 0);
  PetscBool       hopeless = PETSC_FALSE;
  KSPType         method;
  KSP             ksp;
  Vec             x;
  PetscReal       rtol, atol, dtol;
  PetscInt        limit;

  PetscFunctionBeginUser;
  PetscCall(KSPGetType(ours, &method));
  PetscCall(KSPGetTolerances(ours, &rtol, &atol, &dtol, &limit));
  if (blocks) PetscCall(PetscOptionsSetValue(NULL, "-stock_sub_pc_type", type));
  PetscCall(CreateSolver(aij, "stock_", Stock(method), blocks ? PCBJACOBI : type, &ksp));
  PetscCall(KSPSetTolerances(ksp, rtol, atol, dtol, limit));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(LacksDiagonal(aij, &hopeless));
  if (hopeless && strcmp(type, PCJACOBI) != 0)
    *run = (Run){"aij", "", {.residual = 1, .reason = KSP_DIVERGED_PC_FAILED}};
  else PetscCall(Solve(ksp, b, x, run));
  PetscCall(PetscStrncpy(run->pc, type, sizeof run->pc));
  PetscCall(PrintRun(run));
  PetscCall(VecDestroy(&x));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Prints the options of ours that were given, so that the line to paste is the run that was timed */
static PetscErrorCode PrintGivenOptions(void)
{
  int    argc;
  char **argv;

  PetscFunctionBeginUser;
  PetscCall(PetscGetArgs(&argc, &argv));
  for (int k = 1; k + 1 < argc; k++)
    if (strstr(argv[k], "-pc_montecarlo_") == argv[k] ||
        (strstr(argv[k], "-mat_miccsr_") == argv[k] && argv[k + 1][0] != '-'))
      PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %s %s", argv[k], argv[k + 1]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Advise(KSPType method, const Run *ours, const Run *stock)
{
  MPI_Comm comm = PETSC_COMM_WORLD;
  char     library[PATH_MAX];
  Dl_info  loaded;

  PetscFunctionBeginUser;
  if (!ours->outcome.converged && !stock->outcome.converged) {
    PetscCall(PetscPrintf(comm, "\nNothing converged. Try another -ksp_type, or a direct solver:\n  -pc_type lu "
                                "-pc_factor_mat_solver_type mumps\n"));
  } else if (Seconds(stock) <= Seconds(ours)) {
    if (ours->outcome.converged)
      PetscCall(PetscPrintf(comm, "\nStock PETSc wins here, by %.2f times. Use:\n", Seconds(ours) / Seconds(stock)));
    else PetscCall(PetscPrintf(comm, "\nStock PETSc wins here: only it converged. Use:\n"));
    PetscCall(PetscPrintf(comm, "  -ksp_type %s -pc_type %s%s\n", Stock(method),
                          PetscGlobalSize > 1 && strcmp(stock->pc, PCJACOBI) != 0 ? "bjacobi -sub_pc_type " : "",
                          stock->pc));
  } else {
    if (stock->outcome.converged)
      PetscCall(PetscPrintf(comm, "\npetscmic wins here, by %.2f times over %s. Use:\n", Seconds(stock) / Seconds(ours),
                            stock->pc));
    else PetscCall(PetscPrintf(comm, "\npetscmic wins here: only it converged. Use:\n"));
    PetscCheck(dladdr(dlsym(RTLD_DEFAULT, "PetscMICInitializePackage"), &loaded) && realpath(loaded.dli_fname, library),
               PETSC_COMM_SELF, PETSC_ERR_SYS, "The library has moved");
    PetscCall(PetscPrintf(comm, "  -dll_append %s/libpetscmic.so -mat_type %s -ksp_type %s -pc_type %s",
                          dirname(library), strstr(ours->matrix, MATMICCSR) ? MATMICCSR : ours->matrix + strlen("seq"),
                          method, ours->pc));
    PetscCall(PrintGivenOptions());
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(KSP ksp, Mat aij, PetscBool symmetric, Vec b, const Run *ours)
{
  Run     jacobi, factored;
  KSPType method;

  PetscFunctionBeginUser;
  PetscCall(SolveStock(ksp, aij, PCJACOBI, b, &jacobi));
  PetscCall(SolveStock(ksp, aij, symmetric && !PetscDefined(USE_COMPLEX) ? PCICC : PCILU, b, &factored));
  PetscCall(KSPGetType(ksp, &method));
  PetscCall(Advise(method, ours, Seconds(&jacobi) < Seconds(&factored) ? &jacobi : &factored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetFileOption(const char name[], char path[PETSC_MAX_PATH_LEN])
{
  PetscBool given;

  PetscFunctionBeginUser;
  path[0] = 0;
  PetscCall(PetscOptionsGetString(NULL, NULL, name, path, PETSC_MAX_PATH_LEN, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, name, &given));
  if (given && !path[0]) Refuse("%s needs the name of a file", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char      rhs[PETSC_MAX_PATH_LEN], output[PETSC_MAX_PATH_LEN];
  PetscBool compare = PETSC_FALSE, symmetric;
  Mat       A, aij = NULL;
  Vec       x, b, fixed;
  PetscReal factor;
  KSP       ksp;
  KSPType   method;
  PetscInt  rows, cols;
  MatInfo   info;
  Run       ours;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscMICInitializePackage());
  PetscCall(GetFileOption("-rhs", rhs));
  PetscCall(GetFileOption("-o", output));
  if (output[0]) PetscCall(CheckWritable(output));
  PetscCall(MatrixFromOptions(64, &A));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-compare", &compare, NULL));
  PetscCall(MatGetSize(A, &rows, &cols));
  if (rows != cols) Refuse("A solve needs a square matrix, not %" PetscInt_FMT " x %" PetscInt_FMT, rows, cols);
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(x, 1));
  PetscCall(rhs[0] ? ReadVector(rhs, b) : MatMult(A, x, b));
  PetscCall(VecZeroEntries(x));
  PetscCall(VecDuplicate(x, &fixed));
  PetscCall(LiftPenalties(A, b, fixed, &factor));
  PetscCall(SuitsCG(A, &symmetric));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  if (compare) PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &aij));
  PetscCall(TypeFromOptions(&A));
  PetscCall(CreateSolver(A, NULL, symmetric ? KSPMICCG : KSPMICGMRES, PCMONTECARLO, &ksp));
  PetscCall(KSPGetType(ksp, &method));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Solving %" PetscInt_FMT " rows with %.0f nonzeros by %s, ranks: %d\n", rows,
                        info.nz_used, method, PetscGlobalSize));
  PetscCall(Solve(ksp, b, x, &ours));
  PetscCall(VecAYPX(x, 1 / factor, fixed));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-13s %-11s %10s %13s %9s %9s %9s\n", "matrix", "pc", "iterations",
                        "true residual", "set-up s", "solve s", "total s"));
  PetscCall(PrintRun(&ours));
  if (output[0])
    PetscCall(ours.outcome.converged
                  ? WriteVector(output, x)
                  : PetscPrintf(PETSC_COMM_WORLD, "There is no solution, so %s is left as it was\n", output));
  if (compare) PetscCall(Compare(ksp, aij, symmetric, b, &ours));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&fixed));
  PetscCall(PetscFinalize());
  return ours.outcome.converged ? EXIT_SUCCESS : 2;
}
