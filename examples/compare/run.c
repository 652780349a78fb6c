/* One solve: watched, timed and weighed, and its line of the table */
#define _POSIX_C_SOURCE 200809L
#include <unistd.h>
#include "compare.h"

#define QUIET_SECONDS 1.0 /* a shorter solve shows no progress */
#define REDRAW        0.2 /* seconds */
#define CHECK_EVERY   8   /* iterations between two looks at the clock, which all ranks must agree on */

void ShowProgress(const char format[], ...)
{
  va_list arguments;

  if (PetscGlobalRank || !isatty(STDERR_FILENO)) return;
  va_start(arguments, format);
  (void)fputs("\r\033[K", stderr);
  (void)vfprintf(stderr, format, arguments);
  va_end(arguments);
}

typedef struct {
  Run   *run;
  double begin, limit, nextDraw, first;
  int    calls, stride; /* one call in so many is a point of the run */
  PetscErrorCode (*test)(KSP, PetscInt, PetscReal, KSPConvergedReason *, void *); /* the solver's own */
  void *context;
} Watch;

/* A full list drops every other point. The last is always the latest. */
static void AddPoint(Watch *w, double time, double residual)
{
  Run *run = w->run;

  if (w->calls++ % w->stride && run->points > 1) run->points--;
  if (run->points == MOST_POINTS) {
    run->points /= 2;
    w->stride *= 2;
    for (int k = 0; k < run->points; k++) {
      run->time[k]     = run->time[2 * k];
      run->residual[k] = run->residual[2 * k];
    }
  }
  run->time[run->points]       = time;
  run->residual[run->points++] = residual;
}

static PetscErrorCode Converged(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason, void *context)
{
  Watch       *w    = context;
  const double time = MPI_Wtime() - w->begin;
  int          late = time > w->limit;

  PetscFunctionBeginUser;
  if (!w->calls) w->first = norm > 0 ? (double)norm : 1;
  AddPoint(w, time, (double)norm / w->first);
  if (time > w->nextDraw) {
    ShowProgress("%s with %s: iteration %" PetscInt_FMT ", residual %.1e, %.0f s", w->run->method, w->run->pc,
                 iteration, (double)norm / w->first, time);
    w->nextDraw = time + REDRAW;
  }
  PetscCall(w->test(ksp, iteration, norm, reason, w->context));
  if (*reason || w->limit == HUGE_VAL || (PetscGlobalSize > 1 && iteration % CHECK_EVERY))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(&late, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  if (!late) PetscFunctionReturn(PETSC_SUCCESS);
  *reason = KSP_DIVERGED_ITS;
  PetscCall(PetscStrncpy(w->run->verdict, "stopped: well behind", sizeof w->run->verdict));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Describe(KSP ksp, Run *run)
{
  const char *matrix, *method, *type;
  PetscBool   ours;
  Mat         A, block;
  PC          pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatGetType(A, &matrix));
  PetscCall(KSPGetType(ksp, &method));
  PetscCall(PCGetType(pc, &type));
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(PetscObjectTypeCompare((PetscObject)block, MATSEQMICCSR, &ours)); /* a parallel one has AIJ's name */
  PetscCall(PetscStrncpy(run->matrix, ours && block != A ? MATMPIMICCSR : matrix, sizeof run->matrix));
  PetscCall(PetscStrncpy(run->method, method, sizeof run->method));
  if (!strstr(run->options, type)) PetscCall(PetscStrncpy(run->pc, type, sizeof run->pc)); /* else it has its name */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RunSolve(KSP ksp, Vec b, Vec x, double limit, Run *run)
{
  Watch                                   watch = {.run = run, .limit = limit, .nextDraw = QUIET_SECONDS, .stride = 1};
  const Outcome                          *o     = &run->outcome;
  PCSide                                  side;
  KSPNormType                             norm;
  __typeof__(&KSPConvergedDefaultDestroy) destroy; /* its argument differs between PETSc's versions */

  PetscFunctionBeginUser;
  PetscCall(Describe(ksp, run));
  PetscCall(KSPGetAndClearConvergenceTest(ksp, &watch.test, &watch.context, &destroy));
  PetscCall(KSPSetConvergenceTest(ksp, Converged, &watch, NULL));
  ShowProgress("%s with %s: setting up", run->method, run->pc);
  const double before = ResidentBytes();

  watch.begin                = Now();
  const PetscErrorCode error = TimeSolve(ksp, b, x, &run->outcome);

  PetscCall(KSPSetConvergenceTest(ksp, watch.test, watch.context, destroy));
  PetscCall(error);
  PetscCall(KSPGetPCSide(ksp, &side));
  PetscCall(KSPGetNormType(ksp, &norm));
  const bool automatic = !strcmp(run->method, KSPMICAUTO); /* which sets up inside its solve */

  if (automatic && run->points && run->time[0] > o->setUp) {
    run->outcome.solve = PetscMax(0, o->solve + o->setUp - run->time[0]);
    run->outcome.setUp = run->time[0];
  }
  run->test  = automatic && side == PC_RIGHT       ? ""
               : side == PC_RIGHT                  ? " -ksp_pc_side right"
               : norm == KSP_NORM_UNPRECONDITIONED ? " -ksp_norm_type unpreconditioned"
                                                   : "";
  run->bytes = PetscMax(0, PeakBytes() - before);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &run->bytes, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Bcast(&run->outcome, sizeof run->outcome, MPI_BYTE, 0, PETSC_COMM_WORLD));
  if (!run->points) AddPoint(&watch, o->setUp, 1); /* a direct solver tests nothing */
  AddPoint(&watch, PetscMax(o->setUp + o->solve, run->time[run->points - 1]), (double)o->residual);
  if (!run->verdict[0] && !o->converged)
    PetscCall(PetscStrncpy(run->verdict, o->reason > 0 ? "true residual too large" : KSPConvergedReasons[o->reason],
                           sizeof run->verdict));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PrintHeading(void)
{
  return PetscPrintf(PETSC_COMM_WORLD, "%-13s %-11s %10s %13s %9s %9s %9s %9s  %s\n", "matrix", "pc", "iterations",
                     "true residual", "set-up s", "solve s", "total s", "memory MB", "ksp");
}

PetscErrorCode PrintRun(const Run *run)
{
  const Outcome *o = &run->outcome;

  PetscFunctionBeginUser;
  ShowProgress("%s", "");
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-13s %-11s ", run->matrix, run->pc));
  if (run->points)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%10" PetscInt_FMT " %13.2e %9.4f %9.4f %9.4f %9.0f  ", o->iterations,
                          (double)o->residual, o->setUp, o->solve, o->setUp + o->solve, run->bytes / 1e6));
  else PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%66s", ""));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-8s  %s\n", run->method, o->converged ? "converged" : run->verdict));
  PetscFunctionReturn(PETSC_SUCCESS);
}
