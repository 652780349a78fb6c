/* Time to solution, with packing and set-up, of the candidates that -candidates lists */
#include "race.h"

typedef enum { OURS, ONE_GRID, ONE_LEVEL, MULTIGRID, DIRECT, BLOCKS, APART } League;

typedef struct {
  const char *name, *type, *options;
  League      league;
  bool        fused; /* with miccg or micgmres, unless its options name a method */
} Candidate;

#define SMOOTHER                                                                                                       \
  " -mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 -mg_levels_pc_type montecarlo "                             \
  "-mg_levels_pc_montecarlo_weights smoother"

#define SCHUR                                                                                                          \
  "-pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_schur_fact_type upper "                                \
  "-pc_fieldsplit_schur_precondition selfp -fieldsplit_0_ksp_type preonly -fieldsplit_1_ksp_type preonly "
#define BOOMER_ON(k) " -fieldsplit_" #k "_pc_type hypre " BOOMER_OPTIONS("-fieldsplit_" #k "_")
#define EXACT        "-ksp_type preonly -pc_factor_mat_solver_type "
#define BOOMER       "-pc_type hypre " BOOMER_OPTIONS("-")

/* The usual winner of a league comes first, so that the rest can be stopped once they have lost */
static const Candidate candidates[] = {
    {"montecarlo", MATMICCSR, "-pc_type montecarlo", OURS, false},
    {"micauto", MATMICCSR, "-ksp_type micauto -pc_type montecarlo", OURS, true},
    {"one-level", MATMICCSR, "-pc_type montecarlo -pc_montecarlo_grids 1", ONE_GRID, false},
    {"one-thread", MATMICCSR, "-pc_type montecarlo -mat_miccsr_threads 1", OURS, false},
    {"fused", MATMICCSR, "-pc_type montecarlo", OURS, true},
    {"fused-one-thread", MATMICCSR, "-pc_type montecarlo -mat_miccsr_threads 1", OURS, true},
    {"our-jacobi", MATMICCSR, "-pc_type jacobi", APART, false},
    {"fused-jacobi", MATMICCSR, "-pc_type jacobi", APART, true},
    {"our-factor", MATMICCSR, NULL, APART, false},
    {"their-factor", MATAIJ, NULL, APART, false},
    {"factor", MATAIJ, NULL, ONE_LEVEL, false},
    {"sor", MATAIJ, "-pc_type sor", ONE_LEVEL, false},
    {"jacobi", MATAIJ, "-pc_type jacobi", ONE_LEVEL, false},
#if defined(PETSC_HAVE_ML)
    {"ml", MATAIJ, "-pc_type ml", MULTIGRID, false},
#endif
#if defined(PETSC_HAVE_HYPRE)
    {"hypre", MATAIJ, BOOMER, MULTIGRID, false},
    {"hypre-nodal", MATAIJ, BOOMER " -pc_hypre_boomeramg_nodal_coarsen 6 -pc_hypre_boomeramg_vec_interp_variant 3",
     MULTIGRID, false},
#endif
    {"gamg", MATAIJ, "-pc_type gamg", MULTIGRID, false},
#if defined(PETSC_HAVE_HYPRE)
    {"fieldsplit-hypre", MATAIJ, SCHUR BOOMER_ON(0) BOOMER_ON(1), BLOCKS, false},
    {"fieldsplit-hypre-jacobi", MATAIJ, SCHUR BOOMER_ON(0) " -fieldsplit_1_pc_type jacobi", BLOCKS, false},
    {"fieldsplit-jacobi-hypre", MATAIJ, SCHUR "-fieldsplit_0_pc_type jacobi" BOOMER_ON(1), BLOCKS, false},
#endif
    {"fieldsplit-gamg", MATAIJ, SCHUR "-fieldsplit_0_pc_type gamg -fieldsplit_1_pc_type gamg", BLOCKS, false},
#if defined(PETSC_HAVE_SUITESPARSE)
    {"cholmod", MATAIJ, EXACT "cholmod -pc_type cholesky", DIRECT, false},
#endif
#if defined(PETSC_HAVE_MUMPS)
    {"mumps", MATAIJ, EXACT "mumps -pc_type lu", DIRECT, false},
    {"mumps-cholesky", MATAIJ, EXACT "mumps -pc_type cholesky", DIRECT, false},
#endif
    {"their-gamg", MATAIJ, "-pc_type gamg", APART, false},
    {"our-gamg", MATMICCSR, "-pc_type gamg", APART, false},
    {"gamg-montecarlo", MATMICCSR, "-pc_type gamg" SMOOTHER, APART, false},
};

#define PATIENCE    30 /* seconds, for the iterations of a candidate in a race of all */
#define MOST_ROUNDS 7
#define BEHIND      1.3 /* times the best of its league, from which a peer is not run again */

typedef struct {
  Mat       aij;
  Vec       b;
  PetscBool cg, symmetric;
  bool      indefinite;                 /* as CG has found */
  PetscBool hindsight;                  /* all peers are one league */
  PetscInt  many;                       /* right-hand sides of a second race, or 0 */
  IS        field[2];                   /* of a saddle point whose diagonal shows it */
  double    best[APART + 1], bestLater; /* of each league, and of the multigrid peers' later solves */
} Problem;

typedef struct {
  Outcome outcome;
  double  later, again, memory, peak; /* a second solve, and a set-up for new values */
  double  many;                       /* the set-up and that many solves */
  bool    ran, lost;
} Result;

static double Total(const Outcome *o)
{
  return o->converged ? o->setUp + o->solve : HUGE_VAL;
}

extern int  openblas_get_num_threads(void) __attribute__((weak));
extern void openblas_set_num_threads(int) __attribute__((weak));

static double allowance, deadline; /* seconds for the iterations, and when they end */

static PetscErrorCode ConvergedInTime(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                      void *context)
{
  PetscFunctionBeginUser;
  if (!iteration) deadline = MPI_Wtime() + allowance;
  int late = MPI_Wtime() > deadline;
  PetscCall(KSPConvergedDefault(ksp, iteration, norm, reason, context));
  if (*reason || iteration % 4) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(&late, 1, MPI_INT, 0, WORLD));
  if (late) *reason = KSP_DIVERGED_NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A candidate without options is the factor that suits the matrix */
static const char *OptionsOf(const Candidate *c, PetscBool cg)
{
  if (c->options) return c->options;
  if (PetscGlobalSize == 1) return cg ? "-pc_type icc" : "-pc_type ilu";
  return cg ? "-pc_type bjacobi -sub_pc_type icc" : "-pc_type bjacobi -sub_pc_type ilu";
}

static void KeepLeast(double *least, double time)
{
  *least = *least > 0 ? PetscMin(*least, time) : time;
}

static bool IsPeer(const Candidate *c)
{
  return c->league >= ONE_LEVEL && c->league < APART;
}

static League LeagueOf(const Candidate *c, const Problem *p)
{
  const bool grids =
      c->league == MULTIGRID || c->league == BLOCKS; /* of which the best must be known for many solves */

  return p->hindsight && IsPeer(c) && !(p->many && grids) ? ONE_LEVEL : c->league;
}

/* A candidate is stopped once its iterations alone have lost. One level has only to beat our grids, or to show that
 * not. */
static double Allowance(const Candidate *c, const Problem *p)
{
  if (c->league == ONE_GRID) return 1.5 * p->best[OURS];
  return fmin(IsPeer(c) ? 1.1 * p->best[LeagueOf(c, p)] : HUGE_VAL, p->hindsight ? PATIENCE : HUGE_VAL);
}

/* Where a peer would end the program, or give the solution of another system */
static bool Suits(const Candidate *c, const Problem *p)
{
  if (!strcmp(c->name, "cholmod")) return p->cg && !p->indefinite && PetscGlobalSize == 1;
  if (c->league == DIRECT) return p->symmetric == (strstr(c->name, PCCHOLESKY) != NULL);
  if (c->league == BLOCKS) return p->field[1];
  return c->league != MULTIGRID || !p->field[1];
}

/* The second field is the rows whose diagonal is not positive, if only some are so */
static PetscErrorCode FindFields(Problem *p)
{
  PetscInt first, end, size, rows;
  Vec      diagonal, zero;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(p->aij, &zero, &diagonal));
  PetscCall(MatGetDiagonal(p->aij, diagonal));
  PetscCall(VecWhichGreaterThan(diagonal, zero, &p->field[0]));
  PetscCall(VecGetOwnershipRange(diagonal, &first, &end));
  PetscCall(VecGetSize(diagonal, &rows));
  PetscCall(ISGetSize(p->field[0], &size));
  if (size && size < rows) PetscCall(ISComplement(p->field[0], first, end, &p->field[1]));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(VecDestroy(&zero));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New values: a new scale, and a diagonal that has grown by 1e-4, as after a small change of a time step */
static PetscErrorCode Perturb(Mat A)
{
  Vec diagonal;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &diagonal, NULL));
  PetscCall(MatScale(A, 1.5));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecScale(diagonal, 1e-4));
  PetscCall(MatDiagonalSet(A, diagonal, ADD_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsAutomatic(const Candidate *c)
{
  return !strcmp(c->name, KSPMICAUTO);
}

/* Each has a right-hand side of its own. A peer's solves are all alike, so the mean of a few stands for the rest. */
static PetscErrorCode TimeMany(const Candidate *c, const Problem *p, KSP ksp, Vec x, const Outcome *first,
                               double *seconds)
{
  const PetscInt timed = IsAutomatic(c) ? p->many - 1 : c->league == DIRECT ? 10 : 2;
  double         later = 0;
  Outcome        outcome;
  Vec            b;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(x, &b));
  for (PetscInt k = 1; k <= timed; k++) {
    PetscCall(FillUniform(x, 1 + (uint64_t)k));
    PetscCall(MatMult(p->aij, x, b));
    PetscCall(TimeSolve(ksp, b, x, &outcome));
    later += Total(&outcome);
  }
  *seconds = Total(first) + later * (double)(p->many - 1) / (double)timed;
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To weigh the preconditioner empties the heap, so it comes after all timing: the next run would pay for new pages */
static PetscErrorCode Run(const Candidate *c, const Problem *p, bool weigh, Result *result)
{
  Outcome      outcome;
  Mat          A;
  Vec          x;
  KSP          ksp;
  PC           pc;
  void        *context;
  MatNullSpace modes;

  PetscFunctionBeginUser;
  PetscCall(PushOptions(OptionsOf(c, p->cg)));
  /* One thread means one of OpenBLAS's too, whose pool would slow it down */
  const int pool = openblas_get_num_threads && strstr(c->name, "one-thread") ? openblas_get_num_threads() : 0;
  if (pool) openblas_set_num_threads(1);
  const double before = weigh ? ResidentBytes() : 0;
  PetscCall(MatConvert(p->aij, c->type, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatGetNearNullSpace(p->aij, &modes));
  PetscCall(MatSetNearNullSpace(A, modes));
  PetscCall(VecDuplicate(p->b, &x));
  PetscCall(CreateSolver(A, NULL,
                         c->fused ? (p->cg ? KSPMICCG : KSPMICGMRES)
                         : p->cg  ? KSPCG
                                  : KSPGMRES,
                         PCNONE, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  for (int k = 0; k < 2 && c->league == BLOCKS; k++) PetscCall(PCFieldSplitSetIS(pc, k ? "1" : "0", p->field[k]));
  if (!c->fused || c->league != OURS) { /* those keep the default test, and so pay for the rule on stopping */
    PetscCall(KSPConvergedDefaultCreate(&context));
    PetscCall(KSPSetConvergenceTest(ksp, ConvergedInTime, context, KSPConvergedDefaultDestroy));
  }
  allowance = Allowance(c, p);
  if (weigh && !IsAutomatic(c)) PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 1));
  PetscCall(TimeSolve(ksp, p->b, x, &outcome));
  if (weigh) {
    result->peak = PeakBytes() - before;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &result->peak, 1, MPI_DOUBLE, MPI_SUM, WORLD));
    result->memory = ResidentBytes();
    PetscCall(PCReset(pc));
    result->memory -= ResidentBytes();
  } else {
    if (!result->ran || Total(&outcome) < Total(&result->outcome) ||
        (!result->outcome.converged && outcome.solve < result->outcome.solve))
      result->outcome = outcome;
    const bool counts = IsAutomatic(c) || (IsPeer(c) && c->league != ONE_LEVEL);

    if (p->many > 1 && counts && !result->ran && outcome.converged)
      PetscCall(TimeMany(c, p, ksp, x, &outcome, &result->many));
    result->ran = true;
    result->lost =
        !result->outcome.converged && !strstr(c->name, "-jacobi"); /* those are also timed by the iteration */
    const bool mayLead = c->league == MULTIGRID && !p->hindsight && outcome.solve < BEHIND * p->bestLater;
    if (outcome.converged && (c == candidates || strstr(c->name, PCGAMG "-") || mayLead))
      PetscCall(TimeSolve(ksp, p->b, x, &outcome));
    if (outcome.converged) KeepLeast(&result->later, outcome.solve);
    if (c == candidates) {
      PetscCall(Perturb(A));
      const double begin = Now();
      PetscCall(PCSetUp(pc));
      KeepLeast(&result->again, Now() - begin);
    }
  }
  if (pool) openblas_set_num_threads(pool);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(PopOptions());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(const char name[], const Result *r)
{
  PetscFunctionBeginUser;
  PetscCall(Record(name, "seconds", Total(&r->outcome)));
  PetscCall(Record(name, "set-up", r->outcome.setUp));
  PetscCall(Record(name, "an iteration", r->outcome.solve / (double)PetscMax(1, r->outcome.iterations)));
  PetscCall(Record(name, "iterations", (double)r->outcome.iterations));
  if (r->later > 0) PetscCall(Record(name, "later", r->later));
  if (r->many > 0) PetscCall(Record(name, "many", r->many));
  if (r->peak > 0) PetscCall(Record(name, "peak", r->peak));
  if (r->again > 0) PetscCall(Record(name, "again", r->again));
  if (r->memory > 0) PetscCall(Record(name, "memory", r->memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char      list[512] = "montecarlo,factor,sor,jacobi";
  Problem   p = {.best = {HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL}, .bestLater = HUGE_VAL};
  Result    result[COUNT(candidates)] = {0};
  PetscInt  rounds = 2, node = 1;
  PetscBool listed, weigh    = PETSC_FALSE;
  Vec       x;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &p.aij));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-candidates", list, sizeof list, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-rounds", &rounds, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-weigh", &weigh, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-matload_block_size", &node, NULL));
  if (node > 1) PetscCall(SplitByNodes(node, &p.aij));
  PetscCall(AttachCoordinates(&p.aij));
  PetscCall(SuitsCG(p.aij, &p.cg));
  PetscCall(MatIsHermitianKnown(p.aij, &listed, &p.symmetric));
  if (!listed) p.symmetric = PETSC_FALSE;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-hindsight", &p.hindsight, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-many", &p.many, NULL));
  if (p.hindsight) PetscCall(FindFields(&p));
  PetscCall(Record("matrix", "cg", p.cg));
  PetscCall(MatCreateVecs(p.aij, &x, &p.b));
  PetscCall(FillUniform(x, 1));
  PetscCall(MatMult(p.aij, x, p.b));
  double spent = 0;
  for (int round = 0; round < rounds || (round < MOST_ROUNDS && spent < 1); round++)
    for (int k = 0; k < COUNT(candidates); k++) {
      const Candidate *c = &candidates[k];

      PetscCall(PetscStrInList(c->name, list, ',', &listed));
      double    *best   = &p.best[LeagueOf(c, &p)];
      const bool behind = round && IsPeer(c) && Total(&result[k].outcome) > BEHIND * *best;
      if (!listed || result[k].lost || behind || !Suits(c, &p)) continue;
      PetscCall(Run(c, &p, false, &result[k]));
      PetscCallMPI(MPI_Bcast(&result[k], sizeof result[k], MPI_BYTE, 0, WORLD));
      *best = PetscMin(*best, Total(&result[k].outcome));
      if (c->league == MULTIGRID && result[k].later > 0) p.bestLater = PetscMin(p.bestLater, result[k].later);
      const KSPConvergedReason reason = result[k].outcome.reason;

      if (reason == KSP_DIVERGED_INDEFINITE_MAT || (c->league == OURS && reason == KSP_DIVERGED_INDEFINITE_PC))
        p.indefinite = true;
      spent += result[k].outcome.setUp + result[k].outcome.solve;
    }
  for (int k = 0; k < COUNT(candidates) && weigh; k++)
    if (result[k].ran && (!k || (p.hindsight && IsAutomatic(&candidates[k])) || !strcmp(candidates[k].name, PCHYPRE) ||
                          !strcmp(candidates[k].name, "fieldsplit-hypre") ||
                          (candidates[k].league == APART && strstr(candidates[k].name, "-gamg"))))
      PetscCall(Run(&candidates[k], &p, true, &result[k]));
  for (int k = 0; k < COUNT(candidates); k++)
    if (result[k].ran) PetscCall(Report(candidates[k].name, &result[k]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&p.b));
  for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&p.field[k]));
  PetscCall(MatDestroy(&p.aij));
  PetscCall(PetscFinalize());
  return 0;
}
