#include "method/inverse/storage.h"
#include "method/inverse/constants.h"

PetscErrorCode MICCheckInverseSize(const MICSystem *system, double entries, const char cure[], MICFailure *failure)
{
  const double limit = MOST_ENTRIES(system->survey.entries);
  double       all   = entries < (double)PETSC_MAX_INT ? entries : HUGE_VAL;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_DOUBLE, MPI_SUM, system->layout->comm));
  if (all > limit) MICFail(failure, "the factor would pass the limit of %.1e entries, or PetscInt. %s", limit, cure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAllocateInverse(const MICSystem *system, const char cure[], MICSparse *rows, MICFailure *failure)
{
  PetscInt *start   = rows->start;
  double    entries = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < rows->rows; i++) entries += (double)start[i + 1];
  PetscCall(MICCheckInverseSize(system, entries, cure, failure));
  if (MICFailed(failure)) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt i = 0; i < rows->rows; i++) start[i + 1] += start[i];
  MICCheckMemory(MICSparseAllocateEntries(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
