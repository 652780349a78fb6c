#include "method/factor.h"

PetscErrorCode MCCheckEntries(const MCSystem *system, double entries, const char cure[], MCFailure *failure)
{
  const double limit = 1e7 + 30 * (double)system->survey.entries;
  double       all   = entries < (double)PETSC_MAX_INT ? entries : HUGE_VAL;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_DOUBLE, MPI_SUM, system->layout->comm));
  if (all > limit) MCFail(failure, "the factor would pass the limit of %.1e entries, or PetscInt. %s", limit, cure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCAllocateFactor(const MCSystem *system, const char cure[], MICSparse *rows, MCFailure *failure)
{
  PetscInt *start   = (PetscInt *)rows->start;
  double    entries = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < rows->rows; i++) entries += (double)start[i + 1];
  PetscCall(MCCheckEntries(system, entries, cure, failure));
  if (MCFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt i = 0; i < rows->rows; i++) start[i + 1] += start[i];
  MICCheckMemory(MICSparseAllocateEntries(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
