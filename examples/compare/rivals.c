/* The solvers that -compare races. Each takes our tolerances, and options under the prefix -stock_. */
#define _POSIX_C_SOURCE 200809L
#include <unistd.h>
#include "compare.h"

#define BEHIND        2.0  /* times the best so far, at which a solve is stopped */
#define LEAST_SECONDS 0.05 /* that any solve may take */

#define PATIENCE 30.0 /* seconds */

typedef enum { MULTIGRID, DIRECT, INCOMPLETE, DIAGONAL } Kind;
typedef enum { ANY, SYMMETRIC, GENERAL } Form;

typedef struct {
  const char *name, *options;
  Kind        kind;
  Form        form;
  bool        ours;   /* with our matrix and Krylov method */
  KSPType     method; /* unless it is the one that our run has */
} Rival;

/* Those that need the fewest iterations come first, so that there is soon a time to beat */
static const Rival rivals[] = {
#if defined(PETSC_HAVE_HYPRE)
    {"boomeramg", "-pc_type hypre " BOOMER_OPTIONS("-"), MULTIGRID, ANY, false, NULL},
#endif
#if defined(PETSC_HAVE_ML)
    {"ml", "-pc_type ml", MULTIGRID, ANY, false, NULL},
#endif
    {"gamg", "-pc_type gamg", MULTIGRID, ANY, false, NULL},
#if defined(PETSC_HAVE_SUITESPARSE)
    {"cholmod", "-pc_type cholesky -pc_factor_mat_solver_type cholmod", DIRECT, SYMMETRIC, false, KSPPREONLY},
    {"umfpack", "-pc_type lu -pc_factor_mat_solver_type umfpack", DIRECT, GENERAL, false, KSPPREONLY},
#endif
    {"icc", "-pc_type icc", INCOMPLETE, SYMMETRIC, true, NULL},
    {"icc", "-pc_type icc", INCOMPLETE, SYMMETRIC, false, NULL},
    {"ilu", "-pc_type ilu", INCOMPLETE, GENERAL, true, NULL},
    {"ilu", "-pc_type ilu", INCOMPLETE, GENERAL, false, NULL},
    {"ilu", "-pc_type ilu", INCOMPLETE, GENERAL, false, KSPBCGS},
    {"jacobi", "-pc_type jacobi", DIAGONAL, ANY, false, NULL},
};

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

/* Analyses the pattern of A + A^T as CHOLMOD would. Says why to skip a factorisation, which cannot be stopped later. */
static PetscErrorCode Foresee(Mat A, bool symmetric, double limit, Run *run)
{
  PetscReal     allowed = 0.5e-6 * (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  Mat           S       = A, F;
  MatFactorInfo options;
  MatInfo       info;

  PetscFunctionBeginUser;
  ShowProgress("%s: analysing", run->pc);
  PetscCall(RefuseErrors(PETSC_TRUE));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-factor_megabytes", &allowed, NULL));
  PetscCall(RefuseErrors(PETSC_FALSE));
  if (!symmetric) {
    PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &S));
    PetscCall(MatAXPY(S, 1, A, DIFFERENT_NONZERO_PATTERN));
    PetscCall(MatSetOption(S, MAT_HERMITIAN, PETSC_TRUE));
  }
  const double begin = Now();

  PetscCall(MatGetFactor(S, MATSOLVERCHOLMOD, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(MatFactorInfoInitialize(&options));
  PetscCall(MatCholeskyFactorSymbolic(F, S, NULL, &options));
  const double seconds = Now() - begin;

  PetscCall(MatGetInfo(F, MAT_LOCAL, &info));
  const double needed = (symmetric ? 1.5e-6 : 3e-6) * info.nz_used * sizeof(PetscScalar); /* with the fronts */

  if (needed > allowed)
    PetscCall(PetscSNPrintf(run->verdict, sizeof run->verdict,
                            "skipped: it needs about %.3g MB, over -factor_megabytes %.3g", needed, (double)allowed));
  else if (seconds > limit)
    PetscCall(
        PetscSNPrintf(run->verdict, sizeof run->verdict, "stopped: well behind after %.2f s of analysis", seconds));
  PetscCall(MatDestroy(&F));
  if (!symmetric) PetscCall(MatDestroy(&S));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindObstacle(const Rival *rival, Mat A, double limit, Run *run)
{
  const char *why   = NULL;
  PetscBool   lacks = PETSC_FALSE;
  PetscReal   least = 1;
  Vec         diagonal;

  PetscFunctionBeginUser;
  if (rival->kind == INCOMPLETE) PetscCall(LacksDiagonal(A, &lacks));
  if (rival->kind == MULTIGRID) {
    PetscCall(MatCreateVecs(A, &diagonal, NULL));
    PetscCall(MatGetDiagonal(A, diagonal));
    PetscCall(VecAbs(diagonal));
    PetscCall(VecMin(diagonal, NULL, &least));
    PetscCall(VecDestroy(&diagonal));
  }
  if (lacks || !(least > 0)) why = "skipped: it needs a full diagonal";
  if (rival->kind == DIRECT && PetscGlobalSize > 1) why = "skipped: it runs on one rank";
  if (why) PetscCall(PetscStrncpy(run->verdict, why, sizeof run->verdict));
  else if (rival->kind == DIRECT) PetscCall(Foresee(A, rival->form == SYMMETRIC, limit, run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts options under the prefix, unless the user has set them there, for as long as the list of their names is kept */
static PetscErrorCode SetOptions(const char options[], char names[], size_t size)
{
  char **word;
  int    words;

  PetscFunctionBeginUser;
  PetscCall(PetscStrToArray(options, ' ', &words, &word));
  for (int k = 0; k + 1 < words; k += 2) {
    char      name[128];
    PetscBool given;

    PetscCall(PetscSNPrintf(name, sizeof name, "-stock_%s", word[k] + 1));
    PetscCall(PetscOptionsHasName(NULL, NULL, name, &given));
    if (given) continue;
    PetscCall(PetscOptionsSetValue(NULL, name, word[k + 1]));
    PetscCall(PetscStrlcat(names, name, size));
    PetscCall(PetscStrlcat(names, " ", size));
  }
  PetscCall(PetscStrToArrayDestroy(words, word));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rival's error is its verdict */
static PetscErrorCode NoteError(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                                PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type,
                                const char *message, void *context)
{
  Run *run = context;

  if (type == PETSC_ERROR_INITIAL)
    (void)snprintf(run->verdict, sizeof run->verdict, "failed: %.*s", (int)strcspn(message, "\n"), message);
  return code;
}

/* Gives all ranks the verdict of the first that has had an error. One that is alone with its error waits for the others
   only so long, since they may be waiting for it inside the rival. */
static PetscErrorCode ShareError(MPI_Comm apart, bool failed, Run *run)
{
  const double deadline = MPI_Wtime() + PATIENCE;
  int          first = failed && run->verdict[0] ? PetscGlobalRank : PetscGlobalSize, done = 0;
  MPI_Request  request;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Ibarrier(apart, &request));
  while (!done && (!failed || MPI_Wtime() < deadline)) PetscCallMPI(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s %s, on some ranks only", run->pc, run->verdict);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, apart));
  if (first == PetscGlobalSize) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(run->verdict, sizeof run->verdict, MPI_CHAR, first, apart));
  run->points = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunRival(KSP ours, Mat aij, bool converts, Vec b, double limit, Run *run)
{
  char         names[1024] = "", *rest;
  Mat          A;
  MatNullSpace modes;
  MPI_Comm     apart;
  KSP          ksp;
  Vec          x;
  PetscReal    rtol, atol, dtol;
  PetscInt     most;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(aij, converts ? MATMICCSR : MATAIJ, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatGetNearNullSpace(aij, &modes));
  PetscCall(MatSetNearNullSpace(A, modes));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(SetOptions(run->options, names, sizeof names));
  PetscCall(CreateSolver(A, "stock_", run->method, PCNONE, &ksp));
  PetscCall(KSPGetTolerances(ours, &rtol, &atol, &dtol, &most));
  PetscCall(KSPSetTolerances(ksp, rtol, atol, dtol, most));
  PetscCallMPI(MPI_Comm_dup(PETSC_COMM_WORLD, &apart));
  PetscCall(PetscPushErrorHandler(NoteError, run));
  const bool failed = RunSolve(ksp, b, x, limit, run);
  PetscCall(PetscPopErrorHandler());
  PetscCall(ShareError(apart, failed, run));
  PetscCallMPI(MPI_Comm_free(&apart));
  for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
    PetscCall(PetscOptionsClearValue(NULL, name));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own form of a Krylov method */
static KSPType Stock(KSPType method)
{
  return !strcmp(method, KSPMICCG) ? KSPCG : !strcmp(method, KSPMICGMRES) ? KSPGMRES : method;
}

PetscErrorCode RunRivals(KSP ours, Mat aij, PetscBool symmetric, Vec b, Run runs[MOST_RUNS], int *count)
{
  const bool open   = !strcmp(runs->method, KSPPREONLY) || !strcmp(runs->method, KSPMICAUTO);
  KSPType    method = !open ? runs->method : symmetric ? KSPMICCG : KSPMICGMRES;
  double     best   = Seconds(runs);

  PetscFunctionBeginUser;
  for (const Rival *r = rivals; r < rivals + PETSC_STATIC_ARRAY_LENGTH(rivals); r++) {
    /* PETSc's ICC takes a complex matrix as symmetric, not Hermitian */
    const Form   form   = symmetric && !(PetscDefined(USE_COMPLEX) && r->kind == INCOMPLETE) ? SYMMETRIC : GENERAL;
    const bool   blocks = r->kind == INCOMPLETE && PetscGlobalSize > 1;
    const double limit  = PetscMax(BEHIND * best, LEAST_SECONDS);

    if (r->form != ANY && r->form != form) continue;
    Run *run = &runs[(*count)++];

    PetscCall(PetscStrncpy(run->pc, r->name, sizeof run->pc));
    PetscCall(PetscStrncpy(run->method, r->method ? r->method : r->ours ? method : Stock(method), sizeof run->method));
    PetscCall(PetscSNPrintf(run->matrix, sizeof run->matrix, "%saij%s", PetscGlobalSize > 1 ? "mpi" : "seq",
                            r->ours ? MATMICCSR : ""));
    PetscCall(PetscSNPrintf(run->options, sizeof run->options, "%s%s", blocks ? "-pc_type bjacobi -sub_" : "-",
                            r->options + 1));
    PetscCall(FindObstacle(r, aij, limit, run));
    if (!run->verdict[0]) PetscCall(RunRival(ours, aij, r->ours, b, limit, run));
    PetscCall(PrintRun(run));
    best = PetscMin(best, Seconds(run));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
