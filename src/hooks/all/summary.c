#include "hooks/all/summary.h"
#include <petsc/private/pcimpl.h>
#include "compat.h"

#define MOST_SOLVERS 1024 /* that are told apart */
#define MOST_PRINTED 10

/* Solvers that look alike, and have fared alike, are counted as one */
typedef struct {
  char       name[256], outcome[440];
  bool       taken, inner;
  PetscInt64 solves, iterations;
  double     seconds;
} Entry;

static Entry *entry;
static int    entries;
static double start, spent;

PetscErrorCode MICSummaryStart(void)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1(MOST_SOLVERS, &entry));
  entries = 0;
  start   = MICSummaryClock();
  spent   = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool MICSummaryIsOn(void)
{
  return entry;
}

double MICSummaryClock(void)
{
  return entry ? MPI_Wtime() : 0;
}

void MICSummarySpend(double seconds)
{
  spent += seconds;
}

static PetscErrorCode Name(KSP ksp, char name[], size_t size)
{
  const char *prefix = ((PetscObject)ksp)->prefix, *kind = NULL;
  const PC    pc = ksp->pc;
  PetscBool   exact;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &exact, PCLU, PCCHOLESKY, ""));
  if (exact) PetscCall(PCFactorGetMatSolverType(pc, &kind));
  PetscTryMethod(pc, "PCHYPREGetType_C", (PC, const char **), (pc, &kind));
  (void)snprintf(name, size, "%s%s, %" PetscInt_FMT " rows: asked for %s with %s%s%s",
                 prefix && *prefix ? "-" : "no prefix", prefix ? prefix : "", pc->mat->rmap->N,
                 ((PetscObject)ksp)->type_name, ((PetscObject)pc)->type_name, kind ? ", " : "", kind ? kind : "");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSummaryAdd(KSP ksp, const MICSolveReport *solve)
{
  Entry added = {.taken = !solve->objection, .inner = solve->inner};
  int   k     = entries - 1;

  PetscFunctionBegin;
  PetscCall(Name(ksp, added.name, sizeof added.name));
  while (k >= 0 &&
         (entry[k].taken != added.taken || entry[k].inner != added.inner || strcmp(entry[k].name, added.name) != 0))
    k--;
  if (k < 0 && entries == MOST_SOLVERS) PetscFunctionReturn(PETSC_SUCCESS);
  if (k < 0) {
    k        = entries++;
    entry[k] = added;
  }
  (void)snprintf(entry[k].outcome, sizeof entry[k].outcome, "%s", added.taken ? solve->ran : solve->objection);
  entry[k].solves++;
  entry[k].iterations += solve->iterations;
  entry[k].seconds += solve->seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int DearestFirst(const void *a, const void *b)
{
  const double first = ((const Entry *)a)->seconds, second = ((const Entry *)b)->seconds;

  return (first < second) - (first > second);
}

#define PRINT(...) PetscFPrintf(PETSC_COMM_SELF, PETSC_STDOUT, __VA_ARGS__)

static PetscErrorCode Print(void)
{
  const double whole = MICSummaryClock() - start;

  PetscFunctionBegin;
  qsort(entry, (size_t)entries, sizeof *entry, DearestFirst);
  PetscCall(PRINT("petscmic summary%s\n", entries ? "" : ": KSPSolve() has not been called"));
  for (const Entry *e = entry; e < entry + PetscMin(entries, MOST_PRINTED); e++) {
    PetscCall(PRINT("  %s%s\n", e->name, e->inner ? ", inside another solver" : ""));
    PetscCall(PRINT("    %s %s\n", e->taken ? "ran" : "left alone, since", e->outcome));
    PetscCall(PRINT("    solves: %" PetscInt64_FMT ", iterations: %" PetscInt64_FMT ", seconds: %.3g\n", e->solves,
                    e->iterations, e->seconds));
  }
  if (entries > MOST_PRINTED)
    PetscCall(PRINT("  and %s%d more, which took less time each\n", entries == MOST_SOLVERS ? "at least " : "",
                    entries - MOST_PRINTED));
  PetscCall(PRINT("  solvers took %.3g of the %.3g seconds since petscmic was loaded: %.0f%%\n", spent, whole,
                  whole > 0 ? 100 * spent / whole : 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSummaryPrint(void)
{
  PetscFunctionBegin;
  if (entry && !PetscGlobalRank) PetscCall(Print());
  PetscCall(PetscFree(entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}
