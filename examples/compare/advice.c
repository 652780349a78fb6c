/* The last lines of -compare: who has won, and the options that select the winner */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include "compare.h"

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
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintOptions(const Run *run, bool ours, bool given)
{
  char    library[PATH_MAX];
  Dl_info loaded;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, " Use:\n "));
  if (ours) {
    PetscCheck(dladdr(dlsym(RTLD_DEFAULT, "PetscMICInitializePackage"), &loaded) && realpath(loaded.dli_fname, library),
               PETSC_COMM_SELF, PETSC_ERR_SYS, "The library has moved");
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " -dll_append %s/libpetscmic.so -mat_type %s", dirname(library),
                          strstr(run->matrix, MATMICCSR) ? MATMICCSR : run->matrix + strlen("seq")));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, " -ksp_type %s %s%s", run->method, given ? "-pc_type " : "",
                        given ? run->pc : run->options));
  if (given) PetscCall(PrintGivenOptions());
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Advise(const Run runs[], int count)
{
  const Run *ours = runs, *stock = NULL;

  PetscFunctionBeginUser;
  for (const Run *run = runs + 1; run < runs + count; run++) {
    const Run **best = strstr(run->matrix, MATMICCSR) ? &ours : &stock;

    if (!*best || Seconds(run) < Seconds(*best)) *best = run;
  }
  const bool win    = !stock || Seconds(ours) < Seconds(stock);
  const Run *winner = win ? ours : stock, *loser = win ? stock : ours;

  if (!winner->outcome.converged) {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\nNothing converged. Try another -ksp_type, or a direct solver:\n  "
                                            "-pc_type lu -pc_factor_mat_solver_type mumps\n"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n%s wins here", win ? "petscmic" : "Stock PETSc"));
  if (loser && loser->outcome.converged)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, ", by %.2f times over %s.", Seconds(loser) / Seconds(winner), loser->pc));
  else
    PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                          win ? ": no stock solver converged in twice its time." : ": ours did not converge."));
  PetscCall(PrintOptions(winner, win, winner == runs));
  PetscFunctionReturn(PETSC_SUCCESS);
}
