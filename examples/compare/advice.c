/* The last lines of -compare: who has won, and the options that select the winner */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include "compare.h"

#define NOISE 1.1 /* two timings of one solve may differ by this factor */

static bool StartsWith(const char word[], const char start[])
{
  return !strncmp(word, start, strlen(start));
}

static bool IsOurs(const Run *run)
{
  return strstr(run->matrix, MATMICCSR) || StartsWith(run->method, "mic") || !strcmp(run->pc, PCMONTECARLO);
}

/* An option's name without its dash and the run's prefix, if it has tuned that run */
static const char *Tuning(const char option[], const Run *run, bool rival)
{
  static const char *const starts[] = {"pc_", "sub_", "mg_", "ksp_gmres_", "ksp_micgmres_", "ksp_micauto_"};
  const char              *prefix   = rival ? "-stock_" : "-";

  if (StartsWith(option, "-mat_miccsr_")) return IsOurs(run) ? option + 1 : NULL;
  if (!StartsWith(option, prefix) || !strcmp(option, "-pc_type")) return NULL;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(starts); k++)
    if (StartsWith(option + strlen(prefix), starts[k])) return option + strlen(prefix);
  return NULL;
}

/* So that the line to paste is the run that was timed */
static PetscErrorCode PrintTuning(const Run *run, bool rival)
{
  const char *name = NULL;
  char       *all, *rest;
  PetscBool   isName;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetAll(NULL, &all));
  for (char *word = strtok_r(all, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
    PetscCall(PetscOptionsValidKey(word, &isName));
    if (isName) name = Tuning(word, run, rival);
    if (name) PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %s%s", isName ? "-" : "", isName ? name : word));
  }
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintOptions(const Run *run, bool rival)
{
  char    library[PATH_MAX];
  Dl_info loaded;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, " Use:\n "));
  if (IsOurs(run)) {
    PetscCheck(dladdr(dlsym(RTLD_DEFAULT, "PetscMICInitializePackage"), &loaded) && realpath(loaded.dli_fname, library),
               PETSC_COMM_SELF, PETSC_ERR_SYS, "The library has moved");
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " -dll_append %s/libpetscmic.so", dirname(library)));
  }
  if (strcmp(run->matrix + strlen("seq"), MATAIJ) != 0)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " -mat_type %s",
                          strstr(run->matrix, MATMICCSR) ? MATMICCSR : run->matrix + strlen("seq")));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, " -ksp_type %s%s %s%s", run->method, run->test, rival ? "" : "-pc_type ",
                        rival ? run->options : run->pc));
  PetscCall(PrintTuning(run, rival));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Advise(const Run runs[], int count)
{
  const Run *best[2] = {NULL, NULL}; /* of stock PETSc, and of ours. The rivals have some of each. */

  PetscFunctionBeginUser;
  for (const Run *run = runs; run < runs + count; run++)
    if (!best[IsOurs(run)] || Seconds(run) < Seconds(best[IsOurs(run)])) best[IsOurs(run)] = run;
  PetscCheck(best[0] && best[1], PETSC_COMM_SELF, PETSC_ERR_PLIB, "The race has only one side");
  const bool win    = Seconds(best[1]) < Seconds(best[0]);
  const Run *winner = best[win], *loser = best[!win];

  if (!winner->outcome.converged) {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\nNothing converged. Try another -ksp_type, or a direct solver:\n  "
                                            "-pc_type lu -pc_factor_mat_solver_type mumps\n"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  const double lead = Seconds(loser) / Seconds(winner);

  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n%s wins here", win ? "petscmic" : "Stock PETSc"));
  if (loser->outcome.converged)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, ", by %.2f times over %s with %s on %s%s.", lead, loser->method, loser->pc,
                          loser->matrix, lead < NOISE ? ", which is within the noise" : ""));
  else
    PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                          win ? ": no stock solver converged in twice its time." : ": ours did not converge."));
  PetscCall(PrintOptions(winner, winner != runs));
  PetscFunctionReturn(PETSC_SUCCESS);
}
