/* Time to solution, with packing and set-up, of the candidates that -candidates lists */
#include "race.h"

typedef enum { OURS, ONE_LEVEL, MULTIGRID, APART } League;

typedef struct {
  const char *name, *type, *options;
  League      league;
} Candidate;

#define SMOOTHER                                                                                                       \
  " -mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 -mg_levels_pc_type montecarlo "                             \
  "-mg_levels_pc_montecarlo_weights smoother"

/* The usual winner of a league comes first, so that the rest can be stopped once they have lost */
static const Candidate candidates[] = {
    {"montecarlo", MATMICCSR, "-pc_type montecarlo", OURS},
    {"one-thread", MATMICCSR, "-pc_type montecarlo -mat_miccsr_threads 1", OURS},
    {"factor", MATAIJ, NULL, ONE_LEVEL},
    {"sor", MATAIJ, "-pc_type sor", ONE_LEVEL},
    {"jacobi", MATAIJ, "-pc_type jacobi", ONE_LEVEL},
#if defined(PETSC_HAVE_HYPRE)
    {"hypre", MATAIJ,
     "-pc_type hypre -pc_hypre_boomeramg_coarsen_type HMIS -pc_hypre_boomeramg_interp_type ext+i "
     "-pc_hypre_boomeramg_P_max 4 -pc_hypre_boomeramg_agg_nl 1",
     MULTIGRID},
#endif
    {"gamg", MATAIJ, "-pc_type gamg", APART},
    {"gamg-montecarlo", MATMICCSR, "-pc_type gamg" SMOOTHER, APART},
};

#define MOST_ROUNDS 7
#define LONG_RUN    5 /* seconds from which a run of GAMG is not repeated */

typedef struct {
  Mat       aij;
  Vec       b;
  PetscBool cg;
  double    best[APART + 1]; /* of each league */
} Problem;

typedef struct {
  Outcome outcome;
  double  again, memory; /* again is a set-up for new values, or GAMG's second solve */
  bool    ran, lost;
} Result;

static double Total(const Outcome *o)
{
  return o->converged ? o->setUp + o->solve : HUGE_VAL;
}

extern int  openblas_get_num_threads(void) __attribute__((weak));
extern void openblas_set_num_threads(int) __attribute__((weak));

static double deadline;

static PetscErrorCode ConvergedInTime(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                      void *context)
{
  int late = MPI_Wtime() > deadline;

  PetscFunctionBeginUser;
  PetscCall(KSPConvergedDefault(ksp, iteration, norm, reason, context));
  if (*reason || iteration % 16) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(&late, 1, MPI_INT, 0, WORLD));
  if (late) *reason = KSP_DIVERGED_NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each run has a database of its own, on top of the command line's */
static PetscErrorCode PushOptions(const Candidate *c, PetscBool cg, PetscOptions *options)
{
  char *given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetAll(NULL, &given));
  PetscCall(PetscOptionsCreate(options));
  PetscCall(PetscOptionsInsertString(*options, c->options ? c->options : "-pc_type bjacobi"));
  if (!c->options)
    PetscCall(PetscOptionsSetValue(*options, PetscGlobalSize > 1 ? "-sub_pc_type" : "-pc_type", cg ? PCICC : PCILU));
  PetscCall(PetscOptionsInsertString(*options, given));
  PetscCall(PetscOptionsPush(*options));
  PetscCall(PetscFree(given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void KeepLeast(double *least, double time)
{
  *least = *least > 0 ? PetscMin(*least, time) : time;
}

/* To weigh the preconditioner empties the heap, so it comes after all timing: the next run would pay for new pages */
static PetscErrorCode Run(const Candidate *c, const Problem *p, bool weigh, Result *result)
{
  PetscOptions options;
  Outcome      outcome;
  Mat          A;
  Vec          x;
  KSP          ksp;
  PC           pc;
  void        *context;
  MatNullSpace modes;

  PetscFunctionBeginUser;
  PetscCall(PushOptions(c, p->cg, &options));
  /* One thread means one of OpenBLAS's too, whose pool would slow it down */
  const int pool = openblas_get_num_threads && !strcmp(c->name, "one-thread") ? openblas_get_num_threads() : 0;
  if (pool) openblas_set_num_threads(1);
  PetscCall(MatConvert(p->aij, c->type, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatGetNearNullSpace(p->aij, &modes));
  PetscCall(MatSetNearNullSpace(A, modes));
  PetscCall(VecDuplicate(p->b, &x));
  PetscCall(CreateSolver(A, NULL, p->cg ? KSPCG : KSPGMRES, PCNONE, &ksp));
  PetscCall(KSPConvergedDefaultCreate(&context));
  PetscCall(KSPSetConvergenceTest(ksp, ConvergedInTime, context, KSPConvergedDefaultDestroy));
  deadline = MPI_Wtime() + (c->league == ONE_LEVEL ? 1.1 * p->best[ONE_LEVEL] : HUGE_VAL);
  PetscCall(TimeSolve(ksp, p->b, x, &outcome));
  PetscCall(KSPGetPC(ksp, &pc));
  if (weigh) {
    result->memory = ResidentBytes();
    PetscCall(PCReset(pc));
    result->memory -= ResidentBytes();
  } else {
    if (!result->ran || Total(&outcome) < Total(&result->outcome)) result->outcome = outcome;
    result->ran  = true;
    result->lost = !result->outcome.converged;
    if (c == candidates) {
      PetscCall(MatScale(A, 1.5));
      const double begin = Now();
      PetscCall(PCSetUp(pc));
      KeepLeast(&result->again, Now() - begin);
    }
    for (int k = 0; c->league == APART && k < 2; k++) {
      PetscCall(TimeSolve(ksp, p->b, x, &outcome));
      KeepLeast(&result->again, outcome.solve);
    }
  }
  if (pool) openblas_set_num_threads(pool);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multigrid is given the block size and the rigid-body modes of an elasticity matrix */
static PetscErrorCode AttachModes(Mat *A)
{
  char         path[PETSC_MAX_PATH_LEN];
  PetscBool    given;
  PetscInt     rows, begin, end;
  PetscLayout  layout;
  IS           nodes;
  Mat          blocked;
  Vec          coordinates;
  MatNullSpace modes;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-coordinates", path, sizeof path, &given));
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(*A, &rows, NULL));
  PetscCall(PetscLayoutCreateFromSizes(WORLD, PETSC_DECIDE, rows, 3, &layout));
  PetscCall(PetscLayoutGetRange(layout, &begin, &end));
  PetscCall(ISCreateStride(WORLD, end - begin, begin, 1, &nodes));
  PetscCall(ISSetBlockSize(nodes, 3));
  PetscCall(MatCreateSubMatrix(*A, nodes, nodes, MAT_INITIAL_MATRIX, &blocked));
  PetscCall(MatSetBlockSize(blocked, 3));
  PetscCall(MatCreateVecs(blocked, &coordinates, NULL));
  PetscCall(ReadVector(path, coordinates));
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &modes));
  PetscCall(MatSetNearNullSpace(blocked, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(ISDestroy(&nodes));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscCall(MatDestroy(A));
  *A = blocked;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(const char name[], const Result *r)
{
  PetscFunctionBeginUser;
  PetscCall(Record(name, "seconds", Total(&r->outcome)));
  PetscCall(Record(name, "set-up", r->outcome.setUp));
  PetscCall(Record(name, "iterations", (double)r->outcome.iterations));
  if (r->again > 0) PetscCall(Record(name, "again", r->again));
  if (r->memory > 0) PetscCall(Record(name, "memory", r->memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char      list[256]                 = "montecarlo,factor,sor,jacobi";
  Problem   p                         = {.best = {HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL}};
  Result    result[COUNT(candidates)] = {0};
  PetscInt  rounds                    = 2;
  PetscBool listed;
  Vec       x;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &p.aij));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-candidates", list, sizeof list, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-rounds", &rounds, NULL));
  PetscCall(AttachModes(&p.aij));
  PetscCall(SuitsCG(p.aij, &p.cg));
  PetscCall(Record("matrix", "cg", p.cg));
  PetscCall(MatCreateVecs(p.aij, &x, &p.b));
  PetscCall(FillUniform(x, 1));
  PetscCall(MatMult(p.aij, x, p.b));
  double spent = 0;
  for (int round = 0; round < rounds || (round < MOST_ROUNDS && spent < 1); round++)
    for (int k = 0; k < COUNT(candidates); k++) {
      const Candidate *c = &candidates[k];

      PetscCall(PetscStrInList(c->name, list, ',', &listed));
      if (!listed || result[k].lost || (round && c->league == APART && Total(&result[k].outcome) > LONG_RUN)) continue;
      PetscCall(Run(c, &p, false, &result[k]));
      PetscCallMPI(MPI_Bcast(&result[k], sizeof result[k], MPI_BYTE, 0, WORLD));
      p.best[c->league] = PetscMin(p.best[c->league], Total(&result[k].outcome));
      spent += result[k].outcome.setUp + result[k].outcome.solve;
    }
  if (result[0].ran && PetscGlobalSize == 1) PetscCall(Run(candidates, &p, true, result));
  for (int k = 0; k < COUNT(candidates); k++)
    if (result[k].ran) PetscCall(Report(candidates[k].name, &result[k]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&p.b));
  PetscCall(MatDestroy(&p.aij));
  PetscCall(PetscFinalize());
  return 0;
}
